// SPDX-License-Identifier: MIT
// Answers the requests of ../../tests/scenarios.py.
/** @import { Event, Job, NewJob, Wheel } from 'timewheel' */
import { createInterface } from 'node:readline';
import { inProcess, open, openPrivate, TimewheelError } from 'timewheel';
import { work } from './driven-worker.js';

/** @type {Wheel} */
let wheel;
/** @type {Record<string, Event>} */
const latest = Object.create(null);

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
function showJob({ key, payload, state, attempt, cron, zone }) {
  return {
    key, state, attempt,
    payload: payload.toString('base64'), cron: cron ?? null, zone: zone ?? null,
  };
}

/** @type {Record<string, (request: any) => unknown>} */
const operations = {
  open({ kind, name, lease, attempts, backoff, max, realtime, manual }) {
    /** @type {import('timewheel').Settings} */
    const settings = { lease, attempts, backoff, max, clock: realtime ? 'realtime' : undefined };
    if (kind === 'in_process') wheel = inProcess({ ...settings, manual });
    else wheel = kind === 'private' ? openPrivate(settings) : open(name);
  },
  close: () => wheel?.close(),
  set(request) {
    const { key, when, ...options } = newJob(request);
    wheel.set(key, when, options);
  },
  set_many: ({ jobs }) => wheel.setMany(jobs.map(newJob)),
  cancel: ({ key, existing }) => wheel.cancel(key, { existing }),
  async read({ timeout }) {
    const events = [];
    for (let more; (more = await wheel.read({ timeout })).length > 0; timeout = 0) {
      events.push(...more);
    }
    for (const event of events) latest[event.key] = event;
    return events.map(({ key, payload, data, count, attempt }) =>
      ({ key, payload: payload.toString('base64'), data: `${data}`, count, attempt }));
  },
  ack: ({ key, existing }) => latest[key].ack({ existing }),
  bury: ({ key, existing }) => latest[key].bury({ existing }),
  retry: ({ key, delay, existing }) => latest[key].retry(delay, { existing }),
  extend: ({ key, delay, existing }) => latest[key].extend(delay, { existing }),
  snooze: ({ key, delay, existing }) => latest[key].snooze(delay, { existing }),
  revive: ({ key, existing }) => wheel.revive(key, { existing }),
  work: (request) => work(wheel, request),
  pause: () => wheel.pause(),
  resume: () => wheel.resume(),
  clear: () => wheel.clear(),
  sync: () => wheel.sync(),
  advance: ({ by }) => wheel.advance(by),
  set_wall_time: ({ at }) => wheel.setWallTime(new Date(at)),
  status() {
    const { pending, due, leased, dead, paused } = wheel.status();
    return { pending, due, leased, dead, paused };
  },
  get({ key }) {
    const job = wheel.get(key);
    return job && showJob(job);
  },
  list: () => [...new Map([...wheel.list()].map((job) => [job.key, showJob(job)])).values()],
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
