// The method at work: the samples that the tracker looked at, and what each sketch holds.

import { byId, h, rebuilder } from "../dom.js";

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

/** @param {CanvasRenderingContext2D} context @param {import("./viewport.js").Viewport} viewport @param {Inspection[]} inspections */
export function drawSamples(context, viewport, inspections) {
  for (const [kind, colour] of KINDS) {
    context.fillStyle = colour;
    context.strokeStyle = `${colour}55`;
    for (const { samples } of inspections) {
      const boxes = samples[kind].map((box) => viewport.boxToCanvas(box));
      const side = boxes.length > 50 ? 2 : 4;
      boxes.forEach(([x, y, w, h], index) => {
        if (index % Math.ceil(boxes.length / MOST_OUTLINES) === 0) context.strokeRect(x, y, w, h);
        context.fillRect(x + (w - side) / 2, y + (h - side) / 2, side, side);
      });
    }
  }
}

/** @type {(data: {counts: number[], target?: number, sketches?: Record<string, string>}) => void} */
const buildLegend = rebuilder(byId("legend"), ({ counts, target, sketches = {} }) => {
  if (target === undefined) return [h("p", {}, "The method shows on frames where a target is tracked.")];
  const lines = KINDS.map(([kind, colour], index) => {
    const dot = h("i");
    dot.style.background = colour;
    return counts[index] > 0 && h("p", {}, dot, `${counts[index]} ${kind}`);
  });
  const pictures = Object.entries(sketches).map(([name, src]) =>
    h("figure", {}, h("img", { src, alt: "" }), h("figcaption", {}, name)),
  );
  return [...lines, pictures.length > 0 && h("h2", {}, `Sketches of #${target}`), h("div", {}, ...pictures)];
});

/** @param {Inspection[] | null} inspections Null hides it. @param {number | null} selected */
export function showLegend(inspections, selected) {
  byId("legend").hidden = !inspections;
  if (!inspections) return;
  const counts = KINDS.map(([kind]) => inspections.reduce((sum, { samples }) => sum + samples[kind].length, 0));
  const chosen = inspections.find(({ target }) => target === selected) ?? inspections.at(0);
  buildLegend({ counts, target: chosen?.target, sketches: chosen?.sketches });
}
