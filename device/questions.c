// SPDX-License-Identifier: GPL-2.0
/*
 * A question and its answer share one buffer, which the asker pays for. Each side copies
 * to and from that with no lock, under a reference, so neither can stall the other in a fault.
 */
#include <linux/completion.h>
#include <linux/kref.h>
#include <linux/uaccess.h>

#include "alloc.h"
#include "questions.h"

struct tw_question {
	struct kref refs;
	struct list_head link;	/* empty once somebody has taken it off its list */
	struct completion answered;
	int result;		/* the answer's size or an error, once that is complete */
	u64 number;
	s64 clock_offset;
	u32 asker, size, room;
	char bytes[];
};

static size_t bytes_for(u32 size, u32 room)
{
	return sizeof(struct tw_question) + max(size, room);
}

static void release(struct kref *refs)
{
	struct tw_question *question = container_of(refs, struct tw_question, refs);

	tw_free(question, bytes_for(question->size, question->room));
}

/* For whoever took it off its list. */
static void settle(struct tw_question *question, int result)
{
	question->result = result;
	complete(&question->answered);
}

void tw_questions_init(struct tw_questions *questions)
{
	spin_lock_init(&questions->lock);
	INIT_LIST_HEAD(&questions->unheard);
	INIT_LIST_HEAD(&questions->heard);
}

static bool enqueue(struct tw_questions *questions, struct tw_question *question)
{
	bool is_open;

	spin_lock(&questions->lock);
	is_open = questions->is_open;
	if (is_open) {
		question->number = ++questions->last_number;
		list_add_tail(&question->link, &questions->unheard);
	}
	spin_unlock(&questions->lock);
	return is_open;
}

struct tw_question *tw_question_put(struct tw_questions *questions,
				    const struct timewheel_message *message)
{
	u32 room = min_t(u32, message->room, TIMEWHEEL_MESSAGE_MAX);
	struct tw_question *question;
	int err = -ECONNREFUSED;

	if (message->size > TIMEWHEEL_MESSAGE_MAX)
		return ERR_PTR(-EMSGSIZE);
	question = tw_alloc(bytes_for(message->size, room), GFP_TIMEWHEEL);
	if (!question)
		return ERR_PTR(-ENOMEM);
	*question = (struct tw_question){
		.clock_offset = message->clock_offset_ns,
		.asker = message->asker,
		.size = message->size,
		.room = room,
	};
	kref_init(&question->refs);
	init_completion(&question->answered);
	if (copy_from_user(question->bytes, u64_to_user_ptr(message->buffer), message->size))
		err = -EFAULT;
	else if (enqueue(questions, question))
		return question;
	kref_put(&question->refs, release);
	return ERR_PTR(err);
}

/* The keeper may have acted on it, so the call is not one to restart after a signal. */
int tw_question_await(struct tw_questions *questions, struct tw_question *question,
		      const struct timewheel_message *message)
{
	long left = wait_for_completion_killable_timeout(&question->answered,
							 TIMEWHEEL_PATIENCE_S * (long)HZ);
	int result = left > 0 ? question->result : left ? -EINTR : -ETIMEDOUT;

	spin_lock(&questions->lock);
	list_del_init(&question->link);
	spin_unlock(&questions->lock);
	if (result > 0 && copy_to_user(u64_to_user_ptr(message->buffer), question->bytes, result))
		result = -EFAULT;
	kref_put(&question->refs, release);
	return result;
}

bool tw_questions_wait(struct tw_questions *questions)
{
	bool waits;

	spin_lock(&questions->lock);
	waits = !list_empty(&questions->unheard);
	spin_unlock(&questions->lock);
	return waits;
}

/* Returns it with a reference, or NULL if its asker has given up. */
static struct tw_question *take_heard(struct tw_questions *questions, u64 number)
{
	struct tw_question *question, *found = NULL;

	spin_lock(&questions->lock);
	list_for_each_entry(question, &questions->heard, link) {
		if (question->number == number) {
			found = question;
			list_del_init(&found->link);
			kref_get(&found->refs);
			break;
		}
	}
	spin_unlock(&questions->lock);
	return found;
}

static void refuse(struct tw_questions *questions, u64 number, int err)
{
	struct tw_question *question = take_heard(questions, number);

	if (!question)
		return;
	settle(question, err);
	kref_put(&question->refs, release);
}

int tw_questions_hear(struct tw_questions *questions, struct timewheel_message *message)
{
	struct tw_question *question;
	int result;

	spin_lock(&questions->lock);
	questions->is_open = true;
	question = list_first_entry_or_null(&questions->unheard, struct tw_question, link);
	if (question) {
		list_move_tail(&question->link, &questions->heard);
		kref_get(&question->refs);
	}
	spin_unlock(&questions->lock);
	if (!question)
		return -EAGAIN;

	message->number = question->number;
	message->asker = question->asker;
	message->clock_offset_ns = question->clock_offset;
	result = (int)question->size;
	if (question->size > message->room)
		result = -EMSGSIZE;
	else if (copy_to_user(u64_to_user_ptr(message->buffer), question->bytes, question->size))
		result = -EFAULT;
	if (result < 0)
		refuse(questions, question->number, result == -EFAULT ? -EIO : result);
	kref_put(&question->refs, release);
	return result;
}

int tw_questions_answer(struct tw_questions *questions, const struct timewheel_message *message)
{
	struct tw_question *question = take_heard(questions, message->number);
	int err = 0;

	if (!question)
		return -ENOENT;
	if (message->size > question->room)
		err = -EMSGSIZE;
	else if (copy_from_user(question->bytes, u64_to_user_ptr(message->buffer), message->size))
		err = -EFAULT;
	settle(question, err == -EFAULT ? -EIO : err ?: (int)message->size);
	kref_put(&question->refs, release);
	return err;
}

/* Under the lock, which an asker takes before it lets go of its question. */
static void refuse_all(struct list_head *list, int err)
{
	struct tw_question *question, *next;

	list_for_each_entry_safe(question, next, list, link) {
		list_del_init(&question->link);
		settle(question, err);
	}
}

void tw_questions_close(struct tw_questions *questions)
{
	spin_lock(&questions->lock);
	questions->is_open = false;
	refuse_all(&questions->unheard, -ECONNREFUSED);
	refuse_all(&questions->heard, -ECONNRESET);
	spin_unlock(&questions->lock);
}
