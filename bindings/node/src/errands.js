// SPDX-License-Identifier: MIT
// The calls that have a thread of their own: those on many jobs, and those for history.
/** @import * as api from '../timewheel.js' */
/** @import { Entry, Errand as Question, Handle } from './native.js' */
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { addon, checked, Errand, STATES, systemError } from './addon.js';
import { abortSignal, boolean, instant, oneOf, only, optionalText, text } from './arguments.js';
import { Waiters, Watch } from './waiters.js';

const MS_BETWEEN_LOOKS = 250;
/** @type {api.HistoryEntry['outcome'][]} */
const OUTCOMES = ['done', 'failed', 'dead', 'cancelled'];
const HISTORY_FAILURES = {
  [constants.errno.ENODATA]: 'the wheel is not kept on a disk, so it has no history',
  [constants.errno.ECONNREFUSED]: "the wheel's keeper or server, which has it, is not running",
};

/**
 * An abort leaves the thread behind.
 * @param {Handle} wheel @param {Question} question @param {string} action
 * @param {AbortSignal} [signal]
 */
async function run(wheel, question, action, signal) {
  const errand = checked(addon.startErrand(wheel, question), action);
  const waiters = new Waiters(errand, Watch.events);
  try {
    for (;;) {
      signal?.throwIfAborted();
      const result = checked(addon.finishErrand(errand), action);
      if (result) return result;
      await waiters.wait(signal);
    }
  } finally {
    addon.close(errand);
  }
}

/**
 * A field that is there but undefined is refused. It would select every job, to cancel perhaps.
 * @param {api.Selection} selection @returns {[prefix: string, states: number]}
 */
export function nativeSelection(selection) {
  const { prefix, state } = only(selection, ['prefix', 'state']);
  /** @type {readonly unknown[]} */
  const states = STATES;
  return [
    'prefix' in selection ? text('prefix', prefix) : '',
    'state' in selection ? 2 << states.indexOf(oneOf('state', state, states)) : 0,
  ];
}

/**
 * @param {Handle} wheel @param {'count' | 'cancelAll' | 'reviveAll'} action
 * @param {api.Selection} selection
 */
export async function sweep(wheel, action, selection) {
  const [errno, count] = await run(wheel, [Errand[action], ...nativeSelection(selection)], action);
  if (!errno) return count;
  throw Object.assign(systemError(errno, action), { applied: action === 'count' ? 0 : count });
}

/** @param {number} ms */
const known = (ms) => (ms < 0 ? undefined : ms);

/** @param {Entry} entry @returns {api.HistoryEntry} */
const toEntry = ([time, key, outcome, attempt, late, ran, error]) => ({
  time, key, outcome: OUTCOMES[outcome - 1] ?? 'gap', attempt: attempt || undefined,
  late: known(late), ran: known(ran), error,
});

/**
 * @param {Handle} wheel @param {api.HistoryOptions} options
 * @param {Set<(reason: unknown) => void>} toldOfClose
 */
export async function* history(wheel, options, toldOfClose) {
  const { since = new Date(0) } = only(options, ['key', 'since', 'follow', 'signal']);
  const key = optionalText('key', options.key), start = instant('since', since);
  const follow = boolean('follow', options.follow), signal = abortSignal(options.signal);
  const kind = follow ? Errand.follow : Errand.history, end = new AbortController();
  /** @param {unknown} reason */
  const abort = (reason) => end.abort(reason);
  const passOn = () => abort(signal?.reason);

  signal?.throwIfAborted();
  signal?.addEventListener('abort', passOn);
  toldOfClose.add(abort);
  try {
    for (let cursor = 0n, result, entries; ;) {
      end.signal.throwIfAborted();
      [result, , entries, cursor] =
        await run(wheel, [kind, key, start, cursor], 'history', end.signal);
      if (result < 0) throw systemError(result, 'history', HISTORY_FAILURES[-result]);
      yield* entries.map(toEntry);
      if (result > 0) continue;
      if (!follow) return;
      await sleep(MS_BETWEEN_LOOKS, undefined, { signal: end.signal }).catch(() => {});
    }
  } finally {
    signal?.removeEventListener('abort', passOn);
    toldOfClose.delete(abort);
  }
}
