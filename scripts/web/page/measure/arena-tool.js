// Drawing the scale and the zones, selecting a zone, and moving corners.

import { report } from "../notices.js";
import { strokeClearly, tracePath } from "../stage/boxes.js";
import { drawTagAt } from "../stage/tags.js";

/**
 * @typedef {import("../types.js").Arena} Arena
 * @typedef {import("../types.js").Point} Point
 * @typedef {import("../types.js").Scale} Scale
 * @typedef {"line" | "floor" | "zone"} Shape
 */

const CORNERS = { line: 2, floor: 4, zone: Infinity };
const COLOURS = { scale: "#4cc2ff", zone: "#ffffff", selected: "#ffe14d" };
const REACH = 8;
const HANDLE_RADIUS = 3.5;

/** By the crossings of a ray. @param {Point[]} corners @param {Point} point */
function holds(corners, [x, y]) {
  const crossings = corners.filter(([ax, ay], index) => {
    const [bx, by] = corners[(index + 1) % corners.length];
    return ay > y !== by > y && x < ax + ((y - ay) * (bx - ax)) / (by - ay);
  });
  return crossings.length % 2 === 1;
}

export class ArenaTool {
  /** What is being drawn. @type {Shape | null} */
  shape = null;
  /** Its corners so far. @type {Point[]} */
  points = [];
  /** The name of the selected zone. */
  selected = "";
  /** Called when a scale has been drawn. */
  onScale = () => {};
  /** A scale that has been drawn, while a length is still 0. @type {Scale | null} */
  #unmeasured = null;
  /** @type {Point} */
  #pointer = [0, 0];
  /** The arena while a corner of it is dragged. @type {Arena | null} */
  #draft = null;
  /** @type {{corner: Point, from: Point} | null} */
  #drag = null;

  /** @param {import("../recording/session.js").Session} session @param {import("../stage/stage.js").Stage} stage */
  constructor(session, stage) {
    this.session = session;
    this.stage = stage;
  }

  get arena() {
    return this.#draft ?? this.session.arena;
  }

  get scale() {
    return this.#unmeasured ?? this.arena.scale;
  }

  /** For the header. */
  get unsaved() {
    return this.#unmeasured
      ? "The scale needs its length"
      : this.points.length
        ? `The ${this.shape} is not finished`
        : "";
  }

  /** @param {Shape | null} shape @param {Point[]} [points] */
  begin(shape, points = []) {
    [this.shape, this.points] = [shape, points];
    this.session.changed();
  }

  /** @param {Partial<Arena>} change @param {boolean} [isAloud] */
  change(change, isAloud = false) {
    return this.session[isAloud ? "editAloud" : "edit"]({ kind: "arena", arena: { ...this.arena, ...change } });
  }

