// SPDX-License-Identifier: MIT
/** @import * as api from '../timewheel.js' */
/** @import { Request, Row } from './native.js' */
import { Flag, Op } from './addon.js';
import { delay as checkedDelay, errorText, only } from './arguments.js';
import { toJSON } from './json.js';
import { existingFlag } from './requests.js';

export class Event {
  #submit;

  /** @param {Row} row @param {(request: Request) => void} submit */
  constructor([key, payload, data, deadline, attempt, count, receipt], submit) {
    this.#submit = submit;
    this.key = key;
    this.payload = payload;
    this.data = data;
    this.deadline = deadline;
    this.attempt = attempt;
    this.count = count;
    this.receipt = receipt;
  }

  toJSON() {
    return toJSON.call(this);
  }

  /** @param {number} op @param {number} flags @param {number} delay @param {string} [error] */
  #answer(op, flags, delay, error) {
    /** @type {Request} */
    const request = [op, flags, this.key, checkedDelay('a delay', delay), this.receipt];
    if (error !== undefined) request[9] = errorText(error);
    this.#submit(request);
  }

  /**
   * @param {number} op @param {number | undefined} delay @param {api.Existing} options
   * @param {string} [error]
   */
  #answerWithDefault(op, delay, options, error) {
    if (delay === undefined) this.#answer(op, existingFlag(options) | Flag.defaultDelay, 0, error);
    else this.#answer(op, existingFlag(options), delay, error);
  }

  /** @param {api.Existing} options */
  ack(options = {}) {
    this.#answer(Op.ack, existingFlag(options), 0);
  }

  /** @param {api.Failure} options */
  bury(options = {}) {
    const { error, existing } = only(options, ['error', 'existing']);
    this.#answer(Op.bury, existingFlag({ existing }), 0, error);
  }

  /** @param {number} [delay] @param {api.Failure} [options] */
  retry(delay, options = {}) {
    const { error, existing } = only(options, ['error', 'existing']);
    this.#answerWithDefault(Op.retry, delay, { existing }, error);
  }

  /** @param {number} [delay] @param {api.Existing} [options] */
  extend(delay, options = {}) {
    this.#answerWithDefault(Op.extend, delay, options);
  }

  /** @param {number} delay @param {api.Existing} options */
  snooze(delay, options = {}) {
    this.#answer(Op.snooze, existingFlag(options), delay);
  }
}
