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
 * Those two records know timers by id only. Keys and payloads go through
 * TIMEWHEEL_IOC_SUBMIT and TIMEWHEEL_IOC_TAKE, which batch too, work in either
 * format, and can do all that the plain records can. At an event with a key, a
 * payload or a series, a binary read() takes nothing and fails with EPROTO.
 *
 * Timers
 * ======
 *
 * 1. A deadline is rounded up to a tick. A timer is never early, and stays in
 *    its wheel until a read() delivers it.
 * 2. Events come by tick, and within a tick in the order they were set.
 *    Re-arming, moving and the end of a lease count as setting. A deadline that
 *    has passed is due at once, behind every timer whose tick has ended.
 * 3. A set replaces the timer of the same id or key. max never refuses that,
 *    and max_bytes only if it is larger. If it needs memory that the quota or the
 *    cgroup lacks, it is refused, and the old timer stays.
 * 4. A cancel frees the timer's place at once. A missing id is no error.
 * 5. Both withdraw an expiry that has not been delivered.
 * 6. Periods lie on the grid deadline + k * period. Delivery re-arms the timer
 *    for the first point after that moment; the points before make one event.
 * 7. Times on the wheel's clock are in the opener's time namespace. A
 *    wall-clock deadline follows the system clock, and so do its periods.
 *    Delays, leases and back-off count elapsed time.
 * 8. A refusal changes nothing:
 *      EINVAL  unknown op or flag, flags that contradict each other, or a
 *              non-zero field that the op does not use
 *      ERANGE  a deadline or period beyond TIMEWHEEL_HORIZON_NS
 *      EMSGSIZE  too long a key or payload
 *      ENOSPC  the wheel has reached max or max_bytes
 *      EDQUOT  the user's wheels have reached max_user_bytes
 *      ENOMEM  no memory, or none in the caller's cgroup
 *      EREMOTE  the wheel is relayed; see TIMEWHEEL_FEED_RELAYED
 *      EEXIST, ENOENT, EBUSY  see TIMEWHEEL_NEW and TIMEWHEEL_EXISTING
 *
 * On a wheel with a lease, a delivered timer stays until it is acknowledged,
 * and is due again one lease after each delivery. A receipt holds until its
 * timer is delivered again or cancelled, or an ack, retry, snooze or bury uses
 * it up. Once its lease has run out, any change to the timer ends it too.
 *
 * A timer that is set again while its lease runs is a new one, and is held back
 * until that lease ends or is answered. So no two readers have one key at once.
 * The old receipt holds until then, and an answer leaves the new timer alone.
 *
 * When the last of a wheel's attempts is retried or its lease runs out, the
 * timer is dead, and stays until it is revived, cancelled or replaced. A lease
 * that ran out leaves the receipt valid. A periodic timer never dies: the
 * occurrence is abandoned, and joins the count of the first one after that,
 * unless a late ack takes it out again.
 *
 * A retry, a bury and a lease that runs out are failures. A timer keeps the text
 * of its last one until it is acknowledged or replaced. That counts towards max_bytes;
 * with no room or memory for it, the failure has a fixed text that says so.
 *
 * fsync() and fdatasync() return once all that the wheel had done is on disk,
 * which takes a keeper; see struct timewheel_follow. They give EINVAL if the wheel
 * never had one, and EIO if it is gone, failing or still restoring.
 *
 * Every structure is in native byte order, has no holes, and is the same for
 * 32-bit and 64-bit programs. Write zeros to reserved fields; ignore them when
 * reading.
 */
#ifndef _UAPI_LINUX_TIMEWHEEL_H
#define _UAPI_LINUX_TIMEWHEEL_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Grows by one with each release that changes this interface. */
#define TIMEWHEEL_VERSION		4

/* 100 years of 365.25 days */
#define TIMEWHEEL_HORIZON_NS		3155760000000000000ULL

/*
 * A key is UTF-8 with no control character, else EINVAL. One that is the
 * shortest decimal spelling of a 64-bit number is that id.
 */
#define TIMEWHEEL_KEY_MAX		255
#define TIMEWHEEL_PAYLOAD_MAX		65536
/* A longer error is cut, and not within a UTF-8 character. */
#define TIMEWHEEL_ERROR_MAX		1024

#define TIMEWHEEL_FORMAT_TEXT		0
#define TIMEWHEEL_FORMAT_BINARY		1

