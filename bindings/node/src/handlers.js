// SPDX-License-Identifier: MIT
// Finding the handler of a job, and putting what it throws into words.
/** @import * as api from '../timewheel.js' */
import { inspect, types } from 'node:util';
import { addon, systemError } from './addon.js';
import { LONGEST_ERROR, text, wrongType } from './arguments.js';

class NoHandlerError extends Error {
  name = 'NoHandlerError';
}

/** @param {unknown} handler */
function checkedHandler(handler) {
  if (typeof handler !== 'function' || types.isGeneratorFunction(handler)) {
    throw wrongType('handler', 'a function that is no generator', handler);
  }
  return /** @type {api.Handler} */ (handler);
}

/** @param {object} handlers @returns {[unknown, unknown][]} */
function entriesOf(handlers) {
  if (types.isMap(handlers)) return [...handlers];
  // Else a handler could be missed, as that of the literal { __proto__: handler } would be.
  const prototype = Object.getPrototypeOf(handlers);
  if (prototype && Object.getPrototypeOf(prototype)) {
    throw wrongType('handlers', 'in a Map, or in an object that inherits none', handlers);
  }
  return Object.entries(handlers);
}

/** @param {api.Handler | api.Handlers} handlers @returns {api.Handler} */
export function oneHandler(handlers) {
  if (typeof handlers !== 'object' || handlers === null) return checkedHandler(handlers);
  const entries = entriesOf(handlers);
  const prefixes = entries.map(([prefix]) => text('a prefix', prefix));
  const functions = entries.map(([, handler]) => checkedHandler(handler));
  if (entries.length === 0) throw new RangeError('there is no handler, so every job would fail');
  if (prefixes.join('').includes('\0')) throw new RangeError('a prefix cannot contain a NUL');

  return (event, signal) => {
    const place = addon.matchPrefix(prefixes, event.key);
    if (typeof place === 'string') throw new NoHandlerError(place);
    if (place < 0) throw systemError(place, 'work');
    return functions[place].call(undefined, event, signal);
  };
}

/** @param {Error} error */
function describeError(error) {
  const name = error.name === 'Error' ? error.constructor.name : error.name;
  const calls = `${error.stack}`.split('\n').filter((line) => line.startsWith('    at '));
  let words = `${name}: ${error.message}`;
  for (const call of calls) {
    if (call.includes(new URL('.', import.meta.url).href) ||
        Buffer.byteLength(`${words}\n${call}`) > LONGEST_ERROR) break;
    words += `\n${call}`;
  }
  return words;
}

/**
 * Its type and message, and as many of its calls as fit. It never throws.
 * @param {unknown} thrown
 */
export function describe(thrown) {
  try {
    if (thrown instanceof NoHandlerError) return thrown.message;
    if (thrown instanceof Error || types.isNativeError(thrown)) return describeError(thrown);
    return `thrown: ${inspect(thrown, { depth: 1, breakLength: Infinity })}`;
  } catch {
    return 'thrown: something whose message cannot be shown';
  }
}
