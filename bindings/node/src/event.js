// SPDX-License-Identifier: MIT
/** @import * as api from '../timewheel.js' */
/** @import { Request, Row } from './native.js' */
import { Op } from './addon.js';
import { toJSON } from './json.js';
import { answer } from './requests.js';

export class Event {
  #submit;
  #submitAsync;

  /**
   * @param {Row} row @param {(requests: Request[]) => void} submit
   * @param {(requests: Request[]) => Promise<void>} submitAsync
   */
  constructor([key, payload, data, deadline, attempt, count, receipt], submit, submitAsync) {
    this.#submit = submit;
    this.#submitAsync = submitAsync;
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

  /** @param {api.Existing} options */
  ack(options = {}) {
    this.#submit(answer(Op.ack, this, 0, options));
  }

  /** @param {api.Existing} options */
  async ackAsync(options = {}) {
    await this.#submitAsync(answer(Op.ack, this, 0, options));
  }

  /** @param {api.Failure} options */
  bury(options = {}) {
    this.#submit(answer(Op.bury, this, 0, options));
  }

  /** @param {api.Failure} options */
  async buryAsync(options = {}) {
    await this.#submitAsync(answer(Op.bury, this, 0, options));
  }

  /** @param {number} [delay] @param {api.Failure} [options] */
  retry(delay, options = {}) {
    this.#submit(answer(Op.retry, this, delay, options));
  }

  /** @param {number} [delay] @param {api.Failure} [options] */
  async retryAsync(delay, options = {}) {
    await this.#submitAsync(answer(Op.retry, this, delay, options));
  }

  /** @param {number} [delay] @param {api.Existing} [options] */
  extend(delay, options = {}) {
    this.#submit(answer(Op.extend, this, delay, options));
  }

  /** @param {number} [delay] @param {api.Existing} [options] */
  async extendAsync(delay, options = {}) {
    await this.#submitAsync(answer(Op.extend, this, delay, options));
  }

  /** @param {number} delay @param {api.Existing} options */
  snooze(delay, options = {}) {
    this.#submit(answer(Op.snooze, this, delay, options));
  }

  /** @param {number} delay @param {api.Existing} options */
  async snoozeAsync(delay, options = {}) {
    await this.#submitAsync(answer(Op.snooze, this, delay, options));
  }
}
