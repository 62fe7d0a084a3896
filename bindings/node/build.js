// SPDX-License-Identifier: MIT
// Usage: node build.js [libtimewheel.a]
// Compiles the addon, with the library's sources unless it is given the library.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** @param {string} what @param {string} debianPackage @returns {never} */
function lacking(what, debianPackage) {
  console.error(`timewheel needs ${what}. On Debian: apt install ${debianPackage}`);
  process.exit(1);
}

/** @param {string} text */
const words = (text) => text.split(/\s+/).filter(Boolean);

/** @param {string} folder */
const sourcesIn = (folder) =>
  readdirSync(folder).filter((name) => name.endsWith('.c')).map((name) => `${folder}/${name}`);

const library = process.argv.slice(2).map((path) => resolve(path));
process.chdir(fileURLToPath(new URL('../..', import.meta.url)));

const headers = resolve(process.execPath, '../../include/node');
if (!existsSync(`${headers}/node_api.h`)) lacking(`Node's headers in ${headers}`, 'libnode-dev');
const glib = spawnSync('pkg-config', ['--cflags', '--libs', 'glib-2.0'], { encoding: 'utf8' });
if (glib.error) lacking('pkg-config', 'pkg-config');
if (glib.status !== 0) lacking("GLib's headers", 'libglib2.0-dev');

mkdirSync('build/node', { recursive: true });
const [compiler = 'cc', ...compilerFlags] = words(process.env.CC ?? '');
const compiled = spawnSync(compiler, [
  ...compilerFlags, '-std=gnu11', '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-D_TIME_BITS=64',
  '-I.', '-Ilib', '-Iinclude/uapi',
  '-isystem', headers, '-fPIC', '-fvisibility=hidden', '-shared', '-pthread',
  // A sync's thread can outlive the worker thread that loaded this code.
  '-Wl,-z,nodelete',
  ...words(process.env.CFLAGS ?? '-O2'), '-o', 'build/node/timewheel.node',
  ...sourcesIn('bindings/node/addon'),
  ...(library.length ? library : [...sourcesIn('lib'), ...sourcesIn('engine'), 'wheel.c']),
  ...words(glib.stdout),
], { stdio: 'inherit' });
if (compiled.error) lacking(`the C compiler ${compiler}`, 'build-essential');
process.exitCode = compiled.status ?? 1;
