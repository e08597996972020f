// Tells of an action's outcome, to the eye and to a screen reader.

import { explained } from "./api.js";
import { h } from "./dom.js";
import { redraw, refresh } from "./poll.js";

const SHOWN_MS = 5000;

/** @type {{text: string, isFailure: boolean} | null} */
let notice = null;

function dismiss() {
  notice = null;
  redraw();
}

/**
 * A failure stays until it is dismissed.
 * @param {string} text
 * @param {boolean} isFailure
 */
export function tell(text, isFailure = false) {
  const own = (notice = { text, isFailure });
  if (!isFailure) setTimeout(() => notice === own && dismiss(), SHOWN_MS);
  redraw();
  refresh();
}

/**
 * @param {Promise<unknown>} action
 * @param {string} success
 */
export const report = (action, success) =>
  action.then(() => tell(success), (error) => tell(explained(error), true));

export const noticeView = () =>
  h("div", { role: "status" },
    notice && h("p.notice", { "data-tone": notice.isFailure && "bad" },
      h("span", notice.text),
      notice.isFailure && h("button", { onclick: dismiss }, "Dismiss")));
