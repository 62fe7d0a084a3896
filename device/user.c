// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/xarray.h>

#include "calls.h"
#include "lifetime.h"
#include "user.h"

/*
 * Each wheel in the table holds a reference to its wheel and to the module.
 * Files get and drop theirs under the lock, so tw_wheel_in_use() is exact there.
 */
static DEFINE_MUTEX(user_wheels_lock);
static DEFINE_XARRAY(user_wheels);

/* Finds the caller's wheel, or enters @fresh as that if it is not NULL. */
static struct tw_wheel *find_or_add(struct tw_wheel *fresh)
{
	uid_t uid = __kuid_val(current_euid());
	struct tw_wheel *wheel;

	mutex_lock(&user_wheels_lock);
	wheel = xa_load(&user_wheels, uid);
	if (wheel) {
		tw_wheel_get(wheel);
	} else if (fresh) {
		/* Not charged, as reclaim in one cgroup would hold up every user. */
		int err = xa_insert(&user_wheels, uid, fresh, GFP_TIMEWHEEL & ~__GFP_ACCOUNT);

		if (err) {
			wheel = ERR_PTR(err);
		} else {
			/* The table's reference, and the file's. */
			wheel = tw_wheel_get(tw_wheel_get(fresh));
			__module_get(THIS_MODULE);
		}
	}
	mutex_unlock(&user_wheels_lock);
	return wheel;
}

struct tw_wheel *tw_user_wheel_open(bool unlimited)
{
	struct tw_wheel *wheel = find_or_add(NULL), *fresh;

	if (wheel)
		return wheel;
	fresh = tw_wheel_create(TIMEWHEEL_KIND_USER, &(struct timewheel_settings){}, unlimited);
	if (IS_ERR(fresh))
		return fresh;
	wheel = find_or_add(fresh);
	tw_wheel_put(fresh);
	return wheel;
}

/* For a wheel just taken from the table. The caller's file pins the module. */
static void retire(struct tw_wheel *wheel)
{
	tw_wheel_shut_down(wheel);
	tw_wheel_put(wheel);
	module_put(THIS_MODULE);
}

/* Only an open file can empty a wheel, so its close is the time to look. */
void tw_user_wheel_close(struct tw_wheel *wheel)
{
	uid_t uid = __kuid_val(wheel->owner);
	bool listed, unused;

	mutex_lock(&user_wheels_lock);
	listed = xa_load(&user_wheels, uid) == wheel;
	tw_wheel_put(wheel);
	unused = listed && !tw_wheel_in_use(wheel);
	if (unused)
		xa_erase(&user_wheels, uid);
	mutex_unlock(&user_wheels_lock);

	if (unused)
		retire(wheel);
}

int tw_user_wheel_destroy(u32 uid, bool force)
{
	struct tw_wheel *wheel;
	int err = 0;

	mutex_lock(&user_wheels_lock);
	wheel = xa_load(&user_wheels, uid);
	if (!wheel)
		err = -ENOENT;
	else if (!force && tw_wheel_in_use(wheel))
		err = -EBUSY;
	else
		xa_erase(&user_wheels, uid);
	mutex_unlock(&user_wheels_lock);

	if (!err)
		retire(wheel);
	return err;
}

int tw_user_wheel_next(struct timewheel_user *user)
{
	unsigned long uid = user->uid;
	struct tw_wheel *wheel;
	int err;

	mutex_lock(&user_wheels_lock);
	wheel = xa_find(&user_wheels, &uid, U32_MAX, XA_PRESENT);
	err = wheel ? tw_wheel_status(wheel, &user->status) : -ENOENT;
	mutex_unlock(&user_wheels_lock);

	user->uid = uid;
	return err;
}
