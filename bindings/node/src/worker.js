// SPDX-License-Identifier: MIT
// Runs a handler for each event, and answers for it.
/** @import * as api from '../timewheel.js' */
/** @import { After } from './alarms.js' */
import { hasCode, TimewheelError } from './addon.js';
import { afterRealTime } from './alarms.js';
import { abortSignal, boolean, integer, milliseconds, only, wrongType } from './arguments.js';

const RENEWALS_PER_LEASE = 3;

/** @param {unknown} error @param {api.Event} event */
function logFailure(error, event) {
  console.error('timewheel: %s failed, attempt %d:', event.key, event.attempt, error);
}

export class Worker {
  /** @type {Set<{ handBack: () => void }>} */
  #running = new Set();
  #stopped = false;
  /** Ends a read: at a stop, or with untilIdle when the last handler is done. */
  #reading = new AbortController();
  /** @type {unknown[]} what went wrong outside the handlers */
  #faults = [];
  #changed = () => {};

  /**
   * @param {api.Wheel} wheel @param {After} after on the wheel's clock
   * @param {api.Handler} handler @param {api.WorkOptions} options
   */
  constructor(wheel, after, handler, options) {
    const { concurrency = 1, timeLimit = 3_600_000, grace = 10_000, onError = logFailure } =
      only(options, ['concurrency', 'timeLimit', 'grace', 'untilIdle', 'onError', 'signal']);
    if (typeof handler !== 'function') throw wrongType('handler', 'a function', handler);
    if (typeof onError !== 'function') throw wrongType('onError', 'a function', onError);
    this.wheel = wheel;
    this.after = after;
    this.handler = handler;
    this.onError = onError;
    this.concurrency = integer('concurrency', concurrency, 1);
    this.timeLimit = milliseconds('timeLimit', timeLimit);
    this.grace = milliseconds('grace', grace);
    this.untilIdle = boolean('untilIdle', options.untilIdle);
    this.signal = abortSignal(options.signal);
    this.lease = wheel.status().lease;
    if (!this.lease) throw new TimewheelError('EINVAL', 'work: the wheel has no lease', -22);
  }

  async run() {
    if (this.signal?.aborted) return;
    this.signal?.addEventListener('abort', this.#stop);
    await this.#takeEvents().catch(this.#fail);
    this.signal?.removeEventListener('abort', this.#stop);

    const cancelGrace = afterRealTime(this.grace, () => {
      for (const job of this.#running) job.handBack();
    });
    while (this.#running.size > 0) await this.#change();
    cancelGrace();
    if (this.#faults.length > 0) throw this.#faults[0];
  }

  #stop = () => {
    this.#stopped = true;
    this.#reading.abort();
    this.#changed();
  };

  /** @param {unknown} error */
  #fail = (error) => {
    this.#faults.push(error);
    this.#stop();
  };

  /** @returns {Promise<void>} */
  #change() {
    return new Promise((resolve) => { this.#changed = resolve; });
  }

  async #takeEvents() {
    while (!this.#stopped) {
      const max = this.concurrency - this.#running.size;
      if (max === 0) {
        await this.#change();
        continue;
      }
      if (this.#reading.signal.aborted) this.#reading = new AbortController();
      const { signal } = this.#reading;
      const last = this.untilIdle && this.#running.size === 0;
      try {
        const events = await this.wheel.read({ max, signal, timeout: last ? 0 : Infinity });
        if (events.length === 0) return;
        for (const event of events) this.#handle(event).catch(this.#fail);
      } catch (error) {
        if (error !== signal.reason) throw error;
      }
    }
  }

  /** Returns a way to stop. @param {api.Event} event @param {AbortController} controller */
  #keepLease(event, controller) {
    const renew = () => {
      try {
        event.extend(undefined, { existing: true });
        cancelRenewal = this.after(this.lease / RENEWALS_PER_LEASE, renew);
      } catch (error) {
        if (!hasCode(error, 'ENOENT')) this.#fail(error);
        controller.abort(error);
      }
    };
    let cancelRenewal = this.after(this.lease / RENEWALS_PER_LEASE, renew);
    const cancelLimit = this.after(this.timeLimit, () => {
      cancelRenewal();
      controller.abort(new DOMException('The job passed its time limit', 'TimeoutError'));
    });
    return () => {
      cancelRenewal();
      cancelLimit();
    };
  }

  /**
   * If the handler gave an answer of its own, the receipt is stale and ours does nothing.
   * @param {api.Event} event
   */
  async #handle(event) {
    const controller = new AbortController();
    const stopRenewing = this.#keepLease(event, controller);
    /** Only the first answer counts. @param {() => void} answer */
    const finish = (answer) => {
      if (!this.#running.delete(job)) return;
      stopRenewing();
      try {
        answer();
      } catch (error) {
        this.#fail(error);
      }
      if (this.untilIdle && this.#running.size === 0) this.#reading.abort();
      this.#changed();
    };
    const job = {
      handBack: () => finish(() => {
        controller.abort(new DOMException('The worker has stopped', 'AbortError'));
        event.snooze(0);
      }),
    };

    this.#running.add(job);
    try {
      await this.handler.call(undefined, event, controller.signal);
      finish(() => event.ack());
    } catch (error) {
      finish(() => {
        event.retry();
        this.onError(error, event);
      });
    }
  }
}