#define TIMEWHEEL_OP_SET		1
#define TIMEWHEEL_OP_CANCEL		2
#define TIMEWHEEL_OP_ACK		3
/* With a receipt, as an ack. */
#define TIMEWHEEL_OP_EXTEND		16	/* the lease ends in when_ns */
#define TIMEWHEEL_OP_RETRY		17	/* failed: due again in when_ns */
#define TIMEWHEEL_OP_SNOOZE		18	/* the same, but that was no attempt */
#define TIMEWHEEL_OP_BURY		19	/* hopeless: dead now */
/* A dead timer is due again, from attempt 1. Any other is left alone. */
#define TIMEWHEEL_OP_REVIVE		20
/* With no other field. No event is shown meanwhile. EPERM on a user wheel. */
#define TIMEWHEEL_OP_PAUSE		21
#define TIMEWHEEL_OP_RESUME		22
/* A set with a history; see struct timewheel_keyed_request. */
#define TIMEWHEEL_OP_RESTORE		23
/* Says when a series goes on; see struct timewheel_series. */
#define TIMEWHEEL_OP_PLAN		24
/*
 * These two give EBUSY for a timer that is leased or dead. A move takes a time as a
 * set does, changes nothing else, and gives EDOM for a timer that repeats. Run-now
 * makes a timer due. For one that repeats and has nothing to retry or make up, that is
 * an extra event, beside its schedule.
 */
#define TIMEWHEEL_OP_MOVE		25
#define TIMEWHEEL_OP_RUN_NOW		26

/* set: when_ns is a time on the wheel's clock, not a delay */
#define TIMEWHEEL_ABSOLUTE		1
/* set: when_ns counts from 1970, as CLOCK_REALTIME does */
#define TIMEWHEEL_WALL_CLOCK		2
/* set: EEXIST if the id is in use */
#define TIMEWHEEL_NEW			4
/*
 * set, cancel: ENOENT if the id is not in use, and EBUSY if a reader has had
 * this occurrence or the timer is dead. Success means that it is never delivered.
 * With a receipt: ENOENT if that is stale. revive: ENOENT unless it is dead.
 * move, run-now: ENOENT if the id is not in use.
 */
#define TIMEWHEEL_EXISTING		8
/*
 * when_ns is zero. extend: by one lease. retry: after the back-off. set: in one
 * period; but a timer that has this period already only gets the data and payload.
 */
#define TIMEWHEEL_DEFAULT_DELAY		16
/* set: the time becomes a delay, which no step of the system clock moves */
#define TIMEWHEEL_CONVERT_ONCE		32

/**
 * struct timewheel_request - what a binary write() takes
 * @op: TIMEWHEEL_OP_*
 * @flags: the flags above
 * @reserved: zero
 * @id: chosen by the user, unique in its wheel
 * @when_ns: the delay; set: or the deadline if a flag says so
 * @period_ns: set: the period, or 0 to expire once
 * @data: set: comes back in the event; ack and its kin: the receipt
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
/* As the monotonic clock, but times are given and shown as wall-clock times. */
#define TIMEWHEEL_CLOCK_REALTIME	2

#define TIMEWHEEL_TICK_MIN_NS		10000ULL
#define TIMEWHEEL_TICK_MAX_NS		3600000000000ULL
#define TIMEWHEEL_SLOTS_MAX		4096
#define TIMEWHEEL_TIMERS_MAX		2147483648ULL
#define TIMEWHEEL_BYTES_MAX		(1ULL << 48)

/* For TIMEWHEEL_WITH_LEASE on a wheel with no lease. It lasts at least a tick. */
#define TIMEWHEEL_DEFAULT_LEASE_NS	30000000000ULL
#define TIMEWHEEL_DEFAULT_ATTEMPTS	25
#define TIMEWHEEL_DEFAULT_BACKOFF_NS	10000000000ULL

/**
 * struct timewheel_settings - zero asks for the default; out of range is EINVAL
 * @tick_ns: the time one slot stands for; 1 ms by default
 * @lease_ns: one tick to TIMEWHEEL_HORIZON_NS; no lease by default
 * @max: most timers held, unread expiries included; 2^24 by default
 * @slots: slots in a round, rounded up to a power of two of at least 8; 256 by
 *	default
 * @clock: TIMEWHEEL_CLOCK_*
 * @max_bytes: most bytes of keys, payloads, rules and errors held; 1 GiB by default
 * @backoff_ns: with a lease: the wait for a retry after the first attempt. It
 *	doubles with each, and is scaled by a random 0.5 to 1. By default a
 *	retry waits until the lease would have ended.
 * @backoff_max_ns: where the doubling stops; 1 h by default
 * @reserved: zero
 * @attempts: with a lease: most deliveries of an occurrence; no limit by default
 */
struct timewheel_settings {
	__u64 tick_ns;
	__u64 lease_ns;
	__u64 max;
	__u32 slots;
	__u32 clock;
	__u64 max_bytes;
	__u64 backoff_ns;
	__u64 backoff_max_ns;
	__u32 reserved[1];
	__u32 attempts;
};

