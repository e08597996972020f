// The form for the token.

import { field, valuesOf } from "./dialog.js";
import { h } from "./dom.js";
import { brand } from "./header.js";
import { refresh } from "./poll.js";
import { signIn } from "./session.js";

/** @param {Event} event */
function onsubmit(event) {
  signIn(valuesOf(event).token ?? "");
  /** @type {HTMLFormElement} */ (event.target).reset();
  refresh();
}

/** @param {boolean} wasRefused */
export const signInView = (wasRefused) =>
  h("main.sign-in", h("form", { onsubmit },
    h("h1", { tabindex: -1 }, brand()),
    h("p", "Open the address that ", h("code", "mayfly serve"), " printed, or enter a token."),
    field("Token", { name: "token", type: "password", required: true }),
    wasRefused && h("p.failure", { role: "alert" },
      "The server refused the token. It may have been started again with a new one."),
    h("button.solid", "Sign in")));
