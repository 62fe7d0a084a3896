// SPDX-License-Identifier: MIT
// A worker. The C library has the rules and renews the leases; this does what its steps say.
/** @import * as api from '../timewheel.js' */
/** @import { Handle, Row } from './native.js' */
import { constants } from 'node:os';
import { types } from 'node:util';
import { addon, checked, closedError, Outcome, Step, systemError } from './addon.js';
import {
  abortSignal, boolean, duration, errorText, integer, milliseconds, only, wrongType,
} from './arguments.js';
import { describe, oneHandler } from './handlers.js';
import { obeySignals, stopObeying } from './signals.js';
import { Turns, Waiters, Watch } from './waiters.js';

const { EAGAIN, ENOENT } = constants.errno;
const MOST_CONCURRENCY = 2 ** 32 - 1;
/** Over 100 years, which the library takes for ever. */
const LONGEST_MS = 2 ** 42;

/** @param {string} how */
const lostLease = (how) => systemError(-ENOENT, 'work', `lost the lease, ${how}`);

/** @type {Record<number, () => Error>} */
const REASONS = {
  [Step.cancelled]: () => lostLease('as the job was cancelled'),
  [Step.lost]: () => lostLease('which ran out'),
  [Step.timeLimit]: () => new DOMException('The job passed its time limit', 'TimeoutError'),
  [Step.shutdown]: () => new DOMException('The worker has stopped', 'AbortError'),
};

/** @param {unknown} error @param {api.Event} event */
function logFailure(error, event) {
  console.error('timewheel: %s failed, attempt %d:', event.key, event.attempt, error);
}

/** @param {string} name @param {unknown} ms */
const limit = (name, ms) => duration(name, Math.min(milliseconds(name, ms), LONGEST_MS));

export class Worker {
  stopping = false;
  #handle;
  #handler;
  #onError;
  #signal;
  #toEvent;
  /** @type {Map<bigint, { event: api.Event, controller: AbortController }>} by receipt */
  #runs = new Map();
  /** @type {unknown[]} what went wrong outside the handlers */
  #faults = [];

  /**
   * @param {Handle} wheel @param {(row: Row) => api.Event} toEvent
   * @param {api.Handler | api.Handlers} handler @param {api.WorkOptions} options
   */
  constructor(wheel, toEvent, handler, options) {
    const { concurrency = 1, timeLimit = 3_600_000, grace = 30_000, onError = logFailure } =
      only(options, ['concurrency', 'timeLimit', 'grace', 'untilIdle', 'onError', 'signal']);
    this.#handler = oneHandler(handler);
    if (typeof onError !== 'function') throw wrongType('onError', 'a function', onError);
    if (timeLimit === 0) throw new RangeError('timeLimit must be more than 0, or Infinity');
    this.#toEvent = toEvent;
    this.#onError = onError;
    this.#signal = abortSignal(options.signal);
    this.#handle = checked(addon.newWorker(wheel, [
      Math.min(integer('concurrency', concurrency, 1), MOST_CONCURRENCY),
      Number(boolean('untilIdle', options.untilIdle)),
      limit('timeLimit', timeLimit), limit('grace', grace),
    ]), 'work');
  }

  async run() {
    this.#signal?.addEventListener('abort', this.stop);
    if (this.#signal?.aborted) this.stop();
    obeySignals(this);
    try {
      await this.#takeSteps();
    } finally {
      this.#signal?.removeEventListener('abort', this.stop);
      stopObeying(this);
      this.stop();
      for (const { controller } of this.#runs.values()) controller.abort(REASONS[Step.shutdown]());
      this.#runs.clear();
      addon.close(this.#handle);
    }
    if (this.#faults.length > 0) throw this.#faults[0];
  }

  stop = () => {
    this.stopping = true;
    addon.stop(this.#handle, 0);
  };

  endGrace() {
    addon.stop(this.#handle, 1);
  }

  wheelHasClosed() {
    this.#fail(closedError());
  }

  /** @param {unknown} error */
  #fail(error) {
    this.#faults.push(error);
    this.stop();
  }

  /** The wait keeps the process alive, even if a handler's promise does not. */
  async #takeSteps() {
    const waiters = new Waiters(this.#handle, Watch.events), turns = new Turns();
    for (;;) {
      await turns.giveWay();
      const step = addon.nextStep(this.#handle);
      if (step === 0) return;
      if (step === -EAGAIN) {
        await waiters.wait(undefined);
        turns.begin();
      } else if (typeof step === 'number') {
        this.#fail(systemError(step, 'work'));
      } else if (step[2]) {
        void this.#handleEvent(step[1], this.#toEvent(step[2]));
      } else {
        this.#interrupt(step[1], step[0]);
      }
    }
  }

  /** @param {bigint} receipt @param {api.Event} event */
  async #handleEvent(receipt, event) {
    const controller = new AbortController();
    this.#runs.set(receipt, { event, controller });
    try {
      if (types.isGeneratorObject(await this.#handler.call(undefined, event, controller.signal))) {
        throw new TypeError('the handler returned a generator, so its work has not run');
      }
      this.#finish(receipt, Outcome.done);
    } catch (error) {
      this.#finish(receipt, Outcome.failed, describe(error));
      if (!controller.signal.aborted) void this.#report(error, event);
    }
  }

  /** @param {bigint} receipt @param {number} kind */
  #interrupt(receipt, kind) {
    const run = this.#runs.get(receipt);
    if (!run || kind === Step.giveUp) {
      this.#finish(receipt, Outcome.failed);
      return;
    }
    const reason = REASONS[kind]();
    run.controller.abort(reason);
    if (kind !== Step.shutdown) void this.#report(reason, run.event);
  }

  /** @param {bigint} receipt @param {number} outcome @param {string} [error] */
  #finish(receipt, outcome, error) {
    const run = this.#runs.get(receipt);
    if (!run) return;
    this.#runs.delete(receipt);
    const fate = addon.finish(this.#handle, receipt, outcome, errorText(error));
    if (fate < 0) void this.#report(systemError(fate, 'answer'), run.event);
    if (fate === Outcome.lost) void this.#report(lostLease('so the result is ignored'), run.event);
  }

  /** A report that fails costs no job. @param {unknown} error @param {api.Event} event */
  async #report(error, event) {
    try {
      await this.#onError.call(undefined, error, event);
    } catch (failure) {
      console.error('timewheel: onError failed for %s:', event.key, describe(failure));
    }
  }
}
