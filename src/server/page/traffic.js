// What a task asked of the network: denials, outward effects, and each request.

import { h } from "./dom.js";
import { clock, size } from "./format.js";
import { pane, Tail } from "./pane.js";
import { bounded, empty, status } from "./parts.js";
import { shortened } from "./text.js";

const TYPES = ["network.request", "network.connection", "network.denied"];
const COLUMNS = ["Time", "Request", "Outcome", "Sent", "Received"];

/** @param {JournalEntry["data"]} data */
export function destinationOf({ method, host = "", port, path = "" }) {
  const where = `${host}${port && port !== 80 && port !== 443 ? `:${port}` : ""}${path}`;
  return shortened(method ? `${method} ${where}` : where, 300);
}

/** @param {JournalEntry} entry */
function row({ seq, time, type, data }) {
  const isDenied = type === "network.denied";
  const isBad = isDenied || data.failure || Number(data.status) >= 400;
  return h("tr", { key: seq },
    h("td", clock(time)),
    h("td", h("code", destinationOf(data)), data.as && h("span.tag", `as ${data.as}`)),
    h("td", { "data-tone": isBad ? "bad" : null },
      isDenied ? "denied" : `${data.failure ?? data.status ?? "closed"}`),
    [data.sent, data.received].map((bytes) => h("td", !!bytes && size(Number(bytes)))));
}

/** @param {number} total */
const times = (total) => total > 1 && h("span.quiet", ` × ${total.toLocaleString("en")}`);

/** @param {Task["denied"][number]} denial */
const denialRow = ({ host, count, message, allow }) =>
  h("li", status("denied"),
    h("div", h("code", host), times(count),
      h("p.quiet", message, allow && ["; allow it with ", h("code", allow)])));

/** @param {Task["effects"][number]} effect */
const effectRow = (effect) =>
  h("li", status(effect.status),
    h("div", h("code", effect.what), effect.as && h("span.tag", `as ${effect.as}`),
      times(effect.count)));

export class Traffic {
  /** @type {Tail<import("./dom.js").View>} */
  #tail = new Tail(300);

  /** @param {JournalEntry[]} entries */
  take(entries) {
    this.#tail.rows.push(...entries.filter(({ type }) => TYPES.includes(type)).map(row));
    this.#tail.trim();
  }

  /** @param {Task} task */
  view({ denied, effects }) {
    const { rows, dropped } = this.#tail;
    return [
      denied.length > 0 && h("section", { key: "denied" },
        h("h2", "Denied"), bounded("ul.results", denied, denialRow)),
      effects.length > 0 && h("section", { key: "effects" },
        h("h2", "Outward effects"), bounded("ul.results", effects, effectRow)),
      h("section", h("h2", "Requests"),
        rows.length === 0 ? empty("It has made no request.") : pane("Requests",
          dropped > 0 && h("p.more", `${dropped.toLocaleString("en")} earlier ones are left out`),
          h("table.traffic",
            h("thead", h("tr", COLUMNS.map((name) => h("th", { scope: "col" }, name)))),
            h("tbody", rows)))),
    ];
  }
}
