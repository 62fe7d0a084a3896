// SPDX-License-Identifier: MIT
// Cancels unpaid orders. Usage: node shop.js [NAMED_WHEEL]
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { inProcess, open } from 'timewheel';

/** @param {import('timewheel').Wheel} wheel @param {string} item @param {number} timeToPay */
export function placeOrder(wheel, item, timeToPay = 30 * 60_000) {
  wheel.set(randomUUID(), timeToPay, { payload: item });
}
/** @param {import('timewheel').Event} event @param {AbortSignal} signal */
export async function cancelOrder({ key, payload, attempt }, signal) {
  const item = payload.toString();
  if (item === 'poison' || (item === 'flaky' && attempt < 2)) throw new Error(`${item} order`);
  if (item === 'slow') await sleep(1500, null, { signal }); // longer than the lease
  console.log(`cancelled ${key} (${item}) at attempt ${attempt}`);
}

if (process.argv[1]?.endsWith('/shop.js')) {
  const name = process.argv[2];
  const wheel = name ? open(name) : inProcess({ lease: 1000, attempts: 3, backoff: 50 });
  for (const item of ['plain', 'flaky', 'poison', 'slow']) placeOrder(wheel, item, 100);
  await wheel.work(cancelOrder, { concurrency: 4, signal: AbortSignal.timeout(3000) });
  for (const job of wheel.list()) console.log(`${job.state} ${job.key} (${job.payload})`);
}
