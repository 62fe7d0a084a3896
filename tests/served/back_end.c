// SPDX-License-Identifier: MIT
/* Has the suites of ../rules run on kept wheels, each with a server of its own. */
#include "servers.h"

const bool wakes_for_own_work, wheels_are_relayed;
const uint32_t kind_of_wheels = TIMEWHEEL_KIND_NAMED;

int open_wheel(struct timewheel **wheel, const struct timewheel_settings *settings,
	       unsigned int flags)
{
	static unsigned int opened;
	char name[32];

	*wheel = NULL;
	snprintf(name, sizeof(name), "wheel-%u", opened++);
	flags |= TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE;
	return start_server(name, settings, KEPT) ?: timewheel_open_named(wheel, name, flags);
}
