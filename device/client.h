/* SPDX-License-Identifier: GPL-2.0 */
/* One open file, and the file operations that live outside chardev.c. */
#ifndef TIMEWHEEL_CLIENT_H
#define TIMEWHEEL_CLIENT_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>

#include "blob.h"
#include "engine/text_event.h"
#include "line.h"

/* An event that was delivered as text, but has been read only in part. */
struct tw_rest {
	bool unread;
	bool taken;	/* a reader is copying it outside the lock, and owns all below */
	struct tw_text_place place;
	struct tw_blob *blob;
	struct tw_text_event event;
};

struct tw_client {
	/* Constant, but that a keeper's clock offsets change under the wheel's lock. */
	struct tw_wheel *wheel;
	struct tw_opener opener;
	fl_owner_t opened_by;	/* only compared */

	bool is_keeper;		/* once set, until it is released */

	/* Changes under both line_lock and the wheel's lock. */
	bool binary;

	/* Never held over a user copy. */
	struct mutex line_lock;
	struct tw_line line;
	bool was_sent_newline;
	bool would_drop_line;	/* if it were closed now; read without the lock */

	/* Under the wheel's lock. */
	struct tw_rest rest;

	/* Whether anyone may be waiting on it among the wheel's readers. */
	atomic_t blocked_readers;
	bool polled;
};

static inline bool tw_client_is_keeper(const struct tw_client *client)
{
	/* Whoever sees it set also sees the feed that was made for it. */
	return smp_load_acquire(&client->is_keeper);
}

/* With IOCB_NOWAIT a call ends after about this many records, or bytes of text. */
#define TW_NOWAIT_RECORDS	1024
#define TW_NOWAIT_TEXT		4096

/* One call of write(). */
struct tw_write {
	struct tw_client *client;
	struct iov_iter *from;
	bool may_sleep;
	size_t done;
};

/* Between two pieces of a call that has taken @used of what IOCB_NOWAIT allows as @most. */
static inline int tw_go_on(bool may_sleep, size_t used, size_t most)
{
	if (!may_sleep)
		return used < most ? 0 : -EAGAIN;
	cond_resched();
	return fatal_signal_pending(current) ? -EINTR : 0;
}

/* read.c */
ssize_t tw_client_read(struct file *file, char __user *buffer, size_t size, loff_t *position);
ssize_t tw_client_read_iter(struct kiocb *iocb, struct iov_iter *to);
__poll_t tw_client_poll(struct file *file, poll_table *table);

/* write.c and write_text.c */
ssize_t tw_client_write(struct file *file, const char __user *buffer, size_t size,
			loff_t *position);
ssize_t tw_client_write_iter(struct kiocb *iocb, struct iov_iter *from);
int tw_client_write_text(struct tw_write *write);
void tw_client_end_text(struct tw_client *client);

/* ioctl.c, ioctl_submit.c and ioctl_fetch.c */
long tw_client_ioctl(struct file *file, unsigned int command, unsigned long argument);
int tw_client_submit(struct file *file, const struct timewheel_submit *submit, bool plans_only);
int tw_client_fetch(struct file *file, unsigned int command, struct timewheel_fetch *asked);

#endif
