// SPDX-License-Identifier: MIT
/* The back end for wheels that a server hosts. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>

#include "client.h"
#include "engine/words.h"
#include "frames.h"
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
	client->wheel.may_be_another = true;
	return tw_dial(connection, &client->address) ?:
	       tw_send(connection, call->kind, call->body, call->size);
}

static int make_call(struct tw_client *client, struct tw_exchange *call)
{
	bool is_a_wait = call->kind == TW_FRAME_WAIT || call->kind == TW_FRAME_SYNC;
	struct tw_channel *channel = tw_client_take_channel(client);
	struct tw_connection *connection;
	int err;

	if (!channel)
		return -ENOMEM;
	connection = &channel->connection;
	err = send_call(client, connection, call);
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
	struct tw_fetch_call call;

	tw_fetch_call_begin(&call, command, fetch);
	if (command != TIMEWHEEL_IOC_TAKE)
		return tw_fetch_call_end(&call, fetch, make_call(client_of(wheel), &call.exchange));
	return tw_fetch_call_end(&call, fetch, take(client_of(wheel), &call.exchange,
						    !(fetch->flags & TIMEWHEEL_NO_WAIT)));
}

static int socket_control(struct timewheel *wheel, unsigned int command, void *argument)
{
	switch (command) {
	case TW_CONTROL_ASK:
		return make_call(client_of(wheel), argument);
	case TIMEWHEEL_IOC_VERSION:
		*(uint32_t *)argument = TIMEWHEEL_VERSION;
		return 0;
	case TIMEWHEEL_IOC_CONFIGURE:
		return -EPERM;
	default:
		return tw_frames_control(wheel, command, argument);
	}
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
	.submit = tw_frames_submit,
	.fetch = socket_fetch,
	.write = tw_frames_write,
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

/* On the module, only a question for a relay or a keeper gives these. */
static const char *explain_on_module(int err)
{
	switch (-err) {
	case ECONNREFUSED:
		return "the wheel's relay or keeper is not running, so nothing was done; "
		       "'timewheel doctor' says which to start";
	case ECONNRESET:
		return "the wheel's relay or keeper ended, or lost its database, before it "
		       "answered, so the request may or may not have taken effect; look when it is "
		       "back";
	case ETIMEDOUT:
		return "the wheel's relay or keeper does not answer, and a request may yet take "
		       "effect; see whether it is stopped, or its database hangs";
	default:
		return NULL;
	}
}

const char *tw_explain_served(int err)
{
	if (!tw_served_folder() && explain_on_module(err))
		return explain_on_module(err);
	switch (-err) {
	case ECONNREFUSED:
		return "the wheel's server is not running, or is still starting; 'timewheel create "
		       "NAME' or 'timewheel serve NAME' starts it, and "
		       "'timewheel-postgres relay' that of a relayed wheel";
	case ECONNRESET:
		return "the wheel's server ended before it answered, or its relay lost the "
		       "database, so the request may or may not have taken effect; look when it is "
		       "back";
	case ETIMEDOUT:
		return "the wheel's server does not answer, and a request may yet take effect; see "
		       "whether it is stopped, or its disk hangs";
	case ENOTCONN:
		return "the wheel's relay has no database, so nothing was done; its log says why";
	case EDEADLK:
		return "an open transaction keeps the job's row locked, so nothing was done; "
		       "end that, and try again";
	case ESTALE:
		return "the relay has restarted, or has forgotten where the listing was; "
		       "begin again";
	case EREMOTE:
		return "the wheel is relayed, and that cannot reach its table; use the command, "
		       "the library or SQL";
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
