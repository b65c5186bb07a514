// Draws zones, lines and masks with the pointer. It changes nothing on the device: it gives TOML.

import { byId, element } from "./page.js";
import { NOUNS, firstProblem, toToml } from "./places.js";

const REACH = 12; // CSS pixels within which a corner is taken hold of
const SNAP = 0.015; // of the picture, to its edges

export class Editor {
  #canvas;
  #camera;
  #redraw;
  #drawing = null;
  #pointer = null;
  #dragged = null;

  constructor(canvas, setup, redraw) {
    this.#canvas = canvas;
    this.#camera = setup.camera;
    this.#redraw = redraw;
    this.places = Object.keys(NOUNS).flatMap((kind) => setup[kind].map((place) => ({ kind, ...place })));
    for (const button of document.querySelectorAll("[data-add]")) button.onclick = () => this.#begin(button.dataset.add);
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = canvas.onpointercancel = () => (this.#dragged = null);
    document.addEventListener("keydown", (event) => this.#key(event));
    byId("copy").onclick = () => {
      byId("toml").select();
      document.execCommand("copy"); // navigator.clipboard is missing on plain HTTP
    };
    this.#list();
  }

  /** The places, and the one being drawn as far as the pointer. */
  get shown() {
    const drawing = this.#drawing;
    if (!drawing) return this.places;
    const points = this.#pointer && drawing.points.length ? [...drawing.points, this.#pointer] : drawing.points;
    return [...this.places, { ...drawing, points, unfinished: true }];
  }

  #begin(kind) {
    let number = 1;
    while (this.places.some(({ name }) => name === `${NOUNS[kind]}-${number}`)) number += 1;
    this.#drawing = this.#drawing?.kind === kind ? null : { kind, name: `${NOUNS[kind]}-${number}`, points: [] };
    this.#changed();
  }

  #finish() {
    this.places.push(this.#drawing);
    this.#drawing = null;
    this.#list();
  }

  #press(event) {
    const drawing = this.#drawing;
    this.#pointer = this.#position(event);
    if (!drawing) {
      this.#dragged = this.places.flatMap(({ points }) => points).findLast((point) => this.#near(point, event));
      this.#canvas.setPointerCapture(event.pointerId);
    } else if (![drawing.points[0], drawing.points.at(-1)].some((point) => point && this.#near(point, event))) {
      drawing.points.push(this.#position(event));
      if (drawing.kind === "lines" && drawing.points.length === 2) this.#finish();
    } else if (drawing.points.length >= 3) {
      this.#finish();
    }
    this.#changed();
  }

  #move(event) {
    this.#pointer = this.#position(event);
    this.#dragged?.splice(0, 2, ...this.#pointer);
    if (this.#dragged || this.#drawing) this.#changed();
  }

  #key(event) {
    if (!this.#drawing) return;
    if (event.key === "Escape") this.#drawing = null;
    if (event.key === "Enter") {
      event.preventDefault(); // or it presses the Add button, which still has the focus
      if (this.#drawing.points.length >= 3) this.#finish();
    }
    this.#changed();
  }

  #position(event) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    const share = (value) => (value < SNAP ? 0 : value > 1 - SNAP ? 1 : Math.round(1000 * value) / 1000);
    return [share((event.clientX - left) / width), share((event.clientY - top) / height)];
  }

  #near([x, y], event) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    return Math.hypot(left + x * width - event.clientX, top + y * height - event.clientY) < REACH;
  }

  #list() {
    byId("places").replaceChildren(...this.places.map((place) => this.#row(place)));
    this.#changed();
  }

  #row(place) {
    const button = (text, act) => element("button", { onclick: () => (act(), this.#list()) }, text);
    const name = element("input", { value: place.name, ariaLabel: `Name of this ${NOUNS[place.kind]}` });
    name.oninput = () => {
      place.name = name.value.trim();
      this.#changed();
    };
    const flip = place.kind === "lines" ? [button("Flip", () => place.points.reverse())] : [];
    const remove = button("Remove", () => this.places.splice(this.places.indexOf(place), 1));
    return element("li", { className: place.kind }, name, ...flip, remove);
  }

  #changed() {
    const [kind, problem] = [this.#drawing?.kind, firstProblem(this.places)];
    for (const button of document.querySelectorAll("[data-add]")) button.ariaPressed = String(button.dataset.add === kind);
    this.#canvas.classList.toggle("drawing", Boolean(kind));
    byId("hint").textContent = !kind
      ? "Drag a corner to move it. People count where their dot is."
      : kind === "lines"
        ? "Click its two ends on the picture. Esc cancels."
        : "Click its corners, then the first again. Esc cancels.";
    byId("problem").hidden = !problem;
    byId("problem").textContent = problem;
    byId("toml").value = problem ? "" : toToml(this.places, this.#camera);
    byId("copy").disabled = !byId("toml").value;
    this.#redraw(this.shown);
  }
}
