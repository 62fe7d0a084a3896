// SPDX-License-Identifier: MIT
// The program's calls, and the addresses of views. Times are milliseconds since 1970.

/** @typedef {Record<string, string | number | null | undefined>} Parameters */
/** @typedef {{ now: number, is_read_only: boolean }} Reply */
/** @typedef {{ page: number, pages: number, total: number }} Paged */
/** @typedef {{ survey: { made?: number, error?: string, only_of?: number } }} Surveyed */
/**
 * @typedef {object} Status
 * @property {boolean} is_relayed
 * @property {boolean} is_throttled
 * @property {boolean} is_paused
 * @property {string} keeper
 * @property {Record<string, number>} [counts]
 */
/**
 * @typedef {object} Job
 * @property {string} key
 * @property {string} state
 * @property {number} deadline
 * @property {number} due
 * @property {number} attempts
 * @property {number} period_ns
 * @property {string} [cron]
 * @property {string} [zone]
 * @property {string} [error]
 */
/**
 * @typedef {object} Entry
 * @property {number} time
 * @property {string} outcome
 * @property {number} attempt
 * @property {number} late_ns
 * @property {number} ran_ns
 * @property {string} [error]
 */
/** @typedef {{ history?: Entry[], history_error?: string }} WithHistory */
/** @typedef {{ view: string, wheel: string, query: Record<string, string> }} Place */

const PATIENCE_MS = 8000;
/** The list of wheels takes seconds longer for each server that is stuck. */
const PATIENCE_FOR_WHEELS_MS = 30000;

export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if there was no answer
   */
  constructor(message, status) {
    super(message.charAt(0).toUpperCase() + message.slice(1).replace(/\.?$/, '.'));
    this.status = status;
  }
}

/**
 * Keeps the token of an address, or the token itself. Only pages of this origin can read it.
 * @param {string} text
 */
export function rememberToken(text) {
  localStorage.setItem('token', encodeURIComponent(text.replace(/.*token=/, '').trim()));
}

/** @param {Parameters} parameters */
function queryOf(parameters) {
  const given = Object.entries(parameters).flatMap(([name, value]) =>
    value === undefined || value === null ? [] : [[name, String(value)]]);
  return given.length ? `?${new URLSearchParams(given)}` : '';
}

/**
 * @param {string} name
 * @param {Parameters} parameters
 * @param {RequestInit} options
 * @returns {Promise<any>}
 */
async function call(name, parameters, options) {
  const headers = { Authorization: `Bearer ${localStorage.getItem('token')}` };
  let response, reply;
  try {
    response = await fetch(`api/${name}${queryOf(parameters)}`, { ...options, headers });
    reply = await response.json();
  } catch {
    const perhaps = options.method ? ', so the change may or may not have been made' : '';
    const who = options.signal?.aborted ? 'the wheel or the dashboard' : 'the dashboard';
    throw new Refusal(`${who} does not answer${perhaps}`, 0);
  }
  if (!response.ok) throw new Refusal(reply.error, response.status);
  return reply;
}

/**
 * @param {string} name
 * @param {Parameters} parameters
 */
export const look = (name, parameters) => call(name, parameters, name === 'count' ? {} : {
  signal: AbortSignal.timeout(name === 'wheels' ? PATIENCE_FOR_WHEELS_MS : PATIENCE_MS),
});

/**
 * @param {string} name
 * @param {Parameters} parameters
 */
export const change = (name, parameters) => call(name, parameters, { method: 'POST' });

/**
 * @param {string} wheel
 * @param {string} view
 * @param {Parameters} query
 */
export const address = (wheel, view = 'wheel', query = {}) =>
  `#/${encodeURIComponent(wheel)}${view === 'wheel' ? '' : `/${view}`}${queryOf(query)}`;

/** @returns {Place} */
export function currentPlace() {
  const [, wheel, view, query] = /^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return {
    wheel, view: view || (wheel ? 'wheel' : 'wheels'),
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}
