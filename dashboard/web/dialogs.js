// SPDX-License-Identifier: MIT
// Asking before a change, and saying how it went.
import { change, look } from './api.js';
import { byId, element } from './dom.js';
import { counted } from './format.js';
import { button, literal } from './parts.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {import('./api.js').Parameters} Parameters */

const TOAST_MS = 6000;
let toastTimer = 0;

const dialog = /** @type {HTMLDialogElement} */ (byId('dialog'));
// The browser's Back works under a dialog, which would then seem to be about another view.
addEventListener('hashchange', () => dialog.close());

/**
 * @param {string} text
 * @param {string} tone
 */
function tell(text, tone = '') {
  byId('toast').replaceChildren(element('p', { class: tone }, text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId('toast').replaceChildren(), TOAST_MS * (tone ? 3 : 1));
  dispatchEvent(new Event('changed'));
}

/** @param {unknown} error */
const tellFailure = (error) => tell(/** @type {Error} */ (error).message, 'bad');

/**
 * For a change that needs no question.
 * @param {string} call
 * @param {Parameters} parameters
 * @param {string} done
 */
export const act = (call, parameters, done) =>
  change(call, parameters).then(() => tell(done), tellFailure);

/**
 * The focus starts on the first field or on "Back", so a stray Enter destroys nothing.
 * @param {{ title: string, verb: string, kind?: string }} words
 * @param {Child} contents
 * @param {(fields: FormData) => Promise<string>} perform returns what to tell the reader
 */
export function ask({ title, verb, kind = 'primary' }, contents, perform) {
  const failure = element('p', { class: 'failure', role: 'alert' });
  const submit = element('button', { class: kind }, verb);
  const form = element('form', {
    onsubmit: async (/** @type {Event} */ event) => {
      event.preventDefault();
      submit.disabled = true;
      try {
        tell(await perform(new FormData(form)));
        if (form.isConnected) dialog.close();
      } catch (error) {
        failure.textContent = /** @type {Error} */ (error).message;
        if (!dialog.open || !form.isConnected) tellFailure(error);
      }
      submit.disabled = false;
    },
  }, element('h2', { id: 'dialog-title' }, title), contents, failure,
  element('footer', {}, button('Back', () => dialog.close()), submit));
  dialog.replaceChildren(form);
  dialog.showModal();
}

/**
 * @param {string} wheel
 * @param {import('./api.js').Job} job as the reader saw it
 */
export function confirmCancel(wheel, { key, state }) {
  ask({ title: 'Cancel 1 job?', verb: 'Cancel the job', kind: 'danger' },
    element('p', {}, literal(key), ' is removed with its payload. This cannot be undone.'),
    () => change('cancel', { wheel, key, state }).then((found) => found.state === 'leased' ?
      'The job is cancelled, but a worker has already begun it.' : 'The job is cancelled.'));
}

/**
 * @param {string} wheel
 * @param {string} key
 */
export function confirmRevive(wheel, key) {
  ask({ title: 'Revive 1 job?', verb: 'Revive the job' },
    element('p', {}, literal(key), ' becomes due, from attempt 1.'),
    () => change('revive', { wheel, key }).then(() => 'The job is revived.'));
}

/**
 * @param {'Revive' | 'Cancel'} verb
 * @param {{ wheel: string, state?: string, prefix?: string, error?: string }} filter
 */
export async function confirmAll(verb, filter) {
  const { wheel, state, prefix, error } = filter;
  const [kind, done, effect] = verb === 'Revive' ?
    ['primary', 'Revived', 'They become due, from attempt 1.'] :
    ['danger', 'Cancelled', 'They are removed with their payloads. This cannot be undone.'];
  const { hash } = location;
  const reply = await look('count', filter).catch(tellFailure);
  // A count that comes late must not take the place of another question.
  if (!reply || dialog.open || location.hash !== hash) return;
  if (!reply.count) return tell('No job matches any longer.');
  const jobs = counted(reply.count, 'job');
  ask({ title: `${verb} ${jobs}?`, verb: `${verb} ${jobs}`, kind }, [
    element('p', {}, `That is every ${state ? `${state} ` : ''}job of `, literal(wheel),
      prefix && [' whose key begins with ', literal(prefix)],
      error !== undefined && ' with this error', ', and any that comes to match meanwhile.'),
    error && element('pre', {}, literal(error)), element('p', {}, effect),
  ], async () =>
    `${done} ${counted((await change(`${verb.toLowerCase()}-all`, filter)).count, 'job')}.`);
}
