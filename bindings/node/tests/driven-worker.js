// SPDX-License-Identifier: MIT
// The driver's worker. ../../tests/rig.py says what its handlers do.
/** @import { Event, Wheel } from 'timewheel' */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** @param {Wheel} wheel @param {any} request */
export function work(wheel, { folder, concurrency, time_limit: timeLimit, grace }) {
  /** @param {string} line */
  const note = (line) => appendFileSync(`${folder}/notes`, `${line}\n`);

  /** @param {Event} event @param {AbortSignal} signal */
  async function handle(event, signal) {
    const behaviour = `${event.payload}`;
    note(`start ${event.key} ${event.attempt}`);
    switch (behaviour) {
      case 'ok': return undefined;
      case 'fail': throw new Error('failed');
      case 'crash': return Promise.reject();
      case 'unfinished': return (async function* () { yield; })();
      case 'block':
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
        return sleep(50);
      case 'bury': event.bury(); break;
      case 'again':
        wheel.set(event.key, 0, { payload: 'ok' });
        note(`set ${event.key}`);
    }
    while (existsSync(folder) && !existsSync(`${folder}/gate`)) {
      if (signal.aborted && behaviour !== 'deaf') return note(`told ${event.key}`);
      await sleep(50);
    }
    return undefined;
  }

  const stop = new AbortController(), abort = () => stop.abort();
  process.on('SIGTERM', abort);
  wheel.work(handle, { concurrency, timeLimit, grace, signal: stop.signal })
    .finally(() => process.removeListener('SIGTERM', abort))
    .then(() => note('ended'), (error) => note(`refused ${error.message}`));
}
