// SPDX-License-Identifier: MIT
// Shows the view that the address names, and keeps it up to date.
import { Refusal, address, currentPlace, look, rememberToken } from './api.js';
import { drawCharts } from './charts.js';
import { byId, element, show } from './dom.js';
import { ZONE, dateTime, visible } from './format.js';
import { jobView } from './job.js';
import { deadView, jobsView, schedulesView } from './lists.js';
import { overview } from './overview.js';
import { badge, choices, empty } from './parts.js';
import { wheelView } from './wheel.js';

/** @typedef {import('./api.js').Place} Place */
/** @typedef {import('./dom.js').Child} Child */

const INTERVAL_MS = 2000;
/** A slow view is asked for less often, so that many tabs do not keep the wheel busy. */
const REST_FACTOR = 20;
const MOST_INTERVAL_MS = 20000;
const TABS = [['Summary', 'wheel'], ['Jobs', 'jobs'], ['Dead', 'dead'], ['Schedules', 'schedules']];

/** @type {Map<string, (reply: any, place: Place) => Child>} each is also the name of its call */
const VIEWS = new Map(Object.entries({
  wheels: overview, wheel: wheelView, jobs: jobsView, dead: deadView, schedules: schedulesView,
  job: jobView,
}));

/** What is on show: its address, and when it was fetched. */
let shown = { hash: '', view: '', time: 0 };
let timer = 0;
let latestRefresh = 0;

/** @param {boolean} isReadOnly */
function showHeader(isReadOnly) {
  show(byId('top'),
    element('a', { href: '#/', class: 'brand' }, element('img', { src: 'icon.svg', alt: '' }),
      'timewheel'),
    isReadOnly && badge('read-only'), element('span', { class: 'faint' }, `Times are in ${ZONE}`));
}

/**
 * @param {Place} place
 * @param {Child} contents
 */
function showView({ wheel, view, query }, contents) {
  const tab = view === 'job' ? 'jobs' : view;
  const isNewView = shown.view !== `${wheel}/${view}`;
  const isNewPage = shown.hash !== location.hash && 'page' in query;
  show(byId('view'), wheel && [
    element('h1', {}, element('a', { href: '#/' }, 'Wheels'), ' / ', wheel),
    choices('Views', 'tabs', TABS.map(([text, to]) => [text, address(wheel, to), to === tab])),
  ], element('div', { class: 'stack', 'data-id': `${wheel}/${view}` }, contents));
  drawCharts();
  document.title = [visible(query.key ?? ''), wheel, 'timewheel'].filter(Boolean).join(' · ');
  if (shown.hash !== location.hash) document.forms[0]?.reset();
  if (isNewView || isNewPage) scrollTo(0, history.state?.top ?? 0);
  if (isNewView && shown.view && document.activeElement === document.body) {
    byId('view').focus({ preventScroll: true });
  }
  shown = { hash: location.hash, view: `${wheel}/${view}`, time: 0 };
}

function tokenForm() {
  const field = element('input', {
    name: 'token', type: 'password', required: true, 'aria-label': 'Address or token',
  });
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    rememberToken(String(new FormData(/** @type {HTMLFormElement} */ (event.target)).get('token')));
    refresh();
  };
  return element('div', { class: 'empty' }, element('strong', {}, 'This page needs its token'),
    element('p', {}, 'Paste the address that timewheel-dashboard printed, or the token itself. ',
      'Without --token-file there is a new one at each start.'),
    element('form', { onsubmit }, field, element('button', { class: 'primary' }, 'Open')));
}

/**
 * What was fetched before stays on show, and is marked as old.
 * @param {Place} place
 * @param {Refusal} refusal
 */
function showFailure(place, { status, message }) {
  const isOld = shown.time > 0 && shown.hash === location.hash && status !== 401;
  show(byId('alert'), isOld && element('p', {},
    element('strong', {}, `Out of date since ${dateTime(shown.time)}. `), message));
  byId('view').classList.toggle('old', isOld);
  if (status === 401) showView({ wheel: '', view: 'token', query: {} }, tokenForm());
  else if (!isOld) {
    showView(place, empty('This cannot be shown', message, ' ',
      element('a', { href: '#/' }, 'See all wheels')));
  }
}

async function refresh() {
  if (location.hash.startsWith('#token=')) {
    rememberToken(location.hash);
    history.replaceState(null, '', '#/');
  }
  const [place, turn, start] = [currentPlace(), ++latestRefresh, performance.now()];
  const draw = VIEWS.get(place.view);
  clearTimeout(timer);
  const reply = !draw ? new Refusal('there is no such view', 404) :
    await look(place.view, { ...place.query, wheel: place.wheel }).catch((refusal) => refusal);
  if (turn !== latestRefresh) return;
  const rest = Math.min(REST_FACTOR * (performance.now() - start), MOST_INTERVAL_MS);
  const isWhole = !(reply instanceof Refusal) && (reply.survey?.made ?? !reply.survey);
  if (!document.hidden) timer = setTimeout(refresh, Math.max(isWhole ? rest : 0, INTERVAL_MS));
  if (!draw || reply instanceof Refusal) return showFailure(place, reply);
  show(byId('alert'));
  byId('view').classList.remove('old');
  showHeader(reply.is_read_only);
  showView(place, draw(reply, place));
  shown.time = Date.now();
}

showHeader(false);
addEventListener('hashchange', refresh);
addEventListener('changed', refresh);
// On Back the browser would scroll before the view is there, so the place is noted on leaving.
addEventListener('click', () => history.replaceState({ top: scrollY }, ''));
document.addEventListener('visibilitychange', () => document.hidden || refresh());
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawCharts);
refresh();
