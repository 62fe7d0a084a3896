/* SPDX-License-Identifier: MIT */
/*
 * The start of a service. Under systemd it has a time limit, which progress puts off;
 * see sd_notify(3). Elsewhere nobody is told.
 */
#ifndef PROGRAM_SERVICE_H
#define PROGRAM_SERVICE_H

/* Asks for the time that a slow disk takes to read this file, if that is there. */
void service_will_read(const char *path);
void service_made_progress(void);
/* For this thread and its later ones: all but that of reaching other users' files. */
void service_drop_capabilities(void);
/* Ends the start, and drops those. */
void service_is_ready(void);

#endif
