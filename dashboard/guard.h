/* SPDX-License-Identifier: MIT */
/* Who may use the dashboard. */
#ifndef DASHBOARD_GUARD_H
#define DASHBOARD_GUARD_H

#include <microhttpd.h>

#include "dashboard/call.h"

struct guard {
	const char *token;
	GPtrArray *hosts;	/* the names that it answers to, with no port */
	bool is_read_only;
};

/* Each returns false if it has refused. The first is for the page's files too. */
bool guard_check_host(const struct guard *guard, struct MHD_Connection *from, struct call *call);
bool guard_check_caller(const struct guard *guard, struct MHD_Connection *from, struct call *call);

#endif
