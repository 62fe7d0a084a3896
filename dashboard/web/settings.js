// SPDX-License-Identifier: MIT
// A wheel's settings, and changing them.
import { change } from './api.js';
import { ask } from './dialogs.js';
import { element } from './dom.js';
import { UNITS, duration, number } from './format.js';
import { button, card, facts, remark } from './parts.js';

/** @typedef {Record<string, number>} Settings those that end in _ns are durations */

/** The name, the label, and what 0 means. */
const FIELDS = [
  ['lease_ns', 'Lease', 'none'], ['attempts', 'Attempts', 'no limit'],
  ['backoff_ns', 'First back-off', 'none'], ['backoff_max_ns', 'Longest back-off', 'the default'],
  ['max_running', 'Most running', 'no limit'], ['rate', 'Rate', 'no limit'],
  ['rate_ns', 'Rate counts over', ''], ['history_ns', 'History', 'off'],
  ['history_rows', 'History rows', 'off'],
];

/** @param {string} name */
const isDuration = (name) => name.endsWith('_ns');

/**
 * @param {string} name
 * @param {Settings} settings
 */
function inWords(name, settings) {
  if (name === 'rate') return `${number(settings.rate)} in ${duration(settings.rate_ns / 1e6)}`;
  return isDuration(name) ? duration(settings[name] / 1e6) : number(settings[name]);
}

/**
 * @param {string[]} field
 * @param {number} value
 */
function input([name, label, zero], value) {
  const [, size] = !isDuration(name) ? ['', 1e-6] :
    UNITS.find(([unit, ms]) => value ? value % (ms * 1e6) === 0 : unit === 's') ?? ['', 1];
  return element('div', { class: 'field' },
    element('label', { for: name }, label,
      zero && element('span', { class: 'faint' }, ` 0 is ${zero}`)),
    element('input', {
      id: name, name, type: 'number', min: 0, step: isDuration(name) ? 'any' : 1, required: true,
      value: isDuration(name) ? value / (size * 1e6) : value,
    }),
    isDuration(name) && element('select', { name: `${name} unit`, 'aria-label': `${label}, unit` },
      UNITS.map(([unit, ms]) => element('option', { value: ms, selected: ms === size }, unit))));
}

/**
 * Sends only what the reader has changed, so that a change by another stays.
 * @param {string} wheel
 * @param {Settings} settings
 */
function edit(wheel, settings) {
  const shown = { ...settings, rate_ns: settings.rate_ns || 1e9 };
  ask({ title: `Settings of ${wheel}`, verb: 'Save' },
    [...FIELDS.map((field) => input(field, /** @type {Settings} */ (shown)[field[0]])),
      remark('With no lease, a plain read removes a job. ',
        'History beyond these limits is dropped for good.')],
    async (form) => {
      /** @type {Record<string, string>} */
      const changed = {};
      for (const [name] of FIELDS) {
        const unit = isDuration(name) ? 1e6 * Number(form.get(`${name} unit`)) : 1;
        const value = Math.round(Number(form.get(name)) * unit);
        const isIdle = name === 'rate_ns' && !Number(form.get('rate'));
        if (value !== settings[name] && !isIdle) changed[name] = BigInt(value).toString();
      }
      await change('settings', { wheel, ...changed });
      return 'The settings are saved.';
    });
}

/**
 * @param {string} wheel
 * @param {Settings} settings
 * @param {boolean} isReadOnly
 */
export const settingsCard = (wheel, settings, isReadOnly) =>
  card('Settings', !isReadOnly && button('Change', () => edit(wheel, settings)),
    facts(FIELDS.filter(([, , zero]) => zero).map(([name, label, zero]) =>
      [label, settings[name] ? inWords(name, settings) : zero])));
