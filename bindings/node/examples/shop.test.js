// SPDX-License-Identifier: MIT
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inProcess } from 'timewheel';
import { cancelOrder, placeOrder } from './shop.js';

const MINUTE = 60_000;

test('the_shop_cancels_all_but_the_poison_order', async (t) => {
  const log = t.mock.method(console, 'log', () => {});
  const wheel = inProcess({ lease: 30_000, attempts: 3, backoff: 10_000, manual: true });
  /** Gives what has been cancelled by then. @param {number} ms */
  async function pass(ms) {
    wheel.advance(ms);
    await wheel.work(cancelOrder, { concurrency: 4, untilIdle: true, onError() {} });
    return log.mock.calls.map((call) => /\((\w+)\)/.exec(call.arguments[0])?.[1]);
  }

  for (const item of ['plain', 'flaky', 'poison', 'slow']) placeOrder(wheel, item);
  assert.deepEqual(await pass(30 * MINUTE - 1), []);
  assert.deepEqual(await pass(1), ['plain', 'slow']);
  assert.deepEqual(await pass(MINUTE), ['plain', 'slow', 'flaky']);
  assert.deepEqual(await pass(MINUTE), ['plain', 'slow', 'flaky']);
  assert.deepEqual([...wheel.list()].map((job) => [`${job.payload}`, job.state, job.attempt]),
    [['poison', 'dead', 3]]);
});
