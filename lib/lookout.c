// SPDX-License-Identifier: MIT
#include <poll.h>
#include <sys/eventfd.h>

#include "descriptor.h"
#include "lookout.h"
#include "thread.h"

int tw_lookout_open(struct tw_lookout *lookout, const struct tw_address *address, bool nonblock)
{
	*lookout = (struct tw_lookout){
		own_descriptor(eventfd(0, EFD_CLOEXEC | (nonblock ? EFD_NONBLOCK : 0))), *address,
		PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
		.quit = -1, .connection.fd = -1,
	};
	/* Closing the wheel waits for the thread, which may be dialling. */
	lookout->address.patience_s = 1;
	return lookout->fd;
}

/* With the lock. Reading cannot block, since only we empty the descriptor. */
static void show(struct tw_lookout *lookout, bool sees_event)
{
	eventfd_t count;

	if (atomic_exchange(&lookout->sees_event, sees_event) == sees_event || !lookout->is_watched)
		return;
	if (sees_event) {
		eventfd_write(lookout->fd, 1);
	} else {
		eventfd_read(lookout->fd, &count);
		pthread_cond_signal(&lookout->changed);
	}
}

void tw_lookout_note(struct tw_lookout *lookout, bool sees_event)
{
	int cancellation;

	/* With no thread to make it readable again, as after a fork(), it stays so. */
	if (lookout->is_watched ? !lookout->has_thread : lookout->sees_event == sees_event)
		return;
	/* A thread that is cancelled must not take the lock with it. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
	pthread_mutex_lock(&lookout->lock);
	lookout->has_later_news = true;
	show(lookout, sees_event);
	pthread_mutex_unlock(&lookout->lock);
	pthread_setcancelstate(cancellation, NULL);
}

void tw_lookout_note_absence(struct tw_lookout *lookout)
{
	pthread_mutex_lock(&lookout->lock);
	lookout->server_was_away = true;
	pthread_mutex_unlock(&lookout->lock);
	tw_lookout_note(lookout, false);
}

/* Returns 0 when a take is worth trying: an event waits, or the server is back. */
static int await_event(struct tw_lookout *lookout, bool server_was_away)
{
	struct tw_connection *connection = &lookout->connection;
	struct pollfd polled[] = { { lookout->quit, POLLIN }, { -1, POLLIN } };
	struct tw_reply reply;
	int err;

	if (connection->fd < 0) {
		err = tw_dial(connection, &lookout->address);
		if (err || server_was_away)
			return err;
	}
	err = tw_send(connection, TW_FRAME_WAIT, NULL, 0);
	if (err)
		return err;
	polled[1].fd = connection->fd;
	while (poll(polled, 2, -1) < 0 && errno == EINTR)
		;
	return polled[0].revents ? 0 : tw_receive(connection, &reply, NULL, 0);
}

static void *run_lookout(void *argument)
{
	struct tw_lookout *lookout = argument;

	pthread_mutex_lock(&lookout->lock);
	while (!lookout->quitting) {
		bool was_away = lookout->server_was_away;
		int err;

		if (lookout->sees_event) {
			pthread_cond_wait(&lookout->changed, &lookout->lock);
			continue;
		}
		if (was_away)
			tw_wait_at_most(&lookout->changed, &lookout->lock, TW_RECONNECT_NS);
		lookout->has_later_news = false;
		pthread_mutex_unlock(&lookout->lock);
		err = await_event(lookout, was_away);
		pthread_mutex_lock(&lookout->lock);
		lookout->server_was_away = err;
		/* The event may be gone by now. If it is not, the server says so again at once. */
		if (!err && !was_away && lookout->has_later_news)
			continue;
		/* For a wheel that was destroyed, too, a take has the news. */
		if (!err || err == -ENODEV || err == -EPROTONOSUPPORT || err == -EACCES)
			show(lookout, true);
	}
	pthread_mutex_unlock(&lookout->lock);
	return NULL;
}

static int start_thread(struct tw_lookout *lookout)
{
	if (lookout->quit < 0)
		lookout->quit = own_descriptor(eventfd(0, EFD_CLOEXEC));
	if (lookout->quit < 0)
		return lookout->quit;
	/* Its -EAGAIN would be taken for "no event". */
	if (tw_start_thread(&lookout->thread, run_lookout, lookout))
		return -ENOMEM;
	lookout->has_thread = true;
	return 0;
}

int tw_lookout_watch(struct tw_lookout *lookout)
{
	int err = 0;

	if (lookout->has_thread)
		return 0;
	pthread_mutex_lock(&lookout->lock);
	if (!atomic_exchange(&lookout->is_watched, true) && lookout->sees_event)
		eventfd_write(lookout->fd, 1);
	if (!lookout->has_thread)
		err = start_thread(lookout);
	if (err)
		show(lookout, true);
	pthread_mutex_unlock(&lookout->lock);
	return err;
}

static void close_threads_files(struct tw_lookout *lookout)
{
	tw_hang_up(&lookout->connection);
	if (lookout->quit >= 0)
		close(lookout->quit);
	lookout->quit = -1;
}

/* The descriptor keeps its number, and its flags, which the program may have changed. */
void tw_lookout_start_afresh(struct tw_lookout *lookout)
{
	int fd;

	close_threads_files(lookout);
	fd = eventfd(lookout->is_watched, fcntl(lookout->fd, F_GETFL) & O_NONBLOCK);
	if (fd >= 0) {
		dup3(fd, lookout->fd, O_CLOEXEC);
		close(fd);
	}
	lookout->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	lookout->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	lookout->sees_event = true;
	lookout->has_thread = false;
}

void tw_lookout_close(struct tw_lookout *lookout)
{
	if (lookout->has_thread) {
		pthread_mutex_lock(&lookout->lock);
		lookout->quitting = true;
		pthread_cond_signal(&lookout->changed);
		pthread_mutex_unlock(&lookout->lock);
		eventfd_write(lookout->quit, 1);
		pthread_join(lookout->thread, NULL);
	}
	close_threads_files(lookout);
	if (lookout->fd >= 0)
		close(lookout->fd);
}