#define TIMEWHEEL_TUNE_LEASE		0x001
#define TIMEWHEEL_TUNE_ATTEMPTS		0x002
#define TIMEWHEEL_TUNE_BACKOFF		0x004
#define TIMEWHEEL_TUNE_BACKOFF_MAX	0x008
#define TIMEWHEEL_TUNE_MAX		0x010
#define TIMEWHEEL_TUNE_MAX_BYTES	0x020
#define TIMEWHEEL_TUNE_MAX_RUNNING	0x040
#define TIMEWHEEL_TUNE_RATE		0x080	/* and rate_ns */
#define TIMEWHEEL_TUNE_HISTORY		0x100
#define TIMEWHEEL_TUNE_HISTORY_ROWS	0x200
#define TIMEWHEEL_TUNE_RATE_USED	0x400	/* and rate_used_ago_ns */

#define TIMEWHEEL_DEFAULT_HISTORY_NS	604800000000000ULL	/* 7 days */
#define TIMEWHEEL_DEFAULT_HISTORY_ROWS	1000000

/**
 * struct timewheel_tuning - the settings that can change while a wheel holds timers
 * @change: in: TIMEWHEEL_TUNE_* for each field to take; the others are ignored
 * @attempts: as in struct timewheel_settings, and so are the next five
 * @lease_ns: running leases keep their ends. Unless they are given too, @attempts
 *	and @backoff_ns become 0 with it, and TIMEWHEEL_DEFAULT_* when it stops being 0.
 * @backoff_ns: see above
 * @backoff_max_ns: see above
 * @max: not 0; what is already held beyond it stays
 * @max_bytes: the same
 * @max_running: no event is shown while so many leases run; 0 for no limit
 * @rate: most deliveries in any stretch of @rate_ns; 0 for no limit
 * @rate_ns: up to TIMEWHEEL_HORIZON_NS; 0 only with no limit
 * @history_ns: how long a keeper is to remember fates; the wheel only holds this
 * @history_rows: and how many; either may be 0, for no history
 * @rate_used_ago_ns: out: since the last of those below
 * @rate_used: out: deliveries that count against the rate now. in: so many more
 *	were made @rate_used_ago_ns ago, by a wheel that this one replaces.
 * @reserved: zero
 *
 * The call makes all the changes or none, and then fills in every field. Out of range
 * is EINVAL. A private wheel cannot gain or lose its lease so, which is ENOLCK.
 */
struct timewheel_tuning {
	__u32 change;
	__u32 attempts;
	__u64 lease_ns;
	__u64 backoff_ns;
	__u64 backoff_max_ns;
	__u64 max;
	__u64 max_bytes;
	__u32 max_running;
	__u32 rate;
	__u64 rate_ns;
	__u64 history_ns;
	__u64 history_rows;
	__u64 rate_used_ago_ns;
	__u32 rate_used;
	__u32 reserved[9];
};

#define TIMEWHEEL_KIND_PRIVATE		1
#define TIMEWHEEL_KIND_USER		2
#define TIMEWHEEL_KIND_NAMED		3

#define TIMEWHEEL_KEEPER_NONE		0	/* and never was one */
#define TIMEWHEEL_KEEPER_CURRENT	1
#define TIMEWHEEL_KEEPER_CATCHING_UP	2	/* it is copying the whole wheel */
#define TIMEWHEEL_KEEPER_RESTORING	3
#define TIMEWHEEL_KEEPER_FAILING	4
#define TIMEWHEEL_KEEPER_GONE		5
#define TIMEWHEEL_KEEPER_HALF_RESTORED	6	/* gone before it had restored all */

/**
 * struct timewheel_counters - levels, and totals that only grow
 * @pending: timers waiting for their deadline, or for a retry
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
 * @dead: timers that are dead now
 * @paused: 1 while the wheel is paused
 * @retried: retries with a valid receipt
 * @abandoned: occurrences of periodic timers that were given up
 * @oldest_due_ns: how long the next event has waited for a reader
 * @stored_bytes: of the keys, payloads, rules and errors held now
 * @unsaved_ns: age of the oldest change that a keeper has yet to put on disk
 * @unsaved: how many such changes there are; saturates
 * @keeper: TIMEWHEEL_KEEPER_*
 * @keeper_error: the errno that a failing keeper reported
 * @failing: timers that repeat, and whose last attempt failed
 * @oldest_running_ms: how long ago the oldest running lease began, extended or not;
 *	it may be 10 ms or a tenth too high, and saturates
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
	__u64 dead;
	__u64 paused;
	__u64 retried;
	__u64 abandoned;
	__u64 oldest_due_ns;
	__u64 stored_bytes;
	__u64 unsaved_ns;
	__u32 unsaved;
	__u16 keeper;
	__u16 keeper_error;
	__u32 failing;
	__u32 oldest_running_ms;
};

#define TIMEWHEEL_STATUS_THROTTLED	1	/* an event waits for the rate or max_running */
#define TIMEWHEEL_STATUS_RELAYED	2	/* see TIMEWHEEL_FEED_RELAYED */

