/* SPDX-License-Identifier: MIT */
/* What the commands share. Each reports its own failure and exits. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <stdbool.h>
#include <stdnoreturn.h>
#include <timewheel.h>

#define DEVICE_PATH	"/dev/timewheel"
#define NAMED_FOLDER	"/dev/timewheels/"
#define SYSFS_PREFIX	"/sys/class/timewheel/wheel-"

enum {
	EXIT_REFUSED = 1,
	EXIT_BAD_INPUT = 2,
	EXIT_NOT_FOUND = 3,
	EXIT_NO_DEVICE = 4,
};

enum option_name {
	OPTION_WHEEL, OPTION_COUNT, OPTION_JSON, OPTION_TICK, OPTION_SLOTS, OPTION_CLOCK,
	OPTION_MAX, OPTION_LEASE, OPTION_OWNER, OPTION_GROUP, OPTION_MODE, OPTION_FORCE,
	OPTION_USER, OPTION_EVERY, OPTION_DATA, OPTION_NEW, OPTION_EXISTING, OPTION_HELP,
	OPTION_VERSION, NR_OPTIONS
};

struct invocation {
	const char *options[NR_OPTIONS];	/* NULL if not given; "" for a switch */
	char **operands;			/* after the command's name; ends in NULL */
};

/* options.c */
char **read_options(int argc, char **argv, struct invocation *call);
const char *option_name(enum option_name option);
uint64_t number_from(const char *what, const char *text);
uint64_t duration_from(const char *what, const char *text);
void check_name(const char *name);

/* refusal.c */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
noreturn void fail(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *explain(int err);
void check(int err, const char *action);
void check_admin(int err, const char *action, const char *name);
struct timewheel *open_wheel(const struct invocation *call, unsigned int flags);

/* listing.c */
typedef void timer_fn(const struct timewheel_timer *timer, void *context);
void visit_timers(struct timewheel *wheel, timer_fn *function, void *context);
struct timewheel_status status_of(struct timewheel *wheel);

/* json.c */
void print_json_string(const char *text);

int command_create(const struct invocation *call);
int command_destroy(const struct invocation *call);
int command_set_max(const struct invocation *call);
int command_wheels(const struct invocation *call);
int command_doctor(const struct invocation *call);
int command_set(const struct invocation *call);
int command_cancel(const struct invocation *call);
int command_ack(const struct invocation *call);
int command_clear(const struct invocation *call);
int command_get(const struct invocation *call);
int command_list(const struct invocation *call);
int command_status(const struct invocation *call);
int command_watch(const struct invocation *call);
int command_load(const struct invocation *call);
int command_save(const struct invocation *call);
int command_restore(const struct invocation *call);

#endif
