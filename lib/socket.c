// SPDX-License-Identifier: MIT
/* The back end for wheels that a server hosts. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "client.h"
#include "engine/state.h"
#include "engine/words.h"
#include "served.h"

#define READ_WRITE	(TIMEWHEEL_OPEN_READ | TIMEWHEEL_OPEN_WRITE)

static struct tw_client *client_of(struct timewheel *wheel)
{
	return (struct tw_client *)wheel;
}

/* A connection whose server has gone takes no frame, so the frame is still sent only once. */
static int send_call(struct tw_client *client, struct tw_connection *connection,
		     const struct tw_exchange *call)
{
	int err = -ECONNRESET;

	if (connection->fd >= 0)
		err = tw_send(connection, call->kind, call->body, call->size);
	if (err != -ECONNRESET)
		return err;
	return tw_dial(connection, &client->address) ?:
	       tw_send(connection, call->kind, call->body, call->size);
}

/* Gives the channel back. */
static int call_on(struct tw_client *client, struct tw_channel *channel, struct tw_exchange *call)
{
	bool is_a_wait = call->kind == TW_FRAME_WAIT || call->kind == TW_FRAME_SYNC;
	struct tw_connection *connection = &channel->connection;
	int err = send_call(client, connection, call);

	if (!err && (is_a_wait || call->kind == TW_FRAME_CLEAR))
		err = tw_await_reply(connection, &client->address, &call->reply, is_a_wait);
	else if (!err)
		err = tw_receive(connection, &call->reply, call->answer, call->room);
	tw_client_return_channel(client, channel);
	if (err)
		return err;
	/* After -EAGAIN the next event must make an edge. */
	tw_lookout_note(&client->lookout, call->reply.has_event && call->reply.result != -EAGAIN);
	return call->reply.result;
}

static int make_call(struct tw_client *client, struct tw_exchange *call)
{
	struct tw_channel *channel = tw_client_take_channel(client);

	return channel ? call_on(client, channel, call) : -ENOMEM;
}

static int await_event(struct tw_client *client, bool is_away)
{
	int err;

	if (is_away)
		return poll(NULL, 0, TW_RECONNECT_NS / TIMEWHEEL_MILLISECOND) ? -errno : 0;
	err = make_call(client, &(struct tw_exchange){ TW_FRAME_WAIT });
	return tw_server_is_away(err) ? 0 : err;
}

/* A server that is away has no event for now, so every reader waits until it is back. */
static int take(struct tw_client *client, struct tw_exchange *call, bool may_wait)
{
	int result = client->lookout.is_watched ? tw_lookout_watch(&client->lookout) : 0;

	while (!result) {
		bool is_away;

		result = make_call(client, call);
		is_away = tw_server_is_away(result);
		if (is_away)
			tw_lookout_note_absence(&client->lookout);
		else if (result != -EAGAIN)
			break;
		if (!may_wait || fcntl(client->wheel.fd, F_GETFL) & O_NONBLOCK)
			return -EAGAIN;
		result = await_event(client, is_away);
	}
	return result;
}

static char *put(char *to, uint64_t address, size_t size)
{
	return size ? mempcpy(to, tw_pointer(address), size) : to;
}

/* Returns the bytes that it took, or 0 if they are more than @room. */
static size_t pack_request(char *to, size_t room, const struct timewheel_keyed_request *request)
{
	struct timewheel_keyed_request head = *request;
	struct tw_parts parts;
	size_t bytes;

	head.key = 0;
	head.payload = 0;
	head.error = 0;
	head.series = request->series ? tw_series_bytes(tw_pointer(request->series)) : 0;
	parts = tw_parts_of(&head);
	bytes = tw_request_bytes(parts);
	if (bytes > room)
		return 0;
	memset(to + bytes - 8, 0, 8);
	to = put(mempcpy(to, &head, sizeof(head)), request->series, parts.series);
	to = put(put(to, request->key, parts.key), request->payload, parts.payload);
	put(to, request->error, parts.error);
	return bytes;
}

