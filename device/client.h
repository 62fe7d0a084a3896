/* SPDX-License-Identifier: GPL-2.0 */
/* One open file, and the file operations that live outside chardev.c. */
#ifndef TIMEWHEEL_CLIENT_H
#define TIMEWHEEL_CLIENT_H

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/poll.h>

#include "core.h"
#include "engine/text.h"

struct tw_client {
	/* Constant. */
	struct tw_wheel *wheel;
	struct tw_opener opener;

	/* Changes under both line_lock and the wheel's lock. */
	bool binary;

	/* Never held over a user copy. */
	struct mutex line_lock;
	struct tw_text_line line;
	bool was_sent_newline;

	/* Under the wheel's lock: an event delivered, but read only in part. */
	char event[TW_TEXT_EVENT_SIZE];
	u8 event_length;
	u8 event_unread;

	/* Whether anyone may be waiting for the rest of that line. */
	atomic_t blocked_readers;
	bool polled;
};

/* With IOCB_NOWAIT a call ends after about this many records, or bytes of text. */
#define TW_NOWAIT_RECORDS	1024
#define TW_NOWAIT_TEXT		4096

/* read.c */
ssize_t tw_client_read(struct kiocb *iocb, struct iov_iter *to);
__poll_t tw_client_poll(struct file *file, poll_table *table);

/* write.c */
ssize_t tw_client_write(struct kiocb *iocb, struct iov_iter *from);
int tw_client_end_text(struct tw_client *client);

/* ioctl.c */
long tw_client_ioctl(struct file *file, unsigned int command, unsigned long argument);

#endif
