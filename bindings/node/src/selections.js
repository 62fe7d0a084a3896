// SPDX-License-Identifier: MIT
/** @import * as api from '../timewheel.js' */
/** @import { Selection } from './native.js' */
import { STATES } from './addon.js';
import { oneOf, only, text } from './arguments.js';

/**
 * A field that is there but undefined is refused. It would select every job, to cancel perhaps.
 * @param {api.Selection} selection @returns {Selection}
 */
export function nativeSelection(selection) {
  const { prefix, state } = only(selection, ['prefix', 'state']);
  /** @type {readonly unknown[]} */
  const states = STATES;
  return [
    'prefix' in selection ? text('prefix', prefix) : '',
    'state' in selection ? 2 << states.indexOf(oneOf('state', state, states)) : 0,
  ];
}
