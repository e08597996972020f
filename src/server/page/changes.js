// A task's changes, file by file and riskiest first.

import { explained, get } from "./api.js";
import { h, verbatim } from "./dom.js";
import { counted, size } from "./format.js";
import { bounded, empty } from "./parts.js";
import { parsePatch } from "./patch.js";
import { redraw } from "./poll.js";
import { isLive } from "./states.js";
import { shortened } from "./text.js";

/** @import { Content } from "./dom.js" */
/** @import { FilePatch, Line } from "./patch.js" */

const MOST_BYTES = 2 * 1024 * 1024;
const MOST_FILES = 300;
const MOST_LINES = 5000;
const MOST_LINES_OF_A_FILE = 1000;
const MOST_COLUMNS = 1000;
const TIMEOUT_MS = 120_000;
const SIGNS = { added: "+", removed: "−", same: "", note: "" };

/** @param {Line} line */
const lineView = ({ kind, text, before, after }) =>
  h(`tr.${kind}`, h("td", before), h("td", after), h("td", SIGNS[kind]),
    verbatim("td", {}, shortened(text, MOST_COLUMNS)));

/**
 * @param {Change} change
 * @param {FilePatch | undefined} file
 * @param {Line[]} shown
 */
function fileView({ path, status, risk }, file, shown) {
  const hidden = (file?.lines.length ?? 0) - shown.length;
  return h("li", h("details.file", { open: shown.length > 0 && status !== "deleted" },
    h("summary",
      h("code", path),
      status !== "modified" && h("span.tag", status),
      risk && h("span.tag", { "data-tone": "caution" }, risk),
      file && h("span.stat",
        file.added > 0 && h("span", { "data-tone": "good" }, `+${file.added}`), " ",
        file.removed > 0 && h("span", { "data-tone": "bad" }, `−${file.removed}`))),
    shown.length > 0 && h("table.diff", h("tbody", shown.map(lineView))),
    hidden > 0 && h("p.more", `${counted(hidden, "more line")} left out`),
    !file && h("p.more", "Left out")));
}

/**
 * @param {{id: string, changes: Change[], patch: string, truncated: boolean}} diff
 * @returns {Content}
 */
function diffView({ id, changes, patch, truncated }) {
  if (changes.length === 0) return empty("It has changed nothing.");
  /** A file that became a link has two parts. @type {Map<string, FilePatch>} */
  const files = new Map();
  for (const file of parsePatch(patch)) {
    const { lines = [], added = 0, removed = 0 } = files.get(file.path) ?? {};
    files.set(file.path, { path: file.path, lines: lines.concat(file.lines),
      added: added + file.added, removed: removed + file.removed });
  }
  let room = MOST_LINES;
  let isWhole = !truncated && changes.length <= MOST_FILES;
  const list = bounded("ul.files", changes, (change) => {
    const file = files.get(change.path);
    const shown = file?.lines.slice(0, Math.min(room, MOST_LINES_OF_A_FILE)) ?? [];
    room -= shown.length;
    isWhole &&= shown.length === file?.lines.length;
    return fileView(change, file, shown);
  }, MOST_FILES);
  return [
    !isWhole && h("p.callout", { "data-tone": "caution" },
      "Not all of it is shown here. Read it whole with ", h("code", `mayfly diff ${id}`)),
    list,
  ];
}

export class Changes {
  #version = "";
  /** Made once, so that drawing it again costs nothing. @type {Content} */
  #view = null;

  /** It may take long, so the page's loop does not wait for it. @param {Task} task */
  async load(task) {
    const version = `${task.commit} ${task.ended}`;
    if (version === this.#version) return;
    this.#version = version;
    if (isLive(task)) {
      this.#view = empty("Its changes are shown once it has ended.");
      return;
    }
    this.#view = empty("Reading the changes…");
    const retry = () => (this.#version = "");
    get(`tasks/${task.id}/diff?limit=${MOST_BYTES}`, TIMEOUT_MS)
      .then(diffView, (error) => {
        if (error.isGeneral) retry();
        return empty(explained(error));
      })
      .then((view) => {
        if (version === this.#version) this.#view = view;
        redraw();
      });
  }

  /** @param {Task} task */
  view({ artifacts }) {
    return [
      h("div", {}, this.#view),
      artifacts.length > 0 && h("section", h("h2", "Artifacts"),
        bounded("ul.results", artifacts, (artifact) =>
          h("li", h("span.quiet", size(artifact.size)), h("code", artifact.path)))),
    ];
  }
}
