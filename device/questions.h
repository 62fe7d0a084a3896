/* SPDX-License-Identifier: GPL-2.0 */
/* Carrying questions from a wheel's files to its keeper, and the answers back. */
#ifndef TIMEWHEEL_QUESTIONS_H
#define TIMEWHEEL_QUESTIONS_H

#include <linux/list.h>
#include <linux/spinlock.h>
#include <linux/timewheel.h>

struct tw_question;

struct tw_questions {
	spinlock_t lock;	/* guards the rest, and is held over no other */
	bool is_open;		/* the present keeper has tried to hear */
	u64 last_number;
	struct list_head unheard, heard;
};

void tw_questions_init(struct tw_questions *questions);

/* For the asker, who fills in the whole message, and wakes the keeper between the two. */
struct tw_question *tw_question_put(struct tw_questions *questions,
				    const struct timewheel_message *message);
int tw_question_await(struct tw_questions *questions, struct tw_question *question,
		      const struct timewheel_message *message);

/* For the keeper. */
bool tw_questions_wait(struct tw_questions *questions);
int tw_questions_hear(struct tw_questions *questions, struct timewheel_message *message);
int tw_questions_answer(struct tw_questions *questions, const struct timewheel_message *message);
void tw_questions_close(struct tw_questions *questions);

#endif
