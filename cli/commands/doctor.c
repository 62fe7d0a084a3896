// SPDX-License-Identifier: MIT
/* doctor: why the device does not work, and the remedy. It changes nothing. */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <glob.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/formats/report.h"
#include "cli/messages.h"
#include "cli/syncing.h"
#include "cli/wheel.h"
#include "engine/words.h"

#define SECURE_BOOT_VARIABLE \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

#define FAR_BEHIND_NS	(10 * TIMEWHEEL_SECOND)

struct findings {
	struct json_object *problems;	/* NULL without --json */
	unsigned int count;
};

/* Names of files and groups must not get to steer the terminal. */
static void print_line(const char *label, const char *text)
{
	fputs(label, stdout);
	for (; *text; text++)
		putchar(g_ascii_iscntrl(*text) ? '?' : *text);
	putchar('\n');
}

static __attribute__((format(printf, 4, 5)))
void report(struct findings *findings, const char *name, const char *remedy,
	    const char *format, ...)
{
	va_list arguments;
	char cause[1024];

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);

	if (findings->problems) {
		struct json_object *item = report_item(findings->problems);

		report_text(item, "problem", name);
		report_text(item, "cause", cause);
		report_text(item, "remedy", remedy);
	} else {
		print_line("Problem: ", cause);
		print_line("Remedy:  ", remedy);
	}
	findings->count++;
}

/* Returns the bytes read, which it ends with a NUL. */
static size_t read_start(const char *path, char *buffer, size_t size)
{
	FILE *file = fopen(path, "re");
	size_t bytes = file ? fread(buffer, 1, size - 1, file) : 0;

	if (file)
		fclose(file);
	buffer[bytes] = '\0';
	return bytes;
}

static bool has_line_with(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, text);
	if (file)
		fclose(file);
	free(line);
	return found;
}

static bool exists(const char *path)
{
	return access(path, F_OK) == 0;
}

static bool in_container(void)
{
	return exists("/.dockerenv") || exists("/run/.containerenv") ||
	       exists("/run/systemd/container") || getenv("container") ||
	       getenv("KUBERNETES_SERVICE_HOST");
}

static bool signatures_are_enforced(void)
{
	char variable[8];

	/* An EFI variable is four bytes of attributes and then its value. */
	return (read_start(SECURE_BOOT_VARIABLE, variable, sizeof(variable)) == 5 && variable[4]) ||
	       has_line_with("/sys/module/module/parameters/sig_enforce", "Y") ||
	       has_line_with("/sys/kernel/security/lockdown", "[integrity]") ||
	       has_line_with("/sys/kernel/security/lockdown", "[confidentiality]");
}

static void examine_missing_module(struct findings *findings)
{
	char path[PATH_MAX];
	struct utsname host;

	if (in_container()) {
		report(findings, "container",
		       "on the host, run 'sudo modprobe timewheel', and start the container with "
		       "--device /dev/timewheel",
		       "this is a container, and its host has not loaded the module");
		return;
	}
	uname(&host);
	snprintf(path, sizeof(path), "/lib/modules/%s/modules.dep", host.release);
	if (!has_line_with(path, "/timewheel.ko"))
		report(findings, "not-built",
		       "install linux-headers-$(uname -r) and timewheel-dkms, then run 'sudo dkms "
		       "autoinstall'; or in the source, 'make && sudo insmod timewheel.ko'",
		       "the module is not loaded, and not built for this kernel, %s",
		       host.release);
	else
		report(findings, "not-loaded", "run 'sudo modprobe timewheel'",
		       "the module is installed but not loaded");
	if (signatures_are_enforced())
		report(findings, "signature", "if loading says 'Key was rejected by service', run "
		       "'sudo mokutil --import /var/lib/dkms/mok.pub', reboot and confirm the key",
		       "Secure Boot or lockdown makes this kernel reject a module unless its key "
		       "is enrolled");
}

static bool is_listed_in(const struct group *group)
{
	const struct passwd *user = getpwuid(geteuid());

	for (char **member = group->gr_mem; user && *member; member++)
		if (strcmp(*member, user->pw_name) == 0)
			return true;
	return false;
}

static void examine_permission(struct findings *findings, const struct stat *node)
{
	const struct group *group = getgrgid(node->st_gid);

	if (!node->st_gid || (node->st_mode & 060) != 060)
		report(findings, "no-rule", "install the package, or 'sudo make install', for the "
		       "group 'timewheel' and its udev rule; then 'sudo udevadm trigger -s timewheel'",
		       DEVICE_PATH " has mode %o and is open to no group", node->st_mode & 0777);
	else if (group && is_listed_in(group))
		report(findings, "old-login", "log in again, or restart the service",
		       "you joined the group '%s' after this process's login", group->gr_name);
	else
		report(findings, "not-in-group",
		       "run 'sudo usermod -aG GROUP $USER' with that group, and log in again",
		       "you are not in the group '%s' (%u), which may use /dev/timewheel",
		       group ? group->gr_name : "?", node->st_gid);
}

