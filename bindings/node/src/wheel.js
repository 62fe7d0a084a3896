// SPDX-License-Identifier: MIT
/** @import * as api from '../timewheel.js' */
/** @import { Handle, Request, Row } from './native.js' */
import { constants } from 'node:os';
import { addon, checked, CLOCKS, closedError, KEEPERS, Op, STATES, systemError } from './addon.js';
import {
  abortSignal, delay, instant, integer, items, milliseconds, only, text, toDate, toMilliseconds,
  unsigned64,
} from './arguments.js';
import { config } from './config.js';
import { history, nativeSelection, sweep } from './errands.js';
import { Event } from './event.js';
import { withJSON } from './json.js';
import { existingFlag, moveRequest, refusal, SET_OPTIONS, setRequest } from './requests.js';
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

  /** @param {Request[]} requests */
  #submit(requests) {
    const failure = checked(addon.submit(this.#open, requests), 'submit');
    if (!failure) return;
    const [errno, applied] = failure;
    throw Object.assign(refusal(errno, requests[applied]), { applied });
  }

  /** @param {Request} request */
  #submitOne = (request) => this.#submit([request]);

  /** @param {Row} row */
  #toEvent = (row) => new Event(row, this.#submitOne);

  /** @param {string} key @param {api.When | undefined} when @param {api.SetOptions} options */
  set(key, when, options = {}) {
    this.#submitOne(setRequest(key, when, only(options, SET_OPTIONS)));
  }

  /** @param {Iterable<api.NewJob>} jobs */
  setMany(jobs) {
    this.#submit(items('jobs', jobs).map((job) =>
      setRequest(only(job, ['key', 'when', ...SET_OPTIONS]).key, job.when, job)));
  }

  /** @param {string} key @param {api.Existing} options */
  cancel(key, options = {}) {
    this.cancelMany([key], options);
  }

  /** @param {Iterable<string>} keys @param {api.Existing} options */
  cancelMany(keys, options = {}) {
    const flags = existingFlag(options);
    this.#submit(items('keys', keys).map((key) => [Op.cancel, flags, text('key', key)]));
  }

  /** @param {Iterable<api.Event>} events @param {api.Existing} options */
  ackMany(events, options = {}) {
    const flags = existingFlag(options);
    this.#submit(items('events', events).map(({ key, receipt }) =>
      [Op.ack, flags, text('key', key), 0n, unsigned64('receipt', receipt)]));
  }

  /** @param {string} key @param {api.Existing} options */
  revive(key, options = {}) {
    this.#submitOne([Op.revive, existingFlag(options), text('key', key)]);
  }

  /** @param {string} key @param {number | Date} when @param {api.Existing} options */
  move(key, when, options = {}) {
    this.#submitOne(moveRequest(key, when, options));
  }

  /** @param {string} key @param {api.Existing} options */
  runNow(key, options = {}) {
    this.#submitOne([Op.runNow, existingFlag(options), text('key', key)]);
  }

  /** @param {api.Selection} selection */
  async count(selection = {}) {
    return await sweep(this.#open, 'count', selection);
  }

  /** @param {api.Selection} selection */
  async cancelAll(selection = {}) {
    return await sweep(this.#open, 'cancelAll', selection);
  }

  /** @param {api.Selection} selection */
  async reviveAll(selection = {}) {
    return await sweep(this.#open, 'reviveAll', selection);
  }

  /** @param {Partial<api.Config>} changes */
  config(changes = {}) {
    return config(this.#open, changes);
  }

  /** @param {api.HistoryOptions} options */
  async *history(options = {}) {
    yield* history(this.#open, options, this.#historyReaders);
  }

  pause() {
    this.#submitOne([Op.pause, 0]);
  }

  resume() {
    this.#submitOne([Op.resume, 0]);
  }

  clear() {
    checked(addon.clear(this.#open), 'clear');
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

  /** @returns {api.Status} */
  status() {
    const status = checked(addon.status(this.#open), 'status');
    return withJSON({
      ...status,
      kind: this.#kind,
      clock: CLOCKS[status.clock],
      paused: status.paused !== 0,
      throttled: status.throttled !== 0,
      keeper: KEEPERS[status.keeper],
    });
  }

  /** @param {string} key */
  get(key) {
    return checked(addon.get(this.#open, text('key', key)), 'get').map(toJob).at(0);
  }

  /** @param {api.Selection} selection */
  *list(selection = {}) {
    const which = nativeSelection(selection);
    for (let cursor = 0n, page; ;) {
      [page, cursor] = checked(addon.list(this.#open, cursor, ...which), 'list');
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
