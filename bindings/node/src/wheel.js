// SPDX-License-Identifier: MIT
/** @import * as api from '../timewheel.js' */
/** @import { Handle, NativeStatus, Request, Row } from './native.js' */
import { constants } from 'node:os';
import { addon, checked, CLOCKS, closedError, KEEPERS, STATES, systemError } from './addon.js';
import {
  abortSignal, delay, instant, integer, milliseconds, only, text, toDate, toMilliseconds,
} from './arguments.js';
import { toConfig, toTuning } from './config.js';
import { Errands } from './errands.js';
import { Event } from './event.js';
import { history } from './history.js';
import { withJSON } from './json.js';
import { requests, throwIfRefused } from './requests.js';
import { nativeSelection } from './selections.js';
import { Turns, Waiters, Watch } from './waiters.js';
import { Worker } from './worker.js';

const MOST_PER_READ = 256;
const SYNC_FAILURES = {
  [constants.errno.EINVAL]: 'the wheel has never had a keeper',
  [constants.errno.EIO]: "the wheel's keeper is gone, failing or still restoring",
};

/** @param {Row} row @returns {api.Job} */
function toJob(row) {
  const [key, payload, data, deadline, attempt, , , state, due, every, cron, zone, error] = row;
  return withJSON({
    key, payload, data, state: STATES[state - 1], deadline, due, attempt, every, cron, zone,
    error, failing: error !== undefined && Boolean(every || cron),
  });
}

export class Wheel {
  #handle;
  #kind;
  #readers;
  #syncers;
  #closed = false;
  #turns = new Turns();
  #errands = new Errands();
  /** @type {Set<Worker>} */
  #workers = new Set();
  /** @type {Set<(reason: unknown) => void>} */
  #historyReaders = new Set();
  #syncs = { started: 0, finished: 0, errno: 0 };

  /** @param {Handle} handle @param {api.Status['kind']} kind */
  constructor(handle, kind) {
    this.#handle = handle;
    this.#kind = kind;
    this.#readers = new Waiters(handle, Watch.events);
    this.#syncers = new Waiters(handle, Watch.sync);
  }

  get #open() {
    if (this.#closed) throw closedError();
    return this.#handle;
  }

  get closed() {
    return this.#closed;
  }

