// Between the source's pixels and the canvas's.

import { clamp } from "../view.js";

/** @typedef {import("../types.js").Box} Box @typedef {import("../types.js").Point} Point */

const MOST_SCALE = 32;

export class Viewport {
  /** Canvas pixels for each of the source's. */
  scale = 1;
  #zoom = 1;
  /** @type {Point} */
  #room = [1, 1];
  /** The point of the source that is in the middle of the canvas. @type {Point} */
  #centre;

  /** @param {number} width @param {number} height */
  constructor(width, height) {
    this.width = width;
    this.height = height;
    this.#centre = [width / 2, height / 2];
  }

  /** @param {number} width @param {number} height */
  resize(width, height) {
    this.#room = [Math.max(width, 1), Math.max(height, 1)];
    this.#settle();
  }

  /** Zoom, keeping a point of the canvas still. @param {number} factor @param {Point} at */
  zoomBy(factor, at) {
    const point = this.toSource(at);
    this.#zoom *= factor;
    this.#settle();
    const moved = this.toCanvas(point);
    this.panBy(at[0] - moved[0], at[1] - moved[1]);
  }

  /** @param {number} across @param {number} down */
  panBy(across, down) {
    this.lookAt([this.#centre[0] - across / this.scale, this.#centre[1] - down / this.scale]);
  }

  /** @param {Point} point */
  lookAt(point) {
    this.#centre = point;
    this.#settle();
  }

  /** Whether a point of the source is in view. @param {Point} point */
  shows(point) {
    return this.toCanvas(point).every((value, axis) => value >= 0 && value <= this.#room[axis]);
  }

  /** @param {Point} point @returns {Point} */
  toCanvas([x, y]) {
    const [[width, height], [midX, midY]] = [this.#room, this.#centre];
    return [(x - midX) * this.scale + width / 2, (y - midY) * this.scale + height / 2];
  }

  /** @param {Point} point @returns {Point} */
  toSource([x, y]) {
    const [[width, height], [midX, midY]] = [this.#room, this.#centre];
    return [(x - width / 2) / this.scale + midX, (y - height / 2) / this.scale + midY];
  }

  /** As `toSource`, but stopping at the picture's edge. @param {Point} point @returns {Point} */
  toPicture(point) {
    const [x, y] = this.toSource(point);
    return [clamp(x, 0, this.width), clamp(y, 0, this.height)];
  }

  /** @param {Box} box @returns {Box} */
  boxToCanvas([x, y, w, h]) {
    return [...this.toCanvas([x, y]), w * this.scale, h * this.scale];
  }

  #settle() {
    const fitted = Math.min(this.#room[0] / this.width, this.#room[1] / this.height);
    this.#zoom = clamp(this.#zoom, 1, Math.max(1, MOST_SCALE / fitted));
    this.scale = fitted * this.#zoom;
    /** @param {number} axis @param {number} side */
    const within = (axis, side) => {
      const half = Math.min(side, this.#room[axis] / this.scale) / 2;
      return clamp(this.#centre[axis], half, side - half);
    };
    this.#centre = [within(0, this.width), within(1, this.height)];
  }
}

/** @param {Box} box @returns {Point} */
export function centreOf([x, y, w, h]) {
  return [x + w / 2, y + h / 2];
}
