// SPDX-License-Identifier: MIT
/** @import { Event, WorkOptions } from 'timewheel' */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { inProcess } from 'timewheel';
import { CLOSED, HOUR, inThread, PAST, runProgram, until } from './harness.js';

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

test('a_lease_outlasts_jumps_of_a_manual_clock', async () => {
  const { wheel, stop, jobs, done } = await start('a');
  wheel.advance(10 * LEASE);
  assert.deepEqual([wheel.get('a')?.state, jobs[0].signal.aborted], ['leased', false]);
  stop.abort();
  jobs[0].end();
  await done;
  assert.equal(wheel.get('a'), undefined);
});

test('a_lost_lease_aborts_the_handler_and_its_own_ack_does_not', async () => {
  const { wheel, stop, jobs, errors, done } = await start('ab', { concurrency: 2 });
  await until(() => jobs.length === 2);
  jobs[0].event.ack();
  wheel.cancel('b');
  wheel.advance(LEASE);
  await until(() => jobs[1].signal.aborted);
  assert.equal(jobs[1].signal.reason.code, 'ENOENT');
  stop.abort();
  for (const job of jobs) job.end();
  await done;
  assert.deepEqual([jobs[0].signal.aborted, errors], [false, [jobs[1].signal.reason]]);
});

test('a_handler_that_never_settles_fails_at_the_time_limit', async () => {
  assert.equal(await runProgram(`
    const wheel = tw.inProcess({ lease: 300, attempts: 1 });
    wheel.set('a', new Date(0));
    await wheel.work(() => new Promise(() => {}),
      { timeLimit: 50, untilIdle: true, onError: (error) => console.log(error.name) });
    console.log(wheel.get('a').state);
  `), 'TimeoutError\ndead');
});

test('a_failure_of_on_error_ends_nothing', async (t) => {
  const log = t.mock.method(console, 'error', () => {});
  const wheel = inProcess({ lease: LEASE, attempts: 1, manual: true });
  for (const onError of [() => { throw new Error('now'); }, () => Promise.reject('later')]) {
    for (const key of 'ab') wheel.set(key, PAST);
    await wheel.work(() => Promise.reject('failed'), { untilIdle: true, onError });
    assert.equal(wheel.status().dead, 2);
  }
  assert.equal(log.mock.callCount(), 4);
});

test('sigterm_lets_handlers_finish_and_then_ends_the_process', async () => {
  const program = `
    const wheel = tw.inProcess({ lease: 30000 });
    wheel.set('a', 0);
    await wheel.work(() => new Promise((end) => setTimeout(end, 200, process.kill(process.pid))));
    console.log(wheel.status().acked);`;
  assert.equal(await runProgram(program), '1');
  await assert.rejects(runProgram(`setInterval(() => {}, 1000); ${program}`),
    { signal: 'SIGTERM', stdout: '1\n' });
});

test('a_handler_may_end_its_thread', async () => {
  assert.equal(await runProgram(`
    const thread = ${inThread(`const wheel = tw.inProcess({ lease: 30000 });
      wheel.set('a', 0); await wheel.work(() => process.exit(7));`)};
    console.log(await require('node:events').once(thread, 'exit'));
  `), '[ 7 ]');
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
  await assert.rejects(inProcess({ lease: 1 }).work(function* () { yield; }), /generator/);
  await assert.rejects(inProcess({ lease: 1 }).work(() => {}, { concurrency: 0 }), RangeError);

  const closing = await start('a');
  closing.wheel.close();
  closing.jobs[0].end();
  await assert.rejects(closing.done, CLOSED);
});
