// Controls that take a value, and reading numbers and lengths as people type them.

import { ignoreTyping } from "./keys.js";
import { report } from "./notices.js";
import { Component } from "./vendor/preact.js";
import { h, refresh, refreshNow } from "./view.js";

/**
 * @typedef {{name: string, value: string, commit: (text: string) => unknown} & Record<string, unknown>} Properties
 * `commit` may throw to refuse the text. `passing` marks one that is no part of the work. Further properties are the input's own.
 */

/** Millimetres in each. @type {Record<string, number>} */
const UNITS = { nm: 1e-6, µm: 1e-3, μm: 1e-3, um: 1e-3, mm: 1, cm: 10, m: 1e3, km: 1e6, in: 25.4, ft: 304.8 };
/** The field that holds text which has not been taken yet. @type {TextField | null} */
let typedIn = null;

/**
 * Enter, Tab, a click elsewhere and leaving the page take its text, and Esc drops it. Nothing else touches it.
 * @extends {Component<Properties>}
 */
class TextField extends Component {
  /** @type {string | null} */
  #typed = null;

  get #input() {
    return /** @type {HTMLInputElement} */ (this.base);
  }

  take() {
    const text = this.#drop();
    try {
      if (text !== null && text !== this.props.value) this.props.commit(text);
    } catch (fault) {
      report(fault);
    }
    refreshNow(); // before the next field takes the focus, whose value may follow from this one
  }

  #drop() {
    const text = this.#typed;
    this.#typed = null;
    if (typedIn === this) typedIn = null;
    return text;
  }

  /** @param {Properties} before */
  componentDidUpdate(before) {
    const isUntouched = this.#typed === null && document.activeElement === this.#input;
    if (isUntouched && before.value !== this.props.value) this.#input.select();
  }

  componentWillUnmount() {
    if (document.activeElement === this.#input) ignoreTyping();
    this.#drop();
    this.isGone = true;
  }

  render() {
    const { name, value, commit: _, passing: __, ...rest } = this.props;
    const onInput = () => {
      [this.#typed, typedIn] = [this.#input.value, this];
      refresh();
    };
    const onKeyDown = (/** @type {KeyboardEvent} */ event) => {
      if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
      if (event.key === "Escape") this.#drop();
      else this.take(); // not left to the blur, of which Firefox tells only the window in front
      if (!this.#input.form || event.key === "Escape") this.#input.blur();
    };
    const events = { onInput, onKeyDown, onBlur: () => this.isGone || this.take() };
    return h("input", { type: "text", "aria-label": name, value: this.#typed ?? value, ...events, ...rest });
  }
}

/** @param {Properties} properties */
export function textField(properties) {
  return h(TextField, { key: properties.name, autocomplete: "off", ...properties });
}

/** Whether there is typed text that has not been taken. */
export function isTyping() {
  return typedIn !== null && !typedIn.props.passing;
}

export function takeTyped() {
  typedIn?.take();
}

/** Put the focus in a field at once, so that the next key is text. @param {string} name */
export function focusField(name) {
  refreshNow();
  const input = [...document.querySelectorAll("input")].find((each) => each.getAttribute("aria-label") === name);
  input?.focus();
  input?.select();
}

/** @param {string} name @param {boolean} checked @param {(checked: boolean) => unknown} change */
export function checkbox(name, checked, change) {
  const onChange = () => {
    change(!checked);
    refreshNow();
  };
  return h("label", { key: name, class: "row" }, h("input", { type: "checkbox", checked, onChange }), name);
}

/** @param {string} name @param {string} value @param {string[][]} options Value and text. @param {(value: string) => unknown} change */
export function choice(name, value, options, change) {
  const onChange = (/** @type {{target: HTMLSelectElement}} */ { target }) => {
    change(target.value);
    refreshNow();
  };
  const entries = options.map(([own, text]) => h("option", { value: own }, text));
  return h("select", { key: name, "aria-label": name, title: name, value, onChange }, entries);
}

/** @param {string} name @param {import("./view.js").View} control */
export function labelled(name, control) {
  return h("label", { key: name, class: "field" }, h("span", {}, name), control);
}

/** A number with a point or a comma, and what follows it: "3,5", "1 200.5 mm". @param {string} text */
export function readQuantity(text) {
  const [, digits, unit] = /^([\d.,\s']*\d[.,]?(?:e[-+]?\d+)?)\s*([^\d\s.,+-].*)?$/i.exec(text.trim()) ?? [];
  if (!digits) throw new Error(`“${text}” is not a number.`);
  const bare = digits.replace(/[\s']/g, "");
  if (/^[1-9]\d{0,2},\d{3}$/.test(bare)) {
    throw new Error(`“${bare}” could be ${bare.replace(",", ".")} or ${bare.replace(",", "")}. Type one of those.`);
  }
  const isGrouped = /^\d{1,3}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?$/.exec(bare);
  const plain = isGrouped && (isGrouped[2] || isGrouped[3]) ? bare.replaceAll(isGrouped[1], "") : bare;
  const value = Number(plain.replace(",", "."));
  if (!Number.isFinite(value)) throw new Error(`“${text}” is not a number.`);
  return { value, unit: unit?.trim() ?? "" };
}

/** @param {string} text @param {number} least @param {number} most */
export function readWhole(text, least, most) {
  const { value, unit } = readQuantity(text.replace(/(?<=\d),(?=\d{3}\b)/g, ""));
  if (Number.isInteger(value) && value >= least && value <= most && /^(%|frames?)?$/.test(unit)) return value;
  throw new Error(`“${text}” is not a whole number from ${least}${most < Infinity ? ` to ${most}` : " up"}.`);
}

/** A length in another unit, or as it is if either unit is not known. @param {number} length @param {string} from @param {string} to */
export function converted(length, from, to) {
  return Number(((length * UNITS[from]) / UNITS[to]).toPrecision(12)) || length;
}
