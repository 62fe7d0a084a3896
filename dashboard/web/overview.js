// SPDX-License-Identifier: MIT
// All wheels.
import { address } from './api.js';
import { element } from './dom.js';
import { duration, number, visible } from './format.js';
import { STATES, capital, card, empty, keeperBadge, literal, marks, table } from './parts.js';

/** @typedef {import('./api.js').Status & { name: string, error?: string }} Wheel */
/** @typedef {{ cause: string, remedy: string }} Problem */

const RATE_MS = 60000;

/** @type {Map<string, { time: number, delivered: number }[]>} */
const samples = new Map();

/**
 * Over the last minute, or as much of it as this page has seen.
 * @param {string} wheel
 * @param {number} delivered
 * @param {number} time
 */
export function throughput(wheel, delivered, time) {
  const kept = (samples.get(wheel) ?? []).filter((sample) =>
    sample.time > time - RATE_MS && sample.delivered <= delivered);
  const [first] = kept;
  samples.set(wheel, [...kept, { time, delivered }]);
  if (!first || time - first.time < 1000) return '…';
  return `${number(1000 * (delivered - first.delivered) / (time - first.time))}/s`;
}

/** @param {Record<string, number>} counts */
export const oldestWait = (counts) => counts.due ? duration(counts.oldest_due) : '–';

/**
 * @param {Wheel} wheel
 * @param {number} now
 */
function cellsOf(wheel, now) {
  const { name, counts, error } = wheel;
  const figures = !counts ? Array(STATES.length + 2).fill('?') : [
    ...STATES.map((state) => element('a', {
      href: address(name, 'jobs', { state }), class: counts[state] ? `count ${state}` : 'faint',
      'aria-label': `${number(counts[state])} ${state} in ${name}`,
    }, number(counts[state]))),
    oldestWait(counts), throughput(name, counts.delivered, now),
  ];
  return [
    [element('a', { href: address(name), class: 'name' }, name), marks(wheel)], ...figures,
    error ? element('span', { class: 'failure' }, capital(error)) : keeperBadge(wheel),
  ];
}

/** @param {Problem} problem */
const notice = ({ cause, remedy }) => element('div', { class: 'notice', 'data-id': cause },
  element('strong', {}, capital(visible(cause))), element('p', {}, capital(visible(remedy))));

/**
 * @param {import('./api.js').Reply & { wheels: Wheel[], problems: Problem[], unlisted?: string }}
 *   reply
 */
export function overview({ wheels, problems, unlisted, now }) {
  const headings = [
    'Wheel', ...STATES.map((state) => `#${capital(state)}`), '#Oldest wait', '#Delivered', 'Keeper',
  ];
  return [
    element('h1', {}, 'Wheels'), problems.map(notice),
    card('Named wheels that you can open',
      !problems.length && element('span', { class: 'faint' }, 'The doctor finds nothing wrong'),
      wheels.length ? table(headings, wheels.map((wheel) => [wheel.name, cellsOf(wheel, now)])) :
        empty('There are none', unlisted ? literal(unlisted) : [
          'Make one with ', literal('timewheel create orders'), '. For served wheels, start the ',
          'dashboard with their ', literal('TIMEWHEEL_DIR'), '.',
        ])),
  ];
}
