// The main loop of the page: load, draw, wait. Reloading every time also recovers from errors.

const POLL_INTERVAL_MS = { visible: 1000, hidden: 5000 };

let draw = () => {};
let wake = () => {};
let isDue = false;

/** Draws what is known now. */
export const redraw = () => draw();

/** Reloads at once. */
export function refresh() {
  isDue = true;
  wake();
}

/**
 * @param {() => Promise<void>} load
 * @param {() => void} drawing
 */
export async function run(load, drawing) {
  draw = drawing;
  document.addEventListener("visibilitychange", refresh);
  for (;;) {
    isDue = false;
    await load().then(draw).catch(reportError);
    if (isDue) continue;
    await new Promise((resolve) => {
      wake = () => resolve(undefined);
      setTimeout(wake, POLL_INTERVAL_MS[document.visibilityState]);
    });
  }
}
