// SPDX-License-Identifier: MIT
// The package's exports. ../timewheel.d.ts documents them.
/** @import * as api from '../timewheel.js' */
/** @import { Settings } from './native.js' */
import { constants } from 'node:os';
import { addon, checked, CLOCKS, KINDS, Open, systemError } from './addon.js';
import {
  boolean, delay, duration, instant, integer, oneOf, only, optionalText, text, toDate,
} from './arguments.js';
import { Wheel } from './wheel.js';

export { TimewheelError } from './addon.js';

const { EINVAL, ERANGE } = constants.errno;

/** @type {(keyof api.NewSettings)[]} */
const SETTINGS = [
  'tick', 'lease', 'backoff', 'backoffMax', 'max', 'maxBytes', 'slots', 'attempts', 'clock',
  'rate', 'maxRunning',
];

/** @param {api.Settings} settings @returns {Settings} */
function nativeSettings({
  tick = 0, lease = 0, backoff = 0, backoffMax = 0, max = 0, maxBytes = 0, slots = 0, attempts = 0,
  clock = 'monotonic',
}) {
  return [
    duration('tick', tick), delay('lease', lease), delay('backoff', backoff),
    duration('backoffMax', backoffMax), BigInt(integer('max', max)),
    BigInt(integer('maxBytes', maxBytes)), integer('slots', slots, 0, 2 ** 32 - 1),
    integer('attempts', attempts, 0, 2 ** 32 - 1), CLOCKS.indexOf(oneOf('clock', clock, CLOCKS)),
  ];
}

/** @param {api.Status['kind']} kind @param {number} flags @param {Settings | string} [which] */
function openWheel(kind, flags, which) {
  const handle = addon.open(KINDS.indexOf(kind), flags, which);
  if (typeof handle !== 'number') return new Wheel(handle, kind);
  if (handle === -EINVAL && Array.isArray(which)) {
    throw systemError(handle, 'open', 'a setting is out of range, or needs a lease');
  }
  const name = typeof which === 'string' ? which : undefined;
  const reason = kind === 'in-process' ? undefined : addon.explain(handle, name);
  throw systemError(handle, 'open', reason);
}

/** @param {string} [name] @param {api.OpenOptions} options */
export function open(name, options = {}) {
  const { access = 'both' } = only(options, ['access']);
  const flags = Open[oneOf('access', access, /** @type {const} */ (['read', 'write', 'both']))];
  return openWheel(name === undefined ? 'user' : 'named', flags, optionalText('name', name));
}

/** @param {api.Status['kind']} kind @param {number} flags @param {api.NewSettings} settings */
function openOwn(kind, flags, settings) {
  const wheel = openWheel(kind, flags, nativeSettings(settings)), { rate, maxRunning } = settings;
  try {
    if (rate !== undefined || maxRunning !== undefined) wheel.config({ rate, maxRunning });
  } catch (error) {
    wheel.close();
    throw error;
  }
  return wheel;
}

/** @param {api.NewSettings} settings */
export function openPrivate(settings = {}) {
  return openOwn('private', 0, only(settings, SETTINGS));
}

/** @param {api.InProcessSettings} settings */
export function inProcess(settings = {}) {
  const manual = boolean('manual', only(settings, [...SETTINGS, 'manual']).manual);
  return openOwn('in-process', manual ? Open.manualClock : 0, settings);
}

/** @param {api.Calendar} calendar @param {Date} after */
export function nextOccurrence(calendar, after = new Date()) {
  const { cron, zone } = only(calendar, ['cron', 'zone']);
  const time = addon.nextOccurrence(text('cron', cron), optionalText('zone', zone),
    instant('after', after));
  if (typeof time === 'string') throw systemError(-EINVAL, 'calendar', time);
  return time === -ERANGE ? undefined : toDate(checked(time, 'calendar'));
}
