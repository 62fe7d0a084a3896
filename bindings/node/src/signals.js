// SPDX-License-Identifier: MIT
// SIGTERM and SIGINT. They stop the workers unless the program listens for them itself.

/** @typedef {{ stopping: boolean, stop(): void, endGrace(): void }} Stoppable */

const SIGNALS = /** @type {const} */ (['SIGTERM', 'SIGINT']);
/** What the program has to exit by itself, once its workers have stopped for a signal. */
const MS_TO_EXIT = 1000;

/** @type {Set<Stoppable>} */
const workers = new Set();
/** @type {NodeJS.Signals | undefined} One that would have ended the process. */
let putOff;

/** @param {NodeJS.Signals} signal */
function receive(signal) {
  const isHandled = process.listenerCount(signal) > 0;
  if (!isHandled) putOff = signal;
  for (const worker of workers) {
    if (worker.stopping) worker.endGrace();
    else if (!isHandled) worker.stop();
  }
  queueMicrotask(listen);
}

/** First and once, so that the program's own listeners find themselves alone. */
function listen() {
  for (const signal of SIGNALS) {
    if (workers.size === 0) process.removeListener(signal, receive);
    else if (!process.listeners(signal).includes(receive)) {
      process.prependOnceListener(signal, receive);
    }
  }
}

/** @param {Stoppable} worker */
export function obeySignals(worker) {
  workers.add(worker);
  listen();
}

/** @param {Stoppable} worker */
export function stopObeying(worker) {
  workers.delete(worker);
  listen();
  if (workers.size > 0 || !putOff) return;
  const signal = putOff;
  putOff = undefined;
  setTimeout(() => process.kill(process.pid, signal), MS_TO_EXIT).unref();
}
