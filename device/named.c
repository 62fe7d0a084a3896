// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/device.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "calls.h"
#include "engine/tuning.h"
#include "compat.h"
#include "engine/words.h"
#include "keeper_link.h"
#include "lifetime.h"
#include "named.h"
#include "sysfs.h"

/* udev picks rules by device name: a wheel called "fuse" must not get 0666. */
#define DEVICE_PREFIX	"wheel-"

#define MAX_VACANT	1024

struct permissions {
	kuid_t uid;
	kgid_t gid;
	umode_t mode;
};

/*
 * What a device number stands for. It outlasts its wheel, so that a copy of the
 * node, as a container has, reaches the wheel that is created in its place.
 */
struct wheel_node {
	struct named *named;		/* NULL while it is in vacant_nodes */
	struct list_head vacancy;
	char name[TIMEWHEEL_NAME_SIZE];
	struct permissions access;
	u32 minor;
};

/* Constant once created. Holds a reference to its wheel and to the module. */
struct named {
	struct device device;
	struct tw_wheel *wheel;
	struct wheel_node *node;
};

/* Guards the nodes, and every new reference to a wheel behind one. */
static DEFINE_MUTEX(named_lock);
static DEFINE_XARRAY_ALLOC(by_minor);
static u32 next_minor;
static LIST_HEAD(vacant_nodes);		/* oldest first */
static unsigned int nr_vacant;

static struct class *named_class;
static unsigned int named_major;

static char *named_devnode(DEVNODE_CONST struct device *device, umode_t *mode,
			   kuid_t *uid, kgid_t *gid)
{
	const struct wheel_node *node = container_of(device, struct named, device)->node;

	if (mode)
		*mode = node->access.mode;
	if (uid)
		*uid = node->access.uid;
	if (gid)
		*gid = node->access.gid;
	/* On failure the driver core would quietly use another name. */
	return kasprintf(GFP_KERNEL | __GFP_NOFAIL, "timewheels/%s", node->name);
}

static void named_release(struct device *device)
{
	kfree(container_of(device, struct named, device));
}

static const struct device_type named_type = {
	.groups = tw_sysfs_groups,
	.devnode = named_devnode,
	.release = named_release,
};

static bool is_valid_name(const char *name)
{
	size_t length = strnlen(name, TIMEWHEEL_NAME_SIZE - 1);

	return !memchr_inv(name + length, 0, TIMEWHEEL_NAME_SIZE - length) &&
	       tw_name_is_valid(name);
}

static struct wheel_node *find_node(const char *name)
{
	unsigned long minor;
	struct wheel_node *node;

	lockdep_assert_held(&named_lock);
	xa_for_each(&by_minor, minor, node)
		if (strcmp(node->name, name) == 0)
			return node;
	return NULL;
}

static struct named *find(const char *name)
{
	struct wheel_node *node = find_node(name);

	return node ? node->named : NULL;
}

/* Minors go round, so that a copy of a forgotten node finds no other wheel. */
static struct wheel_node *new_node(const char *name, const struct permissions *access)
{
	/* Not charged, or it would pin its creator's cgroup after the wheel has gone. */
	struct wheel_node *node = kzalloc(sizeof(*node), GFP_KERNEL);
	int err;

	if (!node)
		return ERR_PTR(-ENOMEM);
	memcpy(node->name, name, sizeof(node->name));
	node->access = *access;
	err = xa_alloc_cyclic(&by_minor, &node->minor, node,
			      XA_LIMIT(TW_NAMED_FIRST_MINOR, MINORMASK), &next_minor, GFP_KERNEL);
	if (err >= 0)
		return node;
	kfree(node);
	return ERR_PTR(err == -EBUSY ? -ENOSPC : err);
}

static void end_vacancy(struct wheel_node *node)
{
	list_del(&node->vacancy);
	nr_vacant--;
}

static void forget_node(struct wheel_node *node)
{
	end_vacancy(node);
	xa_erase(&by_minor, node->minor);
	kfree(node);
}

static void vacate_node(struct wheel_node *node)
{
	node->named = NULL;
	list_add_tail(&node->vacancy, &vacant_nodes);
	if (++nr_vacant > MAX_VACANT)
		forget_node(list_first_entry(&vacant_nodes, struct wheel_node, vacancy));
}

