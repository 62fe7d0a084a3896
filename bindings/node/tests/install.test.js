// SPDX-License-Identifier: MIT
// By the manual's own steps, outside the checkout and with no network.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { run } from './harness.js';

const TOP = fileURLToPath(new URL('../../..', import.meta.url));
const work = mkdtempSync(`${tmpdir()}/timewheel-node-`);
const env = {
  ...process.env, CFLAGS: '-O0', npm_config_cache: `${work}/cache`, npm_config_offline: 'true',
  npm_config_audit: 'false',
};
after(() => rmSync(work, { recursive: true }));

/** @param {string} name @param {string} source */
async function installAndRun(name, source) {
  const cwd = `${work}/${name}`;
  mkdirSync(cwd);
  writeFileSync(`${cwd}/package.json`, '{ "type": "module" }');
  const manual = readFileSync(`${TOP}/docs/node.md`, 'utf8');
  const steps = /```sh\n(.*?)\n[^\n]*shop.js/s.exec(manual)?.[1]
    .replace('git+file:///path/to/timewheel', '"$0"') ?? 'false';
  await run('bash', ['-ec', steps, source], { cwd, env });
  cpSync(`${cwd}/node_modules/timewheel/bindings/node/examples/shop.js`, `${cwd}/shop.js`);
  const { stdout } = await run(process.execPath, ['shop.js'], { cwd });
  assert.deepEqual(stdout.replace(/ [-0-9a-f]{36}/g, '').trim().split('\n').sort(), [
    'cancelled (flaky) at attempt 2', 'cancelled (plain) at attempt 1',
    'cancelled (slow) at attempt 1', 'dead (poison)',
  ]);
}

test('it_installs_from_npm_pack', async () => {
  const { stdout } = await run('npm', ['pack', '--json', TOP], { cwd: work, env });
  const [{ filename, version }] = Object.values(JSON.parse(stdout));
  assert.ok(readFileSync(`${TOP}/chardev.c`, 'utf8').includes(`MODULE_VERSION("${version}")`));
  await installAndRun('packed', `${work}/${filename}`);
});

test('it_installs_from_a_git_url', async () => {
  // A repository of the files as they are now, committed or not.
  const git = ['--git-dir', `${work}/source.git`, '-c', 'user.name=test', '-c', 'user.email='];
  await run('git', ['init', '--bare', `${work}/source.git`]);
  await run('git', [...git, '--work-tree', TOP, 'add', '.'], { cwd: TOP });
  await run('git', [...git, '--work-tree', TOP, 'commit', '-qm', 'Source'], { cwd: TOP });
  await installAndRun('cloned', `git+file://${work}/source.git`);
});

test('the_build_names_a_missing_package', async () => {
  const build = [`${TOP}/bindings/node/build.js`];
  for (const [debianPackage, change] of Object.entries({
    'libglib2.0-dev': { PKG_CONFIG_LIBDIR: work, PKG_CONFIG_PATH: '' },
    'pkg-config': { PATH: work },
    'build-essential': { CC: `${work}/cc` },
  })) {
    await assert.rejects(run(process.execPath, build, { env: { ...env, ...change } }),
      { code: 1, stderr: new RegExp(`apt install ${debianPackage}`) });
  }
});
