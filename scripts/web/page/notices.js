// Telling the user what happened: a toast that passes, or an alarm that stays while its cause does.

import { byId, setText } from "./dom.js";

const TOAST_MILLISECONDS = 4500;
/** @type {Map<string, string>} */
const alarms = new Map();
let timer = 0;

/** @param {string} text @param {boolean} [isRefusal] */
export function toast(text, isRefusal = false) {
  const element = byId("toast");
  element.textContent = text;
  element.className = isRefusal ? "shown refusal" : "shown";
  clearTimeout(timer);
  timer = setTimeout(() => element.classList.remove("shown"), TOAST_MILLISECONDS);
}

/** @param {unknown} fault */
export function report(fault) {
  toast(fault instanceof Error ? fault.message : String(fault), true);
}

/** Raise an alarm, or end it with an empty text. @param {string} cause @param {string} text */
export function alarm(cause, text) {
  alarms.set(cause, text);
  const first = [...alarms.values()].find(Boolean) ?? "";
  setText(byId("alarm"), first);
  byId("alarm").hidden = !first;
}

/** Say that the server is gone, or with no fault, that it is back. @param {unknown} [fault] */
export function serverAlarm(fault) {
  const advice = "Nothing can be changed or saved. If it was started again, open the new address that it printed.";
  alarm("server", fault instanceof Error ? `${fault.message} ${advice}` : "");
}
