// A box that scrolls, and follows its end for as long as the reader stays there.

import { h } from "./dom.js";

/** @import { Content } from "./dom.js" */

const NEAR_PX = 8;
const SLACK = 4;

/** @param {Element} element */
function isFollowing(element) {
  const selection = getSelection();
  const isSelecting = selection?.type === "Range" && element.contains(selection.anchorNode);
  return !isSelecting && element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_PX;
}

/** Whether the reader has scrolled back in a pane, or selected some of it. */
export const isBeingRead = () => ![...document.querySelectorAll(".pane")].every(isFollowing);

/**
 * @param {string} label
 * @param {Content[]} content
 */
export const pane = (label, ...content) =>
  h("div.pane", { key: label, tabindex: 0, role: "region", "aria-label": label }, ...content);

/** @param {() => void} draw */
export function followingPanes(draw) {
  const left = [...document.querySelectorAll(".pane")].filter((element) => !isFollowing(element));
  draw();
  for (const element of document.querySelectorAll(".pane")) {
    if (!left.includes(element)) element.scrollTop = element.scrollHeight;
  }
}

/**
 * The latest rows of something that grows without end. Old rows are dropped, but while a pane is
 * being read only once there are several times too many.
 * @template T
 */
export class Tail {
  /** @type {T[]} */
  rows = [];
  dropped = 0;

  /** @param {number} most */
  constructor(most) {
    this.most = most;
  }

  /** Whether so many can be added under a reader, and none dropped. @param {number} more */
  hasRoom(more) {
    return this.rows.length + more <= SLACK * this.most;
  }

  trim() {
    const excess = this.rows.length - (isBeingRead() ? SLACK * this.most : this.most);
    if (excess > 0) this.dropped += this.rows.splice(0, excess).length;
  }
}
