// The page's one loop: load, draw, rest. Asking anew each time is also how it recovers.

const REST_MS = { visible: 1000, hidden: 5000 };

let draw = () => {};
let wake = () => {};
let isDue = false;

/** Draws what is known now. */
export const redraw = () => draw();

/** Loads again without resting. */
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
      setTimeout(wake, REST_MS[document.visibilityState]);
    });
  }
}
