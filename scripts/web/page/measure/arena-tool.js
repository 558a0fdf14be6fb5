// Drawing the scale and the zones, and moving their corners.

import { report } from "../notices.js";
import { strokeClearly, tracePath } from "../stage/boxes.js";
import { drawTagAt } from "../stage/tags.js";

/**
 * @typedef {import("../types.js").Arena} Arena
 * @typedef {import("../types.js").Point} Point
 * @typedef {"line" | "floor" | "zone"} Shape
 */

const CORNERS = { line: 2, floor: 4, zone: Infinity };
const COLOURS = { scale: "#4cc2ff", zone: "#ffffff" };
const REACH = 8;
const HANDLE_RADIUS = 3.5;

export class ArenaTool {
  /** What is being drawn. @type {Shape | null} */
  shape = null;
  /** Its corners so far. @type {Point[]} */
  points = [];
  /** Called when a scale has been drawn, and needs its length. */
  onScale = () => {};
  /** @type {Point} */
  #pointer = [0, 0];
  /** The arena while a corner is dragged or a change is on its way. @type {Arena | null} */
  #draft = null;
  /** @type {Point | null} */
  #dragged = null;

  /** @param {import("../recording/session.js").Session} session @param {import("../stage/stage.js").Stage} stage */
  constructor(session, stage) {
    this.session = session;
    this.stage = stage;
  }

  get arena() {
    return this.#draft ?? this.session.state.arena;
  }

  /** @param {Shape | null} shape */
  begin(shape) {
    this.shape = shape;
    this.points = [];
    this.session.changed();
  }

  /** @param {Partial<Arena>} change */
  async change(change) {
    const draft = { ...this.arena, ...change };
    this.#draft = draft;
    await this.session.edit({ kind: "arena", ...draft }).catch(report);
    if (this.#draft === draft) this.#draft = null;
    this.session.changed();
  }

  async finish() {
    const { shape, points, arena } = this;
    this.begin(null);
    if (shape === "zone") {
      let number = arena.zones.length + 1;
      while (arena.zones.some(({ name }) => name === `zone ${number}`)) number++;
      await this.change({ zones: [...arena.zones, { name: `zone ${number}`, points }] });
      return;
    }
    this.change({ scale: { points, lengths: shape === "line" ? [1] : [1, 1], unit: arena.scale?.unit ?? "cm" } });
    this.onScale(); // without waiting for the server, or the first digits typed would be taken for commands
  }

  /** @param {Point} at */
  press(at) {
    if (!this.shape) {
      const draft = structuredClone(this.arena);
      this.#dragged = this.#cornerAt(draft, at) ?? null;
      if (this.#dragged) this.#draft = draft;
    } else if (this.shape === "zone" && [this.points[0], this.points.at(-1)].some((end) => this.#isNear(end, at))) {
      if (this.points.length > 2) this.finish();
    } else this.#addCorner(at);
  }

  /** @param {Point} at */
  move(at) {
    this.#pointer = this.stage.viewport.toPicture(at);
    this.#dragged?.splice(0, 2, ...this.#pointer);
    return this.shape ? "crosshair" : this.#cornerAt(this.arena, at) ? "move" : "default";
  }

  /** @param {Point} at */
  release(at) {
    if (this.#dragged && JSON.stringify(this.#draft) !== JSON.stringify(this.session.state.arena)) this.change({});
    else if (this.#dragged) this.#draft = null;
    else if (this.shape === "line" && this.points.length === 1 && !this.#isNear(this.points[0], at))
      this.#addCorner(at);
    this.#dragged = null;
    // Not on the press, after which the browser would take the focus back from the length's field.
    if (this.shape && this.points.length >= CORNERS[this.shape]) this.finish();
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    const { scale, zones } = this.arena;
    for (const { name, points } of zones) {
      this.#outline(context, points, COLOURS.zone);
      const [x, y] = this.stage.viewport.toCanvas(points.reduce((top, point) => (point[1] < top[1] ? point : top)));
      drawTagAt(context, [...name].slice(0, 30).join(""), [x, Math.max(10, y - 15)], COLOURS.zone);
    }
    if (scale && (!this.shape || this.shape === "zone")) {
      this.#outline(context, scale.points, COLOURS.scale);
      scale.lengths.forEach((length, side) => {
        const [from, to] = scale.points.slice(side).map((point) => this.stage.viewport.toCanvas(point));
        drawTagAt(context, `${length} ${scale.unit}`, [(from[0] + to[0]) / 2, (from[1] + to[1]) / 2], COLOURS.scale);
      });
    }
    if (this.points.length)
      this.#outline(context, [...this.points, this.#pointer], COLOURS[this.shape === "zone" ? "zone" : "scale"]);
  }

  /** @param {Point} at */
  #addCorner(at) {
    this.points.push(this.stage.viewport.toPicture(at));
    this.session.changed();
  }

  /** @param {Point | undefined} point Of the source. @param {Point} at On the canvas. */
  #isNear(point, at) {
    return !!point && this.stage.viewport.toCanvas(point).every((value, axis) => Math.abs(value - at[axis]) <= REACH);
  }

  /** @param {Arena} arena @param {Point} at */
  #cornerAt({ scale, zones }, at) {
    return [scale, ...zones].flatMap((shape) => shape?.points ?? []).find((point) => this.#isNear(point, at));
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
