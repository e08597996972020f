// Chooses the screen by the address, keeps it loaded, and says so when it cannot.

import { access } from "./access.js";
import { ApiError, explained, get } from "./api.js";
import { guardingButtons } from "./approvals.js";
import { Board } from "./board.js";
import { h, patch } from "./dom.js";
import { clock } from "./format.js";
import { headerView } from "./header.js";
import { noticeView } from "./notice.js";
import { followingPanes } from "./pane.js";
import { redraw, refresh, run } from "./poll.js";
import { signOut, takeTokenFromAddress, token } from "./session.js";
import { signInView } from "./sign-in.js";
import { TaskScreen } from "./task.js";
import { visible } from "./text.js";

const root = document.body.appendChild(document.createElement("div"));

/** @type {Board | TaskScreen} */
let screen = new Board();
/** @type {Overview | null} */
let overview = null;
let loadedAt = 0;
let trouble = "";
let wasRefused = false;

function route() {
  takeTokenFromAddress();
  const [, id, tab = ""] = /^#\/tasks\/(\w[\w.-]*)(?:\/(\w+))?$/.exec(location.hash) ?? [];
  if (screen instanceof TaskScreen && screen.id === id) {
    screen.open(tab);
  } else {
    screen = id ? new TaskScreen(id, tab) : new Board();
    scrollTo(0, 0);
  }
  redraw();
  refresh();
}

async function load() {
  const used = token();
  if (used === null) {
    overview = null;
    trouble = "";
    return;
  }
  try {
    const latest = /** @type {Overview} */ (await get("overview"));
    overview = latest;
    access.isReadOnly = latest.read_only;
    access.isLost = wasRefused = false;
    loadedAt = Date.now();
    await screen.load(latest);
    trouble = "";
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    if (error.status === 401 && token() === used) {
      wasRefused = true;
      signOut();
      refresh();
    } else {
      access.isLost = error.status === 0;
      trouble = explained(error);
    }
  }
}

const troubleView = () =>
  trouble && h("p.notice", { role: "alert", "data-tone": "bad" },
    h("span", h("strong", trouble), " Tasks go on without this page, which keeps trying.",
      overview && ` It shows what was known at ${clock(loadedAt)}.`));

function draw() {
  const hadFocus = root.contains(document.activeElement);
  const hadForm = root.querySelector("form") !== null;
  const isIn = token() !== null;
  guardingButtons(() => followingPanes(() => patch(root,
    isIn ? overview && [headerView(overview), screen.view(overview)] : signInView(wasRefused),
    h("div.notices", troubleView(), noticeView()))));
  root.toggleAttribute("data-stale", access.isLost);
  if (!isIn && !hadForm) {
    root.querySelector("input")?.focus();
  } else if (hadFocus && document.activeElement === document.body) {
    root.querySelector("h1")?.focus({ preventScroll: true });
  }
  const waiting = overview?.approvals.length;
  const title = visible(`${waiting ? `(${waiting}) ` : ""}${screen.title} · Mayfly`);
  if (document.title !== title) document.title = title;
}

addEventListener("hashchange", route);
route();
run(load, draw);
