// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include "query.h"
#include "user.h"

/*
 * Each wheel in the table holds a reference to its queue and to the module.
 * Files get and drop theirs under the lock, so queue_in_use() is exact there.
 */
static DEFINE_MUTEX(user_wheels_lock);
static DEFINE_XARRAY(user_wheels);

/* Finds the caller's wheel, or enters @fresh as that if it is not NULL. */
static struct queue *find_or_add(struct queue *fresh)
{
	uid_t uid = __kuid_val(current_euid());
	struct queue *queue;

	mutex_lock(&user_wheels_lock);
	queue = xa_load(&user_wheels, uid);
	if (queue) {
		queue_get(queue);
	} else if (fresh) {
		/* Not charged, as reclaim in one cgroup would hold up every user. */
		int err = xa_insert(&user_wheels, uid, fresh, GFP_TIMEWHEEL & ~__GFP_ACCOUNT);

		if (err) {
			queue = ERR_PTR(err);
		} else {
			/* The table's reference, and the file's. */
			queue = queue_get(queue_get(fresh));
			__module_get(THIS_MODULE);
		}
	}
	mutex_unlock(&user_wheels_lock);
	return queue;
}

struct queue *user_wheel_open(bool unlimited)
{
	struct queue *queue = find_or_add(NULL), *fresh;

	if (queue)
		return queue;
	fresh = queue_create(TIMEWHEEL_KIND_USER, &(struct timewheel_settings){}, unlimited);
	if (IS_ERR(fresh))
		return fresh;
	queue = find_or_add(fresh);
	queue_put(fresh);
	return queue;
}

/* For a wheel just taken from the table. The caller's file pins the module. */
static void retire(struct queue *queue)
{
	queue_shut_down(queue);
	queue_put(queue);
	module_put(THIS_MODULE);
}

/* Only an open file can empty a wheel, so its close is the time to look. */
void user_wheel_close(struct queue *queue)
{
	uid_t uid = __kuid_val(queue->owner);
	bool listed, unused;

	mutex_lock(&user_wheels_lock);
	listed = xa_load(&user_wheels, uid) == queue;
	queue_put(queue);
	unused = listed && !queue_in_use(queue);
	if (unused)
		xa_erase(&user_wheels, uid);
	mutex_unlock(&user_wheels_lock);

	if (unused)
		retire(queue);
}

int user_wheel_destroy(u32 uid, bool force)
{
	struct queue *queue;
	int err = 0;

	mutex_lock(&user_wheels_lock);
	queue = xa_load(&user_wheels, uid);
	if (!queue)
		err = -ENOENT;
	else if (!force && queue_in_use(queue))
		err = -EBUSY;
	else
		xa_erase(&user_wheels, uid);
	mutex_unlock(&user_wheels_lock);

	if (!err)
		retire(queue);
	return err;
}

int user_wheel_next(struct timewheel_user *user)
{
	unsigned long uid = user->uid;
	struct queue *queue;
	int err;

	mutex_lock(&user_wheels_lock);
	queue = xa_find(&user_wheels, &uid, U32_MAX, XA_PRESENT);
	err = queue ? query_status(queue, &user->status) : -ENOENT;
	mutex_unlock(&user_wheels_lock);

	user->uid = uid;
	return err;
}
