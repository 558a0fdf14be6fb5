// The one table of which keys act where. The keyboard, the buttons and the help all come from it.

import { icon } from "./icons.js";
import { report, setDialog, toast } from "./notices.js";
import { h, refresh, refreshNow } from "./view.js";

/**
 * @typedef {"track" | "measure" | "export" | "drawing" | "live"} Place "drawing" is a scale or zone under way.
 * @typedef {{run: (event?: KeyboardEvent) => unknown, enabled?: () => boolean, pressed?: () => boolean}} Command
 * @typedef {{icon?: import("./icons.js").IconName, text?: string, name?: string}} Face
 * @typedef {[where: Place[], keys: string[], name: string, listedAs?: string]} Entry
 */

/** @type {Record<string, Place[]>} */
const { TRACK, BOXES, MEASURE, DRAWING, LIVE, STEPS, RECORDING, ALL } = {
  TRACK: ["track"],
  BOXES: ["track", "live"],
  MEASURE: ["measure"],
  DRAWING: ["drawing"],
  LIVE: ["live"],
  STEPS: ["track", "measure", "export"],
  RECORDING: ["track", "measure", "export", "drawing"],
  ALL: ["track", "measure", "export", "drawing", "live"],
};
const arrows = (/** @type {string} */ held) => [..."←→↑↓"].map((arrow) => `${held}+${arrow}`);

