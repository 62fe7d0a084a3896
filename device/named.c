// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/device.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "calls.h"
#include "compat.h"
#include "engine/words.h"
#include "keeping.h"
#include "named.h"
#include "report.h"

/* udev picks rules by device name: a wheel called "fuse" must not get 0666. */
#define DEVICE_PREFIX	"wheel-"

/* Constant once created. Holds a reference to its wheel and to the module. */
struct named {
	struct device device;
	struct tw_wheel *wheel;
	char name[TIMEWHEEL_NAME_SIZE];
	kuid_t uid;
	kgid_t gid;
	umode_t mode;
};

/* Guards the table, and every new reference to a wheel in it. */
static DEFINE_MUTEX(named_lock);
static DEFINE_XARRAY_ALLOC(by_minor);
static u32 next_minor;

static struct class *named_class;
static unsigned int named_major;

static char *named_devnode(DEVNODE_CONST struct device *device, umode_t *mode,
			   kuid_t *uid, kgid_t *gid)
{
	const struct named *named = container_of(device, struct named, device);

	if (mode)
		*mode = named->mode;
	if (uid)
		*uid = named->uid;
	if (gid)
		*gid = named->gid;
	/* On failure the driver core would quietly use another name. */
	return kasprintf(GFP_KERNEL | __GFP_NOFAIL, "timewheels/%s", named->name);
}

static void named_release(struct device *device)
{
	kfree(container_of(device, struct named, device));
}

static const struct device_type named_type = {
	.groups = tw_report_groups,
	.devnode = named_devnode,
	.release = named_release,
};

static bool is_valid_name(const char *name)
{
	size_t length = strnlen(name, TIMEWHEEL_NAME_SIZE - 1);

	return !memchr_inv(name + length, 0, TIMEWHEEL_NAME_SIZE - length) &&
	       tw_name_is_valid(name);
}

static struct named *find(const char *name)
{
	unsigned long minor;
	struct named *named;

	lockdep_assert_held(&named_lock);
	xa_for_each(&by_minor, minor, named)
		if (strcmp(named->name, name) == 0)
			return named;
	return NULL;
}

/* Minors go round, so that a stale copy of a node finds no other wheel. */
static int publish(struct named *named)
{
	u32 minor;
	int err;

	if (find(named->name))
		return -EEXIST;
	err = xa_alloc_cyclic(&by_minor, &minor, named, XA_LIMIT(TW_NAMED_FIRST_MINOR, MINORMASK),
			      &next_minor, GFP_KERNEL);
	if (err < 0)
		return err == -EBUSY ? -ENOSPC : err;

	named->device.devt = MKDEV(named_major, minor);
	err = dev_set_name(&named->device, DEVICE_PREFIX "%s", named->name) ?:
	      device_add(&named->device);
	if (err)
		xa_erase(&by_minor, minor);
	return err;
}

int tw_named_create(const struct timewheel_create *create)
{
	kuid_t uid = make_kuid(current_user_ns(), create->uid);
	kgid_t gid = make_kgid(current_user_ns(), create->gid);
	struct tw_wheel *wheel;
	struct named *named;
	int err;

	if (!is_valid_name(create->name) || !uid_valid(uid) || !gid_valid(gid) ||
	    create->mode & ~0777 || create->flags & ~TIMEWHEEL_FEED_RESTORING)
		return -EINVAL;
	wheel = tw_wheel_create(TIMEWHEEL_KIND_NAMED, &create->settings, true);
	if (IS_ERR(wheel))
		return PTR_ERR(wheel);
	named = kzalloc(sizeof(*named), GFP_TIMEWHEEL);
	if (!named || (create->flags && tw_keeping_await_restore(wheel))) {
		kfree(named);
		tw_wheel_put(wheel);
		return -ENOMEM;
	}

	memcpy(named->name, create->name, sizeof(named->name));
	named->wheel = wheel;
	named->uid = uid;
	named->gid = gid;
	named->mode = create->mode ?: 0600;
	device_initialize(&named->device);
	named->device.class = named_class;
	named->device.type = &named_type;
	dev_set_drvdata(&named->device, wheel);

	mutex_lock(&named_lock);
	err = publish(named);
	if (!err)
		__module_get(THIS_MODULE);
	mutex_unlock(&named_lock);

	if (err) {
		put_device(&named->device);
		tw_wheel_put(wheel);
	}
	return err;
}

int tw_named_destroy(const char *name, bool force)
{
	struct named *named;
	int err = 0;

	if (!is_valid_name(name))
		return -EINVAL;

	mutex_lock(&named_lock);
	named = find(name);
	if (!named) {
		err = -ENOENT;
	} else if (!force && tw_wheel_in_use(named->wheel)) {
		err = -EBUSY;
	} else {
		xa_erase(&by_minor, MINOR(named->device.devt));
		/* Waits for readers in sysfs, which borrow our reference. */
		device_del(&named->device);
	}
	mutex_unlock(&named_lock);
	if (err)
		return err;

	tw_wheel_shut_down(named->wheel);
	tw_wheel_put(named->wheel);
	put_device(&named->device);
	/* The caller's file still pins the module. */
	module_put(THIS_MODULE);
	return 0;
}

/* Changes those that are not 0. */
int tw_named_set_limits(const char *name, u64 max, u64 max_bytes)
{
	struct named *named;
	int err;

	if (!is_valid_name(name) || !(max || max_bytes) || max > TIMEWHEEL_TIMERS_MAX ||
	    max_bytes > TIMEWHEEL_BYTES_MAX)
		return -EINVAL;

	mutex_lock(&named_lock);
	named = find(name);
	err = named ? tw_wheel_set_limits(named->wheel, max, max_bytes) : -ENOENT;
	mutex_unlock(&named_lock);
	return err;
}

struct tw_wheel *tw_named_open(unsigned int minor)
{
	struct named *named;
	struct tw_wheel *wheel;

	mutex_lock(&named_lock);
	named = xa_load(&by_minor, minor);
	wheel = named ? tw_wheel_get(named->wheel) : ERR_PTR(-ENODEV);
	mutex_unlock(&named_lock);
	return wheel;
}

void tw_named_init(struct class *class, unsigned int major)
{
	named_class = class;
	named_major = major;
	/* A node from before a reload is then unlikely to meet its number again. */
	next_minor = get_random_u32() & MINORMASK;
}