static void examine_opening(struct findings *findings, const struct stat *node)
{
	struct timewheel *wheel;
	int err = timewheel_open_private(&wheel, NULL, 0);

	if (!err && timewheel_get_version(wheel) == 1)
		report(findings, "old-module", "reboot; or stop the wheels' units, save any other "
		       "wheel, and run 'sudo modprobe -r timewheel && sudo modprobe timewheel'",
		       "the loaded module is too old for keys, payloads, retries and keepers");
	timewheel_close(wheel);
	if (err == -EACCES && faccessat(AT_FDCWD, DEVICE_PATH, R_OK | W_OK, AT_EACCESS))
		examine_permission(findings, node);
	else if (err == -EACCES || err == -EPERM)
		report(findings, "forbidden", "give the container --device " DEVICE_PATH ", or the "
		       "service DeviceAllow=char-timewheel",
		       "a device cgroup, a nodev mount or a security module forbids the open");
	else if (err)
		report(findings, "cannot-open", explain(err), "cannot open " DEVICE_PATH);
}

static void examine_node(struct findings *findings, const struct stat *node)
{
	char wanted[32], found[32];

	read_start("/sys/class/timewheel/timewheel/dev", wanted, sizeof(wanted));
	snprintf(found, sizeof(found), "%u:%u\n", major(node->st_rdev), minor(node->st_rdev));
	if (*wanted && strcmp(wanted, found) != 0)
		report(findings, "stale-node", "restart the container, or make the node again with "
		       "the numbers in /sys/class/timewheel/timewheel/dev",
		       DEVICE_PATH " has another device's numbers");
	else
		examine_opening(findings, node);
}

/* The kernel leaves out DEVUID and DEVGID if they are 0. */
static unsigned long uevent_value(const char *uevent, const char *key, int base)
{
	const char *at = strstr(uevent, key);

	return at ? strtoul(at + strlen(key), NULL, base) : 0;
}

/* If the wheel exists, its node is made by hand, which keeps its timers. For g_free(). */
static char *remedy_for_file(const char *path, const char *name)
{
	g_autofree char *uevent_path = g_strconcat(SYSFS_PREFIX, name, "/uevent", NULL);
	g_autofree char *quoted = g_shell_quote(path);
	char uevent[512];

	if (!read_start(uevent_path, uevent, sizeof(uevent)))
		return g_strdup_printf("run \"sudo mv -i %s .\", create the wheel or start its "
				       "unit, and send any requests in that file again",
				       quoted);
	return g_strdup_printf("run \"sudo mv -i %s . && sudo mknod -m %lo %s c %lu %lu && "
			       "sudo chown %lu:%lu %s\", and send any requests in that file again",
			       quoted, uevent_value(uevent, "DEVMODE=", 8), quoted,
			       uevent_value(uevent, "MAJOR=", 10),
			       uevent_value(uevent, "MINOR=", 10),
			       uevent_value(uevent, "DEVUID=", 10),
			       uevent_value(uevent, "DEVGID=", 10), quoted);
}

static void report_file(struct findings *findings, const char *path, const char *name)
{
	g_autofree char *remedy = remedy_for_file(path, name);

	report(findings, "file-in-the-way", remedy,
	       "%s is a file, not a wheel; a write before the wheel is created makes one", path);
}

static void examine_named_node(struct findings *findings, const char *name)
{
	g_autofree char *path = g_strconcat(NAMED_FOLDER, name, NULL);
	struct stat node;

	if (stat(path, &node) == 0 ? !S_ISCHR(node.st_mode) : lstat(path, &node) == 0)
		report_file(findings, path, name);
}

static void examine_named_nodes(struct findings *findings)
{
	g_autofree char *path = g_path_get_dirname(NAMED_FOLDER);
	GDir *folder = g_dir_open(path, 0, NULL);
	const char *name;

	if (exists(path) && !g_file_test(path, G_FILE_TEST_IS_DIR))
		report_file(findings, path, "");
	while (folder && (name = g_dir_read_name(folder)))
		examine_named_node(findings, name);
	if (folder)
		g_dir_close(folder);
}

