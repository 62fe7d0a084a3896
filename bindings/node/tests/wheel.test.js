// SPDX-License-Identifier: MIT
// What the shared scenarios cannot say: Node's own idioms, and bad arguments.
import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { inProcess, nextOccurrence, open, TimewheelError } from 'timewheel';
import { addon } from '../src/addon.js';
import { CLOSED, HOUR, PAST } from './harness.js';

test('leaving_a_loop_loses_no_event', async () => {
  const wheel = inProcess();
  for (const key of 'abc') wheel.set(key, 20, { payload: 'é' });
  for await (const event of wheel) {
    assert.deepEqual([event.key, `${event.payload}`], ['a', 'é']);
    break;
  }
  await sleep(30);
  assert.deepEqual((await wheel.read()).map((event) => event.key), ['b', 'c']);
});

test('an_abort_ends_one_wait_and_takes_nothing', async () => {
  const wheel = inProcess(), controller = new AbortController(), { signal } = controller;
  const aborted = wheel.events({ signal }).next(), other = wheel.read();
  await sleep(20);
  wheel.set('a', PAST);
  controller.abort();
  await assert.rejects(aborted, { name: 'AbortError' });
  assert.equal((await other)[0].key, 'a');
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
  await assert.rejects(wheel.sync({ signal }), { name: 'AbortError' });
});

test('a_close_ends_every_wait', async () => {
  const wheel = inProcess({ lease: HOUR });
  const waits = [wheel.read(), wheel.events().next(), wheel.work(() => {}),
    wheel.read({ timeout: 2 ** 40 })];
  await sleep(20);
  waits.push(wheel.sync());
  wheel[Symbol.dispose]();
  wheel.close();
  await Promise.all(waits.map((wait) => assert.rejects(wait, CLOSED)));
});

test('syncs_that_overlap_all_end', async () => {
  const wheel = inProcess();
  await Promise.all(Array.from({ length: 100 }, async (_, index) => {
    await sleep(index % 5);
    await assert.rejects(wheel.sync(), { code: 'EINVAL', message: /keeper/ });
  }));
});

test('a_backlog_does_not_starve_the_event_loop', async () => {
  const wheel = inProcess();
  let turned = false, count = 0;
  wheel.set('a', PAST);
  for await (const event of wheel) {
    if (count++ === 0) setTimeout(() => { turned = true; }, 1);
    if (turned || count > 200_000) break;
    wheel.set(event.key, PAST);
  }
  assert.ok(turned);
});

test('batches_say_how_far_they_got', async () => {
  const wheel = inProcess({ lease: HOUR });
  const keys = Array.from({ length: 200 }, (_, index) => `k${index}`);
  assert.throws(() => wheel.setMany([...keys, 'a\0b', 'z'].map((key) => ({ key, when: PAST }))),
    { code: 'EINVAL', errno: -22, applied: 200, message: /set "a\\u0000b"/ });
  wheel.ackMany(await wheel.read({ max: 50 }), { existing: true });
  assert.throws(() => wheel.cancelMany(keys.reverse(), { existing: true }),
    { code: 'ENOENT', applied: 150 });
  assert.deepEqual([...wheel.list()], []);
});

test('jobs_and_status_have_their_units', () => {
  const settings = {
    tick: 0.5, lease: 2000, backoff: 30, backoffMax: 400, max: 5, maxBytes: 600, slots: 64,
    attempts: 7, clock: /** @type {const} */ ('boottime'),
  };
  const wheel = inProcess({ ...settings, manual: true });
  wheel.setWallTime(new Date(1e12));
  wheel.advance(1.5);
  wheel.set('a', 10, { every: 20, data: 3, payload: new Uint8Array([1, 2, 3]).subarray(1) });
  const status = wheel.status();
  assert.deepEqual(status, { ...status, ...settings, kind: 'in-process', keeper: 'none', set: 1 });
  assert.equal(wheel.now(), 1e12 + 1.5);
  assert.deepEqual(wheel.get('a'), {
    key: 'a', payload: Buffer.from([2, 3]), data: 3n, state: 'pending', deadline: 1e12 + 11.5,
    due: 1e12 + 11.5, attempt: 0, every: 20, cron: undefined, zone: undefined, error: undefined,
    failing: false,
  });
  wheel.setWallTime(new Date(1e12));
  assert.deepEqual(wheel.wallTime(), new Date(1e12));
});

test('jobs_go_into_json_and_dates', async () => {
  const wheel = inProcess({ lease: HOUR }), time = new Date(Date.now() + HOUR);
  wheel.set('a', time, { data: 2n ** 64n - 1n });
  wheel.set('b', PAST);
  wheel.set('c', { cron: '@yearly', zone: 'UTC' });
  const [event] = await wheel.read();
  const [job, series, read, status] =
    JSON.parse(JSON.stringify([wheel.get('a'), wheel.get('c'), event, wheel.status()]));
  assert.deepEqual([job.data, read.receipt, status.instance],
    ['18446744073709551615', `${event.receipt}`, `${wheel.status().instance}`]);
  assert.deepEqual([new Date(job.deadline), new Date(read.deadline), new Date(series.deadline)],
    [time, PAST, nextOccurrence({ cron: '@yearly', zone: 'UTC' })]);
});