/** By the help's headings. No key has two meanings in one place. @type {Record<string, Record<string, Entry>>} */
export const KEYS = {
  "Moving about": {
    play: [RECORDING, ["Space"], "Play or pause"],
    hold: [LIVE, ["Space"], "Hold the picture, or go on"],
    back: [RECORDING, ["←", "D", ","], "One frame back"],
    forward: [RECORDING, ["→", "F", "."], "One frame on"],
    leapBack: [RECORDING, ["Shift+D", "PageUp"], "One second back"],
    leap: [RECORDING, ["Shift+F", "PageDown"], "One second on"],
    first: [RECORDING, ["Home"], "First frame"],
    last: [RECORDING, ["End"], "Last frame"],
    keyBack: [RECORDING, ["["], "Previous keyframe"],
    keyForward: [RECORDING, ["]"], "Next keyframe"],
    nextDoubt: [STEPS, ["N"], "The stretch most worth checking"],
    previousDoubt: [STEPS, ["P"], "The one checked before"],
  },
  "Boxes, while tracking": {
    add: [BOXES, ["A"], "Add a box in the middle"],
    click: [TRACK, ["C"], "Add a target by one click"],
    nextTarget: [BOXES, ["W"], "Select the next target"],
    previousTarget: [BOXES, ["Q"], "Select the previous target"],
    letGo: [BOXES, ["Esc"], "Let go, or cancel"],
    move: [BOXES, arrows("Shift"), "Move the box by a pixel", "Shift+arrows"],
    resize: [BOXES, arrows("Alt"), "Resize the box by a pixel", "Alt+arrows"],
    redraw: [BOXES, ["R"], "Draw the box again"],
  },
  "The selected target, while tracking": {
    label: [BOXES, ["Enter", "F2"], "Type its label"],
    keyframe: [TRACK, ["K"], "Make or delete a keyframe here"],
    absent: [TRACK, ["O"], "Absent, from where it broke off to its next keyframe"],
    extend: [TRACK, ["B"], "Track back to where it enters"],
    split: [TRACK, ["X"], "Split into two targets here"],
    merge: [TRACK, ["J"], "Merge with another target"],
    swap: [TRACK, ["S"], "Swap with another from here on"],
    hide: [TRACK, ["H"], "Hide or show"],
    lock: [TRACK, ["L"], "Lock or unlock"],
    remove: [BOXES, ["Delete"], "Delete the target"],
  },
  "In the Measure step": {
    line: [MEASURE, ["C"], "Draw a line of known length"],
    floor: [MEASURE, ["Shift+C"], "Draw a rectangle on the floor"],
    zone: [MEASURE, ["Z"], "Draw a zone"],
    nameZone: [MEASURE, ["Enter", "F2"], "Name the selected zone"],
    removeZone: [MEASURE, ["Delete"], "Remove the selected zone"],
  },
  "While drawing a scale or zone": {
    finish: [DRAWING, ["Enter"], "Finish the zone"],
    takeBack: [DRAWING, ["Backspace", "Delete", "Ctrl+Z"], "Take back the last corner"],
    cancel: [DRAWING, ["Esc"], "Cancel"],
  },
  Work: {
    undo: [[...STEPS, "live"], ["Ctrl+Z"], "Undo"],
    redo: [STEPS, ["Ctrl+Shift+Z", "Ctrl+Y"], "Redo", "Ctrl+Shift+Z"],
    tracking: [TRACK, ["T"], "Stop or resume tracking"],
    track: [STEPS, ["1"], "Track step"],
    measure: [STEPS, ["2"], "Measure step"],
    export: [STEPS, ["3"], "Export step"],
    open: [ALL, ["Ctrl+O"], "Open another source"],
  },
  View: {
    zoomIn: [ALL, ["+", "="], "Zoom in", "+"],
    zoomOut: [ALL, ["-"], "Zoom out"],
    fit: [ALL, ["0"], "Fit the picture"],
    tags: [ALL, ["G"], "Show tags"],
    trails: [ALL, ["Y"], "Show trails"],
    method: [ALL, ["M"], "Show the method at work"],
    help: [ALL, ["?", "F1"], "Mouse and keys"],
  },
};
/** @type {[Place[], string, string][]} */
const GESTURES = [
  [ALL, "Drag", "Add a target"],
  [ALL, "Drag a box", "Move it, or resize it by a handle"],
  [ALL, "Shift+drag", "Add a target over another"],
  [ALL, "Wheel", "Zoom"],
  [ALL, "Right drag", "Pan (or Alt+drag)"],
  [RECORDING, "Wheel on lanes", "Zoom the timeline"],
  [RECORDING, "Shift+drag a lane", "Mark those frames absent"],
];
/** @type {Record<string, Entry>} */
const ENTRIES = Object.assign({}, ...Object.values(KEYS));
/** @type {Record<string, string>} */
const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
/** What focused controls do themselves. @type {[string, string[]][]} */
const CONTROL_KEYS = [
  ["button, a, input", ["Space", "Enter"]],
  ["select", ["↑", "↓", "Enter"]],
];
/** Held down, other keys act once. */
const REPEATING = ["back", "forward", "leapBack", "leap", "move", "resize", "zoomIn", "zoomOut", "undo", "redo"];
const DOUBLE_CLICK_MILLISECONDS = 400;
const TYPING_PAUSE_MILLISECONDS = 1500;

/** @type {Map<string, Command>} */
const commands = new Map();
/** @type {(() => Place) | null} */
let place = null;
let ignoresUntil = 0;
let lastClick = { clientX: 0, clientY: 0, timeStamp: -Infinity };

/** @param {() => Place} where Says where the user is. */
export function takeKeys(where) {
  place = where;
}

/** Say what entries of the table do. @param {Record<string, Command>} table */
export function bind(table) {
  for (const [id, command] of Object.entries(table)) commands.set(id, command);
}

/** A field has gone while it was typed in. The rest of that text must not run as commands. */
export function ignoreTyping() {
  ignoresUntil = performance.now() + TYPING_PAUSE_MILLISECONDS;
}

/** A click handler that passes over the second click of a double click. @param {() => unknown} run */
export function once(run) {
  return (/** @type {MouseEvent} */ event) => !isSecondClick(event) && attempt(run);
}