  /** @param {Scale | null} scale */
  setScale(scale) {
    const dropsUnmeasured = !scale && this.#unmeasured;
    this.#unmeasured = scale?.lengths.includes(0) ? scale : null;
    if (!this.#unmeasured && !dropsUnmeasured) this.change({ scale }, !scale).catch(report);
    this.session.changed();
  }

  takeBack() {
    this.begin(this.points.length ? this.shape : null, this.points.slice(0, -1));
  }

  finish() {
    const { shape, points, arena, scale } = this;
    this.begin(null);
    if (shape !== "zone") {
      const lengths = scale?.points.length === points.length ? scale.lengths : Array(points.length / 2).fill(0);
      this.setScale({ points, lengths, unit: scale?.unit ?? "cm" });
      this.onScale();
      return;
    }
    let number = arena.zones.length + 1;
    while (arena.zones.some(({ name }) => name === `zone ${number}`)) number++;
    this.selected = `zone ${number}`;
    this.change({ zones: [...arena.zones, { name: this.selected, points }] }).catch((fault) => {
      if (!this.shape) this.begin("zone", points);
      report(`${fault.message} Drag a corner, or take it back with Backspace.`);
    });
  }

  /** @param {Point} at */
  press(at) {
    const draft = this.shape ? null : structuredClone(this.arena);
    const corner = this.#cornerAt(draft ?? this.arena, at);
    if (corner) [this.#drag, this.#draft] = [{ corner, from: at }, draft];
    else if (this.shape) this.#addCorner(at);
    else {
      const point = this.stage.viewport.toSource(at);
      this.selected = this.arena.zones.findLast(({ points }) => holds(points, point))?.name ?? "";
      this.session.changed();
    }
  }

  /** @param {Point} at */
  move(at) {
    this.#pointer = this.stage.viewport.toPicture(at);
    if (this.#drag && Math.hypot(at[0] - this.#drag.from[0], at[1] - this.#drag.from[1]) > REACH / 2) {
      this.#drag.corner.splice(0, 2, ...this.#pointer);
      this.#drag.from = [Infinity, Infinity];
    }
    return this.#cornerAt(this.arena, at) ? "move" : this.shape ? "crosshair" : "default";
  }

  /** @param {Point} at */
  release(at) {
    const { shape, points } = this;
    const [clicked, hasMoved] = [this.#drag?.corner, this.#drag?.from[0] === Infinity];
    if (this.#draft && hasMoved) this.change({}).catch(report);
    [this.#drag, this.#draft] = [null, null];
    if (!clicked && shape === "line" && points.length === 1 && !this.#isNear(points[0], at)) this.#addCorner(at);
    const closes = !hasMoved && points.length > 2 && (clicked === points[0] || clicked === points.at(-1));
    // Not on the press, after which the browser would take the focus back from the length's field.
    if (shape && (points.length >= CORNERS[shape] || (shape === "zone" && closes))) this.finish();
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const { scale, shape } = this;
    for (const { name, points } of this.arena.zones) {
      const colour = COLOURS[name === this.selected ? "selected" : "zone"];
      this.#outline(context, points, colour);
      const [x, y] = this.stage.viewport.toCanvas(points.reduce((top, point) => (point[1] < top[1] ? point : top)));
      drawTagAt(context, [...name].slice(0, 30).join(""), [x, y - 15], colour);
    }
    if (scale && (!shape || shape === "zone")) {
      this.#outline(context, scale.points, COLOURS.scale);
      scale.lengths.forEach((length, side) => {
        const [from, to] = scale.points.slice(side).map((point) => this.stage.viewport.toCanvas(point));
        const middle = [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2];
        drawTagAt(context, `${length || "?"} ${scale.unit}`, middle, COLOURS.scale);
      });
    }
    const corners = this.#drag ? this.points : [...this.points, this.#pointer];
    if (this.points.length) this.#outline(context, corners, COLOURS[shape === "zone" ? "zone" : "scale"]);
  }

  /** @param {Point} at */
  #addCorner(at) {
    this.points.push(this.stage.viewport.toPicture(at));
    this.session.changed();
  }

  /** @param {Point} point Of the source. @param {Point} at On the canvas. */
  #isNear(point, at) {
    return this.stage.viewport.toCanvas(point).every((value, axis) => Math.abs(value - at[axis]) <= REACH);
  }

  /** While a shape is being drawn, only its own corners count. @param {Arena} arena @param {Point} at */
  #cornerAt({ scale, zones }, at) {
    const corners = this.shape
      ? this.points
      : [this.#unmeasured ?? scale, ...zones].flatMap((each) => each?.points ?? []);
    return corners.find((point) => this.#isNear(point, at));
  }

  /** @param {CanvasRenderingContext2D} context @param {Point[]} points @param {string} colour */
  #outline(context, points, colour) {
    tracePath(context, this.stage.viewport, points);
    context.closePath();
    context.fillStyle = `${colour}18`;
    context.fill();
    strokeClearly(context, colour, 1.25);
    context.fillStyle = colour;
    for (const point of points) {
      context.beginPath();
      context.arc(...this.stage.viewport.toCanvas(point), HANDLE_RADIUS, 0, 2 * Math.PI);
      context.fill();
    }
  }
}
