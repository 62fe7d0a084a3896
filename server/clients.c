// SPDX-License-Identifier: MIT
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/protocol.h"
#include "lib/vocabulary.h"
#include "program/messages.h"
#include "server/clients.h"
#include "server/session.h"

#define MOST_CLIENTS		16384
/* Descriptors that no client gets, since the keeper must be able to open its files again. */
#define OWN_DESCRIPTORS		40
/* For unfinished requests and unread replies, over all clients. */
#define MOST_HELD_BYTES		(32 << 20)
/* A request this small does not count while it waits for the server, as a take does for long. */
#define WAITING_BYTES		256
#define STEPS_PER_TURN		128
#define READY_AT_ONCE		64
/* Events wake one waiting client each. If one is left after this long, all are woken. */
#define PATIENCE_US		2000

struct client {
	int fd;
	uint32_t events;	/* that epoll watches for */
	enum step step;		/* the latest */
	bool is_closed;
	size_t held_bytes;
	struct session session;

	GQueue *queue;		/* in which it waits, or NULL */
	GList in_queue, in_all, in_holders;
};

struct loop {
	struct served_wheel *served;
	struct listener *listener;
	int epoll;
	size_t most_clients, held_bytes;
	int64_t wake_all_us;	/* 0 unless an event waits, and so does a client */
	bool has_ended;

	GQueue all;
	GQueue holders;		/* the one that has got nowhere for longest comes first */
	GQueue runnable, for_event, for_keeper, closed;
};

static void move_to(struct client *client, GQueue *queue)
{
	if (client->queue)
		g_queue_unlink(client->queue, &client->in_queue);
	client->queue = queue;
	if (queue)
		g_queue_push_tail_link(queue, &client->in_queue);
}

static void note_held(struct loop *loop, struct client *client, size_t bytes, bool got_on)
{
	bool stays_in_place = client->held_bytes && bytes && !got_on;

	if (client->held_bytes && !stays_in_place)
		g_queue_unlink(&loop->holders, &client->in_holders);
	if (bytes && !stays_in_place)
		g_queue_push_tail_link(&loop->holders, &client->in_holders);
	loop->held_bytes += bytes - client->held_bytes;
	client->held_bytes = bytes;
}

/* It is freed later, since epoll may have named it already. */
static void close_client(struct loop *loop, struct client *client)
{
	close(client->fd);
	client->is_closed = true;
	note_held(loop, client, 0, true);
	g_queue_unlink(&loop->all, &client->in_all);
	session_free(&client->session);
	move_to(client, &loop->closed);
}

static void watch(const struct loop *loop, int op, int fd, uint32_t events, void *tag)
{
	check(epoll_ctl(loop->epoll, op, fd, &(struct epoll_event){ events, { tag } }) ? -errno : 0,
	      "wait for clients");
}

static void watch_client(const struct loop *loop, struct client *client, uint32_t events)
{
	if (client->events != events)
		watch(loop, EPOLL_CTL_MOD, client->fd, events, client);
	client->events = events;
}

static void accept_client(struct loop *loop)
{
	int fd = listener_accept(loop->listener, loop->all.length < loop->most_clients);
	struct client *client;
	struct rights rights;

	if (fd < 0)
		return;
	rights = listener_rights_of(loop->listener, fd);
	client = g_new(struct client, 1);
	*client = (struct client){
		fd, EPOLLIN, STEP_NEEDS_INPUT,
		.in_queue.data = client, .in_all.data = client, .in_holders.data = client,
	};
	session_init(&client->session, loop->served);
	client->session.handle.access = TIMEWHEEL_OPEN_WRITE |
					(rights.may_read ? TIMEWHEEL_OPEN_READ : 0);
	client->session.may_administer = rights.may_administer;
	g_queue_push_tail_link(&loop->all, &client->in_all);
	if (epoll_ctl(loop->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { client } }))
		close_client(loop, client);
}

static void receive(struct client *client)
{
	static uint8_t bytes[TW_BODY_BYTES / 2];
	struct session *session = &client->session;
	ssize_t size = recv(client->fd, bytes, sizeof(bytes), 0);

	if (size > 0 && client->step != STEP_END)
		g_byte_array_append(session->input, bytes, size);
	else if (!size || (size < 0 && errno != EAGAIN))
		session->input_has_ended = true;
}

