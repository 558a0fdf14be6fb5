// Telling the user what happened: a toast that passes, a bar that stays while its cause does, or a dialog.

import { h, refresh, refreshNow, show } from "./view.js";

/** @typedef {import("./view.js").View} View @typedef {{title: string, view: () => View, kind?: string}} Dialog */

const TOAST_MILLISECONDS = 6000;
/** @type {Map<string, string>} */
const alarms = new Map();
/** @type {Map<string, boolean>} Whether each has been dismissed. */
const warnings = new Map();
let [passing, timer] = [{ text: "", kind: "" }, 0];
/** @type {Dialog | null} */
let dialog = null;

/** @param {string} text @param {boolean} [isRefusal] */
export function toast(text, isRefusal = false) {
  passing = { text, kind: isRefusal ? "refusal" : "" };
  clearTimeout(timer);
  if (text) timer = setTimeout(() => toast(""), TOAST_MILLISECONDS);
  refresh();
}

/** @param {unknown} fault */
export function report(fault) {
  toast(fault instanceof Error ? fault.message : String(fault), true);
}

/** Raise an alarm, or end it with an empty text. @param {string} cause @param {string} text */
export function alarm(cause, text) {
  if ((alarms.get(cause) ?? "") !== text) refresh();
  alarms.set(cause, text);
}

/** Say that the server is gone, or with no fault, that it is back. @param {unknown} [fault] */
export function serverAlarm(fault) {
  const advice = "Edits wait in this tab. If it was started again, open the new address that it printed.";
  alarm("server", fault instanceof Error ? `${fault.message} ${advice}` : "");
}

/** Show each of these until it is dismissed. @param {string[]} texts */
export function warn(texts) {
  for (const text of texts.filter((each) => !warnings.has(each))) {
    warnings.set(text, false);
    refresh();
  }
}

/** Show a dialog, or with null, close it. Its element with `autofocus` takes Enter. @param {Dialog | null} next */
export function setDialog(next) {
  document.querySelector("dialog")?.close();
  dialog = next;
  refreshNow();
  if (next) document.querySelector("dialog")?.showModal();
  else if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/** @param {Dialog} shown */
function dialogView({ title, view, kind }) {
  const close = () => setDialog(null);
  const heading = h("h1", {}, title, h("button", { class: "quiet", onClick: close }, "Close"));
  return h("dialog", { key: title, "aria-label": title, class: kind, onCancel: close }, heading, view());
}

/** @param {string} text */
function warningView(text) {
  const onClick = () => {
    warnings.set(text, true);
    refresh();
  };
  return h("p", { key: text, class: "warning" }, text, h("button", { onClick }, "Dismiss"));
}

show(() => ({
  alarm: [...alarms].map(([key, text]) => text && h("p", { key }, text)),
  warnings: [...warnings].flatMap(([text, isDismissed]) => (isDismissed ? [] : [warningView(text)])).slice(-2),
  toast: passing.text && h("p", { class: passing.kind }, passing.text),
  dialog: dialog && dialogView(dialog),
}));
