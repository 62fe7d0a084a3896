// SPDX-License-Identifier: MIT
// Runs: test on stock
// As root in a guest. The last test unloads the module, and loads it again.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { test } from 'node:test';
import { open, openPrivate } from 'timewheel';
import { HOUR, inThread, run, runProgram, until } from './harness.js';

test('node_waits_on_a_named_wheel_until_it_is_destroyed', async () => {
  await run('timewheel', ['create', 'node', '--lease', '1h', '--transient']);
  const wheel = open('node'), reader = open('node', { access: 'read' });
  const working = assert.rejects(wheel.work(() => {}), { code: 'ENODEV' });
  assert.throws(() => reader.set('a', 0), { code: 'EBADF' });
  await run('timewheel', ['-w', 'node', 'set', 'order:1', '10ms']);
  await until(() => reader.status().acked === 1);
  await run('timewheel', ['destroy', 'node', '--force']);
  await working;
  wheel.close();
  reader.close();
});

test('node_exits_while_a_sync_waits', async () => {
  await run('timewheel', ['create', 'node', '--lease', '0', '--transient']);
  const keeper = spawn('timewheel', ['-w', 'node', 'keep', '/tmp/node.db'], { stdio: 'ignore' });
  const wheel = open('node');
  try {
    await until(() => wheel.status().keeper === 'current');
    keeper.kill('SIGSTOP');
    wheel.set('a', HOUR);
    const signal = AbortSignal.timeout(100);
    await assert.rejects(wheel.sync({ signal }), { name: 'TimeoutError' });
    const synced = wheel.sync();
    const stuck = "const wheel = tw.open('node'); wheel.read(); wheel.sync();";
    assert.equal(await runProgram(`${stuck}
      const thread = ${inThread(`${stuck} setTimeout(() => parentPort.postMessage(0), 100);`)};
      await require('node:events').once(thread, 'message');
      await thread.terminate();
      console.log('leaving');
      process.exit();
    `), 'leaving');
    keeper.kill('SIGCONT');
    await synced;
    assert.equal(wheel.status().unsaved, 0);
  } finally {
    wheel.close();
    keeper.kill('SIGKILL');
    await once(keeper, 'exit');
    await run('timewheel', ['destroy', 'node', '--force']);
  }
});

test('node_says_why_it_cannot_open', async () => {
  assert.throws(() => open('missing'), { code: 'ENOENT', message: /timewheel create/ });
  await run('rmmod', ['timewheel']);
  try {
    const { stdout, stderr } = await run('timewheel', ['doctor']).catch((error) => error);
    for (const opening of [open, openPrivate, () => open('node')]) {
      assert.throws(opening, (/** @type {Error} */ { message }) => {
        const cause = /^ENOENT: open: ([^;]*module[^;]*);/.exec(message)?.[1];
        return cause !== undefined && (stdout + stderr).includes(cause);
      });
    }
  } finally {
    await run('insmod', ['/run/timewheel.ko']);
  }
});
