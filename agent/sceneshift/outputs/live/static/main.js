// Keeps every part of the page up to date with the agent.

import { showAreas } from "./areas.js";
import { setClock } from "./clock.js";
import { showCounts } from "./counts.js";
import { get, poll, trouble } from "./device.js";
import { Editor } from "./editor.js";
import { expireHistory, refreshHistory } from "./history.js";
import { byId, element } from "./page.js";
import { drawPicture } from "./picture.js";
import { offerSaving, showOrigins } from "./saving.js";
import { showCameras, showEvents, showFigures, showState } from "./status.js";
import { drawTimeline } from "./timeline.js";

const scene = { frame: null, image: null, anchor: "feet" };
let view = { seen: false, counts: null };
let overview = { status: {}, areas: [] };
let timeline = [];
let editor = null;
let setups = 0; // asked for so far
let newestSetup = 0;

const redraw = (places) => drawPicture(byId("picture"), scene, places);

async function refreshSetup() {
  const number = (setups += 1);
  const setup = await get("setup");
  if (number < newestSetup) return; // it was overtaken by one from after a save
  newestSetup = number;
  if (JSON.stringify(setup) === JSON.stringify(editor?.setup)) return;
  const title = setup.camera ? `${setup.device} / ${setup.camera}` : setup.device;
  if (editor && (setup.device !== editor.setup.device || setup.camera !== editor.setup.camera)) return location.reload(); // it has another draft
  document.title = `${title} · Sceneshift`;
  byId("device").textContent = title;
  scene.anchor = setup.anchor;
  showOrigins(setup);
  expireHistory();
  if (editor) editor.follow(setup);
  else offerSaving((editor = new Editor(setup, redraw)), refreshSetup);
}

async function refreshOverview() {
  const before = overview.status;
  const fresh = await get(`overview?after=${timeline.at(-1)?.time ?? 0}`);
  setClock(fresh.clock);
  await refreshSetup();
  overview = fresh;
  const { status } = overview;
  if (before.release && status.release && before.release !== status.release) location.reload();
  const added = overview.history.map(([time, fps, budget, combo, scenario, seen]) => ({ time, fps, budget, combo, scenario, seen }));
  timeline = before.run && before.run !== status.run ? [] : [...timeline, ...added].slice(-600);
  drawTimeline(byId("timeline"), timeline);
  if (status.run) showFigures(status);
  showCameras(overview.cameras, editor.setup.camera);
  showEvents(overview.events, editor.setup.live);
  showPresent();
  refreshHistory(); // not waited for, since a slow disk is no silence
}

async function refreshView() {
  view = await get(`view?shown=${scene.frame?.frame ?? 0}`);
  if (view.frame) {
    const { frame } = view;
    const image = frame.picture && element("img", { src: `data:image/jpeg;base64,${frame.picture}` });
    await image?.decode();
    Object.assign(scene, { frame, image });
    redraw(editor?.shown ?? []);
  }
  showPresent();
}

/** All that claims to be true of this moment. */
function showPresent() {
  const hung = overview.hung ? { state: "hung", why: "The device answers, but its agent has stopped reporting." } : null;
  const why = trouble() ?? hung;
  if (why || editor) showState(overview.status, view, why);
  if (!editor) return;
  if (view.counts) showCounts(view.counts, editor.setup, view.seen && !why);
  showAreas(overview.areas, editor.setup, !why);
}

if (/^\?ask\b/.test(location.search)) history.replaceState(null, "", location.search.replace(/ask&?/, ""));
addEventListener("resize", () => redraw(editor?.shown ?? []));
setInterval(() => document.hidden || showPresent(), 500);
poll(105, refreshView);
poll(1000, refreshOverview);
