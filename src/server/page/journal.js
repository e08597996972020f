// Reads a task's journal once, from start to end, and hands each entry to those that show it.

import { get } from "./api.js";
import { refresh } from "./poll.js";

const PAGE = 5000;

export class Journal {
  #after = 0;
  isBehind = true;

  /** @param {{take(entries: JournalEntry[]): void}[]} readers */
  constructor(readers) {
    this.readers = readers;
  }

  /** @param {Task} task */
  async load(task) {
    /** @type {JournalEntry[]} */
    const entries = await get(`tasks/${task.id}/events?after=${this.#after}&limit=${PAGE}`);
    this.#after = entries.at(-1)?.seq ?? this.#after;
    for (const reader of this.readers) reader.take(entries);
    this.isBehind = entries.length === PAGE;
    if (this.isBehind) refresh();
  }
}