static int socket_submit(struct timewheel *wheel, const struct timewheel_keyed_request *requests,
			 size_t count)
{
	struct tw_channel *channel = tw_client_take_channel(client_of(wheel));
	size_t size = 0, bytes = 1;

	if (!channel)
		return -ENOMEM;
	for (size_t i = 0; i < count && bytes; i++, size += bytes)
		bytes = pack_request((char *)channel->body + size, TW_BODY_BYTES - size,
				     &requests[i]);
	return call_on(client_of(wheel), channel,
		       &(struct tw_exchange){ TW_FRAME_SUBMIT, channel->body, size });
}

static int socket_write(struct timewheel *wheel, const struct timewheel_request *requests,
			size_t count)
{
	size_t size = min(count, TW_BODY_BYTES / sizeof(*requests)) * sizeof(*requests);

	return make_call(client_of(wheel),
			 &(struct tw_exchange){ TW_FRAME_WRITE, requests, size });
}

static int socket_read(struct timewheel *wheel, struct timewheel_event *events, size_t most)
{
	uint64_t count = min(most, TW_BODY_BYTES / sizeof(*events));

	return take(client_of(wheel), &(struct tw_exchange){
		TW_FRAME_READ, &count, sizeof(count), events, count * sizeof(*events)
	}, true);
}

static int socket_fetch(struct timewheel *wheel, unsigned int command,
			struct timewheel_fetch *fetch)
{
	size_t key_size = tw_key_bytes(fetch->key_size);
	struct {
		struct timewheel_fetch fetch;
		char key[TIMEWHEEL_KEY_MAX + 1];
	} body = { *fetch };
	struct tw_exchange call = {
		command == TIMEWHEEL_IOC_TAKE ? TW_FRAME_TAKE :
		command == TIMEWHEEL_IOC_FIND ? TW_FRAME_FIND : TW_FRAME_WALK,
		&body, sizeof(*fetch) + tw_padded(key_size), tw_pointer(fetch->buffer), fetch->size,
	};
	int result;

	put(body.key, fetch->key, key_size);
	body.fetch.buffer = 0;
	body.fetch.key = 0;
	if (command == TIMEWHEEL_IOC_TAKE)
		result = take(client_of(wheel), &call, !(fetch->flags & TIMEWHEEL_NO_WAIT));
	else
		result = make_call(client_of(wheel), &call);
	fetch->needed = result == -EMSGSIZE ? call.reply.needed : 0;
	if (result >= 0)
		fetch->cursor = call.reply.cursor;
	return result;
}

static int sweep(struct timewheel *wheel, struct timewheel_sweep *step)
{
	size_t prefix_size = tw_key_bytes(step->prefix_size);
	struct {
		struct timewheel_sweep step;
		char prefix[TIMEWHEEL_KEY_MAX + 1];
	} body = { *step };
	int err;

	put(body.prefix, step->prefix, prefix_size);
	body.step.prefix = 0;
	err = make_call(client_of(wheel), &(struct tw_exchange){
		TW_FRAME_SWEEP, &body, sizeof(*step) + tw_padded(prefix_size), &body, sizeof(*step)
	});
	step->cursor = body.step.cursor;
	step->count = body.step.count;
	return err;
}

