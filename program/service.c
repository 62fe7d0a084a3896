// SPDX-License-Identifier: MIT
#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "program/messages.h"
#include "program/service.h"

#define US_PER_BYTE	1
#define US_PER_STEP	(60 * (int64_t)G_USEC_PER_SEC)

static atomic_bool is_ready;

/* A message that is lost shows as a start that timed out. */
static void notify(const char *message)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");
	size_t length = path ? strlen(path) : 0;
	int fd;

	if (!length || length > sizeof(address.sun_path))
		return;
	memcpy(address.sun_path, path, length);
	if (path[0] == '@')
		address.sun_path[0] = '\0';
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return;
	sendto(fd, message, strlen(message), 0, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + length);
	close(fd);
}

static void ask_for_time(int64_t us)
{
	g_autofree char *message = g_strdup_printf("EXTEND_TIMEOUT_USEC=%" PRId64, us);

	notify(message);
}

void service_will_read(const char *path)
{
	struct stat file;

	if (stat(path, &file) == 0)
		ask_for_time(file.st_size * US_PER_BYTE);
}

void service_made_progress(void)
{
	static int64_t next_us;
	int64_t now_us = g_get_monotonic_time();

	if (is_ready || now_us < next_us)
		return;
	next_us = now_us + G_USEC_PER_SEC;
	ask_for_time(US_PER_STEP);
}

void service_drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct had[_LINUX_CAPABILITY_U32S_3] = {};
	struct __user_cap_data_struct kept[_LINUX_CAPABILITY_U32S_3] = {};

	if (syscall(SYS_capget, &header, had))
		check(-errno, "give up privileges");
	kept[0].permitted = had[0].effective & CAP_TO_MASK(CAP_DAC_OVERRIDE);
	kept[0].effective = kept[0].permitted;
	/* A sandbox that left nothing to give up may forbid the call. */
	if (memcmp(had, kept, sizeof(had)) != 0 && syscall(SYS_capset, &header, kept))
		check(-errno, "give up privileges");
}

void service_is_ready(void)
{
	if (is_ready)
		return;
	is_ready = true;
	service_drop_capabilities();
	notify("READY=1");
}
