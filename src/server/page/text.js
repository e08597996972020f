// Makes a task's text safe to read: nothing in it may be invisible or reorder its neighbours.

const UNSEEN = /([\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

// Control sequences, strings such as a window's title, and two-byte escapes. A string that is not
// ended on its line is left alone, so it hides nothing.
const TERMINAL_ESCAPE =
  /\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

/** @type {Record<string, string>} */
const NAMED = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** @param {string} character */
function spelt(character) {
  const code = (character.codePointAt(0) ?? 0).toString(16);
  return NAMED[character] ?? (code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code}`);
}

/**
 * Splits text into ordinary runs, at even places, and the escapes of the characters between them.
 * @param {string} text
 * @param {string} kept Characters that stay as they are.
 */
export function runsOf(text, kept = "") {
  const runs = [""];
  text.split(UNSEEN).forEach((part, index) => {
    if (index % 2 === 0 || kept.includes(part)) runs[runs.length - 1] += part;
    else runs.push(spelt(part), "");
  });
  return runs;
}

/** @param {string} text */
export const visible = (text) => runsOf(text).join("");

/**
 * A program's output without terminal escapes. A carriage return ends a line and erases nothing.
 * @param {string} output
 */
export const plainOutput = (output) => output.replace(TERMINAL_ESCAPE, "").replace(/\r+\n?/g, "\n");

/**
 * @param {string} text
 * @param {number} most
 */
export function shortened(text, most) {
  if (text.length <= most) return text;
  return `${text.slice(0, most)}… (${(text.length - most).toLocaleString("en")} more characters)`;
}