/**
 * struct timewheel_status - a wheel at one moment
 * @instance: random and non-zero; another value means another wheel, which
 *	does not have the timers set before
 * @kind: TIMEWHEEL_KIND_*
 * @flags: TIMEWHEEL_STATUS_*
 * @settings: with defaults filled in and slots rounded
 * @counters: see there
 */
struct timewheel_status {
	__u64 instance;
	__u32 kind;
	__u32 flags;
	struct timewheel_settings settings;
	struct timewheel_counters counters;
};

#define TIMEWHEEL_STATE_PENDING		1
#define TIMEWHEEL_STATE_DUE		2
#define TIMEWHEEL_STATE_LEASED		3
#define TIMEWHEEL_STATE_DEAD		4
/* For a set of states. */
#define TIMEWHEEL_IN_STATE(state)	(1U << (state))

#define TIMEWHEEL_RULE_MAX		255

/* The event is for the first occurrence after next_ns, and for all before that. */
#define TIMEWHEEL_SERIES_OPEN		1
/* No occurrence can be found after this event. */
#define TIMEWHEEL_SERIES_LAST		2

/**
 * struct timewheel_series - a timer's place in a calendar, in wall-clock times
 * @first_ns: the first occurrence that its next event stands for
 * @due_ns: that event comes no sooner
 * @next_ns: the first occurrence after @due_ns, or 0 if that is not known
 * @count: the occurrences from @first_ns to @due_ns; 0 only if it is open
 * @flags: one of the two above, or 0
 * @rule_size: 1 to TIMEWHEEL_RULE_MAX bytes that follow, which only readers
 *	understand; libtimewheel's are a rule, a NUL and the name of a zone
 *
 * Once its event is dealt with, the series waits for @next_ns. If that is not
 * known it is dead, on any wheel. An event that is given up joins the next.
 *
 * A reader that takes with TIMEWHEEL_WITH_SERIES gets no event whose @next_ns is
 * not ahead, or that is open. It is shown the timer as pending
 * instead, as the call's last record, and answers with TIMEWHEEL_OP_PLAN. A plan
 * does nothing unless the series is due and needs one, has the same rule, and has
 * not moved beyond it. It cannot put off an event whose time is known. One from a
 * file that is open only for reading must be for the next event, is made again by any
 * other reader that comes to take that, and has an open series wait a minute at most.
 *
 * A request with a series has no time and no period, and no horizon but 2236.
 * Setting the rule of a living series again changes only its data and payload.
 */
struct timewheel_series {
	__s64 first_ns;
	__s64 due_ns;
	__s64 next_ns;
	__u64 count;
	__u32 flags;
	__u32 rule_size;
};

/**
 * struct timewheel_keyed_request - a request that may have a key and a payload
 * @request: with a key, its id is zero
 * @key: address of the key, which needs no NUL
 * @payload: set, restore: address of the payload
 * @key_size: 0 to go by the id
 * @payload_size: 0 for none
 * @due_ns: restore: if later than the deadline, when it is due instead; counted
 *	as when_ns is, or with a series on the wall clock
 * @count: restore: periods in an occurrence that a reader has had, else 0
 * @attempt: restore: attempts made at that; if none is left, it is given up
 * @state: restore: TIMEWHEEL_STATE_DEAD, unless it has a period, or 0
 * @series: set, restore, plan: address of a struct timewheel_series, or 0
 * @error: retry, bury, restore: address of the text of the failure
 * @error_size: 0 for none
 * @marks: restore: TIMEWHEEL_RECORD_FAILED, which an error needs, and _EXTRA, which
 *	needs a timer that repeats
 *
 * A private wheel with no lease ignores @count, @attempt and a failure. A restore
 * that follows the system clock has no horizon but 2236, since that clock may be wrong.
 */
struct timewheel_keyed_request {
	struct timewheel_request request;
	__u64 key;
	__u64 payload;
	__u32 key_size;
	__u32 payload_size;
	__u64 due_ns;
	__u64 count;
	__u32 attempt;
	__u32 state;
	__u64 series;
	__u64 error;
	__u32 error_size;
	__u32 marks;
};

/**
 * struct timewheel_submit - requests to apply in order
 * @requests: address of an array of struct timewheel_keyed_request
 * @count: its length, below 2^31
 * @reserved: zero
 *
 * The call returns how many were applied before one failed, or its error if none.
 */
struct timewheel_submit {
	__u64 requests;
	__u32 count;
	__u32 reserved[3];
};

