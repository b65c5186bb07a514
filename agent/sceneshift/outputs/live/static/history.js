// The stored counts as a bar chart. Time that was not watched is hatched, and is never shown as zero.

import { dayOf, durationOf, timeOf, zoneNote } from "./clock.js";
import { Refusal, addressOf, get } from "./device.js";
import { byId, element, fill, setText } from "./page.js";

const MEASURES = { lines: { in: "in", out: "out" }, zones: { entries: "entered" }, view: { peak: "at most at once" } };
const FRESH = { hour: 5000, today: 10000, yesterday: 60000, week: 60000 }; // milliseconds
const WHOLE = 0.98; // of a period watched; the blink of a reload is no gap
let span = "today";
let answer = null;
let due = 0;
let chosen = null; // the start of the period whose figures are spelt out

export function expireHistory() {
  due = 0;
}

export async function refreshHistory() {
  if (Date.now() < due) return;
  const asked = span;
  due = Date.now() + FRESH[asked];
  try {
    const fresh = await get(`history?span=${asked}`);
    if (asked === span) answer = fresh;
  } catch (error) {
    due = Date.now() + 2000;
    if (asked === span && error instanceof Refusal) answer = { missing: error.message };
  }
  show();
}

function choose(wanted) {
  [span, answer, chosen, due] = [wanted, null, null, 0];
  for (const button of document.querySelectorAll("[data-span]")) button.ariaPressed = String(button.dataset.span === span);
  byId("csv").href = addressOf(`history.csv?span=${span}`);
  byId("all-csv").href = addressOf("history.csv?span=all");
  show();
}

function listSeries(periods) {
  const names = (kind) => [...new Set([...periods].reverse().flatMap((period) => Object.keys(period[kind] ?? {})))].map((name) => [kind, name]);
  const select = byId("series");
  const before = select.dataset.chosen;
  fill(select, [...names("lines"), ...names("zones"), ["view", ""]], (series) =>
    series.map(([kind, name]) => new Option({ lines: `Line: ${name}`, zones: `Zone: ${name}`, view: "People in view" }[kind], JSON.stringify([kind, name]))),
  );
  if ([...select.options].some(({ value }) => value === before)) select.value = before;
  return JSON.parse(select.value);
}

function show() {
  const missing = Boolean(answer?.missing);
  for (const id of ["series", "chart", "period", "downloads"]) byId(id).hidden = missing;
  if (!answer || missing) {
    fill(byId("chart"), null, () => []);
    fill(byId("summary"), answer, () => [answer?.missing ?? "Loading…"]);
    return setText(byId("period"), "");
  }
  const [kind, name] = listSeries(answer.periods);
  const columns = answer.periods.map((period) => columnOf(period, kind, name));
  byId("history").className = kind;
  byId("chart").className = columns.length > 8 ? "many" : "";
  const tallest = Math.max(1, ...columns.flatMap(({ values }) => values ?? []));
  fill(byId("chart"), [kind, columns], () => columns.map((column) => draw(column, kind, tallest)));
  fill(byId("summary"), [kind, columns], () => summaryOf(columns, kind));
  spellOut(columns);
}

/** `values` is null for a gap. `watched` is a share of the time that has passed. */
function columnOf(period, kind, name) {
  const { start, seconds, local, future } = period;
  const figures = kind === "view" ? period.view : period[kind] && Object.hasOwn(period[kind], name) ? period[kind][name] : null;
  const values = Object.keys(MEASURES[kind]).map((measure) => figures?.[measure] ?? null);
  const passed = Math.max(0, Math.min(seconds, answer.now - start));
  // `seen` is rounded to a thousandth, and the newest frame is a moment old.
  const share = figures ? Math.min(1, ((figures.seen + 0.0005) * seconds + 2) / Math.max(1, passed)) : 0;
  const known = !values.includes(null);
  const column = { start, local, passed, future, values: known ? values : null, watched: !known ? 0 : share < WHOLE ? share : 1 };
  const notes = [
    known && figures.waits && `mean wait ${durationOf(figures.wait_mean)}, and 9 in 10 within ${durationOf(figures.wait_p90)}`,
    known && column.watched < 1 && `watched for ${percent(column.watched)} of the time`,
    period.trusted === false && "the camera had a fault",
    period.clock_trusted === false && "the device’s clock was not set",
  ];
  const counted = known ? Object.values(MEASURES[kind]).map((word, index) => `${values[index]} ${word}`).join(", ") : "not watched";
  const when = answer.by === "day" ? dayOf(local) : `${answer.by === "hour" ? "The hour" : "The quarter"} from ${timeOf(local)}`;
  const words = future ? `${when} is still to come.` : `${when}${period.finished ? "" : ", so far"}: ${[counted, ...notes].filter(Boolean).join("; ")}.`;
  return { ...column, words, doubtful: period.trusted === false };
}

const percent = (share) => (share < 0.01 ? "under 1%" : `${Math.round(100 * share)}%`);

function draw({ start, local, future, values, watched, words, doubtful }, kind, tallest) {
  const measures = Object.keys(MEASURES[kind]);
  const marks = (values ?? []).map((value, index) => {
    const bar = element("div", { className: `bar ${measures[index]}` }, element("span", {}, String(value)));
    bar.classList.toggle("tallest", value === tallest && values.indexOf(value) === index);
    bar.style.setProperty("--height", `${(100 * value) / tallest}%`);
    return bar;
  });
  const bars = element("div", { className: "bars" }, ...(values || future ? marks : [element("span", {}, "no data")]));
  bars.style.setProperty("--unwatched", `${future ? 0 : 100 * (1 - watched)}%`);
  const label = { day: dayOf(local).split(" ").slice(0, 2).join(" "), hour: timeOf(local).slice(0, 2), quarter: timeOf(local) }[answer.by];
  const className = future ? "future" : !values ? "gap" : doubtful ? "doubtful" : "";
  const pick = () => chosen === start || ((chosen = start), show());
  return element("li", { className, ariaLabel: words, onclick: pick, onmouseenter: pick }, bars, element("time", {}, label));
}

function summaryOf(columns, kind) {
  const known = columns.filter(({ values }) => values);
  const from = `${span === "yesterday" ? "on" : "since"} ${span === "hour" || span === "today" ? timeOf(columns[0].local) : dayOf(columns[0].local)}`;
  if (!known.length) return [`Nothing was watched ${from}.`];
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const totals = Object.entries(MEASURES[kind]).flatMap(([measure, word], index) => {
    const values = known.map((column) => column.values[index]);
    return [index ? ", " : "", element("b", { className: measure }, String(measure === "peak" ? Math.max(...values) : sum(values))), ` ${word}`];
  });
  const watched = sum(columns.map((column) => column.watched * column.passed)) / sum(columns.map(({ passed }) => passed));
  const notes = `${watched < 1 ? ` Watched for ${watched > 0.99 ? "99%" : percent(watched)} of that time.` : ""}${zoneNote(columns.at(-1).local)}`;
  return [...totals, ` ${from}.`, element("small", {}, notes)];
}

function spellOut(columns) {
  const column = columns.find(({ start }) => start === chosen) ?? columns.findLast(({ future }) => !future);
  columns.forEach((each, index) => byId("chart").children[index].classList.toggle("chosen", each === column));
  setText(byId("period"), column.words);
}

for (const button of document.querySelectorAll("[data-span]")) button.onclick = () => (choose(button.dataset.span), refreshHistory());
byId("series").onchange = ({ target }) => ((target.dataset.chosen = target.value), show());
choose(span);
