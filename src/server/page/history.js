// The tasks that have ended, a page at a time.

import { get } from "./api.js";
import { h } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { ago, changeCount, empty, heading, stateOf, taskLink } from "./parts.js";
import { refresh } from "./poll.js";

const PAGE = 15;
const STALE_MS = 5000;

/** @type {Record<string, string>} */
const FILTERS = {
  All: "accepted,overridden,unchanged,held",
  Delivered: "accepted,overridden",
  Rejected: "rejected,failed",
  Blocked: "blocked,stopped",
  Errors: "error,interrupted",
};

// These last while the person looks at a task, and comes back.
let filter = "All";
/** The last task of each page before the one shown. @type {string[]} */
let cursors = [];

/**
 * @param {string} chosen
 * @param {string[]} pages
 */
function turnTo(chosen, pages) {
  filter = chosen;
  cursors = pages;
  refresh();
}

/** @param {Task} task */
const row = (task) =>
  h("li", { key: task.id }, stateOf(task), taskLink(task, task.title),
    h("span.figures",
      h("span", task.changes.length > 0 && counted(changeCount(task), "file")),
      h("span", task.usage.tokens > 0 && `${count(task.usage.tokens)} tokens`),
      h("span", duration(task.usage.time))),
    ago(task.ended ?? task.started));

export class History {
  /** One more than a page, if another follows. @type {Task[] | null} */
  #tasks = null;
  #loaded = { situation: "", at: 0 };

  /** @param {Overview} overview */
  async load({ live }) {
    const query = new URLSearchParams({ limit: `${PAGE + 1}`, state: FILTERS[filter] ?? "" });
    const before = cursors.at(-1);
    if (before) query.set("before", before);
    const situation = `${query} ${live.map(({ id }) => id)}`;
    if (situation === this.#loaded.situation && Date.now() - this.#loaded.at < STALE_MS) return;
    try {
      this.#tasks = await get(`tasks?${query}`);
    } catch (error) {
      cursors = []; // Its task may have been removed.
      throw error;
    }
    this.#loaded = { situation, at: Date.now() };
  }

  view() {
    if (!this.#tasks) return null;
    const tasks = this.#tasks.slice(0, PAGE);
    const last = this.#tasks.length > PAGE && tasks.at(-1)?.id;
    /** @type {(label: string, pages: string[] | false) => import("./dom.js").View} */
    const turner = (label, pages) =>
      h("button", { "aria-disabled": `${!pages}`, onclick: () => pages && turnTo(filter, pages) },
        label);
    return h("section.ended", { "aria-label": "Ended" },
      h("header", heading("Ended"),
        h("div.choices", { role: "group", "aria-label": "Filter" },
          Object.keys(FILTERS).map((name) =>
            h("button", { "aria-pressed": `${name === filter}`, onclick: () => turnTo(name, []) },
              name)))),
      tasks.length > 0 ? h("ul.rows", tasks.map(row)) : empty("There are none."),
      (last || cursors.length > 0) && h("div.buttons",
        turner("Newer", cursors.length > 0 && cursors.slice(0, -1)),
        turner("Older", !!last && [...cursors, last])));
  }
}
