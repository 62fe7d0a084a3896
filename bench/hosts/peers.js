// SPDX-License-Identifier: MIT
// Usage: node peers.js pg-boss|graphile-worker set|work
// As worker.c. To set, it reads lines of a key and a time in seconds.
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';

const require = createRequire(import.meta.url);
const BATCH = 256;
const SET_BATCH = 5000;
const NOTE = 'x'.repeat(70);

/** @typedef {{ key: string, due: Date }} Job */

/** @param {string[]} keys */
const report = (keys) => console.log(keys.join(' '));

/** Half a second is the shortest poll that it allows. */
async function joinBoss() {
  const boss = new (require('pg-boss').PgBoss)({ useListenNotify: true });
  const options = {
    batchSize: BATCH, burstWhenBatchFull: true, pollingIntervalSeconds: 0.5,
    notifyPollingIntervalSeconds: 0.5,
  };
  await boss.start();
  await boss.createQueue('bench', { notify: true });
  return {
    /** @param {Job[]} jobs */
    set: (jobs) => boss.insert('bench', jobs.map(({ key, due }) =>
      ({ data: { key, note: NOTE }, startAfter: due }))),
    work: () => boss.work('bench', options,
      async (/** @type {{ data: { key: string } }[]} */ jobs) =>
        report(jobs.map((job) => job.data.key))),
  };
}

/** It has no handler for a batch, so each turn of the event loop reports one. */
async function joinGraphile() {
  const { Logger, makeWorkerUtils, run } = require('graphile-worker');
  const logger = new Logger(() => () => {});
  const utils = await makeWorkerUtils({ logger });
  const worker = {
    concurrentJobs: 24, pollInterval: 100, localQueue: { size: BATCH }, completeJobBatchDelay: 0,
    failJobBatchDelay: 0,
  };
  /** @type {string[]} */
  const handled = [];
  const bench = (/** @type {{ key: string }} */ { key }) => {
    if (handled.push(key) === 1) setImmediate(() => report(handled.splice(0)));
  };
  await utils.migrate();
  return {
    /** @param {Job[]} jobs */
    set: (jobs) => utils.addJobs(jobs.map(({ key, due }) =>
      ({ identifier: 'bench', payload: { key, note: NOTE }, runAt: due }))),
    work: () => run({ logger, taskList: { bench }, parsedCronItems: [], preset: { worker } }),
  };
}

const [name, verb] = process.argv.slice(2);
const queue = await (name === 'pg-boss' ? joinBoss() : joinGraphile());
if (verb === 'work') {
  await queue.work();
  report([]);
} else {
  const jobs = (await text(process.stdin)).split('\n').filter(Boolean).map((line) => {
    const [key, due] = line.split('\t');
    return { key, due: new Date(Math.round(1000 * Number(due))) };
  });
  while (jobs.length) await queue.set(jobs.splice(0, SET_BATCH));
  process.exit();
}
