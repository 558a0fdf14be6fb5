// The figures for each target, with how much of each rests on boxes in doubt.

import { nameOf } from "../types.js";
import { h, note } from "../view.js";

/**
 * @typedef {object} Measured Times are in the measurements' `time` unit.
 * @property {number} distance
 * @property {number | null} meanSpeed
 * @property {number | null} maxSpeed
 * @property {number} leftOut While lost or absent.
 * @property {number} inDoubt
 * @property {(import("../types.js").Point | null)[]} path
 * @property {number[]} frames
 * @property {(number | null)[]} speeds
 * @property {[time: number, entries: number, unseen: number][]} visits For each zone.
 *
 * @typedef {object} Measurements
 * @property {string} unit
 * @property {string} time "s" or "frame".
 * @property {number} version
 * @property {string} heat
 * @property {string[]} zones
 * @property {Record<number, Measured>} targets
 * @property {{first: number, second: number, time: number, count: number, longest: number}[]} contacts
 */

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
/** @param {number | null} value */
const cell = (value) => h("td", {}, value === null ? "–" : digits.format(value));
/** @param {number} value */
const warning = (value) => h("td", { class: value > 0 ? "doubt" : undefined }, digits.format(value));

/** @param {string} title @param {string[]} heads @param {import("../view.js").View[][]} rows */
function table(title, heads, rows) {
  const head = h("tr", {}, ...heads.map((text) => h("th", {}, text)));
  const body = rows.map((row) => h("tr", {}, row));
  return rows.length > 0 && h("table", {}, h("caption", {}, title), h("thead", {}, head), h("tbody", {}, body));
}

/** @param {import("../recording/session.js").Session} session @param {Measurements | null} measurements */
export function resultsView(session, measurements) {
  if (!session.targets.length) return note("Nothing is tracked yet. Begin in the Track step.");
  if (!measurements) return note("Measuring…");
  const { unit, time, zones, targets, contacts, version } = measurements;
  const all = session.targets.flatMap((target) => {
    const name = () =>
      h("th", { scope: "row", title: nameOf(target), style: { color: target.colour } }, nameOf(target));
    return targets[target.id] && !target.hidden ? [{ name, ...targets[target.id] }] : [];
  });
  const span = time === "s" ? "s" : "frames";
  const isUnsure = all.some(({ inDoubt }) => inDoubt > 0);
  const touching = contacts.map(({ first, second, time, count, longest }) => [
    h("th", { scope: "row" }, `#${first} and #${second}`),
    cell(count),
    cell(time),
    warning(longest),
  ]);
  return h(
    "div",
    { class: "results", "aria-busy": version !== session.state.version || session.queue.edits.length > 0 },
    session.state.tracking.left > 0 && note("Tracking is not finished. Frames that wait for it are left out."),
    !session.state.isTimed && note("This source states no frame rate, so time is counted in frames."),
    table(
      "Movement",
      ["Target", `Distance ${unit}`, `Mean ${unit}/${time}`, `Top ${unit}/${time}`],
      all.map((each) => [each.name(), cell(each.distance), cell(each.meanSpeed), cell(each.maxSpeed)]),
    ),
    table(
      "How sure",
      ["Target", `In doubt, ${span}`, `Left out, ${span}`],
      all.map((each) => [each.name(), warning(each.inDoubt), warning(each.leftOut)]),
    ),
    isUnsure &&
      note("Time in doubt is measured, but its boxes may be on something else. N goes to what is worth checking."),
    zones.map((zone, index) =>
      table(
        zone,
        ["Target", `Time, ${span}`, "Entries", `Unseen, ${span}`],
        all.map(({ name, visits }) => [
          name(),
          cell(visits[index][0]),
          cell(visits[index][1]),
          warning(visits[index][2]),
        ]),
      ),
    ),
    table("Contacts", ["Targets", "Times", `In all, ${span}`, `Longest, ${span}`], touching),
  );
}
