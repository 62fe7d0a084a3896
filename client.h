/* SPDX-License-Identifier: GPL-2.0 */
/* One open file, and the file operations that live outside chardev.c. */
#ifndef TIMEWHEEL_CLIENT_H
#define TIMEWHEEL_CLIENT_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/poll.h>

#include "queue.h"
#include "text.h"

struct client {
	/* Constant. */
	struct queue *queue;
	struct opener opener;

	/* Changes under both line_lock and the queue's lock. */
	bool binary;

	/* Also keeps configurations apart. Never held over a user copy. */
	struct mutex line_lock;
	struct text_line line;
	bool was_sent_newline;

	/* Under the queue's lock: an event delivered, but read only in part. */
	char event[TEXT_EVENT_SIZE];
	u8 event_length;
	u8 event_unread;

	/* Whether anyone may be waiting for the rest of that line. */
	atomic_t blocked_readers;
	bool polled;
};

/* read.c */
ssize_t client_read(struct kiocb *iocb, struct iov_iter *to);
__poll_t client_poll(struct file *file, poll_table *table);

/* write.c */
ssize_t client_write(struct kiocb *iocb, struct iov_iter *from);
int client_end_text(struct client *client);

/* ioctl.c */
long client_ioctl(struct file *file, unsigned int command, unsigned long argument);

#endif
