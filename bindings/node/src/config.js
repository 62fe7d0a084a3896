// SPDX-License-Identifier: MIT
// The settings that can change while a wheel holds jobs.
/** @import * as api from '../timewheel.js' */
import { constants } from 'node:os';
import { systemError } from './addon.js';
import { delay, duration, integer, only, toMilliseconds, wrongType } from './arguments.js';

/** In the order of TIMEWHEEL_TUNE_*. @type {(keyof api.Config)[]} */
const NAMES = [
  'lease', 'attempts', 'backoff', 'backoffMax', 'max', 'maxBytes', 'maxRunning', 'rate', 'history',
  'historyRows',
];
const DURATIONS = ['lease', 'backoff', 'backoffMax', 'history'];
/** @type {Record<string, bigint>} */
const UNITS_NS = {
  d: 86_400_000_000_000n, h: 3_600_000_000_000n, m: 60_000_000_000n, s: 1_000_000_000n,
  ms: 1_000_000n, us: 1000n, ns: 1n,
};
const RATE = new RegExp(`^([1-9]\\d*)/([1-9]\\d*)?(${Object.keys(UNITS_NS).join('|')})$`);
const REASONS = {
  [constants.errno.EINVAL]:
    'a setting is out of range, needs a lease, or is not for a relayed wheel',
  [constants.errno.ENOLCK]: 'maxRunning needs a lease; open the wheel with { lease: 30_000 }',
  [constants.errno.EBUSY]: 'this wheel can gain or lose its lease only while it is empty',
  [constants.errno.EPERM]:
    "a user wheel's settings are fixed, and only root may change a named wheel's max and maxBytes",
};

/** @param {unknown} rate */
function readRate(rate) {
  if (rate === 0 || rate === undefined) return { count: rate, ns: 0n };
  const parts = typeof rate === 'string' && RATE.exec(rate);
  if (!parts) throw wrongType('rate', "such as '10/s', '5/m' or '100/h', or 0 for none", rate);
  return { count: Number(parts[1]), ns: BigInt(parts[2] ?? 1) * UNITS_NS[parts[3]] };
}

/** @param {bigint} count @param {bigint} ns */
function showRate(count, ns) {
  const [[unit, size]] = Object.entries(UNITS_NS).filter(([, each]) => ns % each === 0n);
  return count ? `${count}/${ns === size ? '' : ns / size}${unit}` : 0;
}

/** @param {string} name @param {unknown} value */
function toNative(name, value) {
  if (value === undefined) return value;
  if (name === 'lease' || name === 'backoff') return delay(name, value);
  if (DURATIONS.includes(name)) return duration(name, value);
  const isNarrow = ['attempts', 'maxRunning', 'rate'].includes(name);
  return BigInt(integer(name, value, 0, isNarrow ? 2 ** 32 - 1 : undefined));
}

/** @param {Partial<api.Config>} changes @returns {[number, (bigint | undefined)[]]} */
export function toTuning(changes) {
  const rate = readRate(only(changes, NAMES).rate);
  const asked = NAMES.map((name) => toNative(name, name === 'rate' ? rate.count : changes[name]));
  const change = asked.reduce((bits, value, i) => (value === undefined ? bits : bits | 1 << i), 0);
  return [change, [...asked, rate.ns]];
}

/** @param {bigint[] | number} values */
export function toConfig(values) {
  if (typeof values === 'number') throw systemError(values, 'config', REASONS[-values]);

  const settings = Object.fromEntries(NAMES.map((name, i) =>
    [name, DURATIONS.includes(name) ? toMilliseconds(values[i]) : Number(values[i])]));
  return /** @type {api.Config} */ (
    { ...settings, rate: showRate(values[NAMES.indexOf('rate')], values[NAMES.length]) });
}
