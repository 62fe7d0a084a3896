// SPDX-License-Identifier: GPL-2.0
/* The ioctls: who may call each, and its argument's way in and out. */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "calls.h"
#include "client.h"
#include "engine/tuning.h"
#include "hold.h"
#include "keeper_link.h"
#include "lifetime.h"
#include "named.h"
#include "user.h"

union argument {
	u32 number;
	struct timewheel_status status;
	struct timewheel_settings settings;
	struct timewheel_create create;
	struct timewheel_destroy destroy;
	struct timewheel_set_max set_max;
	struct timewheel_user user;
	struct timewheel_submit submit;
	struct timewheel_fetch fetch;
	struct timewheel_follow follow;
	struct timewheel_changes changes;
	struct timewheel_report report;
	struct timewheel_tuning tuning;
	struct timewheel_sweep sweep;
	struct timewheel_message message;
	struct timewheel_summary summary;
};

#define is_zeroed(array) ({					\
	typeof(array) *field = &(array);			\
	!memchr_inv(field, 0, sizeof(*field));			\
})

static int check_may_follow(struct file *file)
{
	struct tw_client *client = file->private_data;

	if (client->wheel->engine.kind != TIMEWHEEL_KIND_NAMED || !(file->f_mode & FMODE_READ) ||
	    !(file->f_mode & FMODE_WRITE))
		return -EBADF;
	if (uid_eq(current_fsuid(), file_inode(file)->i_uid))
		return 0;
	return capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
}

static int check_access(struct file *file, unsigned int command)
{
	struct tw_client *client = file->private_data;

	if (command == TIMEWHEEL_IOC_CHANGES || command == TIMEWHEEL_IOC_REPORT ||
	    command == TIMEWHEEL_IOC_HEAR || command == TIMEWHEEL_IOC_ANSWER ||
	    command == TIMEWHEEL_IOC_SUMMARIZE)
		return tw_client_is_keeper(client) ? 0 : -EBADF;
	if (tw_wheel_is_dead(client->wheel))
		return -ENODEV;

	switch (command) {
	case TIMEWHEEL_IOC_SET_FORMAT:
	case TIMEWHEEL_IOC_VERSION:
	case TIMEWHEEL_IOC_CONFIGURE:
	case TIMEWHEEL_IOC_ASK:
	case TIMEWHEEL_IOC_TUNE:	/* for these two it depends on the argument */
	case TIMEWHEEL_IOC_SWEEP:
		return 0;
	case TIMEWHEEL_IOC_DESCRIBE:
	case TIMEWHEEL_IOC_PLAN:
	case TIMEWHEEL_IOC_TAKE:
	case TIMEWHEEL_IOC_FIND:
	case TIMEWHEEL_IOC_WALK:
		return file->f_mode & FMODE_READ ? 0 : -EBADF;
	case TIMEWHEEL_IOC_CLEAR:
	case TIMEWHEEL_IOC_SUBMIT:
		return file->f_mode & FMODE_WRITE ? 0 : -EBADF;
	case TIMEWHEEL_IOC_FOLLOW:
		return check_may_follow(file);
	case TIMEWHEEL_IOC_CREATE:
	case TIMEWHEEL_IOC_DESTROY:
	case TIMEWHEEL_IOC_SET_MAX:
	case TIMEWHEEL_IOC_SET_MAX_BYTES:
	case TIMEWHEEL_IOC_NEXT_USER:
		if (client->wheel->engine.kind == TIMEWHEEL_KIND_NAMED)
			return -ENOTTY;
		return capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
	default:
		return -ENOTTY;
	}
}

