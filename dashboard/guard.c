// SPDX-License-Identifier: MIT
/*
 * The token travels in a header and never in a cookie, which a browser would also send to any
 * other port of this host.
 */
#include <string.h>

#include "dashboard/guard.h"

#define BEARER	"Bearer "

static const char *header(struct MHD_Connection *from, const char *name)
{
	return MHD_lookup_connection_value(from, MHD_HEADER_KIND, name);
}

/* Any port will do, since a tunnel or a proxy has its own. */
static bool is_our_host(const struct guard *guard, const char *host)
{
	for (guint i = 0; i < guard->hosts->len; i++) {
		const char *name = guard->hosts->pdata[i];
		size_t size = strlen(name);

		if (g_ascii_strncasecmp(host, name, size))
			continue;
		if (!host[size] || (host[size] == ':' &&
				    g_ascii_string_to_unsigned(host + size + 1, 10, 1, UINT16_MAX,
							       NULL, NULL)))
			return true;
	}
	return false;
}

/* Another site can make its own name lead here, but cannot have the browser send ours. */
bool guard_check_host(const struct guard *guard, struct MHD_Connection *from, struct call *call)
{
	return is_our_host(guard, header(from, MHD_HTTP_HEADER_HOST) ?: "") ||
	       refuse(call, MHD_HTTP_FORBIDDEN,
		      "the dashboard does not go by that name; start it with --host NAME");
}

static bool is_from_our_page(struct MHD_Connection *from)
{
	const char *site = header(from, "Sec-Fetch-Site"), *origin = header(from, "Origin");
	const char *host = origin ? strstr(origin, "://") : NULL;

	if (site && !g_str_equal(site, "same-origin") && !g_str_equal(site, "none"))
		return false;
	return !origin || (host && !g_ascii_strcasecmp(host + strlen("://"),
						       header(from, MHD_HTTP_HEADER_HOST)));
}

/* By their hashes, so that the time taken says nothing of the token. */
static bool are_same_token(const char *one, const char *other)
{
	g_autofree char *left = g_compute_checksum_for_string(G_CHECKSUM_SHA256, one, -1);
	g_autofree char *right = g_compute_checksum_for_string(G_CHECKSUM_SHA256, other, -1);

	return g_str_equal(left, right);
}

bool guard_check_caller(const struct guard *guard, struct MHD_Connection *from, struct call *call)
{
	const char *given = header(from, MHD_HTTP_HEADER_AUTHORIZATION) ?: "";

	if (!is_from_our_page(from))
		return refuse(call, MHD_HTTP_FORBIDDEN, "that request came from another site");
	return (g_str_has_prefix(given, BEARER) &&
		are_same_token(given + strlen(BEARER), guard->token)) ||
	       refuse(call, MHD_HTTP_UNAUTHORIZED,
		      "open the address that timewheel-dashboard printed, which holds its token");
}
