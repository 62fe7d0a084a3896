// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/protocol.h"
#include "lib/served.h"
#include "program/messages.h"
#include "server/listener.h"

/* By way of its folder, whose path may be too long for an address. Nobody can connect yet. */
static int bind_draft(int fd, const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path), *name = g_path_get_basename(path);
	int at = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC), err = 0;
	struct sockaddr_un address = { AF_UNIX };

	if (strlen(path) < sizeof(address.sun_path))
		g_strlcpy(address.sun_path, path, sizeof(address.sun_path));
	else
		snprintf(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/%s", at,
			 name);
	unlink(path);
	if (at < 0 || fchmod(fd, 0600) || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		err = -errno;
	if (at >= 0)
		close(at);
	return err;
}

static int set_access(const char *path, const struct timewheel_create *plan)
{
	if (lchown(path, plan->uid, plan->gid))
		return -errno;
	return chmod(path, plan->mode ?: 0600) ? -errno : 0;
}

/* It is renamed into place, since a client takes a missing socket for a destroyed wheel. */
void listener_open(struct listener *listener, const char *path, const struct timewheel_create *plan)
{
	g_autofree char *draft = g_strconcat(path, "-draft", NULL);
	struct stat old;
	int err;

	if (lstat(path, &old) == 0 && !S_ISSOCK(old.st_mode))
		fail(EXIT_REFUSED, "%s is in the way, and is no socket; move it", path);
	*listener = (struct listener){
		g_strdup(path), socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0),
		.spare = open("/", O_PATH | O_CLOEXEC),
	};
	err = listener->fd < 0 ? -errno : bind_draft(listener->fd, draft);
	err = err ?: set_access(draft, plan);
	if (!err) {
		listener->node = open(draft, O_PATH | O_CLOEXEC);
		err = listener->node < 0 || rename(draft, path) ? -errno : 0;
	}
	if (err) {
		unlink(draft);
		fail(EXIT_REFUSED, "cannot make the socket %s: %s", path, strerror(-err));
	}
}

void listener_begin(struct listener *listener)
{
	check(listen(listener->fd, SOMAXCONN) ? -errno : 0, "listen");
}

void listener_close(struct listener *listener)
{
	close(listener->fd);
	close(listener->spare);
	g_free(listener->path);
}

static int accept_one(const struct listener *listener)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

int listener_accept(struct listener *listener, bool has_room)
{
	g_autofree char *refusal = NULL;
	int fd = has_room ? accept_one(listener) : -EMFILE;

	if (fd != -EMFILE && fd != -ENFILE)
		return fd;
	close(listener->spare);
	fd = accept_one(listener);
	if (fd >= 0) {
		refusal = g_strdup_printf(TW_REFUSAL "%d: %s\n", EUSERS,
					  tw_explain_served(-EUSERS));
		send(fd, refusal, strlen(refusal), MSG_NOSIGNAL);
		close(fd);
	}
	listener->spare = open("/", O_PATH | O_CLOEXEC);
	return fd < 0 ? fd : -EUSERS;
}

static bool has_group(int client, gid_t group)
{
	g_autofree gid_t *groups = NULL;
	socklen_t size = 0;

	getsockopt(client, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
	groups = g_malloc(size);
	if (getsockopt(client, SOL_SOCKET, SO_PEERGROUPS, groups, &size))
		return false;
	for (size_t i = 0; i < size / sizeof(gid_t); i++)
		if (groups[i] == group)
			return true;
	return false;
}

/* The kernel has checked the write bit. The read bit means what it does on a device's node. */
struct rights listener_rights_of(const struct listener *listener, int client)
{
	socklen_t size = sizeof(struct ucred);
	struct ucred peer;
	struct stat node;
	mode_t read_bit = 0004;

	if (getsockopt(client, SOL_SOCKET, SO_PEERCRED, &peer, &size) ||
	    fstat(listener->node, &node))
		return (struct rights){};
	if (!peer.uid || peer.uid == geteuid())
		return (struct rights){ true, true };
	if (peer.uid == node.st_uid)
		read_bit = 0400;
	else if (peer.gid == node.st_gid || has_group(client, node.st_gid))
		read_bit = 0040;
	return (struct rights){ node.st_mode & read_bit };
}
