// SPDX-License-Identifier: MIT
// What is Node's own about errors, settings, selections and maps of handlers.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { test } from 'node:test';
import { inProcess } from 'timewheel';
import { HOUR, inThread, PAST, runProgram, until } from './harness.js';

/** @param {string[]} keys */
function wheelWith(...keys) {
  const wheel = inProcess({ lease: HOUR, attempts: 1, manual: true });
  for (const key of keys) wheel.set(key, PAST);
  return wheel;
}

test('each_handler_of_a_map_is_checked_before_a_job_is_taken', async () => {
  const wheel = wheelWith('a'), fine = () => {};
  /** @type {any[]} */
  const maps = [
    { a: fine, *b() { yield; } }, { a: fine, b: 7 }, { a: fine, __proto__: fine }, [fine],
    new Map([[7, fine]]), new Map(), { 'a\0': fine },
  ];
  for (const map of maps) await assert.rejects(wheel.work(map), /^(Type|Range)Error/);
  assert.equal(wheel.status().delivered, 0);

  await wheel.work(new Map([['', fine]]), { untilIdle: true });
  assert.equal(wheel.status().acked, 1);
});

test('whatever_is_thrown_becomes_the_error', async () => {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  /** @type {[unknown, RegExp][]} */
  const cases = [
    [new (class Refusal extends Error {})('no'), /^Refusal: no\n {4}at /],
    ['text', /^thrown: 'text'$/], [{ status: 503 }, /^thrown: { status: 503 }$/],
    [Symbol('odd'), /odd/], [proxy, /cannot be shown/],
  ];
  const wheel = wheelWith(...Object.keys(cases));
  await wheel.work(({ key }) => { throw cases[Number(key)][0]; },
    { untilIdle: true, onError() {} });
  cases.forEach(([, expected], i) => assert.match(`${wheel.get(`${i}`)?.error}`, expected));
});

test('a_prefix_that_is_undefined_by_mistake_cancels_nothing', async () => {
  const wheel = wheelWith('a');
  /** @type {any[]} */
  const selections = [{ prefix: undefined }, { state: undefined }, { prefx: 'b' }, 'b'];
  for (const selection of selections) await assert.rejects(wheel.cancelAll(selection), TypeError);
  assert.equal(await wheel.count(), 1);
});

test('a_rate_comes_back_in_its_largest_unit', () => {
  const wheel = inProcess({ rate: '5/60s' });
  assert.equal(wheel.config().rate, '5/m');
  assert.equal(wheel.config({ ...wheel.config(), rate: '5/1500ms' }).rate, '5/1500ms');
  assert.throws(() => wheel.config({ rate: `${2 ** 32}/s` }), RangeError);
  assert.throws(() => inProcess({ maxRunning: 1 }), { code: 'ENOLCK' });
});

test('a_call_on_many_jobs_outlasts_a_close_and_leaves_no_descriptor', async () => {
  const descriptors = () => readdirSync('/proc/self/fd').length, before = descriptors();
  const wheel = wheelWith(...Array.from({ length: 20_000 }, (_, i) => `k${i}`));
  await Promise.all(Array.from({ length: 50 }, () => wheel.count()));
  const cancelled = wheel.cancelAll();
  wheel.close();
  assert.equal(await cancelled, 20_000);
  await until(() => descriptors() <= before);
});

test('a_thread_can_be_terminated_during_such_calls', async () => {
  const thread = inThread(`const wheel = tw.inProcess();
    for (let i = 0; i < 50000; i++) wheel.set('k' + i, 1e6);
    parentPort.postMessage(0);
    for (;;) await wheel.count();`);
  assert.equal(await runProgram(`const thread = ${thread};
    thread.once('message', () => thread.terminate().then(() => console.log('ended')));`), 'ended');
});
