// SPDX-License-Identifier: MIT
// Numbers, times and users' text, as the reader sees them.

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @type {[string, number][]} in milliseconds */
export const UNITS = [['d', 864e5], ['h', 36e5], ['min', 6e4], ['s', 1e3], ['ms', 1]];

const MOST_INDENTS = 16;

/** @param {number} value */
export const number = (value) =>
  value.toLocaleString('en', { maximumFractionDigits: value < 10 ? 1 : 0 });

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

/**
 * In its two largest units.
 * @param {number} ms
 */
export function duration(ms) {
  const place = UNITS.findIndex(([, size]) => ms >= size);
  if (place < 0 || ms < 1000) return `${number(ms)} ms`;
  if (ms < 6e4) return `${number(ms / 1000)} s`;
  const [[unit, size], [lesser, lesserSize]] = UNITS.slice(place);
  const rest = Math.floor(ms % size / lesserSize);
  return `${number(Math.floor(ms / size))} ${unit}${rest ? ` ${rest} ${lesser}` : ''}`;
}

/**
 * @param {number} time
 * @param {number} now
 */
export function relative(time, now) {
  const distance = duration(Math.round(Math.abs(time - now) / 1000) * 1000);
  if (Math.abs(time - now) < 1000) return 'now';
  return time > now ? `in ${distance}` : `${distance} ago`;
}

/**
 * As 2027-01-31 09:00:00, in the reader's zone.
 * @param {number} time
 */
export const dateTime = (time) => new Date(time).toLocaleString('sv');

/** @param {number} time */
export const clock = (time) => dateTime(time).slice(11, 16);

/** @param {number} time */
export const dayAndClock = (time) =>
  `${new Date(time).toLocaleDateString('en', { weekday: 'short' })} ${clock(time)}`;

/**
 * Spells out the characters that cannot be seen, or would turn the text around.
 * @param {string} text
 */
export const visible = (text) => text.replace(/(?![\n\t\u200d])[\p{Cc}\p{Cf}]/gu,
  (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

/**
 * Changes only the white space: parsing and printing would round long numbers.
 * @param {string} text valid JSON
 */
function layOutJson(text) {
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(Math.min(depth, MOST_INDENTS))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    depth += Number(token === '{' || token === '[') - Number(token === '}' || token === ']');
    if (token === '}' || token === ']') return newLine() + token;
    if (token === '{' || token === '[' || token === ',') return token + newLine();
    return token === ':' ? ': ' : token.trim();
  });
}

/** @param {Uint8Array} bytes */
function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const row = [...bytes.subarray(at, at + 16)];
    const digits = row.map((byte) => byte.toString(16).padStart(2, '0')).join(' ');
    const text = String.fromCharCode(...row).replace(/[^ -~]/g, '.');
    lines.push(`${at.toString(16).padStart(4, '0')}  ${digits.padEnd(47)}  ${text}`);
  }
  return lines.join('\n');
}

/** @param {string} base64 */
export function payload(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const size = bytes.length;
  let text;
  try {
    text = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    text = '\0';
  }
  if (text.includes('\0')) return { kind: 'Binary', size, text: hexDump(bytes) };
  try {
    JSON.parse(text);
    return { kind: 'JSON', size, text: visible(layOutJson(text)) };
  } catch {
    return { kind: 'Text', size, text: visible(text) };
  }
}
