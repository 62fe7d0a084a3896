/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Copies of one small record of whole words, to and from the user. Where that needs
 * no barrier they are a few moves, and a third the cost of the general routine.
 * Clang cannot unroll a loop that has an asm goto, and warns if it is asked to.
 */
#ifndef TIMEWHEEL_ONE_RECORD_H
#define TIMEWHEEL_ONE_RECORD_H

#include <linux/uaccess.h>

#include "compat.h"

static __always_inline int tw_get_record(void *to, const void __user *from, size_t bytes)
{
	const unsigned long __user *words;
	size_t i;

	if (!can_do_masked_user_access())
		return copy_from_user(to, from, bytes) ? -EFAULT : 0;
	words = masked_user_access_begin(from);
#ifndef __clang__
#pragma GCC unroll 8
#endif
	for (i = 0; i < bytes / sizeof(*words); i++)
		unsafe_get_user(((unsigned long *)to)[i], words + i, fault);
	user_access_end();
	return 0;
fault:
	user_access_end();
	return -EFAULT;
}

static __always_inline int tw_put_record(void __user *to, const void *from, size_t bytes)
{
	unsigned long __user *words;
	size_t i;

	if (!can_do_masked_user_access())
		return copy_to_user(to, from, bytes) ? -EFAULT : 0;
	words = masked_user_access_begin(to);
#ifndef __clang__
#pragma GCC unroll 8
#endif
	for (i = 0; i < bytes / sizeof(*words); i++)
		unsafe_put_user(((const unsigned long *)from)[i], words + i, fault);
	user_access_end();
	return 0;
fault:
	user_access_end();
	return -EFAULT;
}

#endif
