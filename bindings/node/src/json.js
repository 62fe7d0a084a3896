// SPDX-License-Identifier: MIT
// JSON has no 64-bit numbers, so ours go into it as decimal strings.

/** @this {object} */
export function toJSON() {
  return Object.fromEntries(Object.entries(this).map(([name, value]) =>
    [name, typeof value === 'bigint' ? `${value}` : value]));
}

/** @template {object} T @param {T} record */
export const withJSON = (record) =>
  Object.defineProperty(record, 'toJSON', { value: toJSON, writable: true, configurable: true });
