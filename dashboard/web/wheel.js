// SPDX-License-Identifier: MIT
// One wheel.
import { address } from './api.js';
import { chart } from './charts.js';
import { act } from './dialogs.js';
import { element } from './dom.js';
import { counted, dateTime, duration, number } from './format.js';
import { oldestWait, throughput } from './overview.js';
import {
  STATES, aboutSurvey, button, capital, card, choices, empty, keeperBadge, marks, noSurvey, remark,
} from './parts.js';
import { settingsCard } from './settings.js';

/** @typedef {import('./api.js').Place} Place */
/** @typedef {{ start: number, step: number }} Steps */
/** @typedef {Steps & { done: number[], failed: number[] } & Lateness} Past */
/** @typedef {{ late_mean: (number | null)[], late_most: (number | null)[] }} Lateness */
/**
 * @typedef {object} Details
 * @property {import('./settings.js').Settings} settings
 * @property {Record<string, Steps & { runs: number[] }>} [next]
 * @property {Record<string, Past>} [last]
 * @property {number} [history_since]
 * @property {number} [history_gap]
 * @property {string} [history_error]
 */
/**
 * @typedef {import('./api.js').Reply & import('./api.js').Status & import('./api.js').Surveyed &
 *   Details} Wheel
 */

/** @param {number[]} counts */
const sum = (counts) => counts.reduce((total, count) => total + count, 0);

/**
 * The span that the address has chosen, and links to the others.
 * @param {Place} place
 * @param {string} name
 * @param {string[]} spans
 * @returns {[string, Node]}
 */
function chooseSpan({ wheel, query }, name, spans) {
  const chosen = spans.includes(query[name]) ? query[name] : spans[0];
  return [chosen, choices(`The ${name}`, 'segments', spans.map((span) =>
    [capital(span), address(wheel, 'wheel', { ...query, [name]: span }), span === chosen]))];
}

/**
 * @param {Wheel} reply
 * @param {string} wheel
 */
function tiles({ counts, now }, wheel) {
  /** @type {(label: string, value: string, state?: string) => Node} */
  const tile = (label, value, state) => element(state ? 'a' : 'div', {
    class: 'tile', href: state && address(wheel, 'jobs', { state }),
  }, element('span', { class: 'faint' }, label),
  element('strong', { class: state && counts?.[state] ? `count ${state}` : false }, value));
  return counts && element('div', { class: 'tiles' },
    STATES.map((state) => tile(capital(state), number(counts[state]), state)),
    tile('Oldest wait', oldestWait(counts)),
    tile('Delivered', throughput(wheel, counts.delivered, now)));
}

/**
 * @param {Wheel} reply
 * @param {Place} place
 */
function outlook(reply, place) {
  const [span, links] = chooseSpan(place, 'next', ['hour', 'day', 'week']);
  const next = reply.next?.[span];
  const summary = next && `${counted(sum(next.runs), 'run')} in the next ${span}`;
  return card('Falls due', links, noSurvey(reply) || (next && summary && [
    remark(summary, `, by ${duration(next.step)}. A job that repeats counts each time.`),
    chart('next', summary,
      { ...next, series: [{ label: 'Runs', color: 'accent', data: next.runs }] }),
    aboutSurvey(reply),
  ]));
}

/** @param {Wheel} reply */
function noHistory(reply) {
  const { last, history_error: error, settings } = reply;
  if (error) return empty('History could not be read', capital(error));
  if (!settings.history_ns || !settings.history_rows) {
    return empty('History is off', 'These charts are drawn from it. Turn it on in the settings.');
  }
  return noSurvey(reply) ||
    (!last && empty('There is no history', 'Only a wheel that is kept or relayed has one.'));
}

/**
 * @param {Wheel} reply
 * @param {Place} place
 */
function past(reply, place) {
  const [span, links] = chooseSpan(place, 'last', ['hour', 'day']);
  const last = reply.last?.[span];
  const absent = noHistory(reply);
  if (absent || !last) return card('Done and failed', false, absent);
  const { history_since: since = 0, history_gap: gap = 0 } = reply;
  const latest = Math.max(...last.late_most.map((ms) => ms ?? -1));
  const outcomes = `${number(sum(last.done))} done and ${number(sum(last.failed))} failed`;
  const lateness = latest < 0 ? 'No first attempt has ended' :
    `First attempts began up to ${duration(latest)} late`;
  return element('div', { class: 'pair' },
    card('Done and failed', links, remark(outcomes,
      since > last.start + last.step ? ` since ${dateTime(since)}.` : ` in the last ${span}.`,
      gap > last.start && ` Some may be missing before ${dateTime(gap)}.`),
    chart('outcomes', outcomes, {
      ...last,
      series: [
        { label: 'Done', color: 'good', data: last.done },
        { label: 'Failed', color: 'bad', data: last.failed },
      ],
    })),
    card('Lateness', false, remark(lateness, '.'), chart('lateness', lateness, {
      ...last,
      isOfDurations: true,
      series: [
        { label: 'Mean', color: 'accent', data: last.late_mean },
        { label: 'Most', color: 'warm', data: last.late_most },
      ],
    })));
}

/**
 * @param {Wheel} reply
 * @param {Place} place
 */
export function wheelView(reply, place) {
  const { wheel } = place;
  const [verb, done] = reply.is_paused ? ['Resume', 'Jobs are delivered again.'] :
    ['Pause', 'No job is delivered until you resume.'];
  const toggle = button(verb, () => act(verb.toLowerCase(), { wheel }, done));
  toggle.dataset.id = 'pause';
  return [
    element('div', { class: 'toolbar' },
      element('span', {},
        element('span', { class: 'faint' }, reply.is_relayed ? 'Relay' : 'Keeper'),
        keeperBadge(reply), marks(reply)),
      !reply.is_read_only && toggle),
    tiles(reply, wheel), outlook(reply, place), past(reply, place),
    settingsCard(wheel, reply.settings, reply.is_read_only),
  ];
}
