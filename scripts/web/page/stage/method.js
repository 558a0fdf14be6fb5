// The method at work: the samples that the tracker looked at, and what each sketch holds.

import { h } from "../view.js";

/** @typedef {import("../types.js").Inspection} Inspection */

/** In order of drawing. @type {[keyof Inspection["samples"], string][]} */
const KINDS = [
  ["candidates", "#ffffff"],
  ["particles", "#ffe14d"],
  ["negatives", "#ff8a4c"],
  ["positives", "#5dff8a"],
];
/** More would hide the picture, so the rest show only their centres. */
const MOST_OUTLINES = 8;

/** Resampling leaves many particles on one place. @param {import("../types.js").Box[]} boxes */
function places(boxes) {
  return new Set(boxes.map(([x, y, w, h]) => `${Math.round(x + w / 2)} ${Math.round(y + h / 2)}`)).size;
}

/** @param {CanvasRenderingContext2D} context @param {import("./viewport.js").Viewport} viewport @param {Inspection[]} inspections */
export function drawSamples(context, viewport, inspections) {
  for (const [kind, colour] of KINDS) {
    context.fillStyle = colour;
    context.strokeStyle = `${colour}55`;
    for (const { samples, shift = [0, 0] } of inspections) {
      const boxes = samples[kind].map(([x, y, w, h]) => viewport.boxToCanvas([x + shift[0], y + shift[1], w, h]));
      const side = places(samples[kind]) > 20 ? 2 : 4;
      boxes.forEach(([x, y, w, h], index) => {
        if (index % Math.ceil(boxes.length / MOST_OUTLINES) === 0) context.strokeRect(x, y, w, h);
        context.fillRect(x + (w - side) / 2, y + (h - side) / 2, side, side);
      });
    }
  }
}

/** @param {Inspection[]} inspections @param {number | null} selected */
export function legendView(inspections, selected) {
  const chosen = inspections.find(({ target }) => target === selected) ?? inspections.at(0);
  if (!chosen) return h("p", {}, "The method shows on frames where a target is tracked.");
  const lines = KINDS.map(([kind, background]) => {
    const all = inspections.flatMap(({ samples }) => samples[kind]);
    const crowded = places(all) < all.length / 2 ? `, on ${places(all)} px` : "";
    return all.length > 0 && h("p", {}, h("i", { style: { background } }), `${all.length} ${kind}${crowded}`);
  });
  const pictures = Object.entries(chosen.sketches).map(([name, src]) =>
    h("figure", {}, h("img", { src, alt: "" }), h("figcaption", {}, name)),
  );
  return [lines, pictures.length > 0 && h("h2", {}, `Sketches of #${chosen.target}`), h("div", {}, pictures)];
}
