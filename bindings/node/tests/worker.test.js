// SPDX-License-Identifier: MIT
/** @import { Event, WorkOptions } from 'timewheel' */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { inProcess } from 'timewheel';
import { CLOSED, HOUR, PAST, until } from './harness.js';

const LEASE = 30_000;

/** A worker whose jobs end when the test says. @param {string} keys @param {WorkOptions} options */
async function start(keys, options = {}) {
  const wheel = inProcess({ lease: LEASE, backoff: HOUR, manual: true });
  const stop = new AbortController();
  /** @type {{ event: Event, signal: AbortSignal, end: Function, fail: Function }[]} */
  const jobs = [];
  /** @type {unknown[]} */
  const errors = [];
  for (const key of keys) wheel.set(key, PAST);
  const done = wheel.work(
    (event, signal) => new Promise((end, fail) => { jobs.push({ event, signal, end, fail }); }),
    { signal: stop.signal, onError: (error) => errors.push(error), ...options });
  await until(() => jobs.length > 0);
  return { wheel, stop, jobs, errors, done };
}

test('a_worker_takes_only_what_it_can_start', async () => {
  const { wheel, stop, jobs, errors, done } = await start('abcde', { concurrency: 2 });
  await sleep(20);
  assert.equal(wheel.status().delivered, 2);
  jobs[0].fail('flaky');
  await until(() => jobs.length === 3);
  stop.abort();
  await sleep(20);
  for (const job of jobs) job.end();
  await done;
  const { acked, retried, due, delivered } = wheel.status();
  assert.deepEqual([acked, retried, due, delivered, errors], [2, 1, 2, 3, ['flaky']]);
});

test('a_lease_is_renewed_up_to_the_limit', async () => {
  const { wheel, stop, jobs, done } = await start('a', { timeLimit: 10 * LEASE });
  wheel.advance(10 * LEASE - 1);
  assert.deepEqual([wheel.get('a')?.state, jobs[0].signal.aborted], ['leased', false]);
  wheel.advance(1);
  assert.equal(jobs[0].signal.reason.name, 'TimeoutError');
  wheel.advance(LEASE);
  assert.equal(wheel.get('a')?.state, 'due');
  stop.abort();
  jobs[0].end();
  await done;
  assert.equal(wheel.get('a'), undefined);
});

test('a_lease_is_renewed_in_real_time', async () => {
  const wheel = inProcess({ lease: 900 });
  wheel.set('a', PAST);
  await wheel.work(() => sleep(1300), { concurrency: 2, untilIdle: true });
  assert.deepEqual([wheel.status().delivered, wheel.status().acked], [1, 1]);
});

test('a_lost_lease_aborts_the_handler', async () => {
  const { wheel, stop, jobs, done } = await start('a');
  wheel.set('a', HOUR);
  wheel.advance(LEASE);
  assert.equal(jobs[0].signal.reason.code, 'ENOENT');
  stop.abort();
  jobs[0].end();
  await done;
  assert.equal(wheel.get('a')?.state, 'pending');
});

test('a_stop_hands_back_what_outlasts_the_grace', async () => {
  const { wheel, stop, jobs, errors, done } = await start('a', { grace: 10 });
  stop.abort();
  await done;
  assert.ok(jobs[0].signal.aborted);
  jobs[0].fail('too late');
  wheel.advance(1);
  assert.equal((await wheel.read({ timeout: 0 }))[0].attempt, 1);
  assert.deepEqual(errors, []);
});

test('a_handlers_own_answer_stands', async () => {
  const wheel = inProcess({ lease: LEASE, manual: true });
  for (const key of 'ab') wheel.set(key, PAST);
  await wheel.work((event) => (event.key === 'a' ? event.bury() : event.snooze(HOUR)),
    { untilIdle: true });
  assert.deepEqual([wheel.get('a')?.state, wheel.get('b')?.state], ['dead', 'pending']);
});

test('a_worker_reports_its_own_faults', async () => {
  await assert.rejects(inProcess().work(() => {}), /no lease/);
  await assert.rejects(inProcess({ lease: 1 }).work(() => {}, { concurrency: 0 }), RangeError);

  const closing = await start('a');
  closing.wheel.close();
  closing.jobs[0].end();
  await assert.rejects(closing.done, CLOSED);

  const { wheel, jobs, done } = await start('a', { onError() { throw new Error('in onError'); } });
  jobs[0].fail();
  await assert.rejects(done, /in onError/);
  assert.equal(wheel.status().retried, 1);
});
