/* SPDX-License-Identifier: MIT */
/* The keeper that create starts: systemd's units where that runs, and else a process of its own. */
#ifndef CLI_KEEPER_SERVICE_H
#define CLI_KEEPER_SERVICE_H

#include <stdbool.h>

bool systemd_runs(void);

/* Returns when the keeper is current, or says why it is not and returns false. */
bool start_keeper(const char *name);
/* For a wheel that was destroyed: no keeper is started again, now or at boot. Likewise false. */
bool retire_keeper(const char *name);

#endif
