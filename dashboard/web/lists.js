// SPDX-License-Identifier: MIT
// Jobs, the dead ones by their error, and schedules.
import { address } from './api.js';
import { confirmAll, confirmCancel, confirmRevive } from './dialogs.js';
import { element } from './dom.js';
import { counted, dateTime, number, relative } from './format.js';
import {
  STATES, aboutSurvey, badge, button, capital, card, choices, empty, errorText, jobLink, literal,
  moment, noSurvey, pager, remark, ruleOf, table, timeOf,
} from './parts.js';

/** @typedef {import('./api.js').Job} Job */
/** @typedef {import('./api.js').Place} Place */
/** @typedef {import('./api.js').Reply & import('./api.js').Paged} Page */
/** @typedef {Page & import('./api.js').Surveyed} SurveyedPage */
/** @typedef {Job & import('./api.js').WithHistory & { next: number[] }} Schedule */

/** @param {import('./dom.js').Child[]} buttons */
const actions = (...buttons) => element('span', { class: 'actions' }, buttons);

/** @param {Place} place */
function filters({ wheel, query: { state, prefix, error } }) {
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    const fields = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget));
    const text = String(fields.get('prefix'));
    const isKey = event.submitter?.dataset.id === 'key' && text;
    event.preventDefault();
    location.hash = isKey ? address(wheel, 'job', { key: text }) :
      address(wheel, 'jobs', { state, prefix: text || null, error });
  };
  return element('div', { class: 'toolbar' },
    choices('State', 'segments', ['', ...STATES].map((each) => [
      capital(each || 'all'), address(wheel, 'jobs', { state: each || null, prefix }),
      each === (state ?? ''),
    ])),
    element('form', { role: 'search', onsubmit },
      element('input', {
        name: 'prefix', type: 'search', value: prefix, placeholder: 'Key, or how it begins',
        'aria-label': 'Key, or how it begins', autocapitalize: 'off', spellcheck: 'false',
      }),
      element('button', {}, 'Filter'), element('button', { 'data-id': 'key' }, 'Find key')));
}

/**
 * @param {Page & { jobs: Job[], has_more: boolean }} reply
 * @param {Place} place
 */
export function jobsView(reply, place) {
  const { wheel, query: { state, prefix, error } } = place;
  const { jobs, total, now } = reply;
  const filter = { wheel, state, prefix, error };
  const mayChange = !reply.is_read_only && total > 0;
  const rows = jobs.map((job) => /** @type {[string, import('./dom.js').Child[]]} */ ([job.key, [
    jobLink(wheel, job.key), badge(job.state), moment(timeOf(job), now), job.attempts,
    job.error === undefined ? '' : element('div', { class: 'clipped' }, errorText(job.error)),
    mayChange && actions(
      job.state === 'dead' && button('Revive', () => confirmRevive(wheel, job.key)),
      button('Cancel', () => confirmCancel(wheel, job))),
  ]]));
  const list = card(`${reply.has_more ? 'More than ' : ''}${counted(total, 'job')}`,
    mayChange && actions(
      state === 'dead' && button('Revive all', () => confirmAll('Revive', filter)),
      error === undefined && button('Cancel all', () => confirmAll('Cancel', filter))),
    error !== undefined && remark('With the error: ', errorText(error)),
    reply.has_more && remark(`These are the first ${number(total)} that the wheel lists, and not `,
      'the soonest. Narrow them by state or by key.'),
    total ? table(['Key', 'State', 'Time', '#Attempts', 'Last error', '#'], rows) :
      empty(state || prefix ? 'No job matches' : 'The wheel is empty', prefix ?
        ['A job that has finished is still found by its whole key: ', jobLink(wheel, prefix)] :
        ['Set one with ', literal(`timewheel -w ${wheel} set KEY 30m`), '.']),
    pager(place, reply));
  list.dataset.id = 'jobs';
  return [filters(place), list];
}

/**
 * @param {SurveyedPage & { groups: { error: string, count: number }[], ungrouped: number }} reply
 * @param {Place} place
 */
export function deadView(reply, place) {
  const { wheel } = place;
  const filter = { wheel, state: 'dead' };
  const mayChange = !reply.is_read_only && reply.total > 0;
  return card('Dead jobs, by their last error',
    mayChange && actions(button('Revive all', () => confirmAll('Revive', filter)),
      button('Cancel all', () => confirmAll('Cancel', filter))),
    noSurvey(reply) || [
      reply.total ? table(['Error', '#Jobs', '#'], reply.groups.map(({ error, count }) => [error, [
        element('a', { href: address(wheel, 'jobs', { state: 'dead', error }), class: 'clipped' },
          errorText(error)),
        number(count),
        mayChange && actions(button('Revive', () => confirmAll('Revive', { ...filter, error }))),
      ]])) : empty('No job is dead', 'A job dies when its last attempt fails, or it is buried.'),
      reply.ungrouped > 0 && remark(`Other errors, beyond these ${number(reply.total)}, are those `,
        `of ${counted(reply.ungrouped, 'job')}.`),
      pager(place, reply), aboutSurvey(reply),
    ]);
}

/**
 * @param {Schedule} job
 * @param {number} now
 */
function lastRun({ history, error }, now) {
  const last = history?.find(({ outcome }) => outcome !== 'gap');
  if (!last) return error === undefined ? 'none is known' : [badge('failed'), errorText(error)];
  return [
    badge(last.outcome), ' ', element('span', { class: 'faint' }, relative(last.time, now)),
    last.error && element('div', { class: 'clipped' }, errorText(last.error)),
  ];
}

/**
 * @param {SurveyedPage & { schedules: Schedule[], repeating: number }} reply
 * @param {Place} place
 */
export function schedulesView(reply, place) {
  const { wheel } = place;
  const headings = ['Key', 'Rule', 'Zone of the rule', 'Next', 'Last run'];
  return card('Jobs that repeat', false, noSurvey(reply) || [
    reply.total ? table(headings, reply.schedules.map((job) => [job.key, [
      jobLink(wheel, job.key), ruleOf(job), job.zone ? literal(job.zone) : '–',
      element('div', {}, job.next.map((time, at) => element('div', { class: at > 0 && 'faint' },
        at ? dateTime(time) : moment(time, reply.now))), !job.next.length && badge(job.state)),
      element('div', {}, lastRun(job, reply.now)),
    ]])) : empty('No job repeats',
      'Set one with ', literal(`timewheel -w ${wheel} set report --cron '0 9 * * *'`), '.'),
    reply.repeating > reply.total &&
      remark(`These are ${number(reply.total)} of ${number(reply.repeating)}.`),
    pager(place, reply), aboutSurvey(reply),
  ]);
}
