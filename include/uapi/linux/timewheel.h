/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * timewheel: millions of timers behind one file descriptor.
 *
 * Wheels
 * ======
 *
 *   /dev/timewheel, O_RDWR         a new private wheel, until its last close
 *   /dev/timewheel, any other way  the wheel of the opener's effective host
 *                                  UID, until it is empty and closed
 *   /dev/timewheels/NAME           a named wheel, until it is destroyed
 *
 * An open file speaks text (see timewheel(4)) until TIMEWHEEL_IOC_SET_FORMAT
 * makes it binary. Then write() takes struct timewheel_request and read()
 * gives struct timewheel_event, any whole number of them in one call.
 *
 * write() applies requests in order and stops at the first that fails. It
 * returns the bytes before that one, or its error if there are none. read()
 * blocks until something is due, and gives each event to one reader. Once a
 * wheel is destroyed, its files report EPOLLHUP and fail with ENODEV.
 *
 * Timers
 * ======
 *
 * 1. A deadline is rounded up to a tick. A timer is never early, and stays in
 *    its wheel until a read() delivers it.
 * 2. Events come by tick, and within a tick in the order they were set.
 *    Re-arming and redelivery count as setting. A deadline that has passed is
 *    due at once, behind every timer whose tick has ended.
 * 3. A set replaces the timer of the same id, whatever the limits say.
 * 4. A cancel frees the timer's place at once. A missing id is no error.
 * 5. Both withdraw an expiry that has not been delivered.
 * 6. Periods lie on the grid deadline + k * period. Delivery re-arms the timer
 *    for the first point after that moment; the points before make one event.
 * 7. Times on the wheel's clock are in the opener's time namespace. A
 *    wall-clock deadline is converted once, when it is set.
 * 8. A refusal changes nothing:
 *      EINVAL  unknown op or flag, flags that contradict each other, or a
 *              non-zero field that the op does not use
 *      ERANGE  a deadline or period beyond TIMEWHEEL_HORIZON_NS
 *      ENOSPC  the wheel is full
 *      EDQUOT  the user's wheels have reached max_user_bytes
 *      ENOMEM  no memory, or none in the caller's cgroup
 *      EEXIST, ENOENT, EBUSY  see TIMEWHEEL_NEW and TIMEWHEEL_EXISTING
 *
 * On a wheel with a lease, a delivered timer stays until it is acknowledged,
 * and is due again one lease after each delivery. A receipt holds until its
 * timer is delivered again, replaced or cancelled.
 *
 * Every structure is in native byte order, has no holes, and is the same for
 * 32-bit and 64-bit programs. Write zeros to reserved fields; ignore them when
 * reading.
 */
#ifndef _UAPI_LINUX_TIMEWHEEL_H
#define _UAPI_LINUX_TIMEWHEEL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Grows by one with each addition to this interface. Nothing is taken away. */
#define TIMEWHEEL_VERSION		1

/* 100 years of 365.25 days */
#define TIMEWHEEL_HORIZON_NS		3155760000000000000ULL

#define TIMEWHEEL_FORMAT_TEXT		0
#define TIMEWHEEL_FORMAT_BINARY		1

#define TIMEWHEEL_OP_SET		1
#define TIMEWHEEL_OP_CANCEL		2
#define TIMEWHEEL_OP_ACK		3

/* set: when_ns is a time on the wheel's clock, not a delay */
#define TIMEWHEEL_ABSOLUTE		1
/* set: when_ns counts from 1970, as CLOCK_REALTIME does */
#define TIMEWHEEL_WALL_CLOCK		2
/* set: EEXIST if the id is in use */
#define TIMEWHEEL_NEW			4
/*
 * set, cancel: ENOENT if the id is not in use, and EBUSY between delivery and
 * ack. Success means that this occurrence is never delivered.
 * ack: ENOENT if the receipt is stale.
 */
#define TIMEWHEEL_EXISTING		8

/**
 * struct timewheel_request - what a binary write() takes
 * @op: TIMEWHEEL_OP_*
 * @flags: the four flags above
 * @reserved: zero
 * @id: chosen by the user, unique in its wheel
 * @when_ns: set: the delay, or the deadline if a flag says so
 * @period_ns: set: the period, or 0 to expire once
 * @data: set: comes back in the event; ack: the receipt
 */
struct timewheel_request {
	__u16 op;
	__u16 flags;
	__u32 reserved;
	__u64 id;
	__u64 when_ns;
	__u64 period_ns;
	__u64 data;
};

