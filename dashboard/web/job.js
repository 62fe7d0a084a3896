// SPDX-License-Identifier: MIT
// One job, or the history that it has left.
import { change } from './api.js';
import { act, ask, confirmCancel, confirmRevive } from './dialogs.js';
import { element } from './dom.js';
import { ZONE, counted, dateTime, duration, payload } from './format.js';
import {
  badge, button, capital, card, empty, errorText, facts, literal, moment, remark, ruleOf, table,
  timeOf,
} from './parts.js';

/** @typedef {import('./api.js').Job & { payload: string, data: string, next: number[] }} Job */
/** @typedef {import('./api.js').Reply & import('./api.js').WithHistory & { job?: Job }} Reply */

/** As many as the program sends. */
const MOST_ENTRIES = 100;

/**
 * @param {string} wheel
 * @param {Job} job
 */
function askToMove(wheel, { key, due }) {
  ask({ title: 'Move the job', verb: 'Move' }, element('div', { class: 'field' },
    element('label', { for: 'time' }, `New time, in ${ZONE}`),
    element('input', {
      id: 'time', name: 'time', type: 'datetime-local', step: 1, required: true,
      min: '1970-01-02T00:00', max: '2200-01-01T00:00', value: dateTime(due).replace(' ', 'T'),
    })), async (form) => {
    const time = new Date(String(form.get('time'))).getTime();
    await change('move', { wheel, key, time });
    return `The job is moved to ${dateTime(time)}.`;
  });
}

/**
 * @param {string} wheel
 * @param {Job} job
 */
function actions(wheel, job) {
  const { key, state } = job;
  const waits = state === 'pending' || state === 'due';
  return element('span', { class: 'actions' },
    state === 'pending' &&
      button('Run now', () => act('run-now', { wheel, key }, 'The job is due.')),
    waits && !job.cron && !job.period_ns && button('Move', () => askToMove(wheel, job)),
    state === 'dead' && button('Revive', () => confirmRevive(wheel, key)),
    button('Cancel', () => confirmCancel(wheel, job)));
}

/**
 * @param {Job} job
 * @param {number} now
 */
function details(job, now) {
  const { kind, size, text } = payload(job.payload);
  /** @type {[string, import('./dom.js').Child][]} */
  const pairs = [
    [job.state === 'pending' ? 'Falls due' : 'Was due', moment(timeOf(job), now)],
    ['Attempts', job.attempts],
    ['Repeats', Boolean(job.cron || job.period_ns) && [ruleOf(job), job.zone && ` in ${job.zone}`]],
    ['Next', job.next.length > 0 && job.next.map((time) => element('div', {}, dateTime(time)))],
    ['Data', job.data !== '0' && job.data],
  ];
  return [
    card('Details', false, facts(pairs.filter(([, value]) => value !== false))),
    job.error !== undefined && card('Last error', false, element('pre', {}, errorText(job.error))),
    card('Payload',
      size > 0 && element('span', { class: 'faint' }, `${kind}, ${counted(size, 'byte')}`),
      size ? element('pre', { class: kind.toLowerCase(), tabindex: 0 }, text) :
        remark('It has none.')),
  ];
}

/** @param {boolean} hasHistory */
const absence = (hasHistory) => hasHistory ?
  empty('This job has left the wheel', 'Its history is below. Its payload is not kept.') :
  empty('There is no such job',
    'Check the key. A job that finished before the history begins has left no trace.');

/** @param {Reply} reply */
function historyCard({ history, history_error: error, now }) {
  const known = (/** @type {number} */ ns) => ns < 0 ? '' : duration(ns / 1e6);
  let contents;
  if (error) contents = empty('History could not be read', capital(error));
  else if (!history) contents = remark('Only a wheel that is kept or relayed has one.');
  else if (!history.length) contents = remark('It has no entry for this key.');
  else {
    contents = table(['Time', 'Outcome', '#Attempt', '#Late', '#Ran', 'Error'],
      history.map((entry) => [String(entry.time), entry.outcome === 'gap' ?
        [moment(entry.time, now), badge('gap'), '', '', '', 'Entries may be missing here.'] : [
          moment(entry.time, now), badge(entry.outcome), entry.attempt || '', known(entry.late_ns),
          known(entry.ran_ns), entry.error ? literal(entry.error) : '',
        ]]));
  }
  return card('History', false, contents,
    history?.length === MOST_ENTRIES && remark(`These are the latest ${MOST_ENTRIES}.`));
}

/**
 * @param {Reply} reply
 * @param {import('./api.js').Place} place
 */
export function jobView(reply, { wheel, query: { key } }) {
  const { job } = reply;
  const last = reply.history?.find(({ outcome }) => outcome !== 'gap');
  return [
    element('div', { class: 'toolbar' },
      element('h2', { class: 'key' }, literal(key), ' ', job ? badge(job.state) :
        last && badge(last.outcome)),
      job && !reply.is_read_only && actions(wheel, job)),
    job ? details(job, reply.now) : absence(Boolean(last)),
    historyCard(reply),
  ];
}
