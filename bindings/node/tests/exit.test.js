// SPDX-License-Identifier: MIT
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { inThread, runProgram } from './harness.js';

test('only_a_wait_keeps_the_process_alive', async () => {
  assert.equal(await runProgram(`
    const wheel = tw.inProcess();
    wheel.set('later', 3600000);
    wheel.set('soon', 100);
    setTimeout(gc, 10);
    console.log((await wheel.read({ timeout: 3600000 }))[0].key);
    await wheel.read({ signal: AbortSignal.timeout(10) }).catch((error) => console.log(error.name));
  `), 'soon\nTimeoutError');
});

test('the_process_exits_while_it_and_a_thread_wait', async () => {
  assert.equal(await runProgram(`
    tw.inProcess().read();
    ${inThread("tw.inProcess().read(); setTimeout(() => parentPort.postMessage(0), 20);")}
      .on('message', () => { console.log('leaving'); process.exit(); });
  `), 'leaving');
});

test('threads_end_while_they_wait_and_leak_no_descriptor', async () => {
  const busy = `const wheel = tw.inProcess(); wheel.read();
    (async () => { for (;;) await wheel.sync().catch(() => {}); })();`;
  assert.equal(await runProgram(`
    const { once } = require('node:events');
    const count = () => require('node:fs').readdirSync('/proc/self/fd').length;
    const round = async () => {
      const thread = ${inThread(`${busy} setTimeout(() => parentPort.postMessage(0), 10);`)};
      await once(thread, 'message');
      await thread.terminate();
      await once(${inThread(`${busy} setTimeout(process.exit, 10);`)}, 'exit');
    };
    await round();
    await new Promise((resolve) => setTimeout(resolve, 200));
    const before = count();
    for (let i = 0; i < 3; i++) await round();
    for (let i = 0; i < 100; i++) tw.inProcess();
    while (count() > before) await new Promise((resolve) => setTimeout(resolve, 10, gc()));
    console.log('none left');
  `), 'none left');
});
