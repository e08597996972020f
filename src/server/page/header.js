// The header on every screen, with the kill switch.

import { access, control } from "./access.js";
import { post } from "./api.js";
import { ask, field } from "./dialog.js";
import { h } from "./dom.js";
import { counted } from "./format.js";
import { refresh } from "./poll.js";
import { signOut } from "./session.js";

const halt = () =>
  ask({
    title: "Halt tasks?",
    text: "They are killed at once, and their work is held. None can start, resume or deliver " +
      "until the halt is lifted.",
    verb: "Halt",
    isDangerous: true,
    fields: field("Only this class (optional)", { name: "class", placeholder: "Every task" }),
    async act(values) {
      const { stopped } = await post("halt", values);
      return `Halted: ${counted(stopped.length, "task")} stopped.`;
    },
  });

const unhalt = () =>
  ask({
    title: "Lift every halt?",
    text: "Tasks can start again, and so will those in the queue. Stopped ones stay stopped.",
    verb: "Lift",
    act: () => post("unhalt").then(() => "Tasks can start again."),
  });

function leave() {
  signOut();
  refresh();
}

export const brand = () =>
  h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "Mayfly");

/** @param {Overview} overview */
export function headerView({ halts, approvals }) {
  const isAllHalted = halts.includes(null);
  return h("header.app-header", h("div",
    brand(),
    h("span.status", { "data-tone": access.isLost ? "bad" : "good" },
      access.isLost ? "Offline" : "Connected"),
    access.isReadOnly && h("span.tag", "read-only"),
    approvals.length > 0 && h("a.waiting", { href: "#/" }, `${approvals.length} to approve`),
    h("span.gap"),
    h("button.plain", { onclick: leave }, "Sign out"),
    !isAllHalted && control("button.danger", "Halt all…", halt)),
  halts.length > 0 && h("div.halted", { role: "alert" },
    h("strong", isAllHalted ? "All tasks are halted." : `Halted: the class ${halts.join(", ")}.`),
    h("span.gap", "None can start, resume or deliver."),
    control("button", "Lift the halt…", unhalt)));
}
