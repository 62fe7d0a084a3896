// SPDX-License-Identifier: MIT
/** @import { Handle } from './native.js' */
import { addon, checked } from './addon.js';
import { afterRealTime } from './alarms.js';

export const Watch = { events: 0, sync: 1 };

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
   * Resolves at a wake-up, an abort or the timeout; the caller looks to see which.
   * @param {AbortSignal | undefined} signal @returns {Promise<void>}
   */
  wait(signal, timeout = Infinity) {
    return new Promise((resolve) => {
      checked(addon.watch(this.#handle, this.#kind, this.wakeAll), 'wait');
      const wake = () => {
        cancelTimeout();
        signal?.removeEventListener('abort', wake);
        this.#waiting.delete(wake);
        if (this.#waiting.size === 0) addon.unwatch(this.#handle, this.#kind);
        resolve();
      };
      const cancelTimeout = afterRealTime(timeout, wake);
      signal?.addEventListener('abort', wake);
      this.#waiting.add(wake);
    });
  }
}
