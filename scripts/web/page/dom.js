// Building elements. Text only ever enters as text nodes and attributes, never as markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {NoInfer<Partial<HTMLElementTagNameMap[Tag]>>} [properties]
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.filter((child) => child instanceof Node || typeof child === "string"));
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** A screen reader repeats a status that is set again. @param {Element} element @param {string} text */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Leaves what the user is typing alone. @param {HTMLInputElement} input @param {string | number} value */
export function setValue(input, value) {
  if (document.activeElement !== input) input.value = String(value);
}

/** @param {string} title @param {Child[]} children */
export function section(title, ...children) {
  return h("section", { ariaLabel: title }, h("h2", {}, title), ...children);
}

/** @param {string} name @param {Child[]} controls */
export function field(name, ...controls) {
  return h("label", { className: "field" }, h("span", {}, name), ...controls);
}

/** Show a dialog until it is closed. @param {string} title @param {Child[]} children */
export function showDialog(title, ...children) {
  const close = h("button", { className: "quiet", onclick: () => dialog.close() }, "Close");
  const heading = h("div", { className: "heading" }, h("h1", {}, title), close);
  const dialog = h("dialog", { ariaLabel: title, onclose: () => dialog.remove() }, heading, ...children);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Gives a function that rebuilds an element only when its data has changed, so that focus and typing survive.
 * @template Data
 * @param {HTMLElement} element
 * @param {(data: Data) => Child[]} build
 */
export function rebuilder(element, build) {
  let built = "";
  return (/** @type {Data} */ data) => {
    const key = JSON.stringify(data);
    if (key === built) return;
    built = key;
    const controls = () => [...element.querySelectorAll("button, input")];
    const focused = controls().indexOf(/** @type {Element} */ (document.activeElement));
    fill(element, ...build(data));
    /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus();
  };
}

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

const FONT = getComputedStyle(document.body).fontFamily;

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

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

/** @param {number} seconds @param {number} [decimals] */
export function clock(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  return `${Math.floor(rounded / 60)}:${(rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}