static int set_format(struct tw_client *client, u32 format)
{
	int err;

	if (format != TIMEWHEEL_FORMAT_TEXT && format != TIMEWHEEL_FORMAT_BINARY)
		return -EINVAL;
	if (mutex_lock_killable(&client->line_lock))
		return -EINTR;

	err = tw_wheel_enter(client->wheel);
	if (!err) {
		if (tw_line_is_begun(&client->line) || client->rest.unread)
			err = -EBUSY;
		else
			WRITE_ONCE(client->binary, format == TIMEWHEEL_FORMAT_BINARY);
		tw_wheel_leave(client->wheel);
	}

	mutex_unlock(&client->line_lock);
	return err;
}

static int become_keeper(struct tw_client *client, struct timewheel_follow *follow)
{
	int err;

	if (follow->padding || !is_zeroed(follow->reserved))
		return -EINVAL;
	err = tw_keeper_follow(client->wheel, &client->opener, READ_ONCE(client->polled), follow);
	if (err)
		return err;
	smp_store_release(&client->is_keeper, true);	/* see tw_client_is_keeper() */
	/* Polling it has a new meaning. */
	if (READ_ONCE(client->polled))
		wake_up_interruptible_all(&client->wheel->readers);
	return 0;
}

static int destroy(const struct timewheel_destroy *wheel)
{
	bool force = wheel->flags & TIMEWHEEL_DESTROY_FORCE;

	if (wheel->flags & ~(TIMEWHEEL_DESTROY_FORCE | TIMEWHEEL_DESTROY_USER |
			     TIMEWHEEL_DESTROY_KEPT) ||
	    !is_zeroed(wheel->reserved))
		return -EINVAL;
	if (wheel->flags & TIMEWHEEL_DESTROY_USER)
		return is_zeroed(wheel->name) ? tw_user_wheel_destroy(wheel->uid, force) : -EINVAL;
	return wheel->uid ? -EINVAL : tw_named_destroy(wheel->name, wheel->flags);
}

static int check_mode(const struct file *file, bool changes)
{
	return file->f_mode & (changes ? FMODE_WRITE : FMODE_READ) ? 0 : -EBADF;
}

static int tune(struct file *file, struct timewheel_tuning *tuning)
{
	struct tw_client *client = file->private_data;
	int err = check_mode(file, tuning->change);

	/* No quota bounds a named wheel's memory. */
	if (!err && tuning->change & TW_TUNE_LIMITS &&
	    client->wheel->engine.kind == TIMEWHEEL_KIND_NAMED && !capable(CAP_SYS_ADMIN))
		err = -EPERM;
	return err ?: tw_wheel_tune(client->wheel, &client->opener, tuning);
}

static int converse(struct file *file, unsigned int command, struct timewheel_message *message)
{
	struct tw_client *client = file->private_data;
	struct tw_wheel *wheel = client->wheel;

	if (!is_zeroed(message->reserved))
		return -EINVAL;
	if (command == TIMEWHEEL_IOC_HEAR)
		return tw_questions_hear(&tw_keeper_link_of(wheel)->questions, message);
	if (message->asker || message->clock_offset_ns ||
	    (command == TIMEWHEEL_IOC_ASK && message->number))
		return -EINVAL;
	if (command == TIMEWHEEL_IOC_ANSWER)
		return tw_questions_answer(&tw_keeper_link_of(wheel)->questions, message);
	message->asker = (file->f_mode & FMODE_READ ? TIMEWHEEL_ASKER_READS : 0) |
			 (file->f_mode & FMODE_WRITE ? TIMEWHEEL_ASKER_WRITES : 0);
	return tw_keeper_ask(wheel, &client->opener, message);
}

