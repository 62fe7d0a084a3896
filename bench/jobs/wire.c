// SPDX-License-Identifier: MIT
#include <signal.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "queue.h"
#include "wire.h"

#define WIRE_BYTES	(BATCH * 512)
#define MOST_ARGUMENTS	32

char wire_output[WIRE_BYTES];
static char input[WIRE_BYTES], *unread = input, *input_end = input;
static int wire;
static pid_t server;

void connect_to(const char *path)
{
	struct sockaddr_un address = { AF_UNIX };

	require(strlen(path) < sizeof(address.sun_path));
	put(address.sun_path, path);
	wire = socket(AF_UNIX, SOCK_STREAM, 0);
	for (int tries = 0; connect(wire, (struct sockaddr *)&address, sizeof(address)); tries++) {
		require(tries < 5000);
		sleep_until(now() + 2 * MS);
	}
}

void connect_to_server(void)
{
	connect_to(SOCKET_PATH);
}

pid_t spawn(const char *const *command, const char *const *options)
{
	const char *arguments[MOST_ARGUMENTS] = { *command++ };
	size_t count = 1;
	pid_t child;

	while (*command || (options && *options)) {
		require(count < MOST_ARGUMENTS - 1);
		arguments[count++] = *command ? *command++ : *options++;
	}
	child = fork();
	require(child >= 0);
	if (!child) {
		execvp(arguments[0], (char **)arguments);
		err(1, "%s", arguments[0]);
	}
	return child;
}

void start_server(const char *const *command, const char *const *options)
{
	server = spawn(command, options);
	connect_to_server();
}

void stop_server(void)
{
	close(wire);
	require(kill(server, SIGKILL) == 0 && waitpid(server, NULL, 0) == server);
	unlink(SOCKET_PATH);
}

void attach_wire(int descriptor)
{
	wire = descriptor;
}

void send_up_to(const char *end)
{
	require(unread == input_end);
	require(write(wire, wire_output, end - wire_output) == end - wire_output);
	unread = input;
	input_end = input;
}

static void receive_more(void)
{
	ssize_t got = read(wire, input_end, input + sizeof(input) - input_end);

	require(got > 0);
	input_end += got;
}

const char *receive_bytes(size_t size)
{
	while (input_end - unread < size)
		receive_more();
	unread += size;
	return unread - size;
}

const char *receive_line(size_t *length)
{
	const char *newline;

	if (unread == input_end)
		receive_more();
	while (!(newline = memchr(unread, '\n', input_end - unread)))
		receive_more();
	*length = newline - unread;
	return receive_bytes(*length + 1);
}

const char *expect(const char *prefix)
{
	size_t length;
	const char *line = receive_line(&length), *at = line;

	for (const char *wanted = prefix; *wanted; wanted++)
		if (*at++ != *wanted)
			errx(1, "expected %s, but got %.*s", prefix, (int)length, line);
	return at;
}
