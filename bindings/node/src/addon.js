// SPDX-License-Identifier: MIT
// Loads the addon, and turns its failures into exceptions.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';

const path = fileURLToPath(new URL('../../../build/node/timewheel.node', import.meta.url));
if (!existsSync(path)) {
  throw new Error("timewheel's addon is not built, as its install script was skipped. Run: node " +
    fileURLToPath(new URL('../build.js', import.meta.url)));
}

/** @type {import('./native.js').Addon} */
export const addon = createRequire(import.meta.url)(path);

// The numbers of <linux/timewheel.h> and <timewheel.h>, which never change.
export const Op = {
  set: 1, cancel: 2, ack: 3, extend: 16, retry: 17, snooze: 18, bury: 19, revive: 20, pause: 21,
  resume: 22, move: 25, runNow: 26,
};
export const Flag = { wallClock: 2, new: 4, existing: 8, defaultDelay: 16 };
export const Open = { read: 1, write: 2, both: 3, manualClock: 8 };
export const Step = { cancelled: 2, lost: 3, timeLimit: 4, shutdown: 5, giveUp: 6 };
export const Outcome = { done: 1, failed: 2, lost: 5 };
export const ERRANDS = [
  'submit', 'clear', 'tune', 'status', 'get', 'list', 'count', 'cancelAll', 'reviveAll', 'history',
  'follow',
];
export const KINDS = /** @type {const} */ (['in-process', 'private', 'user', 'named']);
export const CLOCKS = /** @type {const} */ (['monotonic', 'boottime', 'realtime']);
export const STATES = /** @type {const} */ (['pending', 'due', 'leased', 'dead']);
export const KEEPERS = /** @type {const} */ (
  ['none', 'current', 'catching-up', 'restoring', 'failing', 'gone', 'half-restored']);

export class TimewheelError extends Error {
  name = 'TimewheelError';
  /** @type {number | undefined} */
  applied;

  /** @param {string} code @param {string} message @param {number} [errno] */
  constructor(code, message, errno) {
    super(`${code}: ${message}`);
    this.code = code;
    this.errno = errno;
  }
}

export const closedError = () => new TimewheelError('ERR_TIMEWHEEL_CLOSED', 'the wheel is closed');

/** @param {number} errno negative */
const describe = (errno) => (errno === -constants.errno.ENOLCK
  ? 'the wheel has no lease, so a job is gone once it is read; open it with { lease: 30_000 }'
  : addon.strerror(errno));

/** @param {number} errno negative @param {string} action @param {string} [reason] */
export function systemError(errno, action, reason = describe(errno)) {
  const [code = 'UNKNOWN'] = Object.entries(constants.errno)
    .filter(([name, number]) => number === -errno && name !== 'ENOTSUP').map(([name]) => name);
  return new TimewheelError(code, `${action}: ${reason}`, errno);
}

/** @template T @param {T | number} result @param {string} action @returns {T} */
export function checked(result, action) {
  if (typeof result === 'number') throw systemError(result, action);
  return result;
}
