// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/settings.h"
#include "engine/words.h"
#include "launch.h"
#include "served.h"

__attribute__((format(printf, 2, 3)))
static void add(struct tw_options *options, const char *format, ...)
{
	size_t index = 0;
	va_list arguments;

	while (options->words[index])
		index++;
	options->words[index] = options->text[index];
	va_start(arguments, format);
	vsnprintf(options->text[index], sizeof(options->text[index]), format, arguments);
	va_end(arguments);
}

int tw_options_for(struct tw_options *options, const struct timewheel_create *create)
{
	struct timewheel_settings settings = create->settings;

	*options = (struct tw_options){};
	if (tw_settings_complete(&settings) || create->mode & ~0777)
		return -EINVAL;
	add(options, "--tick=%lluns", settings.tick_ns);
	add(options, "--slots=%u", settings.slots);
	add(options, "--clock=%s", tw_clock_name(settings.clock));
	add(options, "--max=%llu", settings.max);
	add(options, "--max-bytes=%llu", settings.max_bytes);
	add(options, "--lease=%lluns", settings.lease_ns);
	add(options, "--attempts=%u", settings.attempts);
	add(options, "--backoff=%lluns", settings.backoff_ns);
	if (settings.backoff_ns && settings.backoff_ns <= settings.backoff_max_ns)
		add(options, "--backoff-max=%lluns", settings.backoff_max_ns);
	add(options, "--owner=%u", create->uid);
	add(options, "--group=%u", create->gid);
	add(options, "--mode=%o", create->mode ?: 0600);
	return 0;
}

static int run_quietly(char **words)
{
	posix_spawn_file_actions_t actions;
	pid_t child;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return -error;
	error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY,
						 0) ?:
		posix_spawnp(&child, words[0], &actions, NULL, words, environ);
	posix_spawn_file_actions_destroy(&actions);
	while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		;
	return error == ENOENT ? -ENOPKG : -error;
}

static bool is_served(const char *name)
{
	struct timewheel *wheel;
	int err = tw_open_served(&wheel, name, TIMEWHEEL_OPEN_WRITE, TW_PATIENCE_S);

	timewheel_close(wheel);
	return !err || err == -EACCES;
}

/* The program may reap its children itself, so the socket tells how the command fared. */
int tw_launch_server(const struct timewheel_create *create)
{
	char *words[5 + TW_MOST_OPTIONS + 1] = { "timewheel", "create", "--transient" };
	struct tw_options options;
	int err = tw_options_for(&options, create), count = 3;

	if (err)
		return err;
	if (is_served(create->name))
		return -EEXIST;
	for (char **option = options.words; *option; option++)
		words[count++] = *option;
	words[count++] = "--";
	words[count] = (char *)create->name;
	return run_quietly(words) ?: is_served(create->name) ? 0 : -EPERM;
}
