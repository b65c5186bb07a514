// Polls the agent while the page is visible. It asks again only when it has drawn, so a slow link gets fewer frames.

import { Editor } from "./editor.js";
import { byId, element } from "./page.js";
import { drawPicture } from "./picture.js";
import { drawTimeline } from "./timeline.js";

const CAMERA = { waiting: "Waiting for the camera", lost: "The camera is lost", frozen: "The camera is frozen", ended: "The footage has ended" };
const chosen = new URLSearchParams(location.search).get("camera");
const scene = { frame: null, image: null, anchor: "feet" };
let history = [];
let status = {};
let editor = null;

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const redraw = (places) => drawPicture(byId("picture"), scene, places);

async function get(path) {
  // A relative address would inherit a user name and password from the page's, which fetch refuses.
  const address = new URL(path, location.origin + location.pathname);
  if (chosen) address.searchParams.set("camera", chosen);
  const response = await fetch(address, { signal: AbortSignal.timeout(10000) });
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function poll(milliseconds, refresh) {
  for (;;) {
    try {
      await Promise.all([document.hidden || refresh(), sleep(milliseconds)]);
    } catch {
      showState("not answering", false);
      showNotice("The device is not answering");
      await sleep(1000);
    }
  }
}

function showState(text, good) {
  Object.assign(byId("state"), { textContent: text, className: good ? "good" : "" });
}

function showNotice(text) {
  Object.assign(byId("notice"), { textContent: text, hidden: !text });
}

async function refreshView() {
  if (!editor) {
    const setup = await get("setup");
    const title = setup.camera ? `${setup.device} / ${setup.camera}` : setup.device;
    document.title = `${title} · Sceneshift`;
    byId("device").textContent = title;
    if (setup.camera) byId("advice").textContent = `Put it after the keys of the camera “${setup.camera}”, in place of the old, and run “sceneshift reload”.`;
    scene.anchor = setup.anchor;
    editor = new Editor(byId("picture"), setup, redraw);
  }
  const { counts, seen, frame } = await get(`view?shown=${scene.frame?.frame ?? 0}`);
  showCounts(counts);
  showNotice(seen ? "" : (CAMERA[status.camera] ?? "Waiting for a frame"));
  if (frame) {
    const image = frame.picture && element("img", { src: `data:image/jpeg;base64,${frame.picture}` });
    await image?.decode();
    Object.assign(scene, { frame, image });
    redraw(editor.shown);
  }
}

function showCounts({ people, zones, lines }) {
  const figure = (number, word) => element("td", {}, element("b", {}, String(number ?? "?")), ` ${word}`);
  const row = (kind, name, ...cells) => element("tr", { className: kind }, element("th", {}, name), ...cells);
  byId("counts").replaceChildren(
    row("view", "In view", figure(people, "now"), element("td")),
    ...Object.entries(zones).map(([name, [now, entries]]) => row("zones", name, figure(now, "now"), figure(entries, "entered"))),
    ...Object.entries(lines).map(([name, [inward, outward]]) => row("lines", name, figure(inward, "in"), figure(outward, "out"))),
  );
}

async function refreshOverview() {
  const overview = await get(`overview?after=${history.at(-1)?.time ?? 0}`);
  if (!overview.status.run) return;
  if (status.config && status.config !== overview.status.config) location.reload(); // its places may have moved
  const restarted = status.run && status.run !== overview.status.run;
  status = overview.status;
  const added = overview.history.map(([time, fps, budget, combo, scenario, seen]) => ({ time, fps, budget, combo, scenario, seen }));
  history = restarted ? [] : [...history, ...added].slice(-600);
  drawTimeline(byId("timeline"), history);
  showStatus();
  showCameras(overview.cameras);
  byId("events").replaceChildren(...overview.events.reverse().map(eventRow));
}

/** In words, and whether all is well. */
function stateOf({ camera = "waiting", yielding, over_budget, idle }) {
  if (camera !== "ok") return [`camera ${camera}`, false];
  if (yielding || over_budget) return [yielding ? "yielding" : "over budget", false];
  return [idle ? "idle" : "tracking", true];
}

/** The links are changed in place, since replacing one would lose a press or the focus. */
function showCameras(cameras) {
  const list = byId("cameras");
  list.hidden = !cameras.length;
  if (list.children.length !== cameras.length) {
    list.replaceChildren(...cameras.map(() => element("a", {}, element("b"), element("small"))));
  }
  cameras.forEach(({ name, people, status: its }, index) => {
    const [link, [words, good]] = [list.children[index], stateOf(its)];
    link.href = `?${new URLSearchParams({ camera: name })}`;
    link.className = good ? "good" : "";
    link.ariaCurrent = name === status.camera_name ? "page" : null;
    link.firstChild.textContent = name;
    link.lastChild.textContent = people === null ? words : `${words}, ${people} in view`;
  });
}

function showStatus() {
  showState(...stateOf(status));
  const figures = {
    "fps / budget": `${status.fps.toFixed(1)} / ${status.budget_fps}`,
    combo: status.combo,
    scenario: status.scenario,
    latency: status.latency_ms === null ? "–" : `${Math.round(status.latency_ms)} ms`,
    CPU: `${Math.round(100 * status.cpu)}%`,
    temperature: status.temperature === null ? null : `${Math.round(status.temperature)} °C`,
  };
  const known = Object.entries(figures).filter(([, value]) => value !== null);
  byId("figures").replaceChildren(
    ...known.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, String(value)))),
  );
}

function eventRow(event) {
  const words =
    {
      enter: `${event.track} entered ${event.zone}`,
      exit: `${event.track} left ${event.zone} after ${event.dwell?.toFixed(1)} s`,
      cross: `${event.track} crossed ${event.line}: ${event.direction}`,
      switch: `${event.combo}: ${event.detail}`,
    }[event.type] ?? `${event.type}: ${event.detail}`;
  const moment = new Date(1000 * event.time).toLocaleTimeString([], { hourCycle: "h23" });
  return element("li", { title: words }, element("time", {}, moment), words);
}

addEventListener("resize", () => editor && redraw(editor.shown));
poll(105, refreshView);
poll(1000, refreshOverview);