/**
 * struct timewheel_event - what a binary read() gives
 * @id: as set
 * @data: as set
 * @deadline_ns: not rounded, on the wheel's clock, negative if before boot; of
 *	several periods, the first
 * @receipt: for the ack; 0 on a wheel without a lease
 * @count: periods that this event stands for, from 1; saturates
 * @attempt: deliveries of this occurrence, from 1; saturates
 * @reserved: zero today
 */
struct timewheel_event {
	__u64 id;
	__u64 data;
	__s64 deadline_ns;
	__u64 receipt;
	__u32 count;
	__u32 attempt;
	__u64 reserved;
};

#define TIMEWHEEL_CLOCK_MONOTONIC	0
#define TIMEWHEEL_CLOCK_BOOTTIME	1	/* counts suspend */

#define TIMEWHEEL_TICK_MIN_NS		10000ULL
#define TIMEWHEEL_TICK_MAX_NS		3600000000000ULL
#define TIMEWHEEL_SLOTS_MAX		4096
#define TIMEWHEEL_TIMERS_MAX		2147483648ULL

/**
 * struct timewheel_settings - zero asks for the default; out of range is EINVAL
 * @tick_ns: the time one slot stands for; 1 ms by default
 * @lease_ns: one tick to TIMEWHEEL_HORIZON_NS; no lease by default
 * @max: most timers held, unread expiries included; 2^24 by default
 * @slots: slots in a round, rounded up to a power of two of at least 8; 256 by
 *	default
 * @clock: TIMEWHEEL_CLOCK_*
 * @reserved: zero
 */
struct timewheel_settings {
	__u64 tick_ns;
	__u64 lease_ns;
	__u64 max;
	__u32 slots;
	__u32 clock;
	__u64 reserved[4];
};

#define TIMEWHEEL_KIND_PRIVATE		1
#define TIMEWHEEL_KIND_USER		2
#define TIMEWHEEL_KIND_NAMED		3

/**
 * struct timewheel_counters - the first four are levels, the rest only grow
 * @pending: timers waiting for their deadline
 * @due: timers waiting for a reader, those whose lease ran out included
 * @leased: timers whose lease is running
 * @bytes: kernel memory held
 * @set: successful sets
 * @replaced: those of @set that found their id in use
 * @cancelled: timers removed by cancel or clear
 * @delivered: events read
 * @redelivered: those of @delivered with an attempt above 1
 * @acked: acks with a valid receipt
 * @refused: times a request was refused; one sent again counts again
 * @callbacks: turns made from an hrtimer
 * @behind: times the hand fell behind the clock for lack of CPU
 * @reserved: zero today
 */
struct timewheel_counters {
	__u64 pending;
	__u64 due;
	__u64 leased;
	__u64 bytes;
	__u64 set;
	__u64 replaced;
	__u64 cancelled;
	__u64 delivered;
	__u64 redelivered;
	__u64 acked;
	__u64 refused;
	__u64 callbacks;
	__u64 behind;
	__u64 reserved[9];
};

/**
 * struct timewheel_status - a wheel at one moment
 * @instance: random and non-zero; another value means another wheel, which
 *	does not have the timers set before
 * @kind: TIMEWHEEL_KIND_*
 * @reserved: zero today
 * @settings: with defaults filled in and slots rounded
 * @counters: see there
 */
struct timewheel_status {
	__u64 instance;
	__u32 kind;
	__u32 reserved;
	struct timewheel_settings settings;
	struct timewheel_counters counters;
};

#define TIMEWHEEL_STATE_PENDING		1
#define TIMEWHEEL_STATE_DUE		2
#define TIMEWHEEL_STATE_LEASED		3

/**
 * struct timewheel_timer - one timer, as queries report it
 * @id: as set
 * @data: as set
 * @deadline_ns: of its current occurrence, as in an event
 * @period_ns: as set
 * @rounds: diagnostic: whole rounds that it still waits
 * @slot: diagnostic: the tick it waits for, modulo the slots
 * @state: TIMEWHEEL_STATE_*, divided as the counters are
 * @attempt: deliveries of its current occurrence so far
 * @reserved: zero today
 */
struct timewheel_timer {
	__u64 id;
	__u64 data;
	__s64 deadline_ns;
	__u64 period_ns;
	__u64 rounds;
	__u32 slot;
	__u32 state;
	__u32 attempt;
	__u32 reserved[3];
};

/**
 * struct timewheel_list - one piece of a listing
 * @cursor: 0 to start; then leave it as the last call did
 * @timers: address of an array of struct timewheel_timer
 * @capacity: length of that array, at least 1
 * @count: out: entries filled in; 0 means the listing is over
 * @reserved: zero
 *
 * A listing is no snapshot and has no useful order. Each timer that exists
 * throughout is in it at least once.
 */
