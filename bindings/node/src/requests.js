// SPDX-License-Identifier: MIT
// Requests as the addon takes them.
/** @import * as api from '../timewheel.js' */
/** @import { Request } from './native.js' */
import { constants } from 'node:os';
import { types } from 'node:util';
import { addon, Flag, Op, systemError } from './addon.js';
import {
  boolean, bytes, delay, instant, only, optionalText, text, unsigned64, wrongType,
} from './arguments.js';

/** @type {(keyof api.SetOptions)[]} */
export const SET_OPTIONS = ['payload', 'data', 'every', 'new', 'existing'];

/** @param {api.Existing} options */
export const existingFlag = (options) =>
  (boolean('existing', only(options, ['existing']).existing) ? Flag.existing : 0);

/**
 * @param {string} key @param {api.When | undefined} when @param {api.SetOptions} options
 * @returns {Request}
 */
export function setRequest(key, when, options) {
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
export function moveRequest(key, when, options) {
  const flags = existingFlag(options);
  return types.isDate(when)
    ? [Op.move, flags | Flag.wallClock, text('key', key), instant('a deadline', when)]
    : [Op.move, flags, text('key', key), delay('a delay', when)];
}

/**
 * Says which request failed, and for a bad rule or zone why.
 * @param {number} errno @param {Request} request
 */
export function refusal(errno, [op, , key, , , , , cron, zone]) {
  const verb = Object.entries(Op).find(([, number]) => number === op)?.[0];
  const reason = cron === undefined ? undefined : addon.nextOccurrence(cron, zone, 0n);
  const action = key === undefined ? `${verb}` : `${verb} ${JSON.stringify(key.slice(0, 80))}`;
  if (errno === -constants.errno.EDOM) {
    return systemError(errno, action, 'the job repeats, so it has no one time to move');
  }
  return systemError(errno, action, typeof reason === 'string' ? reason : undefined);
}
