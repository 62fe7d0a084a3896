// SPDX-License-Identifier: MIT
/* Every released size, offset and number. Add to this; never change it. */
#include <stddef.h>
#include <timewheel.h>

#define PIN(name, value)	_Static_assert((name) == (value), #name)
#define SIZE(type, bytes)	PIN(sizeof(struct timewheel_##type), bytes)
#define AT(type, field, offset, bytes)				\
	_Static_assert(offsetof(struct timewheel_##type, field) == (offset) && \
		       sizeof(((struct timewheel_##type *)0)->field) == (bytes), #type "." #field)

SIZE(request, 40);
AT(request, op, 0, 2);
AT(request, flags, 2, 2);
AT(request, id, 8, 8);
AT(request, when_ns, 16, 8);
AT(request, period_ns, 24, 8);
AT(request, data, 32, 8);

SIZE(event, 48);
AT(event, id, 0, 8);
AT(event, data, 8, 8);
AT(event, deadline_ns, 16, 8);
AT(event, receipt, 24, 8);
AT(event, count, 32, 4);
AT(event, attempt, 36, 4);

SIZE(settings, 64);
AT(settings, tick_ns, 0, 8);
AT(settings, lease_ns, 8, 8);
AT(settings, max, 16, 8);
AT(settings, slots, 24, 4);
AT(settings, clock, 28, 4);

SIZE(counters, 176);
AT(counters, pending, 0, 8);
AT(counters, due, 8, 8);
AT(counters, leased, 16, 8);
AT(counters, bytes, 24, 8);
AT(counters, set, 32, 8);
AT(counters, replaced, 40, 8);
AT(counters, cancelled, 48, 8);
AT(counters, delivered, 56, 8);
AT(counters, redelivered, 64, 8);
AT(counters, acked, 72, 8);
AT(counters, refused, 80, 8);
AT(counters, callbacks, 88, 8);
AT(counters, behind, 96, 8);

SIZE(status, 256);
AT(status, instance, 0, 8);
AT(status, kind, 8, 4);
AT(status, settings, 16, 64);
AT(status, counters, 80, 176);

SIZE(timer, 64);
AT(timer, id, 0, 8);
AT(timer, data, 8, 8);
AT(timer, deadline_ns, 16, 8);
AT(timer, period_ns, 24, 8);
AT(timer, rounds, 32, 8);
AT(timer, slot, 40, 4);
AT(timer, state, 44, 4);
AT(timer, attempt, 48, 4);

SIZE(create, 128);
AT(create, name, 0, 40);
AT(create, settings, 40, 64);
AT(create, uid, 104, 4);
AT(create, gid, 108, 4);
AT(create, mode, 112, 4);

SIZE(destroy, 64);
AT(destroy, name, 0, 40);
AT(destroy, uid, 40, 4);
AT(destroy, flags, 44, 4);

SIZE(set_max, 64);
AT(set_max, name, 0, 40);
AT(set_max, max, 40, 8);

SIZE(user, 272);
AT(user, uid, 0, 4);
AT(user, status, 16, 256);

PIN(TIMEWHEEL_HORIZON_NS, 3155760000000000000);
PIN(TIMEWHEEL_FORMAT_TEXT, 0);
PIN(TIMEWHEEL_FORMAT_BINARY, 1);
PIN(TIMEWHEEL_OP_SET, 1);
PIN(TIMEWHEEL_OP_CANCEL, 2);
PIN(TIMEWHEEL_OP_ACK, 3);
PIN(TIMEWHEEL_ABSOLUTE, 1);
PIN(TIMEWHEEL_WALL_CLOCK, 2);
PIN(TIMEWHEEL_NEW, 4);
PIN(TIMEWHEEL_EXISTING, 8);
PIN(TIMEWHEEL_CLOCK_MONOTONIC, 0);
PIN(TIMEWHEEL_CLOCK_BOOTTIME, 1);
PIN(TIMEWHEEL_TICK_MIN_NS, 10000);
PIN(TIMEWHEEL_TICK_MAX_NS, 3600000000000);
PIN(TIMEWHEEL_SLOTS_MAX, 4096);
PIN(TIMEWHEEL_TIMERS_MAX, 2147483648);
PIN(TIMEWHEEL_KIND_PRIVATE, 1);
PIN(TIMEWHEEL_KIND_USER, 2);
PIN(TIMEWHEEL_KIND_NAMED, 3);
PIN(TIMEWHEEL_STATE_PENDING, 1);
PIN(TIMEWHEEL_STATE_DUE, 2);
PIN(TIMEWHEEL_STATE_LEASED, 3);
PIN(TIMEWHEEL_NAME_MAX, 32);
PIN(TIMEWHEEL_NAME_SIZE, 40);
PIN(TIMEWHEEL_DESTROY_FORCE, 1);
PIN(TIMEWHEEL_DESTROY_USER, 2);
PIN(TIMEWHEEL_DESTROY_KEPT, 4);
PIN(TIMEWHEEL_IOC_MAGIC, 0xd7);
PIN(TIMEWHEEL_IOC_SET_FORMAT, 0x4004d701);
PIN(TIMEWHEEL_IOC_VERSION, 0x8004d702);
PIN(TIMEWHEEL_IOC_CLEAR, 0xd706);
PIN(TIMEWHEEL_IOC_CONFIGURE, 0x4040d707);
PIN(TIMEWHEEL_IOC_CREATE, 0x4080d710);
PIN(TIMEWHEEL_IOC_DESTROY, 0x4040d711);
PIN(TIMEWHEEL_IOC_SET_MAX, 0x4040d712);
PIN(TIMEWHEEL_IOC_NEXT_USER, 0xc110d713);

/* Interface version 2 */
AT(settings, max_bytes, 32, 8);
AT(settings, backoff_ns, 40, 8);
AT(settings, backoff_max_ns, 48, 8);
AT(settings, attempts, 60, 4);
AT(counters, dead, 104, 8);
AT(counters, paused, 112, 8);
AT(counters, retried, 120, 8);
AT(counters, abandoned, 128, 8);
AT(counters, oldest_due_ns, 136, 8);
AT(counters, stored_bytes, 144, 8);

SIZE(keyed_request, 112);
AT(keyed_request, request, 0, 40);
AT(keyed_request, key, 40, 8);
AT(keyed_request, payload, 48, 8);
AT(keyed_request, key_size, 56, 4);
AT(keyed_request, payload_size, 60, 4);
AT(keyed_request, due_ns, 64, 8);
AT(keyed_request, count, 72, 8);
AT(keyed_request, attempt, 80, 4);
AT(keyed_request, state, 84, 4);
AT(keyed_request, series, 88, 8);

SIZE(series, 40);
AT(series, first_ns, 0, 8);
AT(series, due_ns, 8, 8);
AT(series, next_ns, 16, 8);
AT(series, count, 24, 8);
AT(series, flags, 32, 4);
AT(series, rule_size, 36, 4);

SIZE(submit, 24);
AT(submit, requests, 0, 8);
AT(submit, count, 8, 4);

SIZE(record, 96);
AT(record, size, 0, 4);
AT(record, payload_size, 4, 4);
AT(record, key_size, 8, 2);
AT(record, state, 10, 2);
AT(record, attempt, 12, 4);
AT(record, id, 16, 8);
AT(record, data, 24, 8);
AT(record, deadline_ns, 32, 8);
AT(record, due_ns, 40, 8);
AT(record, period_ns, 48, 8);
AT(record, receipt, 56, 8);
AT(record, count, 64, 8);
AT(record, rounds, 72, 8);
AT(record, slot, 80, 4);
AT(record, flags, 84, 2);
AT(record, series_size, 86, 2);

SIZE(fetch, 64);
AT(fetch, buffer, 0, 8);
AT(fetch, size, 8, 4);
AT(fetch, most, 12, 4);
AT(fetch, cursor, 16, 8);
AT(fetch, id, 24, 8);
AT(fetch, key, 32, 8);
AT(fetch, key_size, 40, 4);
AT(fetch, flags, 44, 4);
AT(fetch, needed, 48, 4);

PIN(TIMEWHEEL_KEY_MAX, 255);
PIN(TIMEWHEEL_PAYLOAD_MAX, 65536);
PIN(TIMEWHEEL_BYTES_MAX, 281474976710656);
PIN(TIMEWHEEL_OP_EXTEND, 16);
PIN(TIMEWHEEL_OP_RETRY, 17);
PIN(TIMEWHEEL_OP_SNOOZE, 18);
PIN(TIMEWHEEL_OP_BURY, 19);
PIN(TIMEWHEEL_OP_REVIVE, 20);
PIN(TIMEWHEEL_OP_PAUSE, 21);
PIN(TIMEWHEEL_OP_RESUME, 22);
PIN(TIMEWHEEL_OP_RESTORE, 23);
PIN(TIMEWHEEL_DEFAULT_DELAY, 16);
PIN(TIMEWHEEL_STATE_DEAD, 4);
PIN(TIMEWHEEL_SKIP_PAYLOADS, 1);
PIN(TIMEWHEEL_WITH_SERIES, 2);
PIN(TIMEWHEEL_NO_WAIT, 4);
PIN(TIMEWHEEL_OP_PLAN, 24);
PIN(TIMEWHEEL_CONVERT_ONCE, 32);
PIN(TIMEWHEEL_CLOCK_REALTIME, 2);
PIN(TIMEWHEEL_RULE_MAX, 255);
PIN(TIMEWHEEL_SERIES_OPEN, 1);
PIN(TIMEWHEEL_SERIES_LAST, 2);
PIN(TIMEWHEEL_RECORD_WALL, 1);
PIN(TIMEWHEEL_RECORD_SERIES, 2);
PIN(TIMEWHEEL_IOC_PLAN, 0x4018d70f);
PIN(TIMEWHEEL_IOC_DESCRIBE, 0x8100d715);
PIN(TIMEWHEEL_IOC_SUBMIT, 0x4018d708);
PIN(TIMEWHEEL_IOC_TAKE, 0xc040d709);
PIN(TIMEWHEEL_IOC_FIND, 0xc040d70a);
PIN(TIMEWHEEL_IOC_WALK, 0xc040d70b);
PIN(TIMEWHEEL_IOC_SET_MAX_BYTES, 0x4040d714);

/* The feed */
SIZE(follow, 40);
AT(follow, flags, 0, 4);
AT(follow, done, 8, 8);
AT(follow, last, 16, 8);

SIZE(change, 24);
AT(change, number, 0, 8);
AT(change, time_ns, 8, 8);
AT(change, cause, 16, 4);
AT(change, flags, 20, 4);

SIZE(changes, 48);
AT(changes, buffer, 0, 8);
AT(changes, size, 8, 4);
AT(changes, flags, 12, 4);
AT(changes, last, 16, 8);
AT(changes, wall_offset_ns, 24, 8);

SIZE(report, 32);
AT(report, done, 0, 8);
AT(report, state, 8, 4);
AT(report, error, 12, 4);

AT(counters, unsaved_ns, 152, 8);
AT(counters, unsaved, 160, 4);
AT(counters, keeper, 164, 2);
AT(counters, keeper_error, 166, 2);
AT(create, flags, 116, 4);

PIN(TIMEWHEEL_KEEPER_NONE, 0);
PIN(TIMEWHEEL_KEEPER_CURRENT, 1);
PIN(TIMEWHEEL_KEEPER_CATCHING_UP, 2);
PIN(TIMEWHEEL_KEEPER_RESTORING, 3);
PIN(TIMEWHEEL_KEEPER_FAILING, 4);
PIN(TIMEWHEEL_KEEPER_GONE, 5);
PIN(TIMEWHEEL_KEEPER_HALF_RESTORED, 6);
PIN(TIMEWHEEL_FEED_RESTORING, 1);
PIN(TIMEWHEEL_FEED_UNCLAIMED, 2);
PIN(TIMEWHEEL_FEED_PAUSED, 4);
PIN(TIMEWHEEL_FEED_MORE, 8);
PIN(TIMEWHEEL_FEED_ENDED, 16);
PIN(TIMEWHEEL_CAUSE_DELIVERY, 256);
PIN(TIMEWHEEL_CAUSE_LEASE_END, 257);
PIN(TIMEWHEEL_CAUSE_CLEAR, 258);
PIN(TIMEWHEEL_CAUSE_LIMITS, 259);
PIN(TIMEWHEEL_CHANGE_WHOLE, 1);
PIN(TIMEWHEEL_CHANGE_GONE, 2);
PIN(TIMEWHEEL_CHANGE_OF_WHEEL, 4);
PIN(TIMEWHEEL_IOC_FOLLOW, 0xc028d70c);
PIN(TIMEWHEEL_IOC_CHANGES, 0xc030d70d);
PIN(TIMEWHEEL_IOC_REPORT, 0x4020d70e);

/* The library's own, which have pointers */
#define WORD	sizeof(void *)

SIZE(job, 88 + 8 * WORD);
AT(job, id, 0, 8);
AT(job, data, 8, 8);
AT(job, deadline_ns, 16, 8);
AT(job, due_ns, 24, 8);
AT(job, period_ns, 32, 8);
AT(job, receipt, 40, 8);
AT(job, count, 48, 8);
AT(job, rounds, 56, 8);
AT(job, slot, 64, 4);
AT(job, state, 68, 4);
AT(job, attempt, 72, 4);
AT(job, has_id, 76, 4);
AT(job, key, 80, WORD);
AT(job, payload, 80 + WORD, WORD);
AT(job, payload_size, 80 + 2 * WORD, WORD);
AT(job, cron, 80 + 3 * WORD, WORD);
AT(job, zone, 80 + 4 * WORD, WORD);
PIN(offsetof(struct timewheel_job, series), 80 + 5 * WORD);
AT(job, flags, 80 + 8 * WORD, 4);

SIZE(job_request, 64 + 8 * WORD);
AT(job_request, op, 0, 2);
AT(job_request, flags, 2, 2);
AT(job_request, attempt, 4, 4);
AT(job_request, state, 8, 4);
AT(job_request, id, 16, 8);
AT(job_request, when_ns, 24, 8);
AT(job_request, period_ns, 32, 8);
AT(job_request, data, 40, 8);
AT(job_request, due_ns, 48, 8);
AT(job_request, count, 56, 8);
AT(job_request, key, 64, WORD);
AT(job_request, payload, 64 + WORD, WORD);
AT(job_request, payload_size, 64 + 2 * WORD, WORD);
AT(job_request, cron, 64 + 3 * WORD, WORD);
AT(job_request, zone, 64 + 4 * WORD, WORD);
PIN(offsetof(struct timewheel_job_request, series), 64 + 5 * WORD);

/* Interface version 4 */
AT(counters, failing, 168, 4);
AT(counters, oldest_running_ms, 172, 4);
AT(status, flags, 12, 4);
AT(keyed_request, error, 96, 8);
AT(keyed_request, error_size, 104, 4);
AT(keyed_request, marks, 108, 4);
AT(record, error_size, 88, 2);
AT(record, lease_ms, 92, 4);
AT(fetch, states, 52, 4);
SIZE(tuning, 128);
AT(tuning, lease_ns, 8, 8);
AT(tuning, max, 32, 8);
AT(tuning, max_running, 48, 4);
AT(tuning, rate_ns, 56, 8);
AT(tuning, history_rows, 72, 8);
AT(tuning, rate_used, 88, 4);
SIZE(sweep, 48);
AT(sweep, cursor, 16, 8);
AT(sweep, flags, 32, 4);
SIZE(fate, 24);
AT(fate, late_ns, 8, 8);
SIZE(message, 40);
AT(message, number, 16, 8);
PIN(TIMEWHEEL_ERROR_MAX, 1024);
PIN(TIMEWHEEL_OP_MOVE, 25);
PIN(TIMEWHEEL_OP_RUN_NOW, 26);
PIN(TIMEWHEEL_RECORD_FAILED, 4);
PIN(TIMEWHEEL_RECORD_EXTRA, 8);
PIN(TIMEWHEEL_CHANGE_FATE, 8);
PIN(TIMEWHEEL_IOC_TUNE, 0xc080d716);
PIN(TIMEWHEEL_IOC_SWEEP, 0xc030d717);
PIN(TIMEWHEEL_IOC_ASK, 0x4028d718);
PIN(TIMEWHEEL_IOC_HEAR, 0xc028d719);
PIN(TIMEWHEEL_IOC_ANSWER, 0x4028d71a);
AT(message, clock_offset_ns, 32, 8);
SIZE(summary, 272);
AT(summary, flags, 264, 4);
PIN(TIMEWHEEL_FEED_RELAYED, 32);
PIN(TIMEWHEEL_IOC_SUMMARIZE, 0x4110d71b);
