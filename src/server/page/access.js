// Whether the page may act. A control is made only here, so a viewer is shown none.

import { h } from "./dom.js";

/** @import { Attributes } from "./dom.js" */

export const access = { isReadOnly: true, isLost: false };

/**
 * A control that cannot be used for now keeps its place, and the focus.
 * @param {string} selector
 * @param {string} label
 * @param {() => unknown} act
 * @param {Attributes & {isOff?: boolean}} options
 */
export function control(selector, label, act, { isOff = false, ...attributes } = {}) {
  if (access.isReadOnly) return null;
  const isDisabled = isOff || access.isLost;
  const onclick = () => void (isDisabled || act());
  const own = { key: label, "aria-disabled": `${isDisabled}`, onclick };
  return h(selector, { ...own, ...attributes }, label);
}
