/* SPDX-License-Identifier: MIT */
/*
 * The engine's names, numbers and checks, for our own programs, so that they read and
 * write these as the device does. The shared library exports none of this.
 */
#ifndef LIB_VOCABULARY_H
#define LIB_VOCABULARY_H

#include <stdbool.h>
#include <stdio.h>
#include <timewheel.h>

/* Room for a 64-bit number in decimal. */
#define TW_ID_TEXT_SIZE	24

/* Of a TIMEWHEEL_CLOCK_* and a TIMEWHEEL_KEEPER_*, and back. */
const char *tw_name_of_clock(uint32_t clock);
const char *tw_name_of_keeper_state(uint32_t state);
bool tw_read_clock_name(const char *name, uint32_t *clock);
bool tw_read_keeper_state(const char *name, uint32_t *state);

/* Plain digits that fit 64 bits. */
bool tw_read_number(const char *text, uint64_t *value);
/* These two round up, and saturate. A decimal is DIGITS[.DIGITS] times @unit_ns. */
bool tw_read_decimal(const char *text, size_t length, uint64_t unit_ns, uint64_t *ns);
bool tw_read_duration(const char *text, uint64_t *ns);

/* Whether a wheel takes @key for a number: 7, but not 007. @id may be NULL. */
bool tw_key_is_id(const char *key, uint64_t *id);
bool tw_is_wheel_name(const char *name);
/* NULL if a wheel would take @key; else why not, in words that follow it: "is empty". */
const char *tw_fault_of_key(const char *key);
/* Whether a wheel would take the place in a calendar that @series holds. */
bool tw_is_sound_series(const struct timewheel_series *series);
/* Whether a wheel can hold a deadline at that many nanoseconds since 1970. */
bool tw_is_wall_time(int64_t ns);
/* Fills in the defaults as a wheel would, or returns -EINVAL. */
int tw_complete_settings(struct timewheel_settings *settings);
/* That of a new wheel with those complete settings. */
struct timewheel_tuning tw_first_tuning(const struct timewheel_settings *settings);
/* Checks all of @tuning, and puts its part into complete @settings; or returns -EINVAL. */
int tw_tune_settings(struct timewheel_settings *settings, const struct timewheel_tuning *tuning);
/* Of a TIMEWHEEL_FATE_* or TIMEWHEEL_HISTORY_GAP, and back; there 0 stands for none. */
const char *tw_name_of_outcome(uint32_t outcome);
uint32_t tw_outcome_named(const char *name);
/* The same of a TIMEWHEEL_STATE_*. Any other number has the name NULL. */
const char *tw_name_of_state(uint32_t state);
uint32_t tw_state_named(const char *name);

/* The bucket of struct timewheel_summary for a delivery that had waited so long. */
unsigned int tw_lateness_bucket(uint64_t wait_ns);

/* A GHashFunc for keys, under which strangers cannot make them collide. */
unsigned int tw_hash_key(const void *key);

/* Gives the name and the text of each file that sysfs would have for a served wheel. */
typedef void tw_figure_fn(void *context, const char *name, const char *text);
int tw_read_figures(struct timewheel *wheel, tw_figure_fn *function, void *context);

bool tw_op_has_receipt(unsigned int op);

/* Writes the line that a read of the device would give for @event. */
void tw_print_event(FILE *file, const struct timewheel_job *event);

static inline uint64_t tw_timers_held(const struct timewheel_counters *counters)
{
	return counters->pending + counters->due + counters->leased + counters->dead;
}

/* What a wheel gives a job as its error when the lease runs out. */
const char *tw_error_of_lapsed_lease(void);

#endif
