// The page is a function of its state. Preact updates the elements in place, and text only ever enters as text.

import { h, render } from "./vendor/preact.js";

export { h };

/** @typedef {import("./vendor/preact.js").View} View @typedef {() => Record<string, View>} Regions By element id. */

/** @type {Regions[]} */
const shown = [];

/** @param {Regions} regions */
export function show(regions) {
  shown.push(regions);
  refreshNow();
}

/** For what the very next key depends on, such as a field that is about to take the focus. */
export function refreshNow() {
  for (const regions of shown) for (const [id, view] of Object.entries(regions())) render(view, byId(id));
}

export const refresh = oncePerPaint(refreshNow);

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {{title: string, tools?: View, kind?: string}} heading @param {View[]} children */
export function section({ title, tools, kind }, ...children) {
  return h("section", { key: title, "aria-label": title, class: kind }, h("h2", {}, title, tools), ...children);
}

/** @param {View[]} text */
export function note(...text) {
  return h("p", { class: "note" }, ...text);
}

/** @param {number} count @param {string} one @param {string} [more] */
export function counted(count, one, more = `${one}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? one : more}`;
}

/** Gives a function that asks for `draw` to run once before the next paint. @param {() => void} draw */
export function oncePerPaint(draw) {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}

const FONT = getComputedStyle(document.body).fontFamily;

/** Size a canvas to its place on the screen, and give a cleared context in CSS pixels. @param {HTMLCanvasElement} canvas */
export function freshContext(canvas) {
  const width = Math.round(canvas.clientWidth * devicePixelRatio);
  const height = Math.round(canvas.clientHeight * devicePixelRatio);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `600 11px ${FONT}`;
  context.textBaseline = "middle";
  return context;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** @param {number} seconds @param {number} [decimals] */
export function clock(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}
