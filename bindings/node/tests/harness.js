// SPDX-License-Identifier: MIT
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

export const PAST = new Date(0);
export const HOUR = 3_600_000;
export const CLOSED = { code: 'ERR_TIMEWHEEL_CLOSED' };
export const PACKAGE = new URL('../src/index.js', import.meta.url).href;

export const run = promisify(execFile);

/** Runs a program that has the package as tw, and gives its output. @param {string} code */
export async function runProgram(code) {
  const program = `import(${JSON.stringify(PACKAGE)}).then(async (tw) => { ${code} })`;
  const { stdout } = await run(process.execPath, ['--expose-gc', '-e', program],
    { timeout: 120_000, killSignal: 'SIGKILL' });
  return stdout.trim();
}

/** Code that runs more code in a thread, and gives its Worker. @param {string} code */
export function inThread(code) {
  const program = `import(${JSON.stringify(PACKAGE)}).then(async (tw) => {
    const { parentPort } = require('node:worker_threads'); ${code} })`;
  return `new (require('node:worker_threads').Worker)(${JSON.stringify(program)}, { eval: true })`;
}

/** @param {() => unknown} condition */
export async function until(condition) {
  for (const end = Date.now() + 60_000; !condition(); await sleep(2)) {
    if (Date.now() > end) throw new Error(`never came true: ${condition}`);
  }
}
