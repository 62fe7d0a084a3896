// SPDX-License-Identifier: GPL-2.0
/* /dev/timewheel and /dev/timewheels/NAME: opening, closing and module entry. */
#include <linux/capability.h>
#include <linux/cdev.h>
#include <linux/device.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/time_namespace.h>

#include "device/client.h"
#include "device/hold.h"
#include "device/keeper_link.h"
#include "device/lifetime.h"
#include "device/named.h"
#include "device/sysfs.h"
#include "device/user.h"

#define NR_MINORS	(MINORMASK + 1)

static struct tw_opener current_opener(void)
{
	struct timespec64 monotonic = {}, boottime = {};

	timens_add_monotonic(&monotonic);
	timens_add_boottime(&boottime);
	return (struct tw_opener){
		.clock_offset = {
			[TIMEWHEEL_CLOCK_MONOTONIC] = timespec64_to_ns(&monotonic),
			[TIMEWHEEL_CLOCK_BOOTTIME] = timespec64_to_ns(&boottime),
		},
		.unlimited = ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE),
	};
}

static struct tw_wheel *open_wheel(struct inode *inode, struct file *file, bool unlimited)
{
	if (iminor(inode) >= TW_NAMED_FIRST_MINOR)
		return tw_named_open(iminor(inode));
	if (file->f_mode & FMODE_READ && file->f_mode & FMODE_WRITE)
		return tw_wheel_create(TIMEWHEEL_KIND_PRIVATE, &(struct timewheel_settings){},
				    unlimited);
	return tw_user_wheel_open(unlimited);
}

static int client_open(struct inode *inode, struct file *file)
{
	struct tw_client *client = kzalloc(sizeof(*client), GFP_TIMEWHEEL);
	struct tw_wheel *wheel;

	if (!client)
		return -ENOMEM;
	client->opener = current_opener();
	wheel = open_wheel(inode, file, client->opener.unlimited);
	if (IS_ERR(wheel)) {
		kfree(client);
		return PTR_ERR(wheel);
	}

	client->wheel = wheel;
	client->opened_by = current->files;
	mutex_init(&client->line_lock);
	file->private_data = client;
	file->f_mode |= FMODE_NOWAIT;
	return 0;
}

/* An exclusive poller may have been woken, and be leaving without a read. */
static void pass_wake_up(struct file *file)
{
	struct tw_client *client = file->private_data;

	if (!(file->f_mode & FMODE_READ) || tw_wheel_enter(client->wheel))
		return;
	tw_engine_repeat_news(&client->wheel->engine);
	tw_wheel_leave(client->wheel);
}

/*
 * Only here can close() return an error, but this runs for every duplicate. So it changes
 * nothing, and warns only the opener: a shell's children each write a part of a line and close.
 */
static int client_flush(struct file *file, fl_owner_t closer)
{
	struct tw_client *client = file->private_data;

	pass_wake_up(file);
	return closer == client->opened_by && READ_ONCE(client->would_drop_line) ? -EINVAL : 0;
}

static int client_release(struct inode *inode, struct file *file)
{
	struct tw_client *client = file->private_data;
	struct tw_wheel *wheel = client->wheel;

	tw_client_end_text(client);
	if (tw_client_is_keeper(client))
		tw_keeper_unfollow(wheel);
	pass_wake_up(file);
	tw_blob_put(client->rest.blob);

	if (wheel->engine.kind == TIMEWHEEL_KIND_USER)
		tw_user_wheel_close(wheel);
	else
		tw_wheel_put(wheel);
	mutex_destroy(&client->line_lock);
	kfree(client);
	return 0;
}

static int client_fsync(struct file *file, loff_t start, loff_t end, int datasync)
{
	struct tw_client *client = file->private_data;

	return tw_wheel_sync(client->wheel);
}

static void client_show_fdinfo(struct seq_file *seq, struct file *file)
{
	struct tw_client *client = file->private_data;

	tw_show_fdinfo(seq, client->wheel);
}

static const struct file_operations client_fops = {
	.owner = THIS_MODULE,
	.open = client_open,
	.flush = client_flush,
	.release = client_release,
	.read = tw_client_read,
	.read_iter = tw_client_read_iter,
	.write = tw_client_write,
	.write_iter = tw_client_write_iter,
	.fsync = client_fsync,
	.poll = tw_client_poll,
	.unlocked_ioctl = tw_client_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.llseek = noop_llseek,
	.show_fdinfo = client_show_fdinfo,
};

static struct class timewheel_class = {
	.name = KBUILD_MODNAME,
};

/* Not a misc device, whose open() would reclaim memory under a global mutex. */
static dev_t first_number;
static struct cdev *cdev;

static int add_cdev(void)
{
	int err;

	cdev = cdev_alloc();
	if (!cdev)
		return -ENOMEM;
	cdev->owner = THIS_MODULE;
	cdev->ops = &client_fops;
	err = cdev_add(cdev, first_number, NR_MINORS);
	if (err)
		kobject_put(&cdev->kobj);
	return err;
}

static int __init timewheel_init(void)
{
	int err = alloc_chrdev_region(&first_number, 0, NR_MINORS, KBUILD_MODNAME);

	if (err)
		return err;
	err = class_register(&timewheel_class);
	if (err)
		goto unregister_numbers;
	err = PTR_ERR_OR_ZERO(device_create(&timewheel_class, NULL, first_number, NULL,
					    KBUILD_MODNAME));
	if (err)
		goto unregister_class;
	tw_sysfs_init();
	tw_named_init(&timewheel_class, MAJOR(first_number));

	/* Last, because files can be opened from here on. */
	err = add_cdev();
	if (!err)
		return 0;

	device_destroy(&timewheel_class, first_number);
unregister_class:
	class_unregister(&timewheel_class);
unregister_numbers:
	unregister_chrdev_region(first_number, NR_MINORS);
	return err;
}
module_init(timewheel_init);

/* Every wheel pins the module, so none is left by now. */
static void __exit timewheel_exit(void)
{
	cdev_del(cdev);
	tw_named_exit();
	device_destroy(&timewheel_class, first_number);
	class_unregister(&timewheel_class);
	unregister_chrdev_region(first_number, NR_MINORS);
}
module_exit(timewheel_exit);

MODULE_DESCRIPTION("Timing wheels behind /dev/timewheel");
MODULE_LICENSE("GPL");
MODULE_VERSION("3.0.0");
