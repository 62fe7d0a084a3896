// SPDX-License-Identifier: MIT
/*
 * Why the device does not open, and the remedy. It changes nothing. This runs in users'
 * processes, so it avoids GLib's allocations, which end the process if they fail.
 */
#include <glib.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "diagnosis.h"
#include "node.h"
#include "served.h"

#define SECURE_BOOT_VARIABLE \
	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define SIGNATURE_TRAILER	"~Module signature appended~\n"
#define DKMS_KEY		"/var/lib/dkms/mok.pub"
#define UBUNTU_DKMS_KEY		"/var/lib/shim-signed/mok/MOK.der"
#define OLDEST_KERNEL		"5.10"
#define GROUP_ENTRY_SIZE	(1 << 20)

void tw_say(struct tw_findings *findings, const char *name, const char *remedy,
	    const char *format, ...)
{
	va_list arguments;
	char cause[1024];

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	findings->show(findings, name, cause, remedy);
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

/* For free(). */
static char *find_line_with(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char *line = NULL;
	size_t size = 0;

	while (file && !found && getline(&line, &size, file) > 0)
		found = strstr(line, text);
	if (file)
		fclose(file);
	if (found)
		return line;
	free(line);
	return NULL;
}

static bool has_line_with(const char *path, const char *text)
{
	char *line = find_line_with(path, text);
	bool found = line;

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

/* NULL if the module is not installed for that kernel. */
static const char *installed_module(const char *release, char path[PATH_MAX])
{
	char *line;

	snprintf(path, PATH_MAX, "/lib/modules/%s/modules.dep", release);
	line = find_line_with(path, "/timewheel.ko");
	if (!line)
		return NULL;
	snprintf(path, PATH_MAX, "/lib/modules/%s/%.*s", release, (int)strcspn(line, ":"), line);
	free(line);
	return path;
}

/* A compressed module does not show whether it is signed. */
static bool is_plainly_unsigned(const char *module)
{
	FILE *file = g_str_has_suffix(module, ".ko") ? fopen(module, "re") : NULL;
	char end[sizeof(SIGNATURE_TRAILER) - 1];
	bool has_end;

	if (!file)
		return false;
	has_end = !fseek(file, -(long)sizeof(end), SEEK_END) && fread(end, sizeof(end), 1, file);
	fclose(file);
	return has_end && memcmp(end, SIGNATURE_TRAILER, sizeof(end)) != 0;
}

static void examine_signature(struct tw_findings *findings, const char *module)
{
	const char *key = !exists(DKMS_KEY) && exists(UBUNTU_DKMS_KEY) ? UBUNTU_DKMS_KEY : DKMS_KEY;
	char enrol[TIMEWHEEL_REASON_SIZE];

	if (module && is_plainly_unsigned(module)) {
		tw_say(findings, "unsigned", "sign it with an enrolled key, using the kernel's "
		       "scripts/sign-file; or install timewheel-dkms in its place",
		       "Secure Boot or lockdown makes this kernel reject %s, which is not signed",
		       module);
		return;
	}
	snprintf(enrol, sizeof(enrol), "if loading says 'Key was rejected by service', run 'sudo "
		 "mokutil --import %s', reboot and confirm the key", key);
	tw_say(findings, "signature", enrol, "Secure Boot or lockdown makes this kernel reject a "
	       "module unless its key is enrolled");
}

static void examine_missing_module(struct tw_findings *findings)
{
	char path[PATH_MAX];
	const char *module;
	struct utsname host;

	if (in_container()) {
		tw_say(findings, "container",
		       "on the host, run 'sudo modprobe timewheel', and start the container with "
		       "--device /dev/timewheel",
		       "this is a container, and its host has not loaded the module");
		return;
	}
	uname(&host);
	if (strverscmp(host.release, OLDEST_KERNEL) < 0) {
		tw_say(findings, "old-kernel", "boot Linux " OLDEST_KERNEL " or later, with its "
		       "headers installed", "this kernel, %s, is too old for the module",
		       host.release);
		return;
	}
	module = installed_module(host.release, path);
	if (!module)
		tw_say(findings, "not-built",
		       "install linux-headers-$(uname -r) and timewheel-dkms, then run 'sudo dkms "
		       "autoinstall'; or in the source, 'make && sudo insmod timewheel.ko'",
		       "the module is not loaded, and not built for this kernel, %s",
		       host.release);
	else
		tw_say(findings, "not-loaded", "run 'sudo modprobe timewheel'",
		       "the module is installed but not loaded");
	if (signatures_are_enforced())
		examine_signature(findings, module);
}

static bool is_listed_in(const struct group *group)
{
	struct passwd entry, *user = NULL;
	char strings[4096];

	getpwuid_r(geteuid(), &entry, strings, sizeof(strings), &user);
	for (char **member = group->gr_mem; user && *member; member++)
		if (strcmp(*member, user->pw_name) == 0)
			return true;
	return false;
}

static void examine_permission(struct tw_findings *findings, const struct stat *node)
{
	char *strings = malloc(GROUP_ENTRY_SIZE);
	struct group entry, *group = NULL;

	if (strings)
		getgrgid_r(node->st_gid, &entry, strings, GROUP_ENTRY_SIZE, &group);
	if (!node->st_gid || (node->st_mode & 060) != 060)
		tw_say(findings, "no-rule", "install the package, or 'sudo make install', for the "
		       "group 'timewheel' and its udev rule; then 'sudo udevadm trigger -s timewheel'",
		       DEVICE_PATH " has mode %o and is open to no group", node->st_mode & 0777);
	else if (group && is_listed_in(group))
		tw_say(findings, "old-login", "log in again, or restart the service",
		       "you joined the group '%s' after this process's login", group->gr_name);
	else
		tw_say(findings, "not-in-group",
		       "run 'sudo usermod -aG GROUP $USER' with that group, and log in again",
		       "you are not in the group '%s' (%u), which may use /dev/timewheel",
		       group ? group->gr_name : "?", node->st_gid);
	free(strings);
}

static void report_old_module(struct tw_findings *findings)
{
	tw_say(findings, "old-module", "save its wheels with the command of its own release; then "
	       "run 'sudo modprobe -r timewheel && sudo modprobe timewheel', or reboot",
	       "the loaded module is too old for this program");
}

static void examine_opening(struct tw_findings *findings, const struct stat *node)
{
	struct timewheel *wheel;
	int err = timewheel_open_private(&wheel, NULL, 0);

	timewheel_close(wheel);
	if (err == -EOPNOTSUPP)
		report_old_module(findings);
	else if (err == -EACCES && faccessat(AT_FDCWD, DEVICE_PATH, R_OK | W_OK, AT_EACCESS))
		examine_permission(findings, node);
	else if (err == -EACCES || err == -EPERM)
		tw_say(findings, "forbidden", "give the container --device " DEVICE_PATH ", or the "
		       "service DeviceAllow=char-timewheel",
		       "a device cgroup, a nodev mount or a security module forbids the open");
	else if (err)
		tw_say(findings, "cannot-open", strerror(-err), "cannot open " DEVICE_PATH);
}

static bool has_other_numbers(const struct stat *node, const char *in_sysfs)
{
	char wanted[32], found[32];

	read_start(in_sysfs, wanted, sizeof(wanted));
	snprintf(found, sizeof(found), "%u:%u\n", major(node->st_rdev), minor(node->st_rdev));
	return *wanted && strcmp(wanted, found) != 0;
}

static void examine_node(struct tw_findings *findings, const struct stat *node)
{
	if (has_other_numbers(node, "/sys/class/timewheel/timewheel/dev"))
		tw_say(findings, "stale-node", "restart the container, or make the node again with "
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

void tw_report_file(struct tw_findings *findings, const char *path, const char *name)
{
	g_autofree char *remedy = remedy_for_file(path, name);

	tw_say(findings, "file-in-the-way", remedy,
	       "%s is a file, not a wheel; a write before the wheel is created makes one", path);
}

void tw_examine_named_node(struct tw_findings *findings, const char *name)
{
	char path[PATH_MAX], numbers[PATH_MAX];
	struct stat node;

	snprintf(path, sizeof(path), NAMED_FOLDER "%s", name);
	snprintf(numbers, sizeof(numbers), SYSFS_PREFIX "%s/dev", name);
	if (stat(path, &node) && lstat(path, &node))
		return;
	if (!S_ISCHR(node.st_mode))
		tw_report_file(findings, path, name);
	else if (has_other_numbers(&node, numbers))
		tw_say(findings, "stale-node", "restart the container, or make the node again with "
		       "the numbers in " SYSFS_PREFIX "NAME/dev",
		       "%s is from before a reload of the module, or a change of the wheel's owner "
		       "or mode", path);
	else if (in_container() && exists("/sys/class/timewheel") && !exists(numbers))
		tw_say(findings, "no-wheel", "on the host, start its unit or create it",
		       "there is no wheel '%s'", name);
}

static bool is_loaded(void)
{
	return exists("/sys/module/timewheel") || has_line_with("/proc/devices", " timewheel\n");
}

bool tw_container_has_only_named_wheels(void)
{
	return in_container() && is_loaded() && !exists(DEVICE_PATH) && exists(NAMED_FOLDER);
}

void tw_examine_device(struct tw_findings *findings)
{
	bool loaded = is_loaded();
	struct stat node;
	bool has_node = stat(DEVICE_PATH, &node) == 0;

	if (has_node && !S_ISCHR(node.st_mode))
		tw_say(findings, "regular-file",
		       "run 'sudo rm /dev/timewheel', load the module anew, and send any requests "
		       "in that file again",
		       "/dev/timewheel is a regular file, made by a write while the module was not "
		       "loaded");
	if (!loaded)
		examine_missing_module(findings);
	else if (!has_node && in_container())
		tw_say(findings, "container",
		       "start it with --device /dev/timewheel, and --device /dev/timewheels/NAME "
		       "for a named wheel",
		       "this container was not given the device");
	else if (!has_node)
		tw_say(findings, "no-node",
		       "in a service, turn PrivateDevices= off; else run 'sudo mknod -m 600 "
		       "/dev/timewheel c $(tr : \" \" </sys/class/timewheel/timewheel/dev)'",
		       "the module is loaded, but this /dev has no node for it");
	else if (S_ISCHR(node.st_mode))
		examine_node(findings, &node);
}

/* A user of a named wheel needs no access to /dev/timewheel, so that is not examined. */
static void examine_named(struct tw_findings *findings, int err, const char *name)
{
	char in_sysfs[PATH_MAX];

	snprintf(in_sysfs, sizeof(in_sysfs), SYSFS_PREFIX "%s", name);
	tw_examine_named_node(findings, name);
	if (findings->count)
		return;
	if (!is_loaded())
		examine_missing_module(findings);
	else if (err == -EPERM)
		tw_say(findings, "forbidden", "name it in the container's --device, or in the "
		       "service's DeviceAllow=",
		       "a device policy forbids opening " NAMED_FOLDER "%s", name);
	else if (err == -EACCES)
		tw_say(findings, "forbidden", "join its group, or change its mode",
		       "you lack permission for " NAMED_FOLDER "%s: requests need write access, "
		       "and all else read access", name);
	else if (!exists(in_sysfs))
		tw_say(findings, "no-wheel", "'timewheel wheels' lists them, and 'sudo timewheel "
		       "create' makes one", "there is no wheel '%s'", name);
	else
		tw_say(findings, "no-node", "start a container anew with that node as a --device; "
		       "in a service, turn PrivateDevices= off",
		       "the wheel exists, but " NAMED_FOLDER "%s is missing or stale", name);
}

static void examine_served(struct tw_findings *findings, int err, const char *name)
{
	if (err == -ENOENT || err == -ENOTDIR)
		tw_say(findings, "no-wheel", "'timewheel wheels' lists them, and 'timewheel "
		       "create' makes one", "there is no wheel '%s' in TIMEWHEEL_DIR, which is %s",
		       name, tw_served_folder());
	else if (err == -EACCES)
		tw_say(findings, "forbidden", "join its group, or change its mode",
		       "you lack permission for %s/%s" TW_SOCKET_SUFFIX ": connecting needs write "
		       "access, and all but requests read access too", tw_served_folder(), name);
}

static void keep_first(struct tw_findings *findings, const char *name, const char *cause,
		       const char *remedy)
{
	if (!findings->count)
		snprintf(findings->context, TIMEWHEEL_REASON_SIZE, "%s; %s", cause, remedy);
}

int timewheel_explain(int err, const char *name, char reason[TIMEWHEEL_REASON_SIZE])
{
	struct tw_findings findings = { keep_first, reason };

	g_strlcpy(reason, strerror(-err), TIMEWHEEL_REASON_SIZE);
	if (name && !tw_name_is_valid(name))
		g_strlcpy(reason, "a wheel's name is 1 to 32 of a-z, 0-9, _ and -",
			  TIMEWHEEL_REASON_SIZE);
	else if (tw_explain_served(err))
		g_strlcpy(reason, tw_explain_served(err), TIMEWHEEL_REASON_SIZE);
	else if (name && tw_served_folder())
		examine_served(&findings, err, name);
	else if (err == -EOPNOTSUPP)
		report_old_module(&findings);
	else if (err != -ENOENT && err != -ENODEV && err != -EACCES && err != -EPERM)
		return 0;
	else if (name)
		examine_named(&findings, err, name);
	else
		tw_examine_device(&findings);

	/* A group's name can hold anything. */
	for (char *at = reason; *at; at++)
		if (!g_ascii_isprint(*at))
			*at = '?';
	return 0;
}
