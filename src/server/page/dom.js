// Describes elements as values, and patches the document to match. Nodes that have not changed are
// not touched, so focus, selection and scroll positions last. This is the only file that makes
// nodes, and a string can only become a text node or an attribute's value, by way of text.js.

import { runsOf, visible } from "./text.js";

/**
 * `key` tells an element from its siblings; a function is an event's handler.
 * @typedef {Record<string, string | number | boolean | null | undefined | Handler>} Attributes
 * @typedef {(event: Event) => unknown} Handler
 * @typedef {View | string | number | false | null | undefined} Part
 * @typedef {Part | readonly (Part | readonly Part[])[]} Content
 */

const SVG_TAGS = new Set(["svg", "path", "line"]);
const MOST_MARKS = 20;

export class View {
  /**
   * @param {string} selector A tag and its classes: "td.number".
   * @param {Attributes} attributes
   * @param {(View | string)[]} children
   */
  constructor(selector, attributes, children) {
    this.selector = selector;
    this.attributes = attributes;
    this.children = children;
  }
}

/**
 * Escapes are marked, to tell them from the same letters typed out, unless there are very many.
 * @param {Content[]} content
 * @param {string} kept
 * @returns {(View | string)[]}
 */
function childrenOf(content, kept = "") {
  return content.flat(2).flatMap((part) => {
    if (part instanceof View) return [part];
    if (!part && part !== 0) return [];
    const runs = runsOf(String(part), kept);
    if (runs.length > 2 * MOST_MARKS) return [runs.join("")];
    return runs.map((run, index) => (index % 2 ? new View("span.escape", {}, [run]) : run));
  });
}

/**
 * @param {string} selector
 * @param {Attributes | Content} [first]
 * @param {Content[]} rest
 */
export function h(selector, first, ...rest) {
  if (first?.constructor === Object) {
    return new View(selector, /** @type {Attributes} */ (first), childrenOf(rest));
  }
  return new View(selector, {}, childrenOf([/** @type {Content} */ (first), ...rest]));
}

/**
 * As h, for text whose line feeds and tabs stay.
 * @param {string} selector
 * @param {Attributes} attributes
 * @param {string} text
 */
export const verbatim = (selector, attributes, text) =>
  new View(selector, attributes, childrenOf([text], "\n\t"));

/** @type {WeakMap<Node, {identity: string, child: View | string}>} */
const drawn = new WeakMap();

/** @param {View | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode("");
  const [tag = "", ...classes] = child.selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length > 0) element.classList.add(...classes);
  return element;
}

/**
 * Compares with the last view and not with the element, so what a person has opened stays open.
 * @param {Element} element
 * @param {Attributes} before
 * @param {Attributes} after
 */
function setAttributes(element, before, after) {
  for (const name of Object.keys({ ...before, ...after })) {
    const value = after[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) Reflect.set(element, name, value);
    else if ((value ?? false) === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : visible(String(value)));
  }
}

/**
 * @param {Node} node
 * @param {View | string} child
 */
function update(node, child) {
  const before = drawn.get(node)?.child;
  if (child === before) return;
  if (typeof child !== "string" && node instanceof Element) {
    setAttributes(node, before instanceof View ? before.attributes : {}, child.attributes);
    reconcile(node, child.children);
  } else if (typeof child === "string" && node instanceof Text) {
    if (child.startsWith(node.data)) node.appendData(child.slice(node.length));
    else node.data = child;
  }
}

/**
 * @param {Element} parent
 * @param {(View | string)[]} children
 */
function reconcile(parent, children) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  const wanted = new Map(children.map((child) => {
    const kind = typeof child === "string" ? "" : `${child.selector} ${child.attributes.key}`;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${kind} ${counts.get(kind)}`, child];
  }));

  // Stale nodes go first, so that those which stay need not move: a move would lose the focus.
  /** @type {Map<string, Node>} */
  const staying = new Map();
  for (const node of [...parent.childNodes]) {
    const identity = drawn.get(node)?.identity;
    if (identity && wanted.has(identity)) staying.set(identity, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [identity, child] of wanted) {
    const node = staying.get(identity) ?? create(child);
    update(node, child);
    drawn.set(node, { identity, child });
    if (next && node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * @param {Element} parent
 * @param {Content[]} content
 */
export const patch = (parent, ...content) => reconcile(parent, childrenOf(content));
