// SPDX-License-Identifier: MIT
/* Questions for a keeper, which the test plays; and who may tune and sweep. */
#include "feed.h"

static int ask(int fd, char *text, uint32_t room)
{
	return control(fd, TIMEWHEEL_IOC_ASK,
		       &(struct timewheel_message){ (uintptr_t)text, strlen(text), room });
}

static int hear(int keeper, struct timewheel_message *message, char *text, uint32_t room)
{
	*message = (struct timewheel_message){ (uintptr_t)text, .room = room };
	return control(keeper, TIMEWHEEL_IOC_HEAR, message);
}

static int answer(int keeper, uint64_t number, const char *text)
{
	return control(keeper, TIMEWHEEL_IOC_ANSWER, &(struct timewheel_message){
		(uintptr_t)text, strlen(text), .number = number
	});
}

static void await_question(int keeper)
{
	assert_int_equal(poll(&(struct pollfd){ keeper, POLLRDBAND }, 1, 20000), 1);
}

static int listening_keeper(void)
{
	struct timewheel_message message;
	int keeper = named_wheel();

	assert_ok(follow(keeper, 0));
	assert_int_equal(hear(keeper, &message, NULL, 0), -EAGAIN);
	return keeper;
}

/* The child asks "why", and expects @result. It has no share in the keeper's file. */
static pid_t start_asker(int keeper, int mode, int result)
{
	char text[8] = "why";
	pid_t child;

	IN_CHILD(child) {
		close(keeper);
		assert_int_equal(ask(open_text(NODE, mode), text, 7), result);
		assert_string_equal(text, result < 0 ? "why" : "because");
	}
	await_question(keeper);
	return child;
}

TEST(a_question_reaches_the_keeper_with_the_askers_rights)
{
	int keeper = listening_keeper();
	pid_t reader = start_asker(keeper, O_RDONLY, 7), writer;
	struct timewheel_message first, second;
	char text[8] = "";

	assert_int_equal(hear(keeper, &first, text, 3), 3);
	assert_string_equal(text, "why");
	writer = start_asker(keeper, O_WRONLY, -EMSGSIZE);
	assert_int_equal(hear(keeper, &second, text, 3), 3);
	assert_int_equal(first.asker, TIMEWHEEL_ASKER_READS);
	assert_int_equal(second.asker, TIMEWHEEL_ASKER_WRITES);
	assert_ok(poll(&(struct pollfd){ keeper, POLLRDBAND }, 1, 0));

	assert_int_equal(answer(keeper, second.number, "too long"), -EMSGSIZE);
	assert_ok(answer(keeper, first.number, "because"));
	assert_int_equal(answer(keeper, first.number, "again"), -ENOENT);
	join(reader);
	join(writer);
}

TEST(with_no_keeper_to_hear_a_question_fails_at_once)
{
	int keeper = named_wheel(), fd = open_text(NODE, O_RDWR);
	struct timewheel_message message;
	char text[8] = "why";

	assert_int_equal(ask(fd, text, 8), -ENODATA);
	assert_ok(follow(keeper, 0));
	assert_int_equal(ask(fd, text, 8), -ECONNREFUSED);
	assert_int_equal(hear(fd, &message, text, 8), -EBADF);
	assert_int_equal(answer(fd, 1, "forged"), -EBADF);
	assert_int_equal(control(fd, TIMEWHEEL_IOC_ASK, &(struct timewheel_message){
		(uintptr_t)text, TIMEWHEEL_MESSAGE_MAX + 1 }), -EMSGSIZE);
}

TEST(a_keeper_that_goes_ends_every_wait)
{
	int keeper = listening_keeper();
	pid_t heard = start_asker(keeper, O_RDONLY, -ECONNRESET), unheard;
	struct timewheel_message message;
	char text[8];

	assert_int_equal(hear(keeper, &message, text, 8), 3);
	unheard = start_asker(keeper, O_RDONLY, -ECONNREFUSED);
	close(keeper);
	join(heard);
	join(unheard);
}

TEST(an_asker_that_is_killed_takes_its_question_with_it)
{
	int keeper = listening_keeper();
	struct timewheel_message message;
	char text[8];
	pid_t asker;

	kill_and_join(start_asker(keeper, O_RDONLY, 0));
	assert_int_equal(hear(keeper, &message, text, 8), -EAGAIN);
	asker = start_asker(keeper, O_RDONLY, 0);
	assert_int_equal(hear(keeper, &message, text, 8), 3);
	kill_and_join(asker);
	assert_int_equal(answer(keeper, message.number, "because"), -ENOENT);
}

TEST(tuning_and_sweeping_take_a_file_that_may_write)
{
	struct timewheel_tuning rate = { TIMEWHEEL_TUNE_RATE, .rate = 1, .rate_ns = SECOND };
	struct timewheel_tuning max = { TIMEWHEEL_TUNE_MAX, .max = 5 };
	struct timewheel_sweep count = { .flags = TIMEWHEEL_SWEEP_ONLY_COUNT };
	int fd = named_wheel(), reader = open_text(NODE, O_RDONLY);
	int writer = open_text(NODE, O_WRONLY), user = open_text("/dev/timewheel", O_WRONLY);

	assert_ok(set(fd, 1, HOUR));
	assert_ok(setresuid(1000, 1000, 0));
	assert_int_equal(control(reader, TIMEWHEEL_IOC_TUNE, &rate), -EBADF);
	assert_int_equal(control(reader, TIMEWHEEL_IOC_SWEEP, &(struct timewheel_sweep){}), -EBADF);
	assert_int_equal(control(writer, TIMEWHEEL_IOC_SWEEP, &count), -EBADF);
	assert_int_equal(control(writer, TIMEWHEEL_IOC_TUNE, &max), -EPERM);
	assert_int_equal(control(user, TIMEWHEEL_IOC_TUNE, &rate), -EPERM);
	assert_ok(control(writer, TIMEWHEEL_IOC_TUNE, &rate));
	assert_ok(control(reader, TIMEWHEEL_IOC_SWEEP, &count));
	assert_int_equal(count.count, 1);
}
