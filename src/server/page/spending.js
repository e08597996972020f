// What a task has spent over time, summed from its journal, as a plot.

import { amountOf, labelOf } from "./budgets.js";
import { h } from "./dom.js";
import { clock } from "./format.js";
import { redraw } from "./poll.js";

const MOST_POINTS = 600;
const SERIES = /** @type {const} */ (["tokens", "cost", "steps", "download"]);

/** @typedef {Record<typeof SERIES[number] | "time", number>} Point */

/** The least of 1, 2, 4, 6 or 8 times a power of ten that holds `value`. @param {number} value */
function roundedUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

export class Spending {
  /** Running totals, so thinning them out loses only detail. @type {Point[]} */
  #points = [];
  #spacing = 1;
  /** @type {Point} */
  #total = { time: 0, tokens: 0, cost: 0, steps: 0, download: 0 };
  /** @type {typeof SERIES[number] | undefined} */
  #chosen;

  /** @param {JournalEntry[]} entries */
  take(entries) {
    for (const { type, time, data } of entries) {
      if (type !== "model.call" && type !== "agent.step" && !data.received) continue;
      const amount = (/** @type {string} */ name) => Number(data[name] ?? 0);
      const { tokens, cost, steps, download } = this.#total;
      this.#add({
        time: Date.parse(time),
        tokens: tokens + amount("input_tokens") + amount("output_tokens") +
          amount("cache_write_tokens"),
        cost: cost + amount("cost"),
        steps: steps + Number(type === "agent.step"),
        download: download + amount("received"),
      });
    }
  }

  /** @param {Point} point */
  #add(point) {
    const slot = (/** @type {Point} */ { time }) => Math.floor(time / this.#spacing);
    this.#total = point;
    this.#points.push(point);
    while (this.#points.length > MOST_POINTS) {
      this.#spacing *= 2;
      this.#points = this.#points.filter((one, index, all) => {
        const next = all[index + 1];
        return !next || slot(next) !== slot(one);
      });
    }
  }

  /**
   * @param {BudgetedTask} task
   * @param {typeof SERIES[number]} key
   */
  #plot(task, key) {
    const total = this.#total[key];
    const limit = task.budgets[key]?.limit ?? Infinity;
    const showsLimit = total > limit / 4;
    const top = showsLimit ? Math.max(limit, total) : roundedUp(total);
    const start = Date.parse(task.started);
    const last = this.#total.time;
    const end = Math.max(task.ended ? Date.parse(task.ended) : Date.now(), last, start + 1);
    const x = (/** @type {number} */ time) => ((100 * (time - start)) / (end - start)).toFixed(2);
    const y = (/** @type {number} */ amount) => (100 - (100 * amount) / top).toFixed(2);
    const steps = this.#points.map((point) => `H${x(point.time)}V${y(point[key])}`).join("");
    const label = `${labelOf(key)} over time: ${amountOf(key, total)} by ${clock(last)}`;
    return h("figure.plot", { role: "img", "aria-label": label },
      h("div.scale", [top, top / 2].map((amount) => h("span", amountOf(key, amount))),
        h("span", 0)),
      h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
        h("path.grid", { d: "M0 0H100M0 50H100M0 100H100" }),
        h("path.area", { d: `M0 100${steps}H100V100Z` }),
        h("path.curve", { d: `M0 100${steps}H100` }),
        showsLimit && h("path.limit", { d: `M0 ${y(limit)}H100` })),
      h("div.span", h("span", clock(start)), showsLimit && h("span.legend", "budget"),
        h("span", task.ended ? clock(end) : "now")));
  }

  /** @param {BudgetedTask} task */
  view(task) {
    const keys = SERIES.filter((key) => this.#total[key] > 0);
    const shown = this.#chosen ?? keys[0];
    /** @param {typeof SERIES[number]} key */
    const choice = (key) => {
      const onclick = () => {
        this.#chosen = key;
        redraw();
      };
      return h("button", { key, "aria-pressed": `${key === shown}`, onclick }, labelOf(key));
    };
    return {
      choices: h("div.choices", { role: "group", "aria-label": "Plot" }, keys.map(choice)),
      plot: shown && this.#plot(task, shown),
    };
  }
}
