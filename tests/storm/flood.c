// SPDX-License-Identifier: MIT
/* The feed overflows while the mirror is stopped, and the wheel changes on while it catches up. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "storm.h"

#define IDS		200
/* Of the largest size. The feed holds 512. */
#define PAYLOADS	520

static void change_timers(const struct calls *calls, unsigned int *seed)
{
	for (int i = 0; i < IDS; i++) {
		struct timewheel_job_request request = { TIMEWHEEL_OP_CANCEL };

		if (below(seed, 3))
			request = (struct timewheel_job_request){
				TIMEWHEEL_OP_SET, .when_ns = TIMEWHEEL_HOUR, .data = rand_r(seed)
			};
		request.id = below(seed, IDS);
		require(calls_send(calls, request) == 0);
	}
}

void flood_scene(unsigned int seed)
{
	static uint64_t payload[PAYLOAD_WORDS];
	struct calls calls = { .with_jobs = true };
	struct mirror mirror;

	require(timewheel_create_named("flood", NULL, 0, 0, 0) == 0);
	require(timewheel_open_named(&calls.wheel, "flood", READ_WRITE) == 0);
	mirror = mirror_start("flood", rand_r(&seed));
	change_timers(&calls, &seed);
	while (timewheel_sync(calls.wheel))
		usleep(10000);

	require(kill(mirror.process, SIGSTOP) == 0);
	require(waitpid(mirror.process, NULL, WUNTRACED) == mirror.process);
	for (*payload = 0; *payload < PAYLOADS; ++*payload)
		require(timewheel_set_job(calls.wheel, "flood", TIMEWHEEL_HOUR, payload,
					  sizeof(payload), 0) == 0);
	change_timers(&calls, &seed);
	require(kill(mirror.process, SIGCONT) == 0);
	change_timers(&calls, &seed);

	mirror_end(mirror);
	require(timewheel_destroy_named("flood", TIMEWHEEL_DESTROY_FORCE) == 0);
}
