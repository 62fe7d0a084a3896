// SPDX-License-Identifier: MIT
// The driver's worker. ../../tests/rig.py says what its handlers do.
/** @import { Event, Handler, Wheel } from 'timewheel' */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const unprintable = new Error('never shown');
for (const name of ['stack', 'message']) {
  Object.defineProperty(unprintable, name, { get() { throw unprintable; } });
}

/** @param {Wheel} wheel @param {any} request */
export function work(wheel, { folder, concurrency, time_limit: timeLimit, grace, prefixes }) {
  /** @param {string} line */
  const note = (line) => appendFileSync(`${folder}/notes`, `${line}\n`);

  /** @param {Event} event @param {AbortSignal} signal */
  async function handle(event, signal) {
    const behaviour = `${event.payload}`;
    note(`start ${event.key} ${event.attempt}`);
    switch (behaviour) {
      case 'ok': return undefined;
      case 'fail': throw new Error('failed');
      case 'garbled': throw new Error(`a\0b\udc80c${'é'.repeat(5000)}`);
      case 'unprintable': throw unprintable;
      case 'crash': return Promise.reject();
      case 'unfinished': return (async function* () { yield; })();
      case 'block':
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
        return sleep(50);
      case 'other':
        await wheel.setAsync('other', 0, { payload: 'ok' });
        return note(`set ${event.key}`);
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

  /** @param {string} prefix @returns {[string, Handler]} */
  const route = (prefix) => [prefix, (event, signal) => {
    note(`by ${prefix} ${event.key}`);
    return handle(event, signal);
  }];
  const handlers = prefixes ? Object.fromEntries(prefixes.map(route)) : handle;

  const stop = new AbortController(), abort = () => stop.abort();
  process.on('SIGTERM', abort);
  wheel.work(handlers, { concurrency, timeLimit, grace, signal: stop.signal })
    .finally(() => process.removeListener('SIGTERM', abort))
    .then(() => note('ended'), (error) => note(`refused ${error.message}`));
}
