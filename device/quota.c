// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/err.h>
#include <linux/hashtable.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/vmalloc.h>

#include "quota.h"

static unsigned long max_user_bytes = SZ_1G;
module_param(max_user_bytes, ulong, 0644);
MODULE_PARM_DESC(max_user_bytes, "Memory for one user's private and user wheels (default 1 GiB)");

struct tw_quota {
	atomic_long_t bytes;
	kuid_t uid;
	unsigned int wheels;	/* under quotas_lock */
	struct hlist_node link;	/* likewise */
};

static DEFINE_MUTEX(quotas_lock);
static DEFINE_HASHTABLE(quotas, 8);

/* A user answers for the namespaces they made, or subordinate UIDs would each add a quota. */
static kuid_t responsible_user(void)
{
	const struct user_namespace *ns;
	kuid_t uid = current_euid();

	for (ns = current_user_ns(); ns; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

/* The caller's quota, or NULL if there is no memory. */
struct tw_quota *tw_quota_get(void)
{
	/* Ahead of need: a cgroup at its limit must not hold up other users. */
	struct tw_quota *fresh = kzalloc(sizeof(*fresh), GFP_TIMEWHEEL), *quota;
	kuid_t uid = responsible_user();

	if (!fresh)
		return NULL;

	mutex_lock(&quotas_lock);
	hash_for_each_possible(quotas, quota, link, __kuid_val(uid))
		if (uid_eq(quota->uid, uid))
			break;
	if (!quota) {
		swap(quota, fresh);
		quota->uid = uid;
		hash_add(quotas, &quota->link, __kuid_val(uid));
	}
	quota->wheels++;
	mutex_unlock(&quotas_lock);

	kfree(fresh);
	return quota;
}

void tw_quota_put(struct tw_quota *quota)
{
	if (!quota)
		return;

	mutex_lock(&quotas_lock);
	if (!--quota->wheels) {
		WARN_ON_ONCE(atomic_long_read(&quota->bytes));
		hash_del(&quota->link);
		kfree(quota);
	}
	mutex_unlock(&quotas_lock);
}

static bool charge(struct tw_quota *quota, size_t bytes, unsigned long limit)
{
	long used = atomic_long_read(&quota->bytes);

	do {
		if (bytes > limit || (unsigned long)used > limit - bytes)
			return false;
	} while (!atomic_long_try_cmpxchg(&quota->bytes, &used, used + bytes));
	return true;
}

/*
 * Returns memory that is not zeroed, or -EDQUOT or -ENOMEM as a pointer. A
 * power of two up to a page is aligned to its size.
 */
void *tw_quota_alloc(struct tw_quota *quota, size_t bytes, bool unlimited)
{
	void *memory;

	if (quota && !charge(quota, bytes, unlimited ? ULONG_MAX : READ_ONCE(max_user_bytes)))
		return ERR_PTR(-EDQUOT);

	/* kmalloc would round an odd size up to a power of two. */
	if (bytes > PAGE_SIZE && !is_power_of_2(bytes))
		memory = __vmalloc(bytes, GFP_TIMEWHEEL);
	else
		memory = kvmalloc(bytes, GFP_TIMEWHEEL);
	if (memory)
		return memory;

	tw_quota_free(quota, NULL, bytes);
	return ERR_PTR(-ENOMEM);
}

void tw_quota_free(struct tw_quota *quota, void *memory, size_t bytes)
{
	kvfree(memory);
	if (quota)
		atomic_long_sub(bytes, &quota->bytes);
}
