// Drawing targets: boxes, trails, tags and the handles of the selected one.

import { describe, nameOf, State } from "../types.js";
import { drawTag, placeTag, withNeighbours } from "./tags.js";

/**
 * @typedef {import("../types.js").Box} Box
 * @typedef {import("../types.js").Mark} Mark
 * @typedef {import("../types.js").Point} Point
 * @typedef {import("./viewport.js").Viewport} Viewport
 */

export const TRAIL_FRAMES = 30;
export const STATE_COLOURS = { [State.DOUBTFUL]: "#f5b942", [State.LOST]: "#ff6b6b" };
const HANDLE = 7;
/** Under this size on the screen a target gets only its number, and its handles stand clear of it. */
const SMALL = 26;
const LONGEST_TAG = 24;

/**
 * A box's handles: where each is on the canvas, and which edges it moves (-1, 0 or 1 on each axis).
 * @param {Box} box On the canvas.
 */
export function handlesOf([x, y, w, h]) {
  const out = Math.min(w, h) < SMALL ? HANDLE / 2 + 1 : 0;
  return [-1, 0, 1]
    .flatMap((down) => [-1, 0, 1].map((across) => [across, down]))
    .filter(([across, down]) => (across && down) || (across && h > SMALL) || (down && w > SMALL))
    .map(([across, down]) => ({
      across,
      down,
      at: [x + w / 2 + across * (w / 2 + out), y + h / 2 + down * (h / 2 + out)],
    }));
}

/** The current path in a colour, on a dark edge that shows on any picture. @param {CanvasRenderingContext2D} context @param {string} colour @param {number} width */
export function strokeClearly(context, colour, width) {
  context.strokeStyle = "#0008";
  context.lineWidth = width + 1.5;
  context.stroke();
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.stroke();
}

/** A line through points of the source, broken at each null. @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {(Point | null)[]} points */
export function tracePath(context, viewport, points) {
  context.beginPath();
  context.lineJoin = "round";
  points.forEach((point, index) => {
    if (point) context[points[index - 1] ? "lineTo" : "moveTo"](...viewport.toCanvas(point));
  });
}

/**
 * Each outline is moved and scaled from its own box to the target's present one.
 * @param {CanvasRenderingContext2D} context @param {Viewport} viewport @param {Mark[]} marks
 * @param {Record<number, import("../types.js").Outline>} outlines
 */
export function drawOutlines(context, viewport, marks, outlines = {}) {
  for (const { target, box, state } of marks) {
    const outline = outlines[target.id];
    if (!outline || !box || target.hidden || state === State.LOST) continue;
    const path = new Path2D();
    for (const polygon of outline.polygons) {
      polygon.forEach((point, index) => {
        const [x, y] = point.map(
          (at, axis) => box[axis] + ((at - outline.box[axis]) * box[axis + 2]) / outline.box[axis + 2],
        );
        path[index ? "lineTo" : "moveTo"](...viewport.toCanvas([x, y]));
      });
      path.closePath();
    }
    context.fillStyle = `${target.colour}40`;
    context.fill(path, "evenodd");
    context.strokeStyle = target.colour;
    context.stroke(path);
  }
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Viewport} viewport
 * @param {Mark[]} marks
 * @param {{selected: number | null, tags: boolean, handles: boolean, trail?: (id: number) => (Point | null)[]}} how
 */
export function drawMarks(context, viewport, marks, { selected, tags, handles, trail }) {
  const shown = marks
    .flatMap((mark) => (mark.box && !mark.target.hidden ? [{ mark, box: viewport.boxToCanvas(mark.box) }] : []))
    .sort((a, b) => Number(b.mark.target.id === selected) - Number(a.mark.target.id === selected));
  context.globalAlpha = 0.75;
  context.lineWidth = 1.5;
  for (const { mark } of trail ? shown : []) {
    tracePath(context, viewport, trail?.(mark.target.id) ?? []);
    context.strokeStyle = mark.target.colour;
    context.stroke();
  }
  for (const { mark, box } of shown.toReversed()) {
    const isLost = mark.state === State.LOST;
    context.globalAlpha = mark.state === State.PENDING ? 0.6 : 1;
    context.setLineDash(isLost ? [6, 5] : mark.state === State.PENDING ? [2, 4] : []);
    context.beginPath();
    context.rect(...box);
    strokeClearly(
      context,
      isLost ? STATE_COLOURS[State.LOST] : mark.target.colour,
      mark.target.id === selected ? 2 : 1.5,
    );
  }
  context.globalAlpha = 1;
  context.setLineDash([]);
  const taken = shown.map(({ box }) => box);
  for (const { mark, box } of tags ? shown : []) {
    const { id, colour } = mark.target;
    const name = [...nameOf(mark.target)].slice(0, LONGEST_TAG).join("");
    const isBrief = id !== selected && Math.max(box[2], box[3]) < SMALL;
    const texts = [...(isBrief ? [] : [`${name} · ${describe(mark)}`, name]), `#${id}`];
    // The selected target is named even inside another's box: its tag then goes beside both.
    const tag =
      placeTag(context, box, texts, taken) ??
      (id === selected ? placeTag(context, withNeighbours(box, taken), texts, taken) : null);
    if (tag) drawTag(context, tag.text, tag.place, STATE_COLOURS[mark.state] ?? colour);
  }
  const [first] = shown;
  if (handles && first?.mark.target.id === selected && !first.mark.target.locked) {
    context.beginPath();
    for (const { at } of handlesOf(first.box)) context.rect(at[0] - HANDLE / 2, at[1] - HANDLE / 2, HANDLE, HANDLE);
    context.fillStyle = "#fff";
    context.fill();
    context.strokeStyle = "#0e1116";
    context.lineWidth = 1;
    context.stroke();
  }
}