#define TIMEWHEEL_RECORD_WALL		1	/* its deadline follows the system clock */
#define TIMEWHEEL_RECORD_SERIES		2	/* and a calendar */
#define TIMEWHEEL_RECORD_FAILED		4	/* the last attempt that ended was a failure */
#define TIMEWHEEL_RECORD_EXTRA		8	/* this occurrence comes from a run-now */
#define TIMEWHEEL_RECORD_RELAYED	16	/* an event of a relayed wheel */

/**
 * struct timewheel_record - an event or a timer, with its key and payload
 * @size: bytes from here to the next record, a multiple of 8
 * @payload_size: 0 for none
 * @key_size: 0 if it goes by its id
 * @state: TIMEWHEEL_STATE_*, divided as the counters are; due for an event
 * @attempt: deliveries of this occurrence, an event's own included
 * @id: as set; 0 with a key
 * @data: as set
 * @deadline_ns: as in struct timewheel_event
 * @due_ns: the same, unless a reader has had the timer: then the end of its
 *	lease or its wait, or the time of its death
 * @period_ns: as set
 * @receipt: of an event that is leased; else 0
 * @count: periods in the occurrence; 0 for one that no reader has had
 * @rounds: diagnostic: whole rounds that it still waits
 * @slot: diagnostic: the tick it waits for, modulo the slots
 * @flags: TIMEWHEEL_RECORD_*
 * @series_size: with TIMEWHEEL_WITH_SERIES, the bytes of a series and its rule,
 *	with a NUL and padding; else 0
 * @error_size: of the text of the last failure; 0 for none, and for an event
 * @reserved: zero today
 * @lease_ms: of an event that is leased: for how long, rounded down; saturates
 *
 * Any series follows, and then the key and the payload, each with a NUL after it. Any
 * error is in the last timewheel_error_room(@error_size) bytes, padded with NULs.
 * Later versions may add more between the two.
 */
struct timewheel_record {
	__u32 size;
	__u32 payload_size;
	__u16 key_size;
	__u16 state;
	__u32 attempt;
	__u64 id;
	__u64 data;
	__s64 deadline_ns;
	__s64 due_ns;
	__u64 period_ns;
	__u64 receipt;
	__u64 count;
	__u64 rounds;
	__u32 slot;
	__u16 flags;
	__u16 series_size;
	__u16 error_size;
	__u16 reserved;
	__u32 lease_ms;
};

static __inline__ __u32 timewheel_error_room(__u32 size)
{
	return size ? size / 8 * 8 + 8 : 0;
}

/* Not for events: leave out the payloads' bytes, but give their sizes. */
#define TIMEWHEEL_SKIP_PAYLOADS		1
#define TIMEWHEEL_WITH_SERIES		2
/* For events: EAGAIN in place of a wait. */
#define TIMEWHEEL_NO_WAIT		4
/* For events: leased, even if the wheel has no lease; then EINVAL on a private one. */
#define TIMEWHEEL_WITH_LEASE		8

/* The cursor of a walk that has ended. */
#define TIMEWHEEL_WALK_END		1

/**
 * struct timewheel_fetch - room for records
 * @buffer: its address
 * @size: its bytes
 * @most: records wanted, 1 to 2^31 - 1
 * @cursor: walk: 0 to start; then leave it as the last call did
 * @id: find: the timer, unless it has a key
 * @key: find: address of that; walk: of what keys, or the digits of ids, must begin with
 * @key_size: find: 0 to go by the id; walk: 0 for any
 * @flags: any of the four above
 * @needed: out, with EMSGSIZE: the size of the first record, which did not fit
 * @states: walk: TIMEWHEEL_IN_STATE() of each state that is wanted; 0 for any
 * @reserved: zero
 *
 * The calls return how many records they gave. A bad buffer takes no event. But
 * a long payload is copied after the buffer was checked, and if a fault comes
 * only then, its event counts as delivered.
 *
 * A walk is no snapshot and has no useful order. Each timer that exists
 * throughout is in it at least once. A call that has passed over many unwanted timers
 * gives 0 too, so a walk that selects goes on until its cursor is TIMEWHEEL_WALK_END.
 */
struct timewheel_fetch {
	__u64 buffer;
	__u32 size;
	__u32 most;
	__u64 cursor;
	__u64 id;
	__u64 key;
	__u32 key_size;
	__u32 flags;
	__u32 needed;
	__u32 states;
	__u32 reserved[2];
};

#define TIMEWHEEL_SWEEP_ONLY_COUNT	1

/**
 * struct timewheel_sweep - one step of cancelling the timers that a walk would select
 * @prefix: as the key of a walk
 * @prefix_size: 0 for any
 * @states: as for a walk
 * @cursor: as for a walk
 * @count: grows by one for each timer that is cancelled
 * @flags: the flag above, or 0
 * @reserved: zero
 *
 * A timer is judged and cancelled at one moment. Those set meanwhile may stay. Counting
 * takes a file open for reading, and cancelling one open for writing, else EBADF.
 */
