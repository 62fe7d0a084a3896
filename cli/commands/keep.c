// SPDX-License-Identifier: MIT
/* keep: makes the wheel if it is missing, and runs its keeper. */
#include <errno.h>
#include <unistd.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/creating.h"
#include "cli/relayed.h"
#include "cli/serving.h"
#include "cli/state_files.h"
#include "lib/served.h"
#include "program/messages.h"
#include "program/service.h"
#include "program/stops.h"
#include "store/attach.h"
#include "store/keeper.h"

#define OPEN_FLAGS	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

static bool has_keeper(const struct timewheel_status *status)
{
	return status->counters.keeper != TIMEWHEEL_KEEPER_NONE &&
	       status->counters.keeper != TIMEWHEEL_KEEPER_GONE &&
	       status->counters.keeper != TIMEWHEEL_KEEPER_HALF_RESTORED;
}

/* NULL if it is missing. */
static struct timewheel *open_if_present(const struct invocation *call)
{
	struct timewheel *wheel;
	int err = timewheel_open_named(&wheel, call->options[OPTION_WHEEL], OPEN_FLAGS);

	if (err == -ENOENT || err == -ENODEV)
		return NULL;
	return err ? open_wheel(call, OPEN_FLAGS) : wheel;
}

static int change_limits(const struct keeper *keeper, uint64_t max, uint64_t max_bytes)
{
	const char *name = keeper->now.stored.name;

	return (max ? timewheel_change_max(name, max) : 0) ?:
	       (max_bytes ? timewheel_change_max_bytes(name, max_bytes) : 0);
}

static int run_on_module(struct keeper *keeper)
{
	int fd = timewheel_fd(keeper->wheel), status;

	keeper->host = (struct keeper_host){
		catch_stops(), { fd, POLLPRI }, { fd, POLLRDBAND }, fd, change_limits,
		.is_current = service_is_ready,
	};
	status = keeper_run(keeper);
	keeper_free(keeper);
	timewheel_close(keeper->wheel);
	return status;
}

static int run_keep(const struct invocation *call)
{
	const char *name = call->options[OPTION_WHEEL];
	struct keeper keeper = { .now.stored.name = name };
	bool is_new, is_ours = false;
	int err;

	if (!name)
		fail(EXIT_BAD_INPUT, "only a named wheel can be kept; add -w NAME");
	check_name(name);
	refuse_if_relayed(name, "keep");
	if (tw_served_folder())
		return serve_kept(call, name, call->operands[0]);
	keeper.wheel = open_if_present(call);
	if (keeper.wheel) {
		struct timewheel_status present = status_of(keeper.wheel);

		if (has_keeper(&present))
			refuse_second_keeper(name);
		check_options_hold(call, name, "destroy the wheel with --unload first");
	}
	if (call->options[OPTION_TAKE_OVER])
		take_over(call->options[OPTION_TAKE_OVER], call->operands[0], name);

	keeper_claim_file(&keeper, call->operands[0]);
	is_new = !keeper.store.has_wheel;
	if (!keeper.wheel) {
		struct timewheel_create plan = plan_kept_wheel(call, &keeper.store);

		tune_stored_wheel(&keeper.now.stored, call);
		plan.flags = is_new ? 0 : TIMEWHEEL_FEED_RESTORING;
		is_ours = create_wheel(name, &plan) && is_new;
		/* A stored wheel gets its tuning as it is restored. */
		if (is_ours)
			tune_new_wheel(name, tuning_from(call));
		keeper.wheel = open_wheel(call, OPEN_FLAGS);
	}
	err = keeper_attach(&keeper);
	if (err && is_ours) {
		/* With no force, so that it stays if somebody has used it already. */
		timewheel_close(keeper.wheel);
		timewheel_destroy_named(name, 0);
	}
	keeper_check_store(&keeper, err);
	return run_on_module(&keeper);
}

const struct command keep_command = {
	.name = "keep",
	.usage = "FILE [--take-over SAVED] [create's options]",
	.purpose = "Keep a named wheel in a SQLite database, restoring it first if need be.",
	.example = "-w orders keep orders.db",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_WHEEL] = true, [OPTION_TAKE_OVER] = true, TAKES_SETTINGS },
	.run = run_keep,
};
