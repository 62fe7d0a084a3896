// SPDX-License-Identifier: MIT
// Answers the requests of ../../tests/scenarios.py.
/** @import { Event, HistoryEntry, Job, NewJob, Wheel } from 'timewheel' */
import { createInterface } from 'node:readline';
import { inProcess, open, openPrivate, TimewheelError } from 'timewheel';
import { work } from './driven-worker.js';

/** @type {Wheel} */
let wheel;
/** @type {Record<string, Event>} */
const latest = Object.create(null);

/**
 * With "promises", a call goes to its awaitable form.
 * @template {object} T @param {T} target @returns {T}
 */
const inForm = (target) => (process.argv[2] !== 'promises' ? target : new Proxy(target, {
  get: (_, name) => /** @type {any} */ (target)[`${String(name)}Async`].bind(target),
}));

/** @param {any} request @returns {NewJob} */
function newJob({ key, delay, at, cron, zone, payload, data, every, existing, new: isNew }) {
  return {
    key, every, existing, new: isNew,
    when: delay ?? (at === undefined ? cron && { cron, zone } : new Date(at)),
    payload: Buffer.from(payload ?? '', 'base64'),
    data: BigInt(data ?? 0),
  };
}

/** @param {Job} job */
function showJob({ key, payload, state, attempt, cron, zone, error, failing }) {
  return {
    key, state, attempt, error: error ?? null, failing,
    payload: payload.toString('base64'), cron: cron ?? null, zone: zone ?? null,
  };
}

/** @param {HistoryEntry} entry */
const showEntry = (entry) => Object.fromEntries(Object.entries(entry).map(([name, value]) =>
  [name, typeof value === 'number' ? Math.floor(value) : value ?? null]));

/** @param {object} record @param {(name: string) => string} rename */
const renamed = (record, rename) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [rename(name), value]));
/** @param {string} name */
const camelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
/** @param {string} name */
const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

/** @param {object} request */
const selection = (request) =>
  Object.fromEntries(Object.entries(request).filter(([name]) => name !== 'op'));

/** @type {{ entries: object[], ended: boolean }} */
let followed;
let following = new AbortController();

async function follow() {
  followed = { entries: [], ended: false };
  following = new AbortController();
  try {
    for await (const entry of wheel.history({ follow: true, signal: following.signal })) {
      followed.entries.push(showEntry(entry));
    }
  } catch (error) {
    followed.ended = error === following.signal.reason || nameOf(error) === 'closed';
  }
}

/** @type {Record<string, (request: any) => unknown>} */
const operations = {
  open({ kind, name, lease, attempts, backoff, max, rate, max_running, realtime, manual }) {
    /** @type {import('timewheel').NewSettings} */
    const settings = {
      lease, attempts, backoff, max, rate, maxRunning: max_running,
      clock: realtime ? 'realtime' : undefined,
    };
    if (kind === 'in_process') wheel = inProcess({ ...settings, manual });
    else wheel = kind === 'private' ? openPrivate(settings) : open(name);
  },
  close: () => wheel?.close(),
  set(request) {
    const { key, when, ...options } = newJob(request);
    return inForm(wheel).set(key, when, options);
  },
  set_many: ({ jobs }) => inForm(wheel).setMany(jobs.map(newJob)),
  cancel: ({ key, existing }) => inForm(wheel).cancel(key, { existing }),
  async read({ timeout }) {
    const events = [];
    for (let more; (more = await wheel.read({ timeout })).length > 0; timeout = 0) {
      events.push(...more);
    }
    for (const event of events) latest[event.key] = event;
    return events.map(({ key, payload, data, count, attempt }) =>
      ({ key, payload: payload.toString('base64'), data: `${data}`, count, attempt }));
  },
  ack: ({ key, existing }) => inForm(latest[key]).ack({ existing }),
  bury: ({ key, existing, error }) => inForm(latest[key]).bury({ existing, error }),
  retry: ({ key, delay, existing, error }) =>
    inForm(latest[key]).retry(delay, { existing, error }),
  extend: ({ key, delay, existing }) => inForm(latest[key]).extend(delay, { existing }),
  snooze: ({ key, delay, existing }) => inForm(latest[key]).snooze(delay, { existing }),
  revive: ({ key, existing }) => inForm(wheel).revive(key, { existing }),
  move: ({ key, delay, at, existing }) =>
    inForm(wheel).move(key, delay ?? new Date(at), { existing }),
  run_now: ({ key, existing }) => inForm(wheel).runNow(key, { existing }),
  count: (request) => wheel.count(selection(request)),
  cancel_all: (request) => wheel.cancelAll(selection(request)),
  revive_all: (request) => wheel.reviveAll(selection(request)),
  config: async ({ changes }) =>
    renamed(await inForm(wheel).config(renamed(changes, camelCase)), snakeCase),
  async history({ key, since }) {
    const entries = [];
    for await (const entry of wheel.history({ key, since: since && new Date(since) })) {
      entries.push(showEntry(entry));
    }
    return entries;
  },
  follow: () => void follow(),
  followed: () => followed,
  unfollow: () => following.abort(),
  work: (request) => work(wheel, request),
  pause: () => inForm(wheel).pause(),
  resume: () => inForm(wheel).resume(),
  clear: () => inForm(wheel).clear(),
  sync: () => wheel.sync(),
  advance: ({ by }) => wheel.advance(by),
  set_wall_time: ({ at }) => wheel.setWallTime(new Date(at)),
  async status() {
    return renamed({ ...await inForm(wheel).status(), instance: undefined }, snakeCase);
  },
  async get({ key }) {
    const job = await inForm(wheel).get(key);
    return job && showJob(job);
  },
  async list(request) {
    const jobs = new Map();
    for await (const job of inForm(wheel).list(selection(request))) jobs.set(job.key, showJob(job));
    return [...jobs.values()];
  },
  /** @param {{ keys: string[] }} request */
  async set_and_cancel({ keys }) {
    await Promise.all(keys.flatMap((key) =>
      [wheel.setAsync(key, 3600_000, { new: true }), wheel.cancelAsync(key, { existing: true })]));
  },
};

/** @param {unknown} error */
function nameOf(error) {
  if (error instanceof TypeError || error instanceof RangeError) return 'invalid';
  if (!(error instanceof TimewheelError)) throw error;
  return error.code === 'ERR_TIMEWHEEL_CLOSED' ? 'closed' : error.code;
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  const operation = operations[request.op].bind(operations);
  try {
    console.log(JSON.stringify({ ok: await operation(request) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ error: nameOf(error) }));
  }
}