/* Returns 0, a count or an error. */
static int run(struct file *file, unsigned int command, union argument *arg)
{
	struct tw_client *client = file->private_data;
	struct tw_wheel *wheel = client->wheel;

	switch (command) {
	case TIMEWHEEL_IOC_SET_FORMAT:
		return set_format(client, arg->number);
	case TIMEWHEEL_IOC_VERSION:
		arg->number = TIMEWHEEL_VERSION;
		return 0;
	case TIMEWHEEL_IOC_DESCRIBE:
		return tw_wheel_status(wheel, &arg->status);
	case TIMEWHEEL_IOC_CLEAR:
		return tw_wheel_clear(wheel);
	case TIMEWHEEL_IOC_SWEEP:
		return check_mode(file, !(arg->sweep.flags & TIMEWHEEL_SWEEP_ONLY_COUNT)) ?:
		       tw_wheel_sweep(wheel, &arg->sweep);
	case TIMEWHEEL_IOC_TUNE:
		return tune(file, &arg->tuning);
	case TIMEWHEEL_IOC_ASK:
	case TIMEWHEEL_IOC_HEAR:
	case TIMEWHEEL_IOC_ANSWER:
		return converse(file, command, &arg->message);
	case TIMEWHEEL_IOC_SUBMIT:
	case TIMEWHEEL_IOC_PLAN:
		return tw_client_submit(file, &arg->submit, command == TIMEWHEEL_IOC_PLAN);
	case TIMEWHEEL_IOC_TAKE:
	case TIMEWHEEL_IOC_FIND:
	case TIMEWHEEL_IOC_WALK:
		return tw_client_fetch(file, command, &arg->fetch);
	case TIMEWHEEL_IOC_FOLLOW:
		return become_keeper(client, &arg->follow);
	case TIMEWHEEL_IOC_CHANGES:
		if (!is_zeroed(arg->changes.reserved))
			return -EINVAL;
		return tw_keeper_read(wheel, &arg->changes);
	case TIMEWHEEL_IOC_REPORT:
		if (!is_zeroed(arg->report.reserved))
			return -EINVAL;
		return tw_keeper_report(wheel, &arg->report);
	case TIMEWHEEL_IOC_SUMMARIZE:
		return tw_keeper_summarize(wheel, &arg->summary);
	case TIMEWHEEL_IOC_CONFIGURE:
		return tw_wheel_configure(wheel, &arg->settings, client->opener.unlimited);
	case TIMEWHEEL_IOC_CREATE:
		return is_zeroed(arg->create.reserved) ? tw_named_create(&arg->create) : -EINVAL;
	case TIMEWHEEL_IOC_DESTROY:
		return destroy(&arg->destroy);
	case TIMEWHEEL_IOC_SET_MAX:
		if (!is_zeroed(arg->set_max.reserved))
			return -EINVAL;
		return tw_named_set_limits(arg->set_max.name, arg->set_max.max, 0);
	case TIMEWHEEL_IOC_SET_MAX_BYTES:
		if (!is_zeroed(arg->set_max.reserved))
			return -EINVAL;
		return tw_named_set_limits(arg->set_max.name, 0, arg->set_max.max);
	case TIMEWHEEL_IOC_NEXT_USER:
		return is_zeroed(arg->user.reserved) ? tw_user_wheel_next(&arg->user) : -EINVAL;
	default:
		return -ENOTTY;
	}
}

/* Events that were taken must not be lost to a fault here. */
static bool has_output(unsigned int command, int result)
{
	if (!(_IOC_DIR(command) & _IOC_READ))
		return false;
	return result == -EMSGSIZE || (result >= 0 && command != TIMEWHEEL_IOC_TAKE);
}

long tw_client_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	void __user *address = (void __user *)argument;
	size_t bytes = _IOC_SIZE(command);
	union argument arg;
	int err;

	err = check_access(file, command);
	if (err)
		return err;
	if (WARN_ON_ONCE(bytes > sizeof(arg)))
		return -ENOTTY;

	if (!(_IOC_DIR(command) & _IOC_WRITE))
		memset(&arg, 0, bytes);
	else if (copy_from_user(&arg, address, bytes))
		return -EFAULT;
	err = run(file, command, &arg);
	if (has_output(command, err) && copy_to_user(address, &arg, bytes))
		return -EFAULT;
	return err;
}