/** @param {string} id @param {Face} face */
export function button(id, face) {
  const [command, [, keys, listed]] = [/** @type {Command} */ (commands.get(id)), ENTRIES[id]];
  const [name, pressed] = [face.name ?? listed, command.pressed?.()];
  const properties = {
    key: id,
    class: face.text ? undefined : "icon",
    title: `${name} (${keys[0]})`,
    "aria-label": face.text ? undefined : name,
    "aria-pressed": pressed,
    disabled: command.enabled?.() === false,
    onClick: REPEATING.includes(id) || id.startsWith("key") ? () => attempt(command.run) : once(command.run),
  };
  return h("button", properties, face.icon && icon(face.icon), face.text && h("span", {}, face.text));
}

export function showHelp() {
  const isLive = place?.() === "live";
  const applies = (/** @type {Place[]} */ where) => where.some((each) => (each === "live") === isLive);
  /** @param {string} title @param {string[][]} lines */
  const list = (title, lines) => {
    const entries = lines.flatMap(([keys, name]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, name)]);
    return lines.length > 0 && h("section", {}, h("h2", {}, title), h("dl", {}, entries));
  };
  const groups = Object.entries(KEYS).map(([title, entries]) => {
    const own = Object.values(entries).filter(([where]) => applies(where));
    return list(
      title,
      own.map(([, keys, name, listedAs]) => [listedAs ?? keys.slice(0, 2).join("  "), name]),
    );
  });
  const mouse = GESTURES.flatMap(([where, gesture, name]) => (applies(where) ? [[gesture, name]] : []));
  setDialog({ title: "Mouse and keys", view: () => h("div", { class: "help" }, list("Mouse", mouse), groups) });
}

/** Firefox counts afresh if another element has come under the pointer, as the next row's bin does. @param {MouseEvent} event */
function isSecondClick({ detail, clientX, clientY, timeStamp }) {
  const isNear = Math.hypot(clientX - lastClick.clientX, clientY - lastClick.clientY) < 4;
  const isSoon = timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MILLISECONDS;
  lastClick = { clientX, clientY, timeStamp };
  return detail > 1 || (detail === 1 && isNear && isSoon);
}

/** @param {() => unknown} run */
async function attempt(run) {
  try {
    const running = run();
    refreshNow();
    await running;
  } catch (fault) {
    report(fault);
  }
  refresh();
}

/** @param {KeyboardEvent} event */
function chord(event) {
  const key = KEY_NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  // A symbol may need Shift or AltGr, depending on the keyboard.
  if (/^[!-/:-@[-`{-~]$/.test(key) && !event.metaKey && (event.altKey || !event.ctrlKey)) return key;
  const held = { Ctrl: event.ctrlKey || event.metaKey, Alt: event.altKey, Shift: event.shiftKey && !/^\d$/.test(key) };
  return [...Object.entries(held).flatMap(([name, isDown]) => (isDown ? [name] : [])), key].join("+");
}

addEventListener("keydown", (event) => {
  const [focused, pressed, here] = [/** @type {HTMLElement} */ (event.target), chord(event), place?.()];
  if (!here || document.querySelector("dialog[open]") || focused.matches("input[type=text]")) return;
  if (performance.now() < ignoresUntil) {
    if (pressed === "Enter" || pressed === "Esc") ignoresUntil = 0;
    else ignoreTyping();
    return;
  }
  if (CONTROL_KEYS.some(([controls, own]) => focused.matches(controls) && own.includes(pressed))) return;
  const [id] = Object.entries(ENTRIES).find(([, [at, keys]]) => at.includes(here) && keys.includes(pressed)) ?? [""];
  const command = commands.get(id);
  if (!command) return;
  event.preventDefault();
  if (focused.matches("select")) focused.blur();
  if (command.enabled?.() === false && id === "label") {
    toast("Select a target that is not locked, to label it.", true);
    ignoreTyping();
  } else if (command.enabled?.() !== false && (!event.repeat || REPEATING.includes(id))) {
    attempt(() => command.run(event));
  }
});
addEventListener("pointerdown", () => {
  ignoresUntil = 0;
});
// After a click, Space must play the video and not press that control again.
addEventListener("click", (event) => {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  if (event.detail && focused.matches("button, input:not([type=text])")) focused.blur();
});
