// SPDX-License-Identifier: MIT
/* From a request to the file or the call that it names. No request has a body. */
#include <gio/gio.h>
#include <string.h>

#include "dashboard/http.h"
#include "dashboard/views.h"
#include "program/messages.h"

#define MOST_CONNECTIONS	128
#define MOST_HEAD_BYTES		(32 << 10)
#define IDLE_SECONDS		10
#define API			"/api/"

enum access { NO_WHEEL, LOOKS, CHANGES };

static const struct route {
	const char *name;
	enum access access;
	call_fn *answer;
	const char *parameters;	/* for a change, all that it takes */
} routes[] = {
	{ "wheels", NO_WHEEL, show_wheels }, { "wheel", LOOKS, show_wheel },
	{ "jobs", LOOKS, show_jobs }, { "dead", LOOKS, show_dead },
	{ "schedules", LOOKS, show_schedules }, { "job", LOOKS, show_job },
	{ "count", LOOKS, count_jobs },
	{ "pause", CHANGES, pause_wheel, "wheel" }, { "resume", CHANGES, resume_wheel, "wheel" },
	{ "settings", CHANGES, tune_wheel, "wheel lease_ns attempts backoff_ns backoff_max_ns "
	  "max_running rate rate_ns history_ns history_rows" },
	{ "run-now", CHANGES, run_job_now, "wheel key" },
	{ "move", CHANGES, move_job, "wheel key time" },
	{ "revive", CHANGES, revive_job, "wheel key" },
	{ "cancel", CHANGES, cancel_job, "wheel key state" },
	{ "revive-all", CHANGES, revive_jobs, "wheel state prefix error" },
	{ "cancel-all", CHANGES, cancel_jobs, "wheel state prefix" },
};