static void examine_keeper(struct findings *findings, const char *name,
			   const struct keeper_state *keeper)
{
	static const char restart[] = "see 'journalctl -u timewheel-keeper@NAME', and start that "
				      "unit or 'timewheel keep' again";

	if (keeper->state == TIMEWHEEL_KEEPER_GONE)
		report(findings, "keeper-gone", restart,
		       "the keeper of '%s' is gone, so its changes do not reach the disk", name);
	else if (keeper->state == TIMEWHEEL_KEEPER_HALF_RESTORED)
		report(findings, "half-restored", restart,
		       "the keeper of '%s' ended amid a restore, so the wheel is paused and lacks "
		       "timers", name);
	else if (keeper->state == TIMEWHEEL_KEEPER_FAILING)
		report(findings, "keeper-failing", "make room on its disk, or mend what the "
		       "keeper's log names; it then catches up by itself",
		       "the keeper of '%s' cannot write its database: %s", name,
		       strerror(keeper->error));
	else if (keeper->state != TIMEWHEEL_KEEPER_RESTORING && keeper->unsaved_ns > FAR_BEHIND_NS)
		report(findings, "keeper-behind", "see whether the keeper is stopped or short of "
		       "CPU, or its disk is slow", "the keeper of '%s' is far behind", name);
}

/* Into @list, or without one as text. */
static void show_keeper(struct json_object *list, const char *name,
			const struct keeper_state *keeper)
{
	if (list) {
		struct json_object *item = report_item(list);

		report_text(item, "name", name);
		report_text(item, "keeper", tw_keeper_name(keeper->state));
		report_number(item, "unsaved", keeper->unsaved);
		report_number(item, "unsaved_ns", keeper->unsaved_ns);
	} else if (keeper->state == TIMEWHEEL_KEEPER_NONE) {
		printf("Wheel:   '%s' is not kept on disk, so a crash loses its timers\n", name);
	} else {
		printf("Wheel:   '%s' is kept (%s); the disk is %" PRIu64 " change%s and %.3f s "
		       "behind\n", name, tw_keeper_name(keeper->state), keeper->unsaved,
		       plural(keeper->unsaved), (double)keeper->unsaved_ns / 1e9);
	}
}

static void examine_keepers(struct findings *findings, struct json_object *list)
{
	glob_t folders = {};

	if (glob(SYSFS_PREFIX "*", 0, NULL, &folders) == GLOB_NOSPACE)
		check(-ENOMEM, "list the wheels");
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		const char *name = folders.gl_pathv[i] + strlen(SYSFS_PREFIX);
		struct keeper_state keeper;

		if (!read_keeper_state(name, &keeper))
			continue;
		show_keeper(list, name, &keeper);
		examine_keeper(findings, name, &keeper);
	}
	globfree(&folders);
}

static int run_doctor(const struct invocation *call)
{
	struct json_object *json = call->options[OPTION_JSON] ? report_new() : NULL;
	struct findings findings = { .problems = json ? report_list(json, "problems") : NULL };
	bool loaded = exists("/sys/module/timewheel") ||
		      has_line_with("/proc/devices", " timewheel\n");
	struct stat node;
	bool has_node = stat(DEVICE_PATH, &node) == 0;

	if (has_node && !S_ISCHR(node.st_mode))
		report(&findings, "regular-file",
		       "run 'sudo rm /dev/timewheel', load the module anew, and send any requests "
		       "in that file again",
		       "/dev/timewheel is a regular file, made by a write while the module was not "
		       "loaded");
	if (!loaded)
		examine_missing_module(&findings);
	else if (!has_node && in_container())
		report(&findings, "container",
		       "start it with --device /dev/timewheel, and --device /dev/timewheels/NAME "
		       "for a named wheel",
		       "this container was not given the device");
	else if (!has_node)
		report(&findings, "no-node",
		       "in a service, turn PrivateDevices= off; else run 'sudo mknod -m 600 "
		       "/dev/timewheel c $(tr : \" \" </sys/class/timewheel/timewheel/dev)'",
		       "the module is loaded, but this /dev has no node for it");
	else if (S_ISCHR(node.st_mode))
		examine_node(&findings, &node);
	examine_named_nodes(&findings);
	examine_keepers(&findings, json ? report_list(json, "wheels") : NULL);

	if (json) {
		report_flag(json, "ok", !findings.count);
		report_print(json);
	} else if (!findings.count) {
		puts("All is well: the module is loaded, and you can use " DEVICE_PATH ".");
	}
	return findings.count ? EXIT_REFUSED : 0;
}

const struct command doctor_command = {
	.name = "doctor",
	.purpose = "Explain why the device does not work, and show which wheels are kept.",
	.example = "doctor",
	.takes = { [OPTION_JSON] = true },
	.run = run_doctor,
};
