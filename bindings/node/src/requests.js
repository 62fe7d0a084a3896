// SPDX-License-Identifier: MIT
// Requests as the addon takes them.
/** @import * as api from '../timewheel.js' */
/** @import { Calls, Request } from './native.js' */
import { constants } from 'node:os';
import { types } from 'node:util';
import { addon, checked, Flag, Op, systemError } from './addon.js';
import {
  boolean, bytes, delay, errorText, instant, items, only, optionalText, text, unsigned64, wrongType,
} from './arguments.js';

/** @type {(keyof api.SetOptions)[]} */
const SET_OPTIONS = ['payload', 'data', 'every', 'new', 'existing'];

/** @param {api.Existing} options */
const existingFlag = (options) =>
  (boolean('existing', only(options, ['existing']).existing) ? Flag.existing : 0);

/**
 * @param {string} key @param {api.When | undefined} when @param {api.SetOptions} options
 * @returns {Request}
 */
function setRequest(key, when, options) {
  if (typeof when === 'object' && when !== null && 'every' in when) {
    if (options.every !== undefined) throw new TypeError('every must be given only once');
    return setRequest(key, undefined, { ...options, every: only(when, ['every']).every });
  }
  const { data = 0n, every = 0 } = options;
  let flags = (boolean('new', options.new) ? Flag.new : 0) |
    (boolean('existing', options.existing) ? Flag.existing : 0);
  let time = 0n, cron, zone;

  if (when === undefined && every) {
    flags |= Flag.defaultDelay;
  } else if (typeof when === 'number') {
    time = delay('a delay', when);
  } else if (types.isDate(when)) {
    time = instant('a deadline', when);
    flags |= Flag.wallClock;
  } else if (typeof when === 'object' && when !== null) {
    cron = text('cron', only(when, ['cron', 'zone']).cron);
    zone = optionalText('zone', when.zone);
  } else {
    throw wrongType('when', 'milliseconds, a Date, { every } or { cron }', when);
  }
  return [Op.set, flags, text('key', key), time, unsigned64('data', data),
    delay('every', every), bytes('payload', options.payload), cron, zone];
}

/**
 * @param {string} key @param {number | Date} when @param {api.Existing} options
 * @returns {Request}
 */
function moveRequest(key, when, options) {
  const flags = existingFlag(options);
  return types.isDate(when)
    ? [Op.move, flags | Flag.wallClock, text('key', key), instant('a deadline', when)]
    : [Op.move, flags, text('key', key), delay('a delay', when)];
}

/**
 * The requests that each method of a wheel makes of its arguments.
 * @satisfies {Record<string, (...values: any[]) => Request[]>}
 */
export const requests = {
  /** @param {string} key @param {api.When | undefined} when @param {api.SetOptions} options */
  set: (key, when, options = {}) => [setRequest(key, when, only(options, SET_OPTIONS))],
  /** @param {Iterable<api.NewJob>} jobs */
  setMany: (jobs) => items('jobs', jobs).map((job) =>
    setRequest(only(job, ['key', 'when', ...SET_OPTIONS]).key, job.when, job)),
  /** @param {string} key @param {api.Existing} options */
  cancel: (key, options = {}) => [[Op.cancel, existingFlag(options), text('key', key)]],
  /** @param {Iterable<string>} keys @param {api.Existing} options */
  cancelMany(keys, options = {}) {
    const flags = existingFlag(options);
    return items('keys', keys).map((key) => [Op.cancel, flags, text('key', key)]);
  },
  /** @param {Iterable<api.Event>} events @param {api.Existing} options */
  ackMany(events, options = {}) {
    const flags = existingFlag(options);
    return items('events', events).map(({ key, receipt }) =>
      [Op.ack, flags, text('key', key), 0n, unsigned64('receipt', receipt)]);
  },
  /** @param {string} key @param {api.Existing} options */
  revive: (key, options = {}) => [[Op.revive, existingFlag(options), text('key', key)]],
  /** @param {string} key @param {number | Date} when @param {api.Existing} options */
  move: (key, when, options = {}) => [moveRequest(key, when, options)],
  /** @param {string} key @param {api.Existing} options */
  runNow: (key, options = {}) => [[Op.runNow, existingFlag(options), text('key', key)]],
  pause: () => [[Op.pause, 0]],
  resume: () => [[Op.resume, 0]],
};

/**
 * @param {number} op @param {{ key: string, receipt: bigint }} event
 * @param {number | undefined} wait @param {api.Failure} options @returns {Request[]}
 */
export function answer(op, { key, receipt }, wait, options) {
  const isFailure = op === Op.retry || op === Op.bury;
  const { error, existing } = only(options, isFailure ? ['error', 'existing'] : ['existing']);
  const byDefault = wait === undefined && (op === Op.retry || op === Op.extend);
  const flags = existingFlag({ existing }) | (byDefault ? Flag.defaultDelay : 0);
  /** @type {Request} */
  const request = [op, flags, key, byDefault ? 0n : delay('a delay', wait), receipt];
  if (error !== undefined) request[9] = errorText(error);
  return [request];
}

/**
 * Says which request failed, and for a bad rule or zone why.
 * @param {number} errno @param {Request} request
 */
function refusal(errno, [op, , key, , , , , cron, zone]) {
  const verb = Object.entries(Op).find(([, number]) => number === op)?.[0];
  const reason = cron === undefined ? undefined : addon.nextOccurrence(cron, zone, 0n);
  const action = key === undefined ? `${verb}` : `${verb} ${JSON.stringify(key.slice(0, 80))}`;
  if (errno === -constants.errno.EDOM) {
    return systemError(errno, action, 'the job repeats, so it has no one time to move');
  }
  return systemError(errno, action, typeof reason === 'string' ? reason : undefined);
}

/** @param {Request[]} sent @param {ReturnType<Calls['submit']>} result */
export function throwIfRefused(sent, result) {
  const failure = checked(result, 'submit');
  if (!failure) return;
  const [errno, applied] = failure;
  throw Object.assign(refusal(errno, sent[applied]), { applied });
}