test('a_timestamp_is_no_delay', async () => {
  const wheel = inProcess({ lease: HOUR, manual: true });
  wheel.set('a', PAST);
  const [event] = await wheel.read();
  /** @type {((ms: number) => void)[]} */
  const calls = [(ms) => wheel.set('b', ms), (every) => wheel.set('b', { every }),
    (when) => wheel.setMany([{ key: 'b', when }]), (ms) => wheel.advance(ms),
    (ms) => event.retry(ms), (ms) => event.snooze(ms), (ms) => event.extend(ms)];
  for (const call of calls) {
    for (const timestamp of [Date.now() + 1800_000, 1e12]) {
      assert.throws(() => call(timestamp), { name: 'RangeError', message: /timestamp.*Date/ });
    }
  }
  wheel.set('b', 1e12 - 1);
  wheel.set('c', { every: HOUR }, { payload: 'x' });
  assert.deepEqual([wheel.status().set, wheel.get('c')?.every], [3, HOUR]);
});

test('calendars_give_times_and_reasons', () => {
  const calendar = { cron: '30 2 * * *', zone: 'Europe/Berlin' };
  assert.deepEqual(nextOccurrence(calendar, new Date('2027-03-27T12:00Z')),
    new Date('2027-03-28T03:00+02:00'));
  assert.equal(nextOccurrence(calendar, new Date('2250-01-01')), undefined);
  assert.throws(() => inProcess().set('a', { ...calendar, zone: 'Mars/Olympus' }),
    { code: 'EINVAL', message: /Mars/ });
});

test('bad_arguments_are_named', () => {
  /** @type {any} */
  const wheel = inProcess();
  for (const call of [[1, 0], ['\ud800', 0], ['a', '5'], ['a', 5n], ['a', 0, 'payload'],
    ['a', 0, Buffer.from('payload')], ['a', 0, { paylod: 'x' }], ['a', 0, { payload: {} }]]) {
    assert.throws(() => wheel.set(...call), { name: 'TypeError', message: /must be/ });
  }
  for (const call of [[-1], [NaN], [Infinity], [1e300], [new Date(NaN)], [new Date(8e15)],
    [0, { data: 2n ** 64n }], [0, { data: -1 }], [0, { data: 2 ** 53 }]]) {
    assert.throws(() => wheel.set('a', ...call), { name: 'RangeError', message: /must be/ });
  }
  assert.throws(() => wheel.cancelMany('abc'), TypeError);
  assert.throws(() => inProcess({ attempts: 2 ** 32, lease: 1 }), RangeError);
  assert.throws(() => inProcess({ attempts: 3 }), { code: 'EINVAL', message: /lease/ });
  assert.throws(() => open('Orders'), { code: 'EINVAL', message: /a-z/ });
  assert.equal(wheel.status().set, 0);
});

const ODD = [undefined, null, true, -1, 0, 1, 1.5, NaN, 1e300, 2 ** 32, 2n ** 70n, '', 'a', '\0',
  'k'.repeat(1e5), {}, [], [[]], [[1, 0, 5]], [null], Symbol('odd'), new Date(NaN),
  new Uint8Array(70_000), new Float64Array(1)];

test('no_argument_crashes_the_package', async () => {
  /** @type {any} */
  const wheel = inProcess({ lease: HOUR, manual: true });
  wheel.set('event', PAST);
  const [event] = await wheel.read();
  const methods = 'set setMany cancel cancelMany ackMany revive get advance setWallTime';
  const calls = [inProcess, nextOccurrence,
    ...methods.split(' ').map((name) => wheel[name].bind(wheel)),
    ...['ack', 'retry', 'extend', 'snooze', 'bury'].map((name) => event[name].bind(event))];
  for (const call of calls) {
    for (const [first, second] of ODD.flatMap((one) => ODD.map((other) => [one, other]))) {
      try {
        call(first, second)?.close?.();
      } catch (error) {
        assert.ok([TypeError, RangeError, TimewheelError].some((kind) => error instanceof kind));
      }
    }
  }
  wheel.set('last', HOUR);
  assert.equal(wheel.get('last').state, 'pending');
});

test('no_argument_crashes_the_addon', () => {
  /** @type {any} */
  const raw = addon;
  const handle = raw.open(0, 8, [0n, 0n, 0n, 0n, 0n, 0n, 0, 0, 0]);
  for (const name of ['submit', 'take', 'get', 'list', 'advance', 'setWallTime', 'unwatch',
    'newWorker', 'nextStep', 'finish', 'stop']) {
    for (const odd of ODD) {
      try {
        assert.equal(raw[name](odd, odd), -9);
        raw[name](handle, odd);
      } catch (error) {
        assert.ok(error instanceof TypeError, `${name}: ${error}`);
      }
    }
  }
  raw.close(handle);
  assert.equal(raw.take(handle, 1), -9);
});