static const char *const headers[][2] = {
	{ "Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; "
	  "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
	  "frame-ancestors 'none'; require-trusted-types-for 'script'" },
	{ "Cache-Control", "no-store" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Referrer-Policy", "same-origin" },
	{ "X-Content-Type-Options", "nosniff" },
};

static const char *const types[][2] = {
	{ ".html", "text/html; charset=utf-8" }, { ".js", "text/javascript; charset=utf-8" },
	{ ".css", "text/css; charset=utf-8" }, { ".svg", "image/svg+xml" },
};

static enum MHD_Result send_bytes(struct MHD_Connection *to, unsigned int status, const char *type,
				  const void *bytes, size_t size)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY);
	enum MHD_Result result;

	if (!response)
		return MHD_NO;
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
	if (status == MHD_HTTP_UNAUTHORIZED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
	for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
		MHD_add_response_header(response, headers[i][0], headers[i][1]);
	result = MHD_queue_response(to, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result send_reply(struct MHD_Connection *to, const struct call *call)
{
	size_t size;
	const char *text = json_object_to_json_string_length(call->reply, JSON_C_TO_STRING_PLAIN,
							     &size);

	return send_bytes(to, call->status, "application/json", text, size);
}

/* They are built into the program, and say nothing of any wheel. */
static enum MHD_Result send_file(struct MHD_Connection *to, const char *path, struct call *call)
{
	g_autofree char *name = g_strconcat("/web", g_str_equal(path, "/") ? "/index.html" : path,
					    NULL);
	g_autoptr(GBytes) file = g_resources_lookup_data(name, 0, NULL);

	for (size_t i = 0; file && i < G_N_ELEMENTS(types); i++)
		if (g_str_has_suffix(name, types[i][0]))
			return send_bytes(to, MHD_HTTP_OK, types[i][1],
					  g_bytes_get_data(file, NULL), g_bytes_get_size(file));
	refuse(call, MHD_HTTP_NOT_FOUND, "there is no such page");
	return send_reply(to, call);
}

/* A NUL would cut a key short, and so name another job. */
static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
				     size_t name_size, const char *value, size_t size)
{
	struct call *call = context;

	if (!g_utf8_validate_len(value ?: "", size, NULL))
		refuse(call, MHD_HTTP_BAD_REQUEST, "a parameter is not UTF-8 text");
	else if (!g_hash_table_insert(call->parameters, (char *)name, (char *)(value ?: "")))
		refuse(call, MHD_HTTP_BAD_REQUEST, "a parameter is given twice");
	return MHD_YES;
}

static const struct route *route_for(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
		if (g_str_equal(name, routes[i].name))
			return &routes[i];
	return NULL;
}

/* A filter that was ignored would widen a change to more jobs than were meant. */
static bool takes_all_given(const struct route *route, struct call *call)
{
	g_auto(GStrv) known = g_strsplit(route->parameters, " ", 0);
	GHashTableIter each;
	void *name;

	g_hash_table_iter_init(&each, call->parameters);
	while (g_hash_table_iter_next(&each, &name, NULL))
		if (!g_strv_contains((const char *const *)known, name))
			return refuse(call, MHD_HTTP_BAD_REQUEST, "that call takes only: %s",
				      route->parameters);
	return true;
}

static bool may_follow(const struct guard *guard, const struct route *route, const char *method,
		       struct call *call)
{
	const char *right_method = route && route->access == CHANGES ? "POST" : "GET";

	if (!route)
		return refuse(call, MHD_HTTP_NOT_FOUND, "there is no such call");
	if (!g_str_equal(method, right_method))
		return refuse(call, MHD_HTTP_METHOD_NOT_ALLOWED, "that call takes %s",
			      right_method);
	if (route->access != CHANGES)
		return route->access == NO_WHEEL || open_wheel(call, TIMEWHEEL_OPEN_READ);
	if (guard->is_read_only)
		return refuse(call, MHD_HTTP_FORBIDDEN, "this dashboard is read-only");
	return takes_all_given(route, call) &&
	       open_wheel(call, TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE);
}

static void answer_call(const struct guard *guard, struct MHD_Connection *from, const char *name,
			const char *method, struct call *call)
{
	const struct route *route = route_for(name);

	if (!guard_check_caller(guard, from, call))
		return;
	MHD_get_connection_values_n(from, MHD_GET_ARGUMENT_KIND, add_parameter, call);
	if (call->status == MHD_HTTP_OK && may_follow(guard, route, method, call))
		route->answer(call);
	put_time(call->reply, "now", timewheel_now(TIMEWHEEL_CLOCK_REALTIME));
	put_truth(call->reply, "is_read_only", guard->is_read_only);
}

static bool has_body(struct MHD_Connection *from)
{
	return MHD_lookup_connection_value(from, MHD_HEADER_KIND, "Transfer-Encoding") ||
	       !g_str_equal(MHD_lookup_connection_value(from, MHD_HEADER_KIND,
							"Content-Length") ?: "0", "0");
}

static enum MHD_Result answer(void *guard, struct MHD_Connection *from, const char *path,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **seen)
{
	g_autoptr(GHashTable) parameters = NULL;
	enum MHD_Result result;
	struct call call;

	/* The library calls twice, and closes the connection after a reply to the first call. */
	if (!*seen && !has_body(from)) {
		*seen = from;
		return MHD_YES;
	}
	parameters = g_hash_table_new(g_str_hash, g_str_equal);
	call = (struct call){ parameters, .status = MHD_HTTP_OK, json_object_new_object() };
	if (has_body(from))
		refuse(&call, 413, "no request has a body");
	else if (guard_check_host(guard, from, &call) && g_str_has_prefix(path, API))
		answer_call(guard, from, path + strlen(API), method, &call);
	result = call.status != MHD_HTTP_OK || g_str_has_prefix(path, API) ?
		 send_reply(from, &call) : send_file(from, path, &call);
	timewheel_close(call.wheel);
	json_object_put(call.reply);
	return result;
}

void http_start(int listener, struct guard *guard)
{
	if (!MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD, 0, NULL,
			      NULL, answer, guard,
			      MHD_OPTION_LISTEN_SOCKET, listener,
			      MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
			      MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_HEAD_BYTES,
			      MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
			      MHD_OPTION_END))
		fail(EXIT_REFUSED, "cannot start the web server");
}
