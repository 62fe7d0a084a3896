// SPDX-License-Identifier: MIT
// Usage: node client.js timewheel|BullMQ SOCKET CONCURRENCY JOBS
// As client.c, but it takes jobs through each package's worker.
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

/** The 100 bytes of bench/jobs/queue.c, once they are JSON. */
const ORDER = {
  order: 'A-1029384756', customer: 'c-5647382910', total: 129.95, currency: 'EUR', then: 'cancel_1',
};

const [name, path] = process.argv.slice(2);
const [concurrency, jobs] = process.argv.slice(4).map(Number);
const unusedKeys = Array.from({ length: jobs }, () => randomUUID());
const now = process.hrtime.bigint;

/** BullMQ turns each job's data into JSON and back, so this does too. */
async function joinWheel() {
  const wheel = (await import('../../bindings/node/src/index.js')).open('jobs');
  return {
    set: (key, delay) => wheel.set(key, delay, { payload: JSON.stringify(ORDER) }),
    setMany: (keys, when) =>
      wheel.setMany(keys.map((key) => ({ key, when, payload: JSON.stringify(ORDER) }))),
    work(left, handle) {
      const stop = new AbortController();
      return wheel.work((event) => {
        handle(JSON.parse(event.payload));
        if (--left === 0) stop.abort();
      }, { concurrency, signal: stop.signal });
    },
    settle: () => wheel.sync(),
    held() {
      const { pending, due, leased, dead } = wheel.status();
      return pending + due + leased + dead;
    },
  };
}

function joinBullMQ() {
  const require = createRequire(import.meta.url);
  const { Queue, Worker } = require('bullmq');
  const { Redis } = require('ioredis');
  const connection = new Redis({ path, maxRetriesPerRequest: null });
  const queue = new Queue('jobs', { connection, defaultJobOptions: { removeOnComplete: true } });
  let worker;
  return {
    set: (jobId, delay) => queue.add('job', ORDER, { jobId, delay }),
    setMany: (keys, delay) =>
      queue.addBulk(keys.map((jobId) => ({ name: 'job', data: ORDER, opts: { jobId, delay } }))),
    work: (left, handle) => new Promise((resolve, reject) => {
      worker = new Worker('jobs', async (job) => handle(job.data), { connection, concurrency });
      worker.on('completed', () => --left === 0 && resolve()).on('error', reject);
    }),
    settle() {},
    async held() {
      await worker?.close();
      return queue.getJobCountByTypes('waiting', 'delayed', 'active', 'completed', 'failed');
    },
  };
}

const queue = await (name === 'BullMQ' ? joinBullMQ() : joinWheel());

async function set(times, left, batch, delay, gap) {
  await Promise.all(Array.from({ length: concurrency }, async () => {
    while (left > 0) {
      const keys = unusedKeys.splice(-Math.min(left, batch));
      left -= keys.length;
      if (gap) await sleep(gap);
      const start = now();
      await (batch === 1 ? queue.set(keys[0], delay * 1000) : queue.setMany(keys, delay * 1000));
      times.push(start, now());
    }
  }));
}

function work(times, count) {
  return queue.work(count, ({ order }) => {
    if (order !== ORDER.order) throw new Error('a job has lost its payload');
    const time = now();
    times.push(time, time);
  });
}

console.log(`${await queue.held()}`);
for await (const order of createInterface(process.stdin)) {
  const [verb, ...numbers] = order.split(' '), times = [];
  await (verb === 'set' ? set : work)(times, ...numbers.map(Number));
  await queue.settle();
  console.log(`${times.join(' ')} ${now()} ${await queue.held()}`);
}
process.exit();