  close() {
    this.#closed = true;
    addon.close(this.#handle);
    this.#readers.wakeAll();
    this.#syncers.wakeAll();
    for (const worker of this.#workers) worker.wheelHasClosed();
    for (const abort of this.#historyReaders) abort(closedError());
  }

  [Symbol.dispose]() {
    this.close();
  }

  /** @param {Request[]} batch */
  #submit = (batch) => throwIfRefused(batch, addon.submit(this.#open, batch));

  /** @param {Request[]} batch */
  #submitAsync = async (batch) => {
    const key = batch.length === 1 ? batch[0][2] : undefined;
    throwIfRefused(batch, await this.#errands.call(this.#open, 'submit', [batch], key));
  };

  /** @param {Row} row */
  #toEvent = (row) => new Event(row, this.#submit, this.#submitAsync);

  /** @param {Parameters<typeof requests.set>} values */
  set(...values) {
    this.#submit(requests.set(...values));
  }

  /** @param {Parameters<typeof requests.set>} values */
  async setAsync(...values) {
    await this.#submitAsync(requests.set(...values));
  }

  /** @param {Parameters<typeof requests.setMany>} values */
  setMany(...values) {
    this.#submit(requests.setMany(...values));
  }

  /** @param {Parameters<typeof requests.setMany>} values */
  async setManyAsync(...values) {
    await this.#submitAsync(requests.setMany(...values));
  }

  /** @param {Parameters<typeof requests.cancel>} values */
  cancel(...values) {
    this.#submit(requests.cancel(...values));
  }

  /** @param {Parameters<typeof requests.cancel>} values */
  async cancelAsync(...values) {
    await this.#submitAsync(requests.cancel(...values));
  }

  /** @param {Parameters<typeof requests.cancelMany>} values */
  cancelMany(...values) {
    this.#submit(requests.cancelMany(...values));
  }

  /** @param {Parameters<typeof requests.cancelMany>} values */
  async cancelManyAsync(...values) {
    await this.#submitAsync(requests.cancelMany(...values));
  }

  /** @param {Parameters<typeof requests.ackMany>} values */
  ackMany(...values) {
    this.#submit(requests.ackMany(...values));
  }

  /** @param {Parameters<typeof requests.ackMany>} values */
  async ackManyAsync(...values) {
    await this.#submitAsync(requests.ackMany(...values));
  }

  /** @param {Parameters<typeof requests.revive>} values */
  revive(...values) {
    this.#submit(requests.revive(...values));
  }

  /** @param {Parameters<typeof requests.revive>} values */
  async reviveAsync(...values) {
    await this.#submitAsync(requests.revive(...values));
  }

  /** @param {Parameters<typeof requests.move>} values */
  move(...values) {
    this.#submit(requests.move(...values));
  }

  /** @param {Parameters<typeof requests.move>} values */
  async moveAsync(...values) {
    await this.#submitAsync(requests.move(...values));
  }

  /** @param {Parameters<typeof requests.runNow>} values */
  runNow(...values) {
    this.#submit(requests.runNow(...values));
  }

  /** @param {Parameters<typeof requests.runNow>} values */
  async runNowAsync(...values) {
    await this.#submitAsync(requests.runNow(...values));
  }

  pause() {
    this.#submit(requests.pause());
  }

  async pauseAsync() {
    await this.#submitAsync(requests.pause());
  }

  resume() {
    this.#submit(requests.resume());
  }

  async resumeAsync() {
    await this.#submitAsync(requests.resume());
  }

  clear() {
    checked(addon.clear(this.#open), 'clear');
  }

  async clearAsync() {
    checked(await this.#errands.call(this.#open, 'clear', []), 'clear');
  }

  /** @param {'count' | 'cancelAll' | 'reviveAll'} action @param {api.Selection} selection */
  async #sweep(action, selection) {
    const [errno, count] =
      await this.#errands.run(this.#open, action, [nativeSelection(selection)]);
    if (!errno) return count;
    throw Object.assign(systemError(errno, action), { applied: action === 'count' ? 0 : count });
  }

  /** @param {api.Selection} selection */
  count(selection = {}) {
    return this.#sweep('count', selection);
  }

  /** @param {api.Selection} selection */
  cancelAll(selection = {}) {
    return this.#sweep('cancelAll', selection);
  }

  /** @param {api.Selection} selection */
  reviveAll(selection = {}) {
    return this.#sweep('reviveAll', selection);
  }

  /** @param {Partial<api.Config>} changes */
  config(changes = {}) {
    return toConfig(addon.tune(this.#open, ...toTuning(changes)));
  }

  /** @param {Partial<api.Config>} changes */
  async configAsync(changes = {}) {
    return toConfig(await this.#errands.call(this.#open, 'tune', toTuning(changes)));
  }

  /** @param {api.HistoryOptions} options */
  async *history(options = {}) {
    yield* history(this.#open, options, this.#historyReaders);
  }

  /** @param {api.ReadOptions} options */
  async read(options = {}) {
    const { max = MOST_PER_READ, timeout = Infinity } = only(options, ['max', 'timeout', 'signal']);
    const most = Math.min(integer('max', max, 1), MOST_PER_READ);
    const end = performance.now() + milliseconds('timeout', timeout);
    const signal = abortSignal(options.signal);

    await this.#turns.giveWay();
    for (;;) {
      signal?.throwIfAborted();
      const rows = checked(addon.take(this.#open, most), 'read');
      const left = end - performance.now();
      if (rows.length > 0 || left <= 0) return rows.map(this.#toEvent);
      await this.#readers.wait(signal, left);
      this.#turns.begin();
    }
  }

  /** One at a time, so that leaving the loop loses none. @param {api.Abortable} options */
  async *events(options = {}) {
    const { signal } = only(options, ['signal']);
    for (;;) yield* await this.read({ max: 1, signal });
  }

  [Symbol.asyncIterator]() {
    return this.events();
  }

  /** @param {api.Handler | api.Handlers} handler @param {api.WorkOptions} options */
  async work(handler, options = {}) {
    const worker = new Worker(this.#open, this.#toEvent, handler, options);
    this.#workers.add(worker);
    await worker.run().finally(() => this.#workers.delete(worker));
  }

  /** One sync runs at a time, for all who asked before it began. @param {api.Abortable} options */
  async sync(options = {}) {
    const signal = abortSignal(only(options, ['signal']).signal);
    const syncs = this.#syncs, needed = syncs.started + 1;

    for (;;) {
      signal?.throwIfAborted();
      const result = checked(addon.finishSync(this.#open), 'sync');
      if (result) {
        Object.assign(syncs, { finished: syncs.started, errno: result[0] });
        // With the result taken, the descriptor will not wake the others.
        this.#syncers.wakeAll();
      }
      if (syncs.finished >= needed) break;
      if (syncs.finished === syncs.started) {
        checked(addon.startSync(this.#open), 'sync');
        syncs.started++;
      }
      await this.#syncers.wait(signal);
    }
    if (syncs.errno) throw systemError(syncs.errno, 'sync', SYNC_FAILURES[-syncs.errno]);
  }

  /** @param {NativeStatus | number} result @returns {api.Status} */
  #toStatus(result) {
    const status = checked(result, 'status');
    return withJSON({
      ...status,
      kind: this.#kind,
      clock: CLOCKS[status.clock],
      paused: status.paused !== 0,
      throttled: status.throttled !== 0,
      relayed: status.relayed !== 0,
      keeper: KEEPERS[status.keeper],
    });
  }

  status() {
    return this.#toStatus(addon.status(this.#open));
  }

  async statusAsync() {
    return this.#toStatus(await this.#errands.call(this.#open, 'status', []));
  }

  /** @param {string} key */
  get(key) {
    return checked(addon.get(this.#open, text('key', key)), 'get').map(toJob).at(0);
  }

  /** @param {string} key */
  async getAsync(key) {
    const rows = await this.#errands.call(this.#open, 'get', [text('key', key)], key);
    return checked(rows, 'get').map(toJob).at(0);
  }

  /** @param {api.Selection} selection */
  *list(selection = {}) {
    const which = nativeSelection(selection);
    for (let cursor = 0n, page; ;) {
      [page, cursor] = checked(addon.list(this.#open, which, cursor), 'list');
      if (page.length === 0) return;
      yield* page.map(toJob);
    }
  }

  /** @param {api.Selection} selection */
  async *listAsync(selection = {}) {
    const which = nativeSelection(selection);
    for (let cursor = 0n, page; ;) {
      const result = await this.#errands.run(this.#open, 'list', [which, cursor]);
      [page, cursor] = checked(result, 'list');
      if (page.length === 0) return;
      yield* page.map(toJob);
    }
  }

  now() {
    return toMilliseconds(checked(addon.wallTime(this.#open), 'now'));
  }

  wallTime() {
    return toDate(checked(addon.wallTime(this.#open), 'wallTime'));
  }

  /** @param {number} ms */
  advance(ms) {
    checked(addon.advance(this.#open, delay('a step', ms)), 'advance');
  }

  /** @param {Date} time */
  setWallTime(time) {
    checked(addon.setWallTime(this.#open, instant('a time', time)), 'setWallTime');
  }
}