struct timewheel_sweep {
	__u64 prefix;
	__u32 prefix_size;
	__u32 states;
	__u64 cursor;
	__u64 count;
	__u32 flags;
	__u32 reserved[3];
};

/*
 * The keeper is restoring the wheel. Meanwhile that is paused, syncs fail, and
 * clear gives EBUSY. A cancel is fed even if it finds no timer, and gives ENOBUFS
 * if the feed is full. The keeper's own TIMEWHEEL_OP_RESTOREs are not fed, and
 * give ESTALE while a cancel that may be of the same timer is unread.
 */
#define TIMEWHEEL_FEED_RESTORING	1
#define TIMEWHEEL_FEED_UNCLAIMED	2	/* no keeper has reported since that began */
#define TIMEWHEEL_FEED_PAUSED		4	/* by a request */
#define TIMEWHEEL_FEED_MORE		8	/* the buffer did not hold all changes */
#define TIMEWHEEL_FEED_ENDED		16	/* the wheel was destroyed */
/*
 * The jobs are kept elsewhere. The keeper, a relay, restores each for one attempt, and the
 * wheel drops it when that ends. Those restores are not fed, and the relay's cancel with
 * TIMEWHEEL_EXISTING gives EBUSY only for a timer that is leased. Other files can take events
 * and answer them; any other request, query or tuning gives EREMOTE, and is for the relay to be
 * asked. This lasts until a keeper follows without the flag.
 */
#define TIMEWHEEL_FEED_RELAYED		32

/**
 * struct timewheel_follow - makes an open file the keeper of its named wheel
 * @flags: in: TIMEWHEEL_FEED_RESTORING to begin or go on restoring,
 *	TIMEWHEEL_FEED_RELAYED, or 0; out: TIMEWHEEL_FEED_*
 * @padding: zero
 * @done: out: the feed goes on after this change
 * @last: out: the latest change
 * @reserved: zero
 *
 * Changes are numbered from 1. The feed holds those that no keeper has reported
 * as done, and outlasts a keeper. It is bounded, and a change that did not fit
 * leaves a gap in the numbers. A listing begun after the last gap, with all later
 * changes applied to it, is an exact copy of the wheel.
 *
 * The keeper's file sees times that no step of the system clock and no time
 * namespace changes. A deadline with TIMEWHEEL_RECORD_WALL is on the wall clock,
 * and so is its due_ns unless the timer is dead or has a count. All others, and
 * those it gives as TIMEWHEEL_ABSOLUTE, are on the host's clock of elapsed time.
 *
 * From then on the file polls readable while changes are unread, and gives
 * EPOLLPRI too if a sync waits for one or the feed is filling. It gives EPOLLRDBAND
 * while a question waits; see struct timewheel_message.
 */
struct timewheel_follow {
	__u32 flags;
	__u32 padding;
	__u64 done;
	__u64 last;
	__u64 reserved[2];
};

/* Causes of a change, besides the TIMEWHEEL_OP_* of a request. */
#define TIMEWHEEL_CAUSE_DELIVERY	256
#define TIMEWHEEL_CAUSE_LEASE_END	257
#define TIMEWHEEL_CAUSE_CLEAR		258
#define TIMEWHEEL_CAUSE_LIMITS		259	/* or any other tuning */

#define TIMEWHEEL_CHANGE_WHOLE		1	/* a new timer, with its payload */
#define TIMEWHEEL_CHANGE_GONE		2	/* the timer is no more */
#define TIMEWHEEL_CHANGE_OF_WHEEL	4	/* and of no timer */
#define TIMEWHEEL_CHANGE_FATE		8	/* it ends an attempt or a job */

#define TIMEWHEEL_FATE_DONE		1	/* acknowledged, or delivered with no lease */
#define TIMEWHEEL_FATE_FAILED		2
#define TIMEWHEEL_FATE_DEAD		3
#define TIMEWHEEL_FATE_CANCELLED	4

/**
 * struct timewheel_fate - what became of an attempt or a job
 * @outcome: TIMEWHEEL_FATE_*
 * @attempt: 0 if none was made, or if the timer has been replaced
 * @late_ns: from the deadline to the attempt's delivery; -1 if that is not known
 * @ran_ns: from that delivery until now; -1 if that is not known
 *
 * It lies in the record of its change, just before any error. If the attempt's timer has
 * been replaced, the change is TIMEWHEEL_CHANGE_OF_WHEEL, and the record only names that.
 */
struct timewheel_fate {
	__u32 outcome;
	__u32 attempt;
	__s64 late_ns;
	__s64 ran_ns;
};

