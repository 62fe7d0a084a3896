// SPDX-License-Identifier: MIT
#include <spawn.h>

#include "lib/launch.h"
#include "servers.h"

static pid_t servers[16];
static size_t nr_servers;

static void await_answer(const char *name, pid_t server)
{
	struct timewheel *wheel;
	int64_t start = now();

	while (timewheel_open_named(&wheel, name, TIMEWHEEL_OPEN_WRITE)) {
		assert_int_equal(waitpid(server, NULL, WNOHANG), 0);
		assert_between(now() - start, 0, MINUTE);
		sleep_for(5 * MS);
	}
	timewheel_close(wheel);
}

/* It stays in the test's process group, and so does not outlive a test that fails. */
void spawn_server(const char *name, char *const words[])
{
	assert_between(nr_servers, 0, ARRAY_SIZE(servers) - 1);
	assert_ok(posix_spawnp(&servers[nr_servers], words[0], NULL, NULL, words, environ));
	await_answer(name, servers[nr_servers++]);
	at_end_of_test(stop_servers);
}

int start_server(const char *name, const struct timewheel_settings *settings,
		 enum durability durability)
{
	struct timewheel_create create = { .uid = geteuid(), .gid = getegid() };
	char *words[4 + TW_MOST_OPTIONS + 1] = { "timewheel", "serve", (char *)name };
	struct tw_options options;
	int err, count = 3;

	if (settings)
		create.settings = *settings;
	err = tw_options_for(&options, &create);
	if (err)
		return err;
	if (durability == TRANSIENT)
		words[count++] = "--transient";
	for (char **option = options.words; *option; option++)
		words[count++] = *option;
	spawn_server(name, words);
	return 0;
}

void stop_servers(void)
{
	while (nr_servers) {
		assert_ok(kill(servers[--nr_servers], SIGTERM));
		join(servers[nr_servers]);
	}
}