static int socket_control(struct timewheel *wheel, unsigned int command, void *argument)
{
	const struct timewheel_destroy *destroy = argument;
	struct tw_exchange call = { .body = argument, .answer = argument };
	uint64_t number;

	switch (command) {
	case TW_CONTROL_SYNC:
		call.kind = TW_FRAME_SYNC;
		break;
	case TIMEWHEEL_IOC_CLEAR:
		call.kind = TW_FRAME_CLEAR;
		break;
	case TIMEWHEEL_IOC_DESCRIBE:
		call.kind = TW_FRAME_DESCRIBE;
		call.room = sizeof(struct timewheel_status);
		break;
	case TW_CONTROL_LATENESS:
		call.kind = TW_FRAME_LATENESS;
		call.room = sizeof(struct tw_lateness);
		break;
	case TIMEWHEEL_IOC_TUNE:
		call.kind = TW_FRAME_TUNE;
		call.size = sizeof(struct timewheel_tuning);
		call.room = call.size;
		break;
	case TIMEWHEEL_IOC_DESTROY:
		number = destroy->flags;
		call = (struct tw_exchange){ TW_FRAME_DESTROY, &number, sizeof(number) };
		break;
	case TIMEWHEEL_IOC_SWEEP:
		return sweep(wheel, argument);
	case TW_CONTROL_ASK:
		return make_call(client_of(wheel), argument);
	case TIMEWHEEL_IOC_VERSION:
		*(uint32_t *)argument = TIMEWHEEL_VERSION;
		return 0;
	case TIMEWHEEL_IOC_CONFIGURE:
		return -EPERM;
	default:
		return -EBUSY;	/* the server alone follows the feed */
	}
	return make_call(client_of(wheel), &call);
}

static void socket_watch(const struct timewheel *wheel)
{
	struct tw_client *client = client_of((struct timewheel *)wheel);

	if (client->address.flags & TIMEWHEEL_OPEN_READ)
		tw_lookout_watch(&client->lookout);
}

static void socket_close(struct timewheel *wheel)
{
	tw_client_free(client_of(wheel));
}

static const struct tw_backend socket_backend = {
	.submit = socket_submit,
	.fetch = socket_fetch,
	.write = socket_write,
	.read = socket_read,
	.control = socket_control,
	.close = socket_close,
	.watch = socket_watch,
};

/* Absolute, since the program may change its folder before we reconnect. */
static int find_socket(char **path, const char *name)
{
	char *folder = realpath(tw_served_folder(), NULL);
	int length;

	if (!folder)
		return -errno;
	length = asprintf(path, "%s/%s" TW_SOCKET_SUFFIX, folder, name);
	free(folder);
	return length < 0 ? -ENOMEM : 0;
}

int tw_open_served(struct timewheel **wheel, const char *name, unsigned int flags, int patience_s)
{
	struct tw_address address = { NULL, flags & READ_WRITE, patience_s };
	struct tw_client *client = NULL;
	int err;

	*wheel = NULL;
	if (!tw_name_is_valid(name) || !address.flags ||
	    flags & ~(READ_WRITE | TIMEWHEEL_OPEN_NONBLOCK))
		return -EINVAL;
	err = find_socket(&address.path, name) ?:
	      tw_client_new(&client, &address, flags & TIMEWHEEL_OPEN_NONBLOCK);
	if (!client)
		return err == -ENODEV ? -ENOENT : err;
	client->wheel.backend = &socket_backend;
	client->wheel.is_served = true;
	*wheel = &client->wheel;
	return 0;
}

const char *tw_explain_served(int err)
{
	switch (-err) {
	case ECONNREFUSED:
		return "the wheel's server is not running, or is still starting; 'timewheel create "
		       "NAME' or 'timewheel serve NAME' starts it";
	case ECONNRESET:
		return "the wheel's server ended before it answered, so the request may or may not "
		       "have taken effect; start it again, and look";
	case ETIMEDOUT:
		return "the wheel's server does not answer, and a request may yet take effect; see "
		       "whether it is stopped, or its disk hangs";
	case EUSERS:
		return "the wheel's server can take no more connections; close some, or raise its "
		       "limit on open files";
	case EPROTONOSUPPORT:
		return "the wheel's server is of a release that this one cannot talk to; upgrade "
		       "the older of the two, and restart it";
	case EDESTADDRREQ:
		return "TIMEWHEEL_DIR is set, and only named wheels are there; name one, or unset "
		       "it for the module's user wheel";
	case ENOBUFS:
		return "the wheel cannot store its changes, and has no room to hold more; make "
		       "room on its disk, and see 'timewheel doctor'";
	default:
		return NULL;
	}
}