/**
 * struct timewheel_change - one change
 * @number: one more than that of the change before
 * @time_ns: when it was made
 * @cause: TIMEWHEEL_CAUSE_* or TIMEWHEEL_OP_*; more may come
 * @flags: TIMEWHEEL_CHANGE_*; with none, all but the payload may have changed
 *
 * A struct timewheel_record follows, with what the timer then was, and with any
 * series. Falling due is no change.
 */
struct timewheel_change {
	__u64 number;
	__s64 time_ns;
	__u32 cause;
	__u32 flags;
};

/**
 * struct timewheel_changes - room for the next changes
 * @buffer: its address
 * @size: its bytes, below 2^31; EMSGSIZE if the first change does not fit
 * @flags: out: TIMEWHEEL_FEED_*
 * @last: out: the number up to which the feed has now been read, gaps included
 * @wall_offset_ns: out: CLOCK_REALTIME less the clock of elapsed time
 * @reserved: zero
 *
 * The call returns the bytes it gave, and never blocks.
 */
struct timewheel_changes {
	__u64 buffer;
	__u32 size;
	__u32 flags;
	__u64 last;
	__s64 wall_offset_ns;
	__u64 reserved[2];
};

/**
 * struct timewheel_report - the keeper's word
 * @done: the feed may forget the changes up to this one, which has been read
 * @state: TIMEWHEEL_KEEPER_CURRENT if those are on disk, which ends their syncs;
 *	else _CATCHING_UP, _RESTORING or _FAILING. The first two end a restore.
 * @error: with _FAILING, an errno. The feed then goes on after @done again.
 * @reserved: zero
 */
struct timewheel_report {
	__u64 done;
	__u32 state;
	__u32 error;
	__u64 reserved[2];
};

/* Each but the last has a bound, which the file "lateness" in sysfs shows. */
#define TIMEWHEEL_LATENESS_BUCKETS	10

/**
 * struct timewheel_summary - what a relayed wheel is to show in place of its own figures
 * @counters: but for those of memory, turns, refusals and the keeper
 * @lateness: deliveries, by how long they had waited
 * @lateness_sum_us: of all those waits
 * @flags: TIMEWHEEL_STATUS_THROTTLED or 0
 * @reserved: zero
 */
struct timewheel_summary {
	struct timewheel_counters counters;
	__u64 lateness[TIMEWHEEL_LATENESS_BUCKETS];
	__u64 lateness_sum_us;
	__u32 flags;
	__u32 reserved;
};

#define TIMEWHEEL_MESSAGE_MAX		(132 << 10)
#define TIMEWHEEL_PATIENCE_S		30

#define TIMEWHEEL_ASKER_READS		1	/* its file is open for reading */
#define TIMEWHEEL_ASKER_WRITES		2

/**
 * struct timewheel_message - a question for a wheel's keeper, or its answer
 * @buffer: its address
 * @size: its bytes, up to TIMEWHEEL_MESSAGE_MAX; hear: ignored
 * @room: ask, hear: the size of the buffer, which gets the answer or the question
 * @number: hear: out; answer: of the question; ask: zero
 * @asker: hear: out, TIMEWHEEL_ASKER_*; else zero
 * @reserved: zero
 * @clock_offset_ns: hear: out, the asker's time namespace less the host's; else zero
 *
 * So whoever can open a wheel can reach its database, and the node's rights hold for that
 * too. The wheel only carries the bytes. Asking and hearing return how many they gave.
 *
 * Asking waits for the answer, and only a fatal signal ends that early. It gives
 *	ENODATA		if the wheel never had a keeper
 *	ECONNREFUSED	if that is gone, or has never tried to hear
 *	ECONNRESET	if it went after it had heard the question
 *	ETIMEDOUT	after TIMEWHEEL_PATIENCE_S
 * Hearing gives EAGAIN if no question waits, and answering ENOENT if nobody waits any more.
 * A message that does not fit gives both sides EMSGSIZE.
 */
struct timewheel_message {
	__u64 buffer;
	__u32 size;
	__u32 room;
	__u64 number;
	__u32 asker;
	__u32 reserved[1];
	__s64 clock_offset_ns;
};

/* A name is 1 to 32 of a-z 0-9 _ -, padded with NULs to fill its field. */
#define TIMEWHEEL_NAME_MAX		32
#define TIMEWHEEL_NAME_SIZE		40

/**
 * struct timewheel_create - a new named wheel
 * @name: EEXIST if it is taken
 * @settings: fixed from now on, but for those of struct timewheel_tuning
 * @uid: owner of the node
 * @gid: group of the node
 * @mode: permission bits of the node, within 0777; 0 means 0600
 * @flags: TIMEWHEEL_FEED_RESTORING to have it wait for a keeper to fill it,
 *	TIMEWHEEL_FEED_RELAYED to have it wait for a relay, or 0
 * @reserved: zero
 */
