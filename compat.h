/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels. Vendors backport, so none goes by the version. */
#ifndef TIMEWHEEL_COMPAT_H
#define TIMEWHEEL_COMPAT_H

#include <linux/bitops.h>
#include <linux/gfp.h>
#include <linux/hrtimer.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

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

/* Since 6.2 */
#ifndef ITER_SOURCE
#define ITER_SOURCE	WRITE
#define ITER_DEST	READ
#endif

/* Since 6.1 */
#ifndef HAVE_FIND_NEXT_BIT_WRAP
static inline unsigned long find_next_bit_wrap(const unsigned long *bits, unsigned long size,
					       unsigned long start)
{
	unsigned long found = find_next_bit(bits, size, start);

	return found < size ? found : find_first_bit(bits, size);
}
#endif

/* Since 6.0. A macro, so that the vector lasts as long as the caller's block. */
#ifndef HAVE_IOV_ITER_UBUF
static inline void iov_iter_of_one(struct iov_iter *iter, unsigned int direction,
				   const struct iovec *vector)
{
	iov_iter_init(iter, direction, vector, 1, vector->iov_len);
}

#define iov_iter_ubuf(iter, direction, buffer, size) \
	iov_iter_of_one(iter, direction, &(struct iovec){ buffer, size })
#endif

#endif
