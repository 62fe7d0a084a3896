// SPDX-License-Identifier: MIT
// Building elements, and updating those on show in place. Text only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined | Array<any>} Child */
/** @typedef {Record<string, string | number | boolean | undefined | Function>} Attributes */

const HANDLERS = /** @type {const} */ (['onclick', 'onsubmit']);

/**
 * An attribute "data-id" ties an element to its successor, wherever that moves among its siblings.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') Object.assign(made, { [name]: value });
    else if (value !== false && value !== undefined) made.setAttribute(name, String(value));
  }
  made.append(...nodesOf(children));
  return made;
}

/**
 * @param {Child[]} children
 * @returns {Node[]}
 */
function nodesOf(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodesOf(child);
    if (child instanceof Node) return [child];
    return child || child === 0 ? [document.createTextNode(String(child))] : [];
  });
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Node} node */
const identity = (node) => `${node.nodeName} ${node instanceof HTMLElement && node.dataset.id}`;

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (!(old instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  // A chart sizes its own canvas.
  for (const name of old instanceof HTMLCanvasElement ? [] : old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  for (const name of HANDLERS) Object.assign(old, { [name]: fresh[name] });
  show(old, [...fresh.childNodes]);
}

/**
 * Keeps every node that it can, and with it the focus, the selection and what has been typed.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function show(parent, ...children) {
  const unused = [...parent.childNodes];
  const wanted = nodesOf(children).map((fresh) => {
    const place = unused.findIndex((old) => identity(old) === identity(fresh));
    if (place < 0) return fresh;
    const [old] = unused.splice(place, 1);
    update(old, fresh);
    return old;
  });
  for (const old of unused) old.remove();
  // A node that is moved loses the focus, so the others move around that one.
  wanted.forEach((node, place) => {
    while (node.contains(document.activeElement) && parent.childNodes[place] !== node) {
      parent.append(parent.childNodes[place]);
    }
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place]);
  });
}
