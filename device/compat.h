/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels. Vendors backport, so none goes by the version. */
#ifndef TIMEWHEEL_COMPAT_H
#define TIMEWHEEL_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/uaccess.h>

/* Since 6.13 */
#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

/* Since 6.12 */
#ifndef can_do_masked_user_access
#define can_do_masked_user_access()		0
#define masked_user_access_begin(address)	(address)
#endif

/* Since 6.3 */
#ifdef HAVE_CONST_DEVNODE
#define DEVNODE_CONST const
#else
#define DEVNODE_CONST
#endif

#endif
