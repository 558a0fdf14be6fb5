// The list of targets, each with its colour, label, state and switches.

import { fill, h, setText, setValue } from "./dom.js";
import { icon } from "./icons.js";
import { describe } from "./types.js";

/**
 * @typedef {import("./types.js").Mark} Mark
 * @typedef {Partial<Pick<import("./types.js").Target, "label" | "colour" | "hidden" | "locked">>} Change
 * @typedef {{select: (id: number) => void, change: (id: number, change: Change) => unknown, full: boolean}} Host
 */

const LONGEST_LABEL = 100;

export class TargetList {
  #list = h("ul", { className: "targets" });
  #empty = h("p", { className: "note" }, "None yet. Drag a box round something in the picture.");
  #labels = h("datalist", { id: "labels" });
  element = h("div", { className: "scroll" }, this.#list, this.#empty, this.#labels);
  /** @type {Map<number, ReturnType<typeof buildRow>>} */
  #rows = new Map();
  /** @type {number | null} */
  #selected = null;
  #known = "";

  /** @param {Host} host Without `full`, targets can only be named. */
  constructor(host) {
    this.host = host;
  }

  /** @param {Mark[]} marks @param {number | null} selected */
  update(marks, selected) {
    const ids = marks.map((mark) => mark.target.id);
    if (ids.join() !== [...this.#rows.keys()].join()) {
      this.#rows = new Map(ids.map((id) => [id, this.#rows.get(id) ?? buildRow(id, this.host)]));
      fill(this.#list, ...[...this.#rows.values()].map((row) => row.element));
    }
    this.#empty.hidden = ids.length > 0;
    for (const mark of marks) this.#rows.get(mark.target.id)?.update(mark, mark.target.id === selected);
    if (selected !== this.#selected) this.#rows.get(selected ?? -1)?.element.scrollIntoView({ block: "nearest" });
    this.#selected = selected;
    const labels = [...new Set(marks.map((mark) => mark.target.label))].filter(Boolean);
    if (labels.join("\n") !== this.#known) fill(this.#labels, ...labels.map((value) => h("option", { value })));
    this.#known = labels.join("\n");
  }

  /** @param {number} id */
  editLabel(id) {
    const label = this.#rows.get(id)?.label;
    label?.focus();
    label?.select();
  }
}

/** @param {number} id @param {Host} host */
function buildRow(id, host) {
  const colour = h("input", { type: "color", ariaLabel: `Colour of #${id}`, title: "Colour", disabled: !host.full });
  colour.onchange = () => host.change(id, { colour: colour.value });
  const label = h("input", { ariaLabel: `Label of #${id}`, placeholder: "add a label", maxLength: LONGEST_LABEL });
  label.setAttribute("list", "labels");
  label.onchange = () => host.change(id, { label: label.value });
  label.onfocus = () => host.select(id);
  const name = h("button", { className: "quiet id", ariaLabel: `Select #${id}` }, `#${id}`);
  const state = h("span", { className: "state" });
  const hide = h("button", { className: "quiet icon", ariaLabel: `Hide #${id}`, title: "Hide (H)" });
  const lock = h("button", { className: "quiet icon", ariaLabel: `Lock #${id}`, title: "Lock (L)" });
  const element = h("li", {}, colour, name, label, state, host.full && hide, host.full && lock);
  element.onclick = ({ target }) => [element, name, state].some((part) => part === target) && host.select(id);
  let drawn = "";

  /** @param {Mark} mark @param {boolean} isSelected */
  function update(mark, isSelected) {
    const { target } = mark;
    setText(state, describe(mark));
    const key = JSON.stringify([target.colour, target.label, target.hidden, target.locked, mark.state, isSelected]);
    if (key === drawn) return;
    drawn = key;
    state.dataset.state = String(mark.state);
    element.ariaCurrent = String(isSelected);
    colour.value = target.colour;
    setValue(label, target.label);
    label.disabled = target.locked;
    hide.ariaPressed = String(target.hidden);
    lock.ariaPressed = String(target.locked);
    fill(hide, icon(target.hidden ? "hidden" : "shown"));
    fill(lock, icon(target.locked ? "locked" : "unlocked"));
    hide.onclick = () => host.change(id, { hidden: !target.hidden });
    lock.onclick = () => host.change(id, { locked: !target.locked });
  }
  return { element, label, update };
}
