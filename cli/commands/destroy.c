// SPDX-License-Identifier: MIT
/* destroy: end a named wheel or a user wheel. */
#include <errno.h>

#include "cli/access.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "program/messages.h"

static int run_destroy(const struct invocation *call)
{
	unsigned int flags = call->options[OPTION_FORCE] ? TIMEWHEEL_DESTROY_FORCE : 0;
	const char *name = call->operands[0];
	int err;

	if (call->options[OPTION_USER]) {
		err = timewheel_destroy_user(uid_from(name), flags);
		if (err == -ENOENT)
			fail(EXIT_NOT_FOUND, "user '%s' has no wheel; see 'timewheel wheels'",
			     name);
	} else {
		check_name(name);
		err = timewheel_destroy_named(name, flags);
	}
	if (err == -EBUSY)
		fail(EXIT_REFUSED, "the wheel '%s' is open or holds timers; save it if you need "
		     "them, then add --force", name);
	check_admin(err, "destroy", name);
	return 0;
}

const struct command destroy_command = {
	.name = "destroy",
	.usage = "NAME [--force] [--user]",
	.purpose = "End a named wheel or, with --user, the wheel of user NAME.",
	.example = "destroy orders --force",
	.least_operands = 1,
	.most_operands = 1,
	.takes = { [OPTION_FORCE] = true, [OPTION_USER] = true },
	.run = run_destroy,
};
