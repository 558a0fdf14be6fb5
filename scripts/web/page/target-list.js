// The list of targets, each with its colour, label, state and switches.

import { focusField, textField } from "./fields.js";
import { icon } from "./icons.js";
import { describe } from "./types.js";
import { h, note } from "./view.js";

/**
 * @typedef {import("./types.js").Mark} Mark
 * @typedef {Partial<Pick<import("./types.js").Target, "label" | "colour" | "hidden" | "locked">>} Change
 * @typedef {{select: (id: number) => void, change: (id: number, change: Change) => unknown, full: boolean}} Host
 * Without `full`, targets can only be named.
 */

/** @param {Mark[]} marks @param {number | null} selected @param {Host} host */
export function targetList(marks, selected, host) {
  const labels = [...new Set(marks.map((mark) => mark.target.label))].filter(Boolean);
  const rows = marks.map((mark) => rowView(mark, mark.target.id === selected, host));
  return h(
    "div",
    { class: "scroll" },
    h("ul", { class: "targets" }, rows),
    !marks.length && note("None yet. Drag a box round something in the picture."),
    h(
      "datalist",
      { id: "labels" },
      labels.map((value) => h("option", { value })),
    ),
  );
}

/** @param {number | null} id */
export function editLabel(id) {
  focusField(`Label of #${id}`);
}

/** Preact calls it when a row becomes the selected one. @param {Element | null} row */
function reveal(row) {
  if (row) queueMicrotask(() => row.closest(".scroll")?.scrollTo({ top: scrollFor(/** @type {HTMLElement} */ (row)) }));
}

/** Only the list scrolls, and only as far as it must. @param {HTMLElement} row */
function scrollFor(row) {
  const { scrollTop, clientHeight } = /** @type {Element} */ (row.closest(".scroll"));
  return Math.min(row.offsetTop, Math.max(scrollTop, row.offsetTop + row.offsetHeight - clientHeight));
}

/** @param {Mark} mark @param {boolean} isSelected @param {Host} host */
function rowView(mark, isSelected, { select, change, full }) {
  const { id, label, colour, hidden, locked } = mark.target;
  /** @param {string} verb @param {string} key @param {boolean} isOn @param {import("./icons.js").IconName} face @param {Change} next */
  const toggle = (verb, key, isOn, face, next) => {
    const names = { "aria-label": `${verb} #${id}`, title: `${verb} (${key})`, "aria-pressed": isOn };
    return h("button", { class: "quiet icon", ...names, onClick: () => change(id, next) }, icon(face));
  };
  const onChange = (/** @type {{target: HTMLInputElement}} */ { target }) => change(id, { colour: target.value });
  const onClick = () => select(id);
  return h(
    "li",
    { key: id, "aria-current": isSelected, ref: isSelected ? reveal : null },
    // It is not given `value`, which would be put back at each refresh while a colour is being chosen.
    h("input", {
      key: colour,
      type: "color",
      "aria-label": `Colour of #${id}`,
      defaultValue: colour,
      disabled: !full,
      onChange,
    }),
    h("button", { class: "quiet id", "aria-label": `Select #${id}`, onClick }, `#${id}`),
    textField({
      name: `Label of #${id}`,
      value: label,
      commit: (text) => change(id, { label: text.trim() }),
      placeholder: "add a label",
      list: "labels",
      readOnly: locked,
      onFocus: onClick,
    }),
    h("span", { class: "state", "data-state": mark.state, onClick }, describe(mark)),
    full && toggle("Hide", "H", hidden, hidden ? "hidden" : "shown", { hidden: !hidden }),
    full && toggle("Lock", "L", locked, locked ? "locked" : "unlocked", { locked: !locked }),
  );
}