struct timewheel_create {
	char name[TIMEWHEEL_NAME_SIZE];
	struct timewheel_settings settings;
	__u32 uid;
	__u32 gid;
	__u32 mode;
	__u32 flags;
	__u32 reserved[2];
};

/* Destroy a wheel although it is open or holds timers, which else is EBUSY. */
#define TIMEWHEEL_DESTROY_FORCE		1
/* Destroy a user wheel, not a named one. */
#define TIMEWHEEL_DESTROY_USER		2
/* Destroy a named wheel although its keeper has it open. */
#define TIMEWHEEL_DESTROY_KEPT		4

/**
 * struct timewheel_destroy - a named wheel or a user wheel to end
 * @name: the named wheel; all NULs with TIMEWHEEL_DESTROY_USER
 * @uid: whose wheel, with TIMEWHEEL_DESTROY_USER; else zero
 * @flags: the three flags above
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
 * @max: 1 to TIMEWHEEL_TIMERS_MAX, or to TIMEWHEEL_BYTES_MAX for max_bytes; what
 *	is already held beyond it stays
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

/* Numbers 3 to 5 are retired, and give ENOTTY. */

/* On a file open for writing, else EBADF. Timers set meanwhile may stay. */
#define TIMEWHEEL_IOC_CLEAR	_IO(TIMEWHEEL_IOC_MAGIC, 6)

/* On a file open for writing, else EBADF. */
#define TIMEWHEEL_IOC_SUBMIT	_IOW(TIMEWHEEL_IOC_MAGIC, 8, struct timewheel_submit)

/*
 * On a file open for reading, else EBADF. TAKE gives events, and blocks as read()
 * does. FIND gives one timer, or ENOENT. WALK lists them, and gives 0 at the end.
 */
#define TIMEWHEEL_IOC_TAKE	_IOWR(TIMEWHEEL_IOC_MAGIC, 9, struct timewheel_fetch)
#define TIMEWHEEL_IOC_FIND	_IOWR(TIMEWHEEL_IOC_MAGIC, 10, struct timewheel_fetch)
#define TIMEWHEEL_IOC_WALK	_IOWR(TIMEWHEEL_IOC_MAGIC, 11, struct timewheel_fetch)

/* On a file open for reading, else EBADF. PLAN is SUBMIT for plans only. */
#define TIMEWHEEL_IOC_PLAN	_IOW(TIMEWHEEL_IOC_MAGIC, 15, struct timewheel_submit)
#define TIMEWHEEL_IOC_DESCRIBE	_IOR(TIMEWHEEL_IOC_MAGIC, 21, struct timewheel_status)

/*
 * Changing takes a file open for writing, and only looking one open for reading, else EBADF.
 * A user wheel cannot be tuned, and max and max_bytes of a named one take CAP_SYS_ADMIN: EPERM.
 */
#define TIMEWHEEL_IOC_TUNE	_IOWR(TIMEWHEEL_IOC_MAGIC, 22, struct timewheel_tuning)
#define TIMEWHEEL_IOC_SWEEP	_IOWR(TIMEWHEEL_IOC_MAGIC, 23, struct timewheel_sweep)

/* ASK is for any open file. The other three are for the keeper's, else EBADF. */
#define TIMEWHEEL_IOC_ASK	_IOW(TIMEWHEEL_IOC_MAGIC, 24, struct timewheel_message)
#define TIMEWHEEL_IOC_HEAR	_IOWR(TIMEWHEEL_IOC_MAGIC, 25, struct timewheel_message)
#define TIMEWHEEL_IOC_ANSWER	_IOW(TIMEWHEEL_IOC_MAGIC, 26, struct timewheel_message)
#define TIMEWHEEL_IOC_SUMMARIZE	_IOW(TIMEWHEEL_IOC_MAGIC, 27, struct timewheel_summary)

/*
 * FOLLOW is for a named wheel's file that is open both ways, else EBADF, and for
 * the node's owner or CAP_SYS_ADMIN, else EPERM. It gives EBUSY if the wheel has a
 * keeper, and ENOTEMPTY if a restore cannot begin. The other two are for the
 * keeper's file, else EBADF, and work on a destroyed wheel too.
 */
#define TIMEWHEEL_IOC_FOLLOW	_IOWR(TIMEWHEEL_IOC_MAGIC, 12, struct timewheel_follow)
#define TIMEWHEEL_IOC_CHANGES	_IOWR(TIMEWHEEL_IOC_MAGIC, 13, struct timewheel_changes)
#define TIMEWHEEL_IOC_REPORT	_IOW(TIMEWHEEL_IOC_MAGIC, 14, struct timewheel_report)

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
#define TIMEWHEEL_IOC_SET_MAX_BYTES _IOW(TIMEWHEEL_IOC_MAGIC, 20, struct timewheel_set_max)

#endif /* _UAPI_LINUX_TIMEWHEEL_H */
