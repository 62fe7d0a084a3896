// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/err.h>
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "quota.h"

static unsigned long max_user_bytes = SZ_1G;
module_param(max_user_bytes, ulong, 0644);
MODULE_PARM_DESC(max_user_bytes, "Memory for one user's private and user wheels (default 1 GiB)");

struct tw_quota {
	atomic_long_t bytes;
	struct tw_pacer *pacer;
	kuid_t uid;
	/* These two are under quotas_lock. */
	unsigned int wheels;
	struct hlist_node link;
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

/* Finds the quota of @uid, or enters @fresh as that if it is not NULL. */
static struct tw_quota *find_or_add(kuid_t uid, struct tw_quota *fresh)
{
	struct tw_quota *quota;

	mutex_lock(&quotas_lock);
	hash_for_each_possible(quotas, quota, link, __kuid_val(uid))
		if (uid_eq(quota->uid, uid))
			break;
	if (quota) {
		quota->wheels++;
	} else if (fresh) {
		quota = fresh;
		quota->uid = uid;
		hash_add(quotas, &quota->link, __kuid_val(uid));
	}
	mutex_unlock(&quotas_lock);
	return quota;
}

static void free_quota(struct tw_quota *quota)
{
	/* First, as a turn that still runs may be giving memory back. */
	tw_pacer_free(quota->pacer);
	WARN_ON_ONCE(atomic_long_read(&quota->bytes));
	kfree(quota);
}

/* The caller's quota, or unless @shared a new one for one wheel. NULL if there is no memory. */
struct tw_quota *tw_quota_get(bool shared, tw_turn_fn *function)
{
	kuid_t uid = responsible_user();
	struct tw_quota *quota = shared ? find_or_add(uid, NULL) : NULL, *fresh;

	if (quota)
		return quota;
	/* Outside the lock: a cgroup at its limit must not hold up other users. */
	fresh = kzalloc(sizeof(*fresh), GFP_TIMEWHEEL);
	if (!fresh)
		return NULL;
	fresh->wheels = 1;
	fresh->pacer = tw_pacer_new(shared ? nr_cpu_ids : 1, function);
	if (fresh->pacer)
		quota = shared ? find_or_add(uid, fresh) : fresh;
	if (quota != fresh)
		free_quota(fresh);
	return quota;
}

void tw_quota_put(struct tw_quota *quota)
{
	bool last;

	mutex_lock(&quotas_lock);
	last = !--quota->wheels;
	if (last)
		hash_del(&quota->link);
	mutex_unlock(&quotas_lock);
	if (last)
		free_quota(quota);
}

struct tw_pacer *tw_quota_pacer(const struct tw_quota *quota)
{
	return quota->pacer;
}

static bool fits(unsigned long used, size_t bytes, unsigned long limit)
{
	return bytes <= limit && used <= limit - bytes;
}

static bool add_within(atomic_long_t *total, size_t bytes, unsigned long limit)
{
	long used = atomic_long_read(total);

	do {
		if (!fits(used, bytes, limit))
			return false;
	} while (!atomic_long_try_cmpxchg(total, &used, used + bytes));
	return true;
}

static unsigned long limit_for(bool unlimited)
{
	return unlimited ? ULONG_MAX : READ_ONCE(max_user_bytes);
}

/* A forecast: only a charge decides. */
bool tw_quota_has_room(const struct tw_quota *quota, size_t bytes, bool unlimited)
{
	return !quota || fits(atomic_long_read(&quota->bytes), bytes, limit_for(unlimited));
}

int tw_quota_charge(struct tw_quota *quota, size_t bytes, bool unlimited)
{
	return !quota || add_within(&quota->bytes, bytes, limit_for(unlimited)) ? 0 : -EDQUOT;
}

void tw_quota_uncharge(struct tw_quota *quota, size_t bytes)
{
	if (quota)
		atomic_long_sub(bytes, &quota->bytes);
}

/* Returns charged memory that is not zeroed, or -EDQUOT or -ENOMEM as a pointer. */
void *tw_quota_alloc(struct tw_quota *quota, size_t bytes, bool unlimited)
{
	int err = tw_quota_charge(quota, tw_alloc_size(bytes), unlimited);
	void *memory;

	if (err)
		return ERR_PTR(err);
	memory = tw_alloc(bytes, GFP_TIMEWHEEL);
	if (memory)
		return memory;
	tw_quota_uncharge(quota, tw_alloc_size(bytes));
	return ERR_PTR(-ENOMEM);
}

/* It may be called in softirq context. */
void tw_quota_free(struct tw_quota *quota, void *memory, size_t bytes)
{
	tw_free(memory, bytes);
	tw_quota_uncharge(quota, tw_alloc_size(bytes));
}
