// SPDX-License-Identifier: MIT
/** @import * as api from '../timewheel.js' */
/** @import { Request, Row } from './native.js' */
import { Flag, Op } from './addon.js';
import { delay as checkedDelay } from './arguments.js';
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

  /** @param {number} op @param {number} flags @param {number} delay */
  #answer(op, flags, delay) {
    this.#submit([op, flags, this.key, checkedDelay('a delay', delay), this.receipt]);
  }

  /** @param {number} op @param {number | undefined} delay @param {api.Existing} options */
  #answerWithDefault(op, delay, options) {
    if (delay === undefined) this.#answer(op, existingFlag(options) | Flag.defaultDelay, 0);
    else this.#answer(op, existingFlag(options), delay);
  }

  /** @param {api.Existing} options */
  ack(options = {}) {
    this.#answer(Op.ack, existingFlag(options), 0);
  }

  /** @param {api.Existing} options */
  bury(options = {}) {
    this.#answer(Op.bury, existingFlag(options), 0);
  }

  /** @param {number} [delay] @param {api.Existing} [options] */
  retry(delay, options = {}) {
    this.#answerWithDefault(Op.retry, delay, options);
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
