// What a task's state allows.

const LIVE = ["preparing", "running", "paused", "verifying"];
const SETTLED = ["accepted", "unchanged", "overridden"];

/** @param {Task} task */
export const isLive = (task) => LIVE.includes(task.state);

/** It has ended, and its work is in the store. @param {Task} task */
export const isHeld = (task) =>
  !isLive(task) && !SETTLED.includes(task.state) && !task.expired.includes("content");