/* Returns whether any of it went. What a client that has gone would never read is dropped. */
static bool send_output(struct client *client)
{
	GByteArray **output = &client->session.output;
	ssize_t sent = (*output)->len ? send(client->fd, (*output)->data, (*output)->len,
					     MSG_NOSIGNAL) : 0;

	if (sent < 0 && errno != EAGAIN) {
		client->session.is_deaf = true;
		sent = (*output)->len;
	}
	session_drop(output, MAX(sent, 0));
	return sent > 0;
}

static enum step destroy_wheel(struct loop *loop, struct session *session)
{
	struct timewheel_status status;
	bool is_busy;

	tw_describe_at_once(&session->handle.wheel, &status);
	/* A relayed wheel's jobs stay in their table. */
	is_busy = loop->all.length > 1 ||
		  (tw_timers_held(&status.counters) && !(status.flags & TIMEWHEEL_STATUS_RELAYED));
	loop->has_ended = !is_busy || session->destroy_flags & TIMEWHEEL_DESTROY_FORCE;
	if (loop->has_ended)
		unlink(loop->listener->path);
	session_reply(session, loop->has_ended ? 0 : -EBUSY);
	return STEP_NEEDS_INPUT;
}

/* No step follows a reply that is unsent, so a client that does not read gets one at most. */
static bool take_steps(struct loop *loop, struct client *client)
{
	struct session *session = &client->session;
	bool got_on = send_output(client);

	for (int left = STEPS_PER_TURN; left && client->step != STEP_END && !session->output->len;
	     left--) {
		client->step = session_step(session);
		if (client->step == STEP_DESTROY)
			client->step = destroy_wheel(loop, session);
		send_output(client);
		if (client->step != STEP_MORE)
			break;
		got_on = true;
	}
	/* Only now and then, or a long input would be moved once for each turn. */
	if (client->step == STEP_END)
		session->used = session->input->len;
	if (client->step != STEP_MORE) {
		session_drop(&session->input, session->used);
		session->used = 0;
	}
	return got_on;
}

static GQueue *queue_for(struct loop *loop, const struct client *client)
{
	if (client->session.output->len)
		return NULL;
	switch (client->step) {
	case STEP_MORE:
		return &loop->runnable;
	case STEP_NEEDS_EVENT:
		return &loop->for_event;
	case STEP_NEEDS_KEEPER:
		return &loop->for_keeper;
	default:
		return NULL;
	}
}

static bool wants_input(const struct client *client)
{
	return !client->session.input_has_ended && !client->session.output->len &&
	       (client->step == STEP_NEEDS_INPUT || client->step == STEP_END);
}

static size_t bytes_held_for(const struct client *client)
{
	size_t bytes = client->session.input->len + client->session.output->len;

	return client->queue && bytes <= WAITING_BYTES ? 0 : bytes;
}

/* One that has been refused is heard out, or its own writes would fail before it read why. */
static void give_turn(struct loop *loop, struct client *client)
{
	struct session *session = &client->session;
	bool got_on = take_steps(loop, client), has_said_all = !session->output->len;

	if (client->step == STEP_END && has_said_all && session->input_has_ended) {
		close_client(loop, client);
		return;
	}
	if (client->step == STEP_END && has_said_all)
		shutdown(client->fd, SHUT_WR);
	move_to(client, queue_for(loop, client));
	note_held(loop, client, bytes_held_for(client), got_on);
	if (!has_said_all)
		watch_client(loop, client, EPOLLOUT);
	else if (wants_input(client))
		watch_client(loop, client, EPOLLIN);
	else
		watch_client(loop, client, client->events & EPOLLIN);
}

/* What it sent before it hung up still counts, as with "socat -u". Nothing is taken for it. */
static void hear_hang_up(struct loop *loop, struct client *client)
{
	client->session.is_deaf = true;
	/* It may still be reading why it was refused. Input left unread would reset it. */
	if (client->step == STEP_END)
		return;
	if (client->step == STEP_NEEDS_EVENT ||
	    (client->session.dialect == DIALECT_FRAMES && client->step != STEP_MORE))
		close_client(loop, client);
}

static void hear_client(struct loop *loop, struct client *client, uint32_t events)
{
	if (!client->is_closed && events & (EPOLLHUP | EPOLLERR))
		hear_hang_up(loop, client);
	if (client->is_closed)
		return;
	if (wants_input(client)) {
		receive(client);
	} else if (!client->session.output->len) {
		/* It waits in a queue. Most clients are silent then, so only now is it ignored. */
		watch_client(loop, client, EPOLLONESHOT);
		return;
	}
	give_turn(loop, client);
}

