// One table of commands, from which come the keys, the buttons and the help.

import { fill, h, showDialog } from "./dom.js";
import { icon } from "./icons.js";
import { report } from "./notices.js";

/**
 * @typedef {object} Command
 * @property {string} name What it does, for the help and for tooltips.
 * @property {string[]} keys As `chord` writes them.
 * @property {(event?: KeyboardEvent) => unknown} run
 * @property {() => boolean} [enabled]
 * @property {() => boolean} [pressed] For a switch.
 * @property {string} [shown] The keys as the help gives them, if not all of `keys`.
 *
 * @typedef {import("./icons.js").IconName} IconName
 * @typedef {{icon?: IconName, text?: string, name?: string}} Face
 */

/** @type {Record<string, string>} */
const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };
/** What a focused button or list does itself. */
const CONTROL_KEYS = ["Space", "Enter"];

/** @param {KeyboardEvent} event */
function chord(event) {
  const key = KEY_NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  // A symbol may need Shift or AltGr, depending on the keyboard.
  if (/^[!-/:-@[-`{-~]$/.test(key) && !event.metaKey && (event.altKey || !event.ctrlKey)) return key;
  const held = { Ctrl: event.ctrlKey || event.metaKey, Alt: event.altKey, Shift: event.shiftKey && !/^\d$/.test(key) };
  return [...Object.entries(held).flatMap(([name, isDown]) => (isDown ? [name] : [])), key].join("+");
}

export class Commands {
  /** @type {Map<string, Command[]>} */
  #groups = new Map();
  /** @type {(() => void)[]} */
  #refreshers = [];

  /** @param {[string, string][]} gestures What the mouse does, for the help. */
  constructor(gestures) {
    this.gestures = gestures;
    addEventListener("keydown", (event) => this.#onKey(event));
    // After a click, Space must play the video and not press that button again.
    addEventListener("click", (event) => {
      if (event.detail && document.activeElement instanceof HTMLButtonElement) document.activeElement.blur();
    });
  }

  /**
   * Of enabled commands with the same key, the last one added wins.
   * @template {Record<string, Command>} Table
   * @param {string} group @param {Table} table
   */
  add(group, table) {
    this.#groups.set(group, [...(this.#groups.get(group) ?? []), ...Object.values(table)]);
    return table;
  }

  /** @param {Command} command @param {Face | (() => Face)} face */
  button(command, face) {
    const button = h("button", { onclick: () => this.#run(command) });
    let drawn = "";
    const refresh = () => {
      const now = typeof face === "function" ? face() : face;
      const [disabled, pressed] = [command.enabled?.() === false, command.pressed?.()];
      const key = JSON.stringify([now, disabled, pressed]);
      if (key === drawn) return;
      drawn = key;
      const name = now.name ?? command.name;
      fill(button, now.icon && icon(now.icon), now.text);
      button.title = command.keys.length ? `${name} (${command.keys[0]})` : name;
      button.ariaLabel = now.text ? null : name;
      button.ariaPressed = pressed === undefined ? null : String(pressed);
      button.classList.toggle("icon", !now.text);
      button.disabled = disabled;
    };
    this.#refreshers.push(refresh);
    refresh();
    return button;
  }

  refresh() {
    for (const refresh of this.#refreshers) refresh();
  }

  showHelp() {
    /** @param {string} title @param {string[][]} lines */
    const list = (title, lines) => {
      const entries = lines.flatMap(([keys, name]) => [h("dt", {}, h("kbd", {}, keys)), h("dd", {}, name)]);
      return h("section", {}, h("h2", {}, title), h("dl", {}, ...entries));
    };
    const groups = [...this.#groups].map(([title, commands]) => {
      const lines = commands.map(({ keys, shown, name }) => [shown ?? keys.join("  "), name]);
      return list(
        title,
        lines.filter(([keys]) => keys),
      );
    });
    showDialog("Mouse and keys", h("div", { className: "help" }, list("Mouse", this.gestures), ...groups));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const [focused, pressed] = [/** @type {HTMLElement} */ (event.target), chord(event)];
    if (document.querySelector("dialog[open]")) return;
    if (focused.matches("input:not([type=checkbox], [type=color]), select")) {
      if (pressed === "Enter" || pressed === "Esc") focused.blur();
      return;
    }
    if (focused.matches("button, a, input") && CONTROL_KEYS.includes(pressed)) return;
    const command = [...this.#groups.values()]
      .flat()
      .findLast(({ keys, enabled }) => keys.includes(pressed) && enabled?.() !== false);
    if (!command) return;
    event.preventDefault();
    this.#run(command, event);
  }

  /** @param {Command} command @param {KeyboardEvent} [event] */
  async #run(command, event) {
    try {
      await command.run(event);
    } catch (fault) {
      report(fault);
    }
    this.refresh();
  }
}
