// SPDX-License-Identifier: MIT
/** @import { Handle } from './native.js' */
import { setImmediate } from 'node:timers/promises';
import { addon, checked } from './addon.js';

export const Watch = { events: 0, sync: 1 };

const LONGEST_TIMEOUT = 2 ** 31 - 1;
const LONGEST_TURN_MS = 5;

/** With a backlog nothing has to wait, and the rest of the program would starve. */
export class Turns {
  #start = 0;

  begin() {
    this.#start = performance.now();
  }

  async giveWay() {
    if (performance.now() - this.#start <= LONGEST_TURN_MS) return;
    await setImmediate();
    this.begin();
  }
}

/** Those who wait for one descriptor. It keeps the process alive only while there are any. */
export class Waiters {
  #handle;
  #kind;
  /** @type {Set<() => void>} */
  #waiting = new Set();

  /** @param {Handle} handle @param {number} kind */
  constructor(handle, kind) {
    this.#handle = handle;
    this.#kind = kind;
  }

  wakeAll = () => {
    for (const wake of this.#waiting) wake();
  };

  /**
   * Resolves at a wake-up, an abort or by the timeout; the caller looks to see which.
   * @param {AbortSignal | undefined} signal @returns {Promise<void>}
   */
  wait(signal, timeout = Infinity) {
    return new Promise((resolve) => {
      checked(addon.watch(this.#handle, this.#kind, this.wakeAll), 'wait');
      const wake = () => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        this.#waiting.delete(wake);
        if (this.#waiting.size === 0) addon.unwatch(this.#handle, this.#kind);
        resolve();
      };
      const timer = timeout === Infinity ? undefined
        : setTimeout(wake, Math.min(Math.ceil(timeout), LONGEST_TIMEOUT));
      signal?.addEventListener('abort', wake);
      this.#waiting.add(wake);
    });
  }
}
