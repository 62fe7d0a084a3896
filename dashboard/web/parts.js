// SPDX-License-Identifier: MIT
// What several views are made of.
import { address } from './api.js';
import { element } from './dom.js';
import { counted, dateTime, duration, number, relative, visible } from './format.js';

/** @typedef {import('./dom.js').Child} Child */

export const STATES = ['pending', 'due', 'leased', 'dead'];

/** @type {Record<string, string>} */
const TONES = { due: 'warm', leased: 'busy', dead: 'bad', done: 'good', failed: 'warm' };

/** @type {Record<string, [string, string]>} */
const KEEPERS = {
  none: ['not kept', ''], current: ['current', 'good'], catching_up: ['catching up', 'warm'],
  restoring: ['restoring', 'warm'], half_restored: ['half restored', 'bad'],
};

/** @param {string} word */
export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/**
 * @param {string} text
 * @param {string} tone
 */
export const badge = (text, tone = TONES[text] ?? '') =>
  element('span', { class: `badge ${tone}` }, text);

/** @param {import('./api.js').Status} status */
export const keeperBadge = (status) => badge(...KEEPERS[status.keeper] ?? [status.keeper, 'bad']);

/** @param {import('./api.js').Status} status */
export const marks = (status) => [
  status.is_paused && badge('paused', 'warm'), status.is_throttled && badge('throttled', 'warm'),
  status.is_relayed && badge('relayed'),
];

/**
 * A key, a rule or an error.
 * @param {string} text
 */
export const literal = (text) => element('bdi', { class: 'literal' }, visible(text));

/** @param {string | undefined} error */
export function errorText(error) {
  if (error === undefined) return '';
  return error ? literal(error) : element('span', { class: 'faint' }, 'no reason was given');
}

/**
 * @param {string} wheel
 * @param {string} key
 */
export const jobLink = (wheel, key) =>
  element('a', { href: address(wheel, 'job', { key }) }, literal(key));

/**
 * @param {number} time
 * @param {number} now
 */
export const moment = (time, now) => element('span', { class: 'moment' },
  element('time', { datetime: new Date(time).toISOString() }, dateTime(time)), ' ',
  element('span', { class: 'faint' }, relative(time, now)));

/** @param {import('./api.js').Job} job */
export const timeOf = (job) => job.state === 'pending' ? job.due : job.deadline;

/** @param {import('./api.js').Job} job */
export const ruleOf = (job) =>
  job.cron ? literal(job.cron) : `every ${duration(job.period_ns / 1e6)}`;

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {string} kind
 */
export const button = (label, onclick, kind = '') =>
  element('button', { type: 'button', class: kind, 'data-id': label, onclick }, label);

/**
 * @param {string} title
 * @param {Child} controls
 * @param {Child[]} contents
 */
export const card = (title, controls, ...contents) =>
  element('section', { class: 'card', 'data-id': title },
    element('header', {}, element('h2', {}, title), controls), contents);

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => element('div', { class: 'empty' },
  element('strong', {}, title), element('p', {}, advice));

/** @param {Child[]} text */
export const remark = (...text) => element('p', { class: 'remark' }, text);

/** @param {[string, Child][]} pairs */
export const facts = (pairs) => element('dl', { class: 'facts' }, pairs.map(([name, value]) =>
  element('div', { 'data-id': name }, element('dt', {}, name), element('dd', {}, value))));

/**
 * Links, of which the reader is at one.
 * @param {string} label
 * @param {string} kind
 * @param {[string, string, boolean][]} links each has its text, its address and whether it is that
 */
export const choices = (label, kind, links) =>
  element('nav', { class: kind, 'aria-label': label }, links.map(([text, href, isCurrent]) =>
    element('a', { href, 'aria-current': isCurrent && 'true' }, text)));

/**
 * A heading that begins with # is that of numbers.
 * @param {string[]} headings
 * @param {[string, Child[]][]} rows each has its identity and its cells
 */
export function table(headings, rows) {
  const names = headings.map((heading) => heading.replace('#', ''));
  const kinds = headings.map((heading) => heading.startsWith('#') && 'number');
  return element('table', {},
    element('thead', {}, element('tr', {}, names.map((name, column) =>
      element('th', { scope: 'col', class: kinds[column] }, name)))),
    element('tbody', {}, rows.map(([id, cells]) =>
      element('tr', { 'data-id': id }, cells.map((cell, column) =>
        element('td', { class: kinds[column], 'data-label': names[column] }, cell))))));
}

/**
 * @param {import('./api.js').Place} place
 * @param {import('./api.js').Paged} reply
 */
export function pager({ wheel, view, query }, { page, pages }) {
  /** @type {(text: string, to: number) => Child} */
  const link = (text, to) => element('a', {
    class: 'button', href: to >= 1 && to <= pages && address(wheel, view, { ...query, page: to }),
  }, text);
  return pages > 1 && element('nav', { class: 'pager', 'aria-label': 'Pages' },
    link('Previous', page - 1), `Page ${number(page)} of ${number(pages)}`, link('Next', page + 1));
}

/**
 * What stands in for a survey that is not there; or false.
 * @param {import('./api.js').Surveyed} reply
 */
export function noSurvey({ survey }) {
  if (survey.error) return empty('The jobs could not be read', capital(survey.error));
  return !survey.made && empty('Looking through the jobs…', 'This fills in by itself.');
}

/** @param {import('./api.js').Surveyed & import('./api.js').Reply} reply */
export function aboutSurvey({ survey: { made, only_of: onlyOf }, now }) {
  return [
    onlyOf && remark(`This covers only the first ${counted(onlyOf, 'job')} that the wheel lists.`),
    made && now - made > 5000 && remark(`As of ${relative(made, now)}.`),
  ].map((part) => part || false);
}
