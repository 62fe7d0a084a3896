// SPDX-License-Identifier: MIT
// Calls that would hold up the event loop. Each has a thread of its own while it runs.
/** @import { Calls, Errands as Kinds, Handle } from './native.js' */
import { addon, checked, ERRANDS } from './addon.js';
import { Waiters, Watch } from './waiters.js';

const MOST_THREADS = 16; // the library keeps as many connections to a server

/** @param {Handle} wheel @param {keyof Kinds} kind @param {unknown[]} values */
const prepare = (wheel, kind, values) =>
  checked(addon.newErrand(wheel, ERRANDS.indexOf(kind), ...values), kind);

/**
 * An abort leaves the thread behind.
 * @param {Handle} errand @param {string} action @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
async function carryOut(errand, action, signal) {
  const waiters = new Waiters(errand, Watch.events);
  try {
    checked(addon.startErrand(errand), action);
    for (;;) {
      signal?.throwIfAborted();
      const done = checked(addon.finishErrand(errand), action);
      if (done) return done[0];
      await waiters.wait(signal);
    }
  } finally {
    addon.close(errand);
  }
}

/**
 * At once, and in no line.
 * @template {keyof Kinds} Kind @param {Handle} wheel @param {Kind} kind
 * @param {Parameters<Kinds[Kind]>} values @param {AbortSignal} signal
 * @returns {Promise<ReturnType<Kinds[Kind]>>}
 */
export const runAlone = (wheel, kind, values, signal) =>
  carryOut(prepare(wheel, kind, values), kind, signal);

/** @typedef {{ wake: () => void, next?: Turn }} Turn */

/** A wheel's errands: a few at a time, and in order for each key. They go on after a close. */
export class Errands {
  #running = 0;
  /** Of those that wait for a thread. @type {Turn | undefined} */
  #first;
  /** @type {Turn | undefined} */
  #last;
  /** The end of the latest errand for each key. @type {Map<string, Promise<unknown>>} */
  #lines = new Map();

  /** @returns {Promise<void>} */
  #awaitThread() {
    return new Promise((wake) => {
      const turn = { wake };
      if (this.#first && this.#last) this.#last.next = turn;
      else this.#first = turn;
      this.#last = turn;
    });
  }

  #passThreadOn() {
    if (!this.#first) this.#running--;
    this.#first?.wake();
    this.#first = this.#first?.next;
  }

  /** @param {Handle} errand @param {string} action @param {Promise<unknown>} [earlier] */
  async #inTurn(errand, action, earlier) {
    if (earlier) await earlier;
    if (this.#running < MOST_THREADS) this.#running++;
    else await this.#awaitThread();
    return await carryOut(errand, action).finally(() => this.#passThreadOn());
  }

  /**
   * @template {keyof Kinds} Kind @param {Handle} wheel @param {Kind} kind
   * @param {Parameters<Kinds[Kind]>} values @param {string} [key]
   * @returns {Promise<ReturnType<Kinds[Kind]>>}
   */
  run(wheel, kind, values, key) {
    const errand = prepare(wheel, kind, values);
    if (key === undefined) return this.#inTurn(errand, kind);
    const result = this.#inTurn(errand, kind, this.#lines.get(key));
    const leave = () => this.#lines.get(key) === end && this.#lines.delete(key);
    /** @type {Promise<unknown>} */
    const end = result.then(leave, leave);
    this.#lines.set(key, end);
    return result;
  }

  /**
   * For a call that is quick unless it waits for a server or a relay.
   * @template {keyof Calls} Kind @param {Handle} wheel @param {Kind} kind
   * @param {Parameters<Kinds[Kind]>} values @param {string} [key]
   * @returns {Promise<ReturnType<Kinds[Kind]>>}
   */
  async call(wheel, kind, values, key) {
    if (addon.isRemote(wheel) > 0) return await this.run(wheel, kind, values, key);
    return Reflect.apply(addon[kind], addon, [wheel, ...values]);
  }
}
