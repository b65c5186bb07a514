// The bar at the foot of the screen, where whatever the page has to say can always be seen.

import { Refusal } from "./device.js";
import { byId, showText } from "./page.js";

const SHOWN = 8000; // milliseconds, for news that is not bad
let fading = null;

export function refreshBar() {
  byId("bar").hidden = [...byId("words").children].every((words) => words.hidden);
}

/** It stays until the next thing is done. With no text it takes back what was said. */
export function say(text, { bad = false } = {}) {
  clearTimeout(fading);
  showText("message", text);
  byId("message").className = bad ? "bad" : "";
  if (text && !bad) fading = setTimeout(say, SHOWN);
  refreshBar();
}

/** `undone` is such as "Not saved". */
export function sayFailure(undone, error) {
  const why = error instanceof Refusal ? `${undone}: ${error.message.replace(/\.$/, "")}.` : `${undone}, as far as is known: the device did not answer.`;
  say(why, { bad: true });
}

byId("message").onclick = () => say();
