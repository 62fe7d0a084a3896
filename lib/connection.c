// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "connection.h"
#include "descriptor.h"

/* The number is given up first, so that a child of fork() never closes one that was reused. */
void tw_hang_up(struct tw_connection *connection)
{
	int fd = __atomic_exchange_n(&connection->fd, -1, __ATOMIC_SEQ_CST);

	if (fd >= 0)
		close(fd);
}

static int give_up(struct tw_connection *connection, int err)
{
	tw_hang_up(connection);
	if (err == -EAGAIN)
		return -ETIMEDOUT;
	return err == -EPIPE ? -ECONNRESET : err;
}

static void set_patience(int fd, int option, int seconds)
{
	setsockopt(fd, SOL_SOCKET, option, &(struct timeval){ seconds }, sizeof(struct timeval));
}

/* A path that is too long for an address is reached by a descriptor. */
static int connect_to(int fd, const char *path)
{
	struct sockaddr_un address = { AF_UNIX };
	bool is_long = strlen(path) >= sizeof(address.sun_path);
	int file = is_long ? open(path, O_PATH | O_CLOEXEC) : -1, err;

	if (file < 0 && is_long)
		return -errno;
	if (is_long)
		snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d", file);
	else
		snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	do
		err = connect(fd, (struct sockaddr *)&address, sizeof(address)) ? -errno : 0;
	while (err == -EINTR);
	if (file >= 0)
		close(file);
	return err;
}

static int read_line(int fd, char line[TW_GREETING_MAX])
{
	size_t length = 0;

	while (!memchr(line, '\n', length)) {
		ssize_t got;

		if (length == TW_GREETING_MAX - 1)
			return -EPROTONOSUPPORT;
		got = recv(fd, line + length, TW_GREETING_MAX - 1 - length, 0);
		if (got > 0)
			length += got;
		else if (!got || errno == ECONNRESET)
			return -ECONNREFUSED;
		else if (errno != EINTR)
			return -errno;
	}
	line[length] = '\0';
	return 0;
}

/*
 * The server read its clock between our two readings. If that cannot be, it is in another
 * time namespace, and the offset errs so that no deadline comes early.
 */
static int64_t offset_to(unsigned int clock, int64_t before, int64_t servers)
{
	return before <= servers && servers <= timewheel_now(clock) ? 0 : before - servers;
}

/* A server that refuses us may do so before it has read anything. */
static int greet(struct tw_connection *connection, unsigned int flags)
{
	const int64_t before[] = {
		timewheel_now(TIMEWHEEL_CLOCK_MONOTONIC), timewheel_now(TIMEWHEEL_CLOCK_BOOTTIME)
	};
	char line[TW_GREETING_MAX], *rest;
	int length = snprintf(line, sizeof(line), TW_GREETING "%d %u\n", TW_PROTOCOL_VERSION,
			      flags);
	long number;
	int err;

	send(connection->fd, line, length, MSG_NOSIGNAL);
	err = read_line(connection->fd, line);
	if (err)
		return err;
	if (strncmp(line, TW_REFUSAL, strlen(TW_REFUSAL)) == 0) {
		number = strtol(line + strlen(TW_REFUSAL), NULL, 10);
		return number > 0 && number <= EHWPOISON ? (int)-number : -EPROTONOSUPPORT;
	}
	if (strncmp(line, TW_WELCOME, strlen(TW_WELCOME)) != 0)
		return -EPROTONOSUPPORT;
	number = strtol(line + strlen(TW_WELCOME), &rest, 10) == TIMEWHEEL_CLOCK_BOOTTIME;
	connection->clock_offset = offset_to(number, before[number], strtoll(rest, NULL, 10));
	return 0;
}

int tw_dial(struct tw_connection *connection, const struct tw_address *address)
{
	int fd = own_descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)), err;

	if (fd < 0)
		return fd;
	connection->fd = fd;
	set_patience(fd, SO_SNDTIMEO, address->patience_s);
	set_patience(fd, SO_RCVTIMEO, address->patience_s);
	err = connect_to(fd, address->path) ?: greet(connection, address->flags);
	return err ? give_up(connection, err == -ENOENT ? -ENODEV : err) : 0;
}

/* Takes @done bytes off the front of a head and a body. */
static void advance(struct iovec parts[2], size_t done)
{
	for (int i = 0; i < 2; i++) {
		size_t size = done < parts[i].iov_len ? done : parts[i].iov_len;

		if (size)
			parts[i].iov_base += size;
		parts[i].iov_len -= size;
		done -= size;
	}
}

int tw_send(struct tw_connection *connection, uint32_t kind, const void *body, size_t size)
{
	struct tw_frame frame = { size, kind, connection->clock_offset };
	struct iovec parts[] = { { &frame, sizeof(frame) }, { (void *)body, size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };

	while (parts[0].iov_len || parts[1].iov_len) {
		ssize_t sent = sendmsg(connection->fd, &message, MSG_NOSIGNAL);

		if (sent >= 0)
			advance(parts, sent);
		else if (errno != EINTR)
			return give_up(connection, -errno);
	}
	return 0;
}

static int receive(struct tw_connection *connection, struct tw_reply *reply, void *body,
		   size_t room, bool ends_at_signal)
{
	struct iovec parts[] = { { reply, sizeof(*reply) }, { body, room } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = 2 };

	while (parts[0].iov_len || room - parts[1].iov_len < reply->size) {
		ssize_t got = recvmsg(connection->fd, &message, 0);

		if (got > 0)
			advance(parts, got);
		else if (!got || errno != EINTR || ends_at_signal)
			return give_up(connection, got ? -errno : -ECONNRESET);
		if (!parts[0].iov_len && reply->size > room)
			return give_up(connection, -EPROTONOSUPPORT);
	}
	return 0;
}

int tw_receive(struct tw_connection *connection, struct tw_reply *reply, void *body, size_t room)
{
	return receive(connection, reply, body, room, false);
}

/* With a time limit, SA_RESTART would have no effect. */
int tw_await_reply(struct tw_connection *connection, const struct tw_address *address,
		   struct tw_reply *reply, bool ends_at_signal)
{
	int err;

	set_patience(connection->fd, SO_RCVTIMEO, 0);
	err = receive(connection, reply, NULL, 0, ends_at_signal);
	if (!err)
		set_patience(connection->fd, SO_RCVTIMEO, address->patience_s);
	return err;
}
