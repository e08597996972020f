// The token, which lasts as long as the browser's tab.

const KEY = "mayfly.token";

export const token = () => sessionStorage.getItem(KEY);
export const signOut = () => sessionStorage.removeItem(KEY);

/** A header can carry only printable ASCII; the server refuses the rest. @param {string} text */
export const signIn = (text) => sessionStorage.setItem(KEY, text.trim().replace(/[^ -~]/g, "?"));

/** Takes a token out of the address, and so out of the tab's history. */
export function takeTokenFromAddress() {
  const given = /^#token=(.*)/.exec(location.hash)?.[1];
  if (given === undefined) return;
  signIn(new URLSearchParams(`token=${given.replaceAll("+", "%2B")}`).get("token") ?? "");
  history.replaceState(null, "", location.pathname);
}
