// The people in view and in each zone, and the totals, with when each began.

import { momentOf } from "./clock.js";
import { byId, element, fill } from "./page.js";

/** Unless they are `current`, the numbers of people present are unknown. */
export function showCounts(counts, { since, live }, current) {
  const figure = (number, word) => element("td", {}, element("b", {}, String(number ?? "?")), ` ${word}`);
  const present = (people) => figure(current ? people : null, "now");

  function row(kind, name, ...cells) {
    const began = since[kind]?.[name];
    const words = !live ? "since the footage began" : typeof began === "string" ? `since ${momentOf(began)}` : "since a time that was not kept";
    return element("tr", { className: kind }, element("th", {}, name, ...(kind === "view" ? [] : [element("small", {}, words)])), ...cells);
  }

  const minute = new Date().getMinutes(); // "today" goes out of date
  fill(byId("counts"), [counts, since, current, minute], ([{ people, zones, lines }]) => [
    row("view", "In view", present(people), element("td")),
    ...Object.entries(zones).map(([name, [now, entries]]) => row("zones", name, present(now), figure(entries, "entered"))),
    ...Object.entries(lines).map(([name, [inward, outward]]) => row("lines", name, figure(inward, "in"), figure(outward, "out"))),
  ]);
}
