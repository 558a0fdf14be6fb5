// Placing tags so that none covers a target or another tag.

/** @typedef {import("../types.js").Box} Box */

export const TAG_HEIGHT = 16;
export const TAG_PADDING = 4;
const GAP = 3;

/** @param {Box} a @param {Box} b */
function overlaps(a, b) {
  return a[0] < b[0] + b[2] && b[0] < a[0] + a[2] && a[1] < b[1] + b[3] && b[1] < a[1] + a[3];
}

/** The box round this one and all that overlap it. @param {Box} box @param {Box[]} others @returns {Box} */
export function withNeighbours(box, others) {
  const group = [box, ...others.filter((other) => overlaps(box, other))];
  const [left, top] = [0, 1].map((axis) => Math.min(...group.map((each) => each[axis])));
  const [right, bottom] = [0, 1].map((axis) => Math.max(...group.map((each) => each[axis] + each[axis + 2])));
  return [left, top, right - left, bottom - top];
}

/**
 * The longest text that has a free place beside a box, or null if none has. Its place is added to `taken`.
 * @param {CanvasRenderingContext2D} context
 * @param {Box} box On the canvas.
 * @param {string[]} texts From the longest to the shortest.
 * @param {Box[]} taken
 */
export function placeTag(context, [x, y, w, h], texts, taken) {
  const { clientWidth, clientHeight } = context.canvas;
  for (const text of texts) {
    const width = Math.ceil(context.measureText(text).width) + 2 * TAG_PADDING;
    const [above, below] = [y - TAG_HEIGHT - GAP, y + h + GAP];
    const corners = [
      [x - 1, above],
      [x + w - width + 1, above],
      [x - 1, below],
      [x + w - width + 1, below],
      [x + w + GAP, y],
      [x - width - GAP, y],
    ];
    for (const [left, top] of corners) {
      /** @type {Box} */
      const place = [Math.round(left), Math.round(top), width, TAG_HEIGHT];
      const inView = left >= 0 && top >= 0 && left + width <= clientWidth && top + TAG_HEIGHT <= clientHeight;
      if (inView && !taken.some((other) => overlaps(place, other))) {
        taken.push(place);
        return { text, place };
      }
    }
  }
  return null;
}

/** @param {CanvasRenderingContext2D} context @param {string} text @param {Box} place @param {string} colour */
export function drawTag(context, text, place, colour) {
  context.fillStyle = "#0e1116d9";
  context.beginPath();
  context.roundRect(...place, 3);
  context.fill();
  context.fillStyle = colour;
  context.fillText(text, place[0] + TAG_PADDING, place[1] + TAG_HEIGHT / 2 + 0.5);
}

/** A tag centred on a point. @param {CanvasRenderingContext2D} context @param {string} text @param {number[]} at @param {string} colour */
export function drawTagAt(context, text, [x, y], colour) {
  const width = context.measureText(text).width + 2 * TAG_PADDING;
  const left = Math.max(0, Math.min(x - width / 2, context.canvas.clientWidth - width));
  drawTag(context, text, [left, Math.max(0, y - TAG_HEIGHT / 2), width, TAG_HEIGHT], colour);
}
