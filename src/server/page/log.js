// The end of a task's log, as it grows.

import { get } from "./api.js";
import { h, verbatim } from "./dom.js";
import { isBeingRead, pane, Tail } from "./pane.js";
import { empty } from "./parts.js";
import { plainOutput, shortened } from "./text.js";

const PIECE_BYTES = 128 * 1024;
const MOST_LINES = 2000;
const MOST_COLUMNS = 2000;

export class Log {
  /** @type {Tail<import("./dom.js").View>} */
  #tail = new Tail(MOST_LINES);
  #next = -PIECE_BYTES;
  #serial = 0;
  /** The last line is kept as it came until it ends, since an escape may be cut in two. */
  #unended = "";
  #isPartial = false;
  #isBehind = false;

  /** @param {string} line */
  #row(line) {
    return verbatim("div", { key: this.#serial }, shortened(line, MOST_COLUMNS));
  }

  /**
   * @param {Task} task
   * @param {number} offset
   * @returns {Promise<LogPiece>}
   */
  #fetch(task, offset) {
    return get(`tasks/${task.id}/log?raw=true&offset=${offset}&limit=${PIECE_BYTES}`);
  }

  /** @param {Task} task */
  async load(task) {
    let piece = await this.#fetch(task, this.#next);
    const isOutrun = piece.size - piece.next > PIECE_BYTES;
    // Lines are not taken from under a reader.
    const fits = !isOutrun && this.#tail.hasRoom(piece.log.split("\n").length);
    this.#isBehind = !fits && isBeingRead();
    if (this.#isBehind) return;
    if (isOutrun) piece = await this.#fetch(task, -PIECE_BYTES);
    if (piece.offset !== Math.max(this.#next, 0)) {
      this.#tail = new Tail(MOST_LINES);
      this.#unended = "";
      this.#isPartial = true;
    }
    this.#next = piece.next;
    this.#take(this.#unended + piece.log);
  }

  /** @param {string} text */
  #take(text) {
    let end = text.lastIndexOf("\n") + 1;
    if (text.length - end > MOST_COLUMNS) end = text.length;
    this.#unended = text.slice(end);
    if (end === 0) return;
    const lines = plainOutput(text.slice(0, end)).replace(/\n$/, "").split("\n");
    for (const line of lines) {
      this.#tail.rows.push(this.#row(line));
      this.#serial++;
    }
    this.#tail.trim();
  }

  /** @param {Task} task */
  view(task) {
    if (this.#next < 0) return null;
    if (this.#next === 0) return empty("It has printed nothing.");
    return pane("Log",
      (this.#isPartial || this.#tail.dropped > 0) &&
        h("p.more", "This is the end of it. For all: ", h("code", `mayfly logs ${task.id}`)),
      h("div.log", this.#tail.rows, this.#unended && this.#row(plainOutput(this.#unended))),
      this.#isBehind && h("p.more", "It goes on when you are at the end, with nothing selected."));
  }
}
