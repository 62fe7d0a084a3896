// SPDX-License-Identifier: MIT
// Checks of types and ranges, and conversions for the addon. The library has the wheel's rules.
import { inspect, types } from 'node:util';

const NS_PER_MS = 1_000_000n;
/** As a delay this is 31 years, and as a time it was in 2001. */
const LEAST_TIMESTAMP = 1e12;
/** In bytes. */
export const LONGEST_ERROR = 1024;

/** @param {string} name @param {string} wanted @param {unknown} value */
function complaint(name, wanted, value) {
  const shown = inspect(value, { depth: 0, maxStringLength: 40, maxArrayLength: 4 });
  return `${name} must be ${wanted}, not ${shown}`;
}

/** @param {string} name @param {string} wanted @param {unknown} value */
export const wrongType = (name, wanted, value) => new TypeError(complaint(name, wanted, value));

/** @param {string} name @param {unknown} value */
export function text(name, value) {
  // Half of a surrogate pair would become U+FFFD, and two keys would be one.
  if (typeof value !== 'string' || /\p{Surrogate}/u.test(value)) {
    throw wrongType(name, 'a well-formed string', value);
  }
  return value;
}

/** @param {string} name @param {unknown} value */
export const optionalText = (name, value) => (value === undefined ? value : text(name, value));

/**
 * No string is refused, or its failure would go unrecorded. The addon gives U+FFFD for half of a
 * surrogate pair too.
 * @param {unknown} value
 */
export function errorText(value) {
  if (value === undefined) return value;
  if (typeof value !== 'string') throw wrongType('error', 'a string', value);
  // One more, so that the wheel's cut takes off any pair that this one splits.
  return value.slice(0, LONGEST_ERROR + 1).replaceAll('\0', '\uFFFD');
}

/** @param {string} name @param {unknown} value */
export function boolean(name, value = false) {
  if (typeof value !== 'boolean') throw wrongType(name, 'true or false', value);
  return value;
}

/** @param {string} name @param {unknown} value @param {number} least @param {number} most */
export function integer(name, value, least = 0, most = Number.MAX_SAFE_INTEGER) {
  if (typeof value !== 'number') throw wrongType(name, 'a number', value);
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new RangeError(complaint(name, `a whole number from ${least} to ${most}`, value));
  }
  return value;
}

/** Infinity is allowed. @param {string} name @param {unknown} value */
export function milliseconds(name, value) {
  if (typeof value !== 'number') throw wrongType(name, 'a number of milliseconds', value);
  if (!(value >= 0)) throw new RangeError(complaint(name, '0 or more', value));
  return value;
}

/** As nanoseconds; only 0 becomes 0. @param {string} name @param {unknown} value */
export function duration(name, value) {
  const ms = milliseconds(name, value);
  if (ms >= 2 ** 63 / 1e6) throw new RangeError(complaint(name, 'within 100 years', value));
  const ns = BigInt(Math.floor(ms)) * NS_PER_MS + BigInt(Math.round((ms % 1) * 1e6));
  return ms > 0 && ns === 0n ? 1n : ns;
}

/** A duration that is no timestamp. @param {string} name @param {unknown} value */
export function delay(name, value) {
  if (milliseconds(name, value) >= LEAST_TIMESTAMP) {
    throw new RangeError(`${complaint(name, 'milliseconds from now', value)}, which looks like a ` +
      'timestamp; give a time as a Date');
  }
  return duration(name, value);
}

/** As nanoseconds since 1970. @param {string} name @param {unknown} value */
export function instant(name, value) {
  if (!types.isDate(value)) throw wrongType(name, 'a Date', value);
  const ms = value.getTime();
  if (!(ms >= 0 && ms < 2 ** 63 / 1e6)) {
    throw new RangeError(complaint(name, 'a date from 1970 to 2261', value));
  }
  return BigInt(ms) * NS_PER_MS;
}

/** @param {bigint} ns */
export const toMilliseconds = (ns) => Number(ns / NS_PER_MS) + Number(ns % NS_PER_MS) / 1e6;

/** @param {bigint} ns */
export const toDate = (ns) => new Date(Number(ns / NS_PER_MS));

/** @param {string} name @param {unknown} value */
export function unsigned64(name, value) {
  if (typeof value !== 'bigint') return BigInt(integer(name, value));
  if (BigInt.asUintN(64, value) !== value) {
    throw new RangeError(complaint(name, 'from 0 to 2n ** 64n - 1n', value));
  }
  return value;
}

/** @param {string} name @param {unknown} value */
export function bytes(name, value) {
  if (value === undefined || types.isUint8Array(value)) return value;
  if (typeof value !== 'string') throw wrongType(name, 'a string or a Uint8Array', value);
  return Buffer.from(text(name, value));
}

/** @template T @param {string} name @param {T} value @param {readonly T[]} choices */
export function oneOf(name, value, choices) {
  if (!choices.includes(value)) throw wrongType(name, `one of ${choices.join(', ')}`, value);
  return value;
}

/** @param {unknown} value */
export function abortSignal(value) {
  if (value === undefined || value instanceof AbortSignal) return value;
  throw wrongType('signal', 'an AbortSignal', value);
}

/**
 * A misspelt option would else be ignored in silence.
 * @template {object} T @param {T} value @param {(keyof T & string)[]} names
 */
export function only(value, names) {
  if (typeof value !== 'object' || value === null || Symbol.iterator in value ||
      types.isDate(value)) {
    throw wrongType('options', 'an object', value);
  }
  for (const name of Object.keys(value)) oneOf('an option', name, names);
  return value;
}

/** @template T @param {string} name @param {Iterable<T>} value */
export function items(name, value) {
  if (typeof value !== 'object' || value === null || !(Symbol.iterator in value)) {
    throw wrongType(name, 'an array or another iterable', value);
  }
  return Array.from(value);
}
