/* SPDX-License-Identifier: MIT */
/*
 * A program's standard error. A process of its own copies that to ours and remembers its end, so
 * a slow reader holds up only the program, and what the program leaves running can go on writing.
 */
#ifndef CLI_ERROR_OUTPUT_H
#define CLI_ERROR_OUTPUT_H

#include <stdbool.h>
#include <sys/types.h>

/* In memory that children of fork() share. */
struct error_tail;

/* NULL, with errno, if there is no memory. */
struct error_tail *error_tail_new(void);
void error_tail_free(struct error_tail *tail);
/* @cause and then as much of the end as fits an error, in valid UTF-8. For g_free(). */
char *error_with_tail(const char *cause, const struct error_tail *tail);

struct copier {
	struct error_tail *tail;
	pid_t process;
	int input;	/* for the program, as its standard error */
	int lifeline;	/* closing it says that the program has ended */
};

/* Returns false, with errno, if it cannot start. It ends when nobody has its input open. */
bool start_copier(struct copier *copier, struct error_tail *tail, void (*take_name)(void));
/* Whether all that came before the lifeline was closed is copied. SIGCHLD announces that. */
bool copier_has_caught_up(const struct copier *copier);

#endif
