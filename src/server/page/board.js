// The first screen: what needs a person, what is live, what is queued and what has ended.

import { control } from "./access.js";
import { remove } from "./api.js";
import { approvalsView } from "./approvals.js";
import { budgetBar, budgetsOf } from "./budgets.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { capitalised } from "./format.js";
import { History } from "./history.js";
import { ago, bounded, empty, heading, stateOf, status, taskLink } from "./parts.js";

/** Time, tokens, and whichever other is nearest its limit. @param {BudgetedTask} task */
function barsOf(task) {
  const budgets = budgetsOf(task);
  const fixed = ["time", "tokens"];
  const nearest = budgets
    .filter(({ key, limit }) => limit !== null && !fixed.includes(key))
    .sort((a, b) => b.share - a.share)[0];
  return [...fixed.map((wanted) => budgets.find(({ key }) => key === wanted)), nearest]
    .map((budget) => (budget ? budgetBar(budget) : h("div")));
}

/** @param {BudgetedTask} task */
const liveRow = (task) =>
  h("li", { key: task.id }, stateOf(task), taskLink(task, task.title), h("div.bars", barsOf(task)));

/** @param {Task} task */
const troubleRow = (task) =>
  h("li", { key: task.id },
    stateOf(task),
    taskLink(task, capitalised(task.reason?.message ?? task.title)),
    ago(task.ended ?? task.started));

/** @param {Submission} submission */
const failedRow = ({ id, title, error, submitted }) =>
  h("li", { key: id }, status("failed"),
    h("span.about", `${title} did not start: ${error?.message}`), ago(submitted));

/** @param {Submission} submission */
function queueRow({ id, title, submitted }) {
  const cancel = () =>
    ask({
      title: "Take it out of the queue?",
      text: title,
      verb: "Take it out",
      isDangerous: true,
      act: () => remove(`submissions/${id}`).then(() => "It will not start."),
    });
  return h("li", { key: id }, status("queued"), h("span.about", title),
    h("span.end", ago(submitted), control("button.plain", "Remove…", cancel)));
}

export class Board {
  title = "Tasks";
  #history = new History();

  /** @param {Overview} overview */
  load(overview) {
    return this.#history.load(overview);
  }

  /** @param {Overview} overview */
  view(overview) {
    const { live, queue } = overview;
    const troubled = [...overview.failed.map(failedRow), ...overview.attention.map(troubleRow)];
    return h("main.board",
      h("h1.unseen", { tabindex: -1 }, "Tasks"),
      h("div.side",
        approvalsView(overview),
        troubled.length > 0 && h("section.troubled", { "aria-label": "Needs attention" },
          heading("Needs attention", troubled.length),
          bounded("ul.rows", troubled, (row) => row, 10))),
      h("div.wide",
        h("section.live", { "aria-label": "Live" },
          heading("Live", live.length),
          live.length > 0
            ? bounded("ul.rows", live.toReversed(), liveRow, 500)
            : empty("No task is running. Start one with ", h("code", "mayfly run"), ".")),
        queue.length > 0 && h("section", { "aria-label": "Queued" },
          heading("Queued", queue.length), bounded("ul.rows", queue, queueRow, 10)),
        this.#history.view()));
  }
}