struct timewheel_list {
	__u64 cursor;
	__u64 timers;
	__u32 capacity;
	__u32 count;
	__u64 reserved[2];
};

/* A name is 1 to 32 of a-z 0-9 _ -, padded with NULs to fill its field. */
#define TIMEWHEEL_NAME_MAX		32
#define TIMEWHEEL_NAME_SIZE		40

/**
 * struct timewheel_create - a new named wheel
 * @name: EEXIST if it is taken
 * @settings: fixed from now on, except for max
 * @uid: owner of the node
 * @gid: group of the node
 * @mode: permission bits of the node, within 0777; 0 means 0600
 * @reserved: zero
 */
struct timewheel_create {
	char name[TIMEWHEEL_NAME_SIZE];
	struct timewheel_settings settings;
	__u32 uid;
	__u32 gid;
	__u32 mode;
	__u32 reserved[3];
};

/* Destroy a wheel although it is open or holds timers, which else is EBUSY. */
#define TIMEWHEEL_DESTROY_FORCE		1
/* Destroy a user wheel, not a named one. */
#define TIMEWHEEL_DESTROY_USER		2

/**
 * struct timewheel_destroy - a named wheel or a user wheel to end
 * @name: the named wheel; all NULs with TIMEWHEEL_DESTROY_USER
 * @uid: whose wheel, with TIMEWHEEL_DESTROY_USER; else zero
 * @flags: the two flags above
 * @reserved: zero
 */
struct timewheel_destroy {
	char name[TIMEWHEEL_NAME_SIZE];
	__u32 uid;
	__u32 flags;
	__u64 reserved[2];
};

/**
 * struct timewheel_set_max - a new limit for a named wheel
 * @name: the wheel
 * @max: 1 to TIMEWHEEL_TIMERS_MAX; timers already held beyond it stay
 * @reserved: zero
 */
struct timewheel_set_max {
	char name[TIMEWHEEL_NAME_SIZE];
	__u64 max;
	__u64 reserved[2];
};

/**
 * struct timewheel_user - one step through the user wheels
 * @uid: in: the lowest UID of interest; out: the first from there with a wheel
 * @reserved: zero
 * @status: out: of that wheel
 */
struct timewheel_user {
	__u32 uid;
	__u32 reserved[3];
	struct timewheel_status status;
};

#define TIMEWHEEL_IOC_MAGIC	0xD7

/* On any open file. Changing format in the middle of a line is EBUSY. */
#define TIMEWHEEL_IOC_SET_FORMAT _IOW(TIMEWHEEL_IOC_MAGIC, 1, __u32)
#define TIMEWHEEL_IOC_VERSION	_IOR(TIMEWHEEL_IOC_MAGIC, 2, __u32)

/* On a file open for reading, else EBADF. GET reads only the id: ENOENT if unused. */
#define TIMEWHEEL_IOC_STATUS	_IOR(TIMEWHEEL_IOC_MAGIC, 3, struct timewheel_status)
#define TIMEWHEEL_IOC_GET	_IOWR(TIMEWHEEL_IOC_MAGIC, 4, struct timewheel_timer)
#define TIMEWHEEL_IOC_LIST	_IOWR(TIMEWHEEL_IOC_MAGIC, 5, struct timewheel_list)

/* On a file open for writing, else EBADF. Timers set meanwhile may stay. */
#define TIMEWHEEL_IOC_CLEAR	_IO(TIMEWHEEL_IOC_MAGIC, 6)

/* On a private wheel, else EPERM, while it is empty, else EBUSY. */
#define TIMEWHEEL_IOC_CONFIGURE	_IOW(TIMEWHEEL_IOC_MAGIC, 7, struct timewheel_settings)

/*
 * On /dev/timewheel, else ENOTTY, with CAP_SYS_ADMIN in the initial user
 * namespace, else EPERM. No such wheel, or no further one, is ENOENT.
 */
#define TIMEWHEEL_IOC_CREATE	_IOW(TIMEWHEEL_IOC_MAGIC, 16, struct timewheel_create)
#define TIMEWHEEL_IOC_DESTROY	_IOW(TIMEWHEEL_IOC_MAGIC, 17, struct timewheel_destroy)
#define TIMEWHEEL_IOC_SET_MAX	_IOW(TIMEWHEEL_IOC_MAGIC, 18, struct timewheel_set_max)
#define TIMEWHEEL_IOC_NEXT_USER	_IOWR(TIMEWHEEL_IOC_MAGIC, 19, struct timewheel_user)

#endif /* _UAPI_LINUX_TIMEWHEEL_H */