/* Each that was there at the start gets one turn. */
static void give_turns(struct loop *loop, GQueue *queue)
{
	for (size_t left = queue->length; left && queue->length && !loop->has_ended; left--)
		give_turn(loop, g_queue_peek_head(queue));
}

/* The one that has waited least comes first, since it is the likeliest to be a worker. */
static void wake_for_events(struct loop *loop, uint32_t events)
{
	int64_t now = events && loop->for_event.length ? g_get_monotonic_time() : 0;

	if (!now) {
		loop->wake_all_us = 0;
	} else if (!loop->wake_all_us) {
		loop->wake_all_us = now + PATIENCE_US;
		for (size_t left = MIN(events, loop->for_event.length); left; left--)
			give_turn(loop, g_queue_peek_tail(&loop->for_event));
	} else if (now >= loop->wake_all_us) {
		loop->wake_all_us = 0;
		give_turns(loop, &loop->for_event);
	}
}

static void drop_holders(struct loop *loop)
{
	while (loop->held_bytes > MOST_HELD_BYTES) {
		struct client *client = g_queue_peek_head(&loop->holders);

		session_refuse(&client->session, -ENOMEM, "the server holds too much for clients "
			       "that do not finish their requests or read their replies");
		send_output(client);
		close_client(loop, client);
	}
}

static void free_closed(struct loop *loop)
{
	GList *link;

	while ((link = g_queue_pop_head_link(&loop->closed)))
		g_free(link->data);
}

static void hear_keeper(struct loop *loop)
{
	served_enter(loop->served);
	flag_set(&loop->served->reported, false);
	served_leave(loop->served, 0);
	give_turns(loop, &loop->for_keeper);
}

/* Returns the most milliseconds to sleep. The keeper's thread may have just made an event due. */
static int plan_sleep(struct loop *loop)
{
	bool owes_event = served_plan(loop->served) && loop->for_event.length;

	if (loop->runnable.length || (owes_event && !loop->wake_all_us))
		return 0;
	return loop->wake_all_us ? PATIENCE_US / 1000 : -1;
}

static void run_once(struct loop *loop)
{
	struct epoll_event ready[READY_AT_ONCE];
	int count;

	wake_for_events(loop, served_events(loop->served));
	count = epoll_wait(loop->epoll, ready, READY_AT_ONCE, plan_sleep(loop));
	for (int i = 0; i < count && !loop->has_ended; i++) {
		void *tag = ready[i].data.ptr;

		if (tag == &loop->has_ended)
			loop->has_ended = true;
		else if (tag == loop->listener)
			accept_client(loop);
		else if (tag == loop->served->host)
			served_turn(loop->served);
		else if (tag == loop->served)
			hear_keeper(loop);
		else
			hear_client(loop, tag, ready[i].events);
	}
	give_turns(loop, &loop->runnable);
	drop_holders(loop);
	free_closed(loop);
}

static size_t most_clients(void)
{
	struct rlimit files;

	check(getrlimit(RLIMIT_NOFILE, &files) ? -errno : 0, "find the limit on open files");
	files.rlim_cur = MIN(files.rlim_max, MOST_CLIENTS + OWN_DESCRIPTORS);
	setrlimit(RLIMIT_NOFILE, &files);
	return MAX(files.rlim_cur, OWN_DESCRIPTORS + 4) - OWN_DESCRIPTORS;
}

void serve_clients(struct served_wheel *served, struct listener *listener, int stop)
{
	struct loop loop = { served, listener, epoll_create1(EPOLL_CLOEXEC), most_clients() };

	watch(&loop, EPOLL_CTL_ADD, stop, EPOLLIN, &loop.has_ended);
	watch(&loop, EPOLL_CTL_ADD, listener->fd, EPOLLIN, listener);
	watch(&loop, EPOLL_CTL_ADD, served->host->wheel.fd, EPOLLIN, served->host);
	if (served->reported.fd >= 0)
		watch(&loop, EPOLL_CTL_ADD, served->reported.fd, EPOLLIN, served);
	while (!loop.has_ended)
		run_once(&loop);

	listener_close(listener);
	while (loop.all.length)
		close_client(&loop, g_queue_peek_head(&loop.all));
	free_closed(&loop);
	close(loop.epoll);
}