static bool is_same_access(const struct permissions *a, const struct permissions *b)
{
	return uid_eq(a->uid, b->uid) && gid_eq(a->gid, b->gid) && a->mode == b->mode;
}

static struct wheel_node *claim_node(const char *name, const struct permissions *access)
{
	struct wheel_node *node = find_node(name);

	if (!node)
		return new_node(name, access);
	if (node->named)
		return ERR_PTR(-EEXIST);
	/* A copy keeps its owner and mode, so it must not open a wheel meant for others. */
	if (!is_same_access(&node->access, access)) {
		forget_node(node);
		return new_node(name, access);
	}
	end_vacancy(node);
	return node;
}

static int publish(struct named *named, const char *name, const struct permissions *access)
{
	struct wheel_node *node = claim_node(name, access);
	int err;

	if (IS_ERR(node))
		return PTR_ERR(node);
	node->named = named;
	named->node = node;
	named->device.devt = MKDEV(named_major, node->minor);
	err = dev_set_name(&named->device, DEVICE_PREFIX "%s", name) ?: device_add(&named->device);
	if (err)
		vacate_node(node);
	return err;
}

int tw_named_create(const struct timewheel_create *create)
{
	const struct permissions access = {
		.uid = make_kuid(current_user_ns(), create->uid),
		.gid = make_kgid(current_user_ns(), create->gid),
		.mode = create->mode ?: 0600,
	};
	struct tw_wheel *wheel;
	struct named *named;
	int err;

	if (!is_valid_name(create->name) || !uid_valid(access.uid) || !gid_valid(access.gid) ||
	    create->mode & ~0777 || !tw_is_way_to_follow(create->flags))
		return -EINVAL;
	wheel = tw_wheel_create(TIMEWHEEL_KIND_NAMED, &create->settings, true);
	if (IS_ERR(wheel))
		return PTR_ERR(wheel);
	named = kzalloc(sizeof(*named), GFP_TIMEWHEEL);
	if (!named || (create->flags && tw_keeper_await(wheel, create->flags))) {
		kfree(named);
		tw_wheel_put(wheel);
		return -ENOMEM;
	}

	named->wheel = wheel;
	device_initialize(&named->device);
	named->device.class = named_class;
	named->device.type = &named_type;
	dev_set_drvdata(&named->device, wheel);

	mutex_lock(&named_lock);
	err = publish(named, create->name, &access);
	if (!err)
		__module_get(THIS_MODULE);
	mutex_unlock(&named_lock);

	if (err) {
		put_device(&named->device);
		tw_wheel_put(wheel);
	}
	return err;
}

static bool may_destroy(struct tw_wheel *wheel, u32 flags)
{
	if (flags & TIMEWHEEL_DESTROY_FORCE)
		return true;
	if (flags & TIMEWHEEL_DESTROY_KEPT)
		return !tw_wheel_in_use_but_for_keeper(wheel);
	return !tw_wheel_in_use(wheel);
}

int tw_named_destroy(const char *name, u32 flags)
{
	struct named *named;
	int err = 0;

	if (!is_valid_name(name))
		return -EINVAL;

	mutex_lock(&named_lock);
	named = find(name);
	if (!named) {
		err = -ENOENT;
	} else if (!may_destroy(named->wheel, flags)) {
		err = -EBUSY;
	} else {
		/* Waits for readers in sysfs, which borrow our reference. */
		device_del(&named->device);
		vacate_node(named->node);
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
	struct timewheel_tuning tuning = tw_tuning_for_limits(max, max_bytes);
	struct named *named;
	int err;

	if (!is_valid_name(name))
		return -EINVAL;

	mutex_lock(&named_lock);
	named = find(name);
	err = named ? tw_wheel_tune(named->wheel, &(struct tw_opener){}, &tuning) : -ENOENT;
	mutex_unlock(&named_lock);
	return err;
}

struct tw_wheel *tw_named_open(unsigned int minor)
{
	struct tw_wheel *wheel;
	struct wheel_node *node;

	mutex_lock(&named_lock);
	node = xa_load(&by_minor, minor);
	wheel = node && node->named ? tw_wheel_get(node->named->wheel) : ERR_PTR(-ENODEV);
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

void tw_named_exit(void)
{
	struct wheel_node *node, *next;

	list_for_each_entry_safe(node, next, &vacant_nodes, vacancy)
		forget_node(node);
}
