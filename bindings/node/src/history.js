// SPDX-License-Identifier: MIT
/** @import * as api from '../timewheel.js' */
/** @import { Entry, Handle } from './native.js' */
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemError } from './addon.js';
import { abortSignal, boolean, instant, only, optionalText } from './arguments.js';
import { runAlone } from './errands.js';

const MS_BETWEEN_LOOKS = 250;
/** @type {api.HistoryEntry['outcome'][]} */
const OUTCOMES = ['done', 'failed', 'dead', 'cancelled'];
const HISTORY_FAILURES = {
  [constants.errno.ENODATA]: 'the wheel is not kept on a disk, so it has no history',
  [constants.errno.ECONNREFUSED]: "the wheel's keeper or server, which has it, is not running",
};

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
  const kind = follow ? 'follow' : 'history', end = new AbortController();
  /** @param {unknown} reason */
  const abort = (reason) => end.abort(reason);
  const passOn = () => abort(signal?.reason);

  signal?.throwIfAborted();
  signal?.addEventListener('abort', passOn);
  toldOfClose.add(abort);
  try {
    for (let cursor = 0n, entries; ;) {
      end.signal.throwIfAborted();
      const page = await runAlone(wheel, kind, [[key, start], cursor], end.signal);
      if (typeof page === 'number') throw systemError(page, 'history', HISTORY_FAILURES[-page]);
      [entries, cursor] = page;
      yield* entries.map(toEntry);
      if (entries.length > 0) continue;
      if (!follow) return;
      await sleep(MS_BETWEEN_LOOKS, undefined, { signal: end.signal }).catch(() => {});
    }
  } finally {
    signal?.removeEventListener('abort', passOn);
    toldOfClose.delete(abort);
  }
}
