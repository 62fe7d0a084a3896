// SPDX-License-Identifier: GPL-2.0
/* /dev/timewheel and /dev/timewheels/NAME: opening, closing and module entry. */
#include <linux/capability.h>
#include <linux/major.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/time_namespace.h>

#include "client.h"
#include "named.h"
#include "report.h"
#include "user.h"

static struct opener current_opener(void)
{
	struct timespec64 monotonic = {}, boottime = {};

	timens_add_monotonic(&monotonic);
	timens_add_boottime(&boottime);
	return (struct opener){
		.clock_offset = {
			[TIMEWHEEL_CLOCK_MONOTONIC] = timespec64_to_ns(&monotonic),
			[TIMEWHEEL_CLOCK_BOOTTIME] = timespec64_to_ns(&boottime),
		},
		.unlimited = ns_capable_noaudit(&init_user_ns, CAP_SYS_RESOURCE),
	};
}

static struct queue *open_wheel(struct inode *inode, struct file *file, bool unlimited)
{
	if (imajor(inode) != MISC_MAJOR)
		return named_open(iminor(inode));
	if (file->f_mode & FMODE_READ && file->f_mode & FMODE_WRITE)
		return queue_create(TIMEWHEEL_KIND_PRIVATE, &(struct timewheel_settings){},
				    unlimited);
	return user_wheel_open(unlimited);
}

static int client_open(struct inode *inode, struct file *file)
{
	struct client *client = kzalloc(sizeof(*client), GFP_TIMEWHEEL);
	struct queue *queue;

	if (!client)
		return -ENOMEM;
	client->opener = current_opener();
	queue = open_wheel(inode, file, client->opener.unlimited);
	if (IS_ERR(queue)) {
		kfree(client);
		return PTR_ERR(queue);
	}

	client->queue = queue;
	mutex_init(&client->line_lock);
	file->private_data = client;
	file->f_mode |= FMODE_NOWAIT;
	return 0;
}

/*
 * Only here can close() return an error, but this runs for every duplicate,
 * and a shell closes one after each command that writes part of a line.
 */
static int client_flush(struct file *file, fl_owner_t owner)
{
	return file_count(file) == 1 ? client_end_text(file->private_data) : 0;
}

static int client_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;
	struct queue *queue = client->queue;

	/* The last reference may have gone without a close(). */
	client_end_text(client);

	/* An exclusive poller may have been woken, and have left without reading. */
	if (!queue_enter(queue) && file->f_mode & FMODE_READ)
		queue_pass_wake_up(queue);
	queue_leave(queue);

	if (queue->kind == TIMEWHEEL_KIND_USER)
		user_wheel_close(queue);
	else
		queue_put(queue);
	mutex_destroy(&client->line_lock);
	kfree(client);
	return 0;
}

static void client_show_fdinfo(struct seq_file *seq, struct file *file)
{
	struct client *client = file->private_data;

	report_fdinfo(seq, client->queue);
}

static const struct file_operations client_fops = {
	.owner = THIS_MODULE,
	.open = client_open,
	.flush = client_flush,
	.release = client_release,
	.read_iter = client_read,
	.write_iter = client_write,
	.poll = client_poll,
	.unlocked_ioctl = client_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.llseek = noop_llseek,
	.show_fdinfo = client_show_fdinfo,
};

static struct miscdevice timewheel_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &client_fops,
	.mode = 0600,
};

static int __init timewheel_init(void)
{
	int err;

	report_init();
	err = named_init(&client_fops);
	if (err)
		return err;
	err = misc_register(&timewheel_device);
	if (err)
		named_exit();
	return err;
}
module_init(timewheel_init);

/* Every wheel pins the module, so none is left by now. */
static void __exit timewheel_exit(void)
{
	misc_deregister(&timewheel_device);
	named_exit();
}
module_exit(timewheel_exit);

MODULE_DESCRIPTION("Timing wheels behind /dev/timewheel");
MODULE_LICENSE("GPL");
MODULE_VERSION("1.0.0");
