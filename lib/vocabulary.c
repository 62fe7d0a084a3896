// SPDX-License-Identifier: MIT
#include <glib.h>

#include "backend.h"
#include "engine/events.h"
#include "engine/failures.h"
#include "engine/figures.h"
#include "engine/settings.h"
#include "engine/text_event.h"
#include "engine/words.h"
#include "vocabulary.h"

const char *tw_name_of_clock(uint32_t clock)
{
	return tw_clock_name(clock);
}

const char *tw_name_of_keeper_state(uint32_t state)
{
	return tw_keeper_name(state);
}

static bool find_name(const char *name, const char *(*name_of)(u32), u32 last, uint32_t *value)
{
	for (*value = 0; *value <= last; ++*value)
		if (g_ascii_strcasecmp(name, name_of(*value)) == 0)
			return true;
	return false;
}

bool tw_read_clock_name(const char *name, uint32_t *clock)
{
	return find_name(name, tw_clock_name, TW_NR_CLOCKS - 1, clock);
}

bool tw_read_keeper_state(const char *name, uint32_t *state)
{
	return find_name(name, tw_keeper_name, TIMEWHEEL_KEEPER_HALF_RESTORED, state);
}

bool tw_read_number(const char *text, uint64_t *value)
{
	u64 number = 0;
	bool sound = tw_parse_number(text, strlen(text), &number);

	*value = number;
	return sound;
}

bool tw_read_decimal(const char *text, size_t length, uint64_t unit_ns, uint64_t *ns)
{
	u64 number = 0;
	bool sound = tw_parse_decimal(text, length, unit_ns, &number);

	*ns = number;
	return sound;
}

bool tw_read_duration(const char *text, uint64_t *ns)
{
	u64 number = 0;
	bool sound = tw_parse_duration(text, strlen(text), &number);

	*ns = number;
	return sound;
}

bool tw_key_is_id(const char *key, uint64_t *id)
{
	u64 number = 0;
	bool is_id = tw_key_is_number(key, strlen(key), &number);

	if (id)
		*id = number;
	return is_id;
}

bool tw_is_wheel_name(const char *name)
{
	return tw_name_is_valid(name);
}

const char *tw_fault_of_key(const char *key)
{
	size_t size = strlen(key);

	if (!size)
		return "is empty";
	if (size > TIMEWHEEL_KEY_MAX)
		return "is longer than " G_STRINGIFY(TIMEWHEEL_KEY_MAX) " bytes";
	if (tw_key_is_valid((struct tw_key){ key, size }))
		return NULL;
	return g_utf8_validate(key, -1, NULL) ? "has a control character" : "is not UTF-8";
}

bool tw_is_sound_series(const struct timewheel_series *series)
{
	return !tw_request_add_series(&(struct tw_request){}, series);
}

bool tw_is_wall_time(int64_t ns)
{
	return ns >= 0 && ns <= TW_WALL_MAX;
}

int tw_complete_settings(struct timewheel_settings *settings)
{
	return tw_settings_complete(settings);
}

struct timewheel_tuning tw_first_tuning(const struct timewheel_settings *settings)
{
	return tw_settings_first_tuning(settings);
}

int tw_tune_settings(struct timewheel_settings *settings, const struct timewheel_tuning *tuning)
{
	return tw_settings_tune(settings, tuning);
}

static const char *const outcome_names[] = {
	[TIMEWHEEL_FATE_DONE] = "done",
	[TIMEWHEEL_FATE_FAILED] = "failed",
	[TIMEWHEEL_FATE_DEAD] = "dead",
	[TIMEWHEEL_FATE_CANCELLED] = "cancelled",
};

const char *tw_name_of_outcome(uint32_t outcome)
{
	return outcome && outcome < G_N_ELEMENTS(outcome_names) ? outcome_names[outcome] : "gap";
}

uint32_t tw_outcome_named(const char *name)
{
	for (uint32_t outcome = 1; outcome < G_N_ELEMENTS(outcome_names); outcome++)
		if (strcmp(name, outcome_names[outcome]) == 0)
			return outcome;
	return strcmp(name, "gap") == 0 ? TIMEWHEEL_HISTORY_GAP : 0;
}

unsigned int tw_lateness_bucket(uint64_t wait_ns)
{
	return tw_bucket_for_wait(wait_ns);
}

unsigned int tw_hash_key(const void *key)
{
	static siphash_key_t secret;
	static gsize chosen;

	if (g_once_init_enter(&chosen)) {
		for (size_t i = 0; i < G_N_ELEMENTS(secret.key); i++)
			secret.key[i] = (u64)g_random_int() << 32 | g_random_int();
		g_once_init_leave(&chosen, 1);
	}
	return siphash(key, strlen(key), &secret);
}

int tw_read_figures(struct timewheel *wheel, tw_figure_fn *function, void *context)
{
	char text[TW_LATENESS_TEXT_SIZE];
	struct timewheel_status status;
	struct tw_lateness lateness;
	int err = tw_describe_at_once(wheel, &status) ?:
		  wheel->backend->control(wheel, TW_CONTROL_LATENESS, &lateness);

	if (err)
		return err;
	for (size_t i = 0; i < TW_NR_FIGURES; i++) {
		tw_figure_format(&tw_figures[i], &status, text);
		function(context, tw_figures[i].name, text);
	}
	tw_lateness_format(&lateness, text);
	function(context, "lateness", text);
	return 0;
}

bool tw_op_has_receipt(unsigned int op)
{
	return tw_op_is_answer(op);
}

void tw_print_event(FILE *file, const struct timewheel_job *event)
{
	struct tw_record record = {
		.head = {
			.id = event->id,
			.data = event->data,
			.count = event->count,
			.receipt = event->receipt,
			.attempt = event->attempt,
			.key_size = event->has_id ? 0 : strlen(event->key),
			.payload_size = event->payload_size,
		},
		.key = event->key,
	};
	char *parts[TIMEWHEEL_PAYLOAD_MAX / TW_BLOCK_BYTES], text[BUFSIZ];
	struct tw_text_place place = {};
	struct tw_text_event line;

	for (size_t at = 0; at < event->payload_size; at += TW_BLOCK_BYTES)
		parts[at / TW_BLOCK_BYTES] = (char *)event->payload + at;
	tw_text_event_load(&line, &record, parts);
	while (!tw_text_event_is_over(&line, &place))
		fwrite(text, 1, tw_text_event_render(&line, &place, text, sizeof(text)), file);
}

const char *tw_error_of_lapsed_lease(void)
{
	return tw_fault_text(TW_FAULT_RAN_OUT, NULL).text;
}

const char *tw_name_of_state(uint32_t state)
{
	static const char *const names[] = {
		[TIMEWHEEL_STATE_PENDING] = "pending", [TIMEWHEEL_STATE_DUE] = "due",
		[TIMEWHEEL_STATE_LEASED] = "leased", [TIMEWHEEL_STATE_DEAD] = "dead",
	};

	return state < ARRAY_SIZE(names) ? names[state] : NULL;
}

uint32_t tw_state_named(const char *name)
{
	for (uint32_t state = TIMEWHEEL_STATE_PENDING; tw_name_of_state(state); state++)
		if (strcmp(name, tw_name_of_state(state)) == 0)
			return state;
	return 0;
}
