// SPDX-License-Identifier: MIT
// Callbacks after a while, in real time or on a manual clock.
import { duration } from './arguments.js';

/** @typedef {(ms: number, callback: () => void) => () => void} After gives a way to cancel */

const LONGEST_TIMEOUT = 2 ** 31 - 1;

/** As setTimeout, which would take a longer wait for 1 ms. @type {After} */
export function afterRealTime(ms, callback) {
  if (ms === Infinity) return () => {};
  /** @type {NodeJS.Timeout} */
  let timer;
  /** @param {number} left */
  const arm = (left) => {
    timer = left > LONGEST_TIMEOUT
      ? setTimeout(arm, LONGEST_TIMEOUT, left - LONGEST_TIMEOUT)
      : setTimeout(callback, Math.ceil(left));
  };
  arm(ms);
  return () => clearTimeout(timer);
}

/** Lets a worker renew its leases while a manual clock moves, as it would in real time. */
export class ManualAlarms {
  #now = 0n;
  /** @type {Set<{ time: bigint, callback: () => void }>} */
  #alarms = new Set();

  /** @type {After} */
  after = (ms, callback) => {
    // No manual clock gets as far as 2 ** 42 ms.
    const alarm = { time: this.#now + duration('a wait', Math.min(ms, 2 ** 42)), callback };
    this.#alarms.add(alarm);
    return () => this.#alarms.delete(alarm);
  };

  /** @param {bigint} ns @param {(ns: bigint) => void} move moves the wheel's clock */
  advance(ns, move) {
    const end = this.#now + ns;
    for (;;) {
      let next;
      for (const alarm of this.#alarms) {
        if (alarm.time <= end && (!next || alarm.time < next.time)) next = alarm;
      }
      const time = next?.time ?? end;
      move(time - this.#now);
      this.#now = time;
      if (!next) return;
      this.#alarms.delete(next);
      next.callback();
    }
  }
}
