/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Types, lists, bits and arithmetic: the kernel's own, or their like in user space. */
#ifndef TIMEWHEEL_BASE_H
#define TIMEWHEEL_BASE_H

#ifdef __KERNEL__
#include <linux/bitmap.h>
#include <linux/bitops.h>
#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/hash.h>
#include <linux/kasan.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/overflow.h>
#include <linux/prefetch.h>
#include <linux/siphash.h>
#include <linux/string.h>
#include <linux/time64.h>

#include "compat.h"
#else
#include "portable.h"
#endif

#include <linux/timewheel.h>

#endif
