// A task's checkpoints, newest first, and what the agent claimed at each.

import { control } from "./access.js";
import { get, post } from "./api.js";
import { h } from "./dom.js";
import { count, moment } from "./format.js";
import { report } from "./notice.js";
import { resume } from "./orders.js";
import { bounded, empty } from "./parts.js";
import { isHeld, isLive } from "./states.js";

/** @type {Record<string, string>} */
const CAUSES = {
  periodic: "Periodic",
  agent: "Taken by the agent",
  person: "Taken by a person",
  budget: "A budget was nearly spent",
  approval: "Before an approved action",
  stop: "At the stop",
  restore: "Restored",
};

/**
 * @param {Checkpoint} checkpoint
 * @param {BudgetedTask} task
 */
function row({ number, time, cause, detail, claims, usage }, task) {
  const remarks = [moment(time), usage.tokens > 0 && `${count(usage.tokens)} tokens`, detail];
  return h("li", { key: number }, h("b", `@${number}`),
    h("div", CAUSES[cause] ?? cause,
      h("p.quiet", remarks.filter(Boolean).join(" · ")),
      claims.next && h("p.quiet", `Next, it said: ${claims.next}`)),
    isHeld(task) && control("button", "Resume from here…", () => resume(task, number)));
}

export class Checkpoints {
  #version = "";
  /** @type {Checkpoint[] | null} */
  #all = null;

  /** @param {Task} task */
  async load(task) {
    const version = `${task.checkpoint} ${task.state}`;
    if (version === this.#version) return;
    this.#all = await get(`tasks/${task.id}/checkpoints`);
    this.#version = version;
  }

  /** @param {BudgetedTask} task */
  view(task) {
    const take = () => report(post(`tasks/${task.id}/checkpoints`), "The checkpoint is taken.");
    return this.#all && [
      isLive(task) && h("div.buttons", control("button", "Take a checkpoint", take)),
      this.#all.length > 0
        ? bounded("ul.results.checkpoints", this.#all.toReversed(), (one) => row(one, task))
        : empty("It has no checkpoints."),
    ];
  }
}
