// Edits on their way to the server. The page shows them as made, so that no key has to wait for an answer.

import { post, Refusal, sleep, TAB } from "./api.js";
import { takeTyped } from "./fields.js";
import { refresh } from "./view.js";

/**
 * @typedef {import("./types.js").Target} Target
 * @typedef {{kind: string} & Record<string, any>} Edit As in scripts/web/messages.py.
 * @typedef {{serial: number, name: string, target: number | null, frame: number | null, loss: string, refusal?: string}} Outcome
 * @typedef {{serial: number, edition: number, edit: Edit, settle: (outcome: Outcome) => void}} Waiting
 */

const RETRY_MILLISECONDS = 500;
const MOST_AT_ONCE = 100;
/** As in sequences/drawing/colours.py, from which the server sends them. @type {string[]} */
let palette = [];

export class EditQueue {
  /** Called before an edit joins the queue, so that one which is being held back goes first. */
  before = () => {};
  /** @type {Waiting[]} */
  #waiting = [];
  #serial = 0;
  #isSending = false;

  /**
   * @param {string} path
   * @param {() => {edition: number, lastId: number, palette: string[], targets: Target[]}} state
   * @param {(reply: any) => Promise<unknown>} accept Brings the page up to date with what the server has done.
   */
  constructor(path, state, accept) {
    this.path = path;
    this.state = state;
    this.accept = accept;
    palette = state().palette;
    // The server takes each serial number once, so what is on its way can safely be sent again.
    const leave = () => {
      takeTyped();
      this.before();
      if (this.#waiting.length) this.#post().catch(() => {});
    };
    addEventListener("beforeunload", leave);
    addEventListener("pagehide", leave);
  }

  /** Those that the server has not answered. */
  get edits() {
    return this.#waiting.map(({ edit }) => edit);
  }

  /** The id for a target that is about to be made. */
  get newId() {
    return Math.max(this.state().lastId, ...this.edits.map((edit) => edit.new ?? 0)) + 1;
  }

  /** The server's targets, as they will be. */
  get targets() {
    return this.edits.reduce(withEdit, this.state().targets);
  }

  /** A refusal is thrown. @param {Edit} edit @returns {Promise<Outcome>} */
  send(edit) {
    this.before();
    return new Promise((resolve, reject) => {
      const settle = (/** @type {Outcome} */ done) => (done.refusal ? reject(new Error(done.refusal)) : resolve(done));
      this.#waiting.push({ serial: ++this.#serial, edition: this.state().edition, edit, settle });
      refresh();
      this.#work();
    });
  }

  /** The box that is on its way for a target. @param {number} target @param {number} [frame] @returns {import("./types.js").Box | undefined} */
  boxOf(target, frame) {
    const isIt = (/** @type {Edit} */ edit) => edit.box && (edit.new ?? edit.target) === target;
    return this.edits.findLast((edit) => isIt(edit) && (frame ?? edit.frame) === edit.frame)?.box;
  }

  #post() {
    const edits = this.#waiting.slice(0, MOST_AT_ONCE).map(({ settle: _, ...rest }) => rest);
    return post(`${this.path}/edits`, { tab: TAB, edits });
  }

  async #work() {
    if (this.#isSending) return;
    this.#isSending = true;
    while (this.#waiting.length) {
      const sent = this.#waiting.slice(0, MOST_AT_ONCE);
      /** @type {Outcome[]} */
      let outcomes;
      try {
        const reply = await this.#post();
        outcomes = reply.outcomes;
        await this.accept(reply).catch(() => {});
      } catch (fault) {
        if (!(fault instanceof Refusal && fault.status)) {
          await sleep(RETRY_MILLISECONDS);
          continue;
        }
        const refusal = fault.message;
        outcomes = sent.map(({ serial }) => ({ serial, refusal, name: "", target: null, frame: null, loss: "" }));
      }
      this.#waiting.splice(0, sent.length);
      for (const [index, { settle }] of sent.entries()) settle(outcomes[index]);
      refresh();
    }
    this.#isSending = false;
  }
}

/** The server's state may hold the edit already. @param {Target[]} targets @param {Edit} edit @returns {Target[]} */
function withEdit(targets, { kind, target, frame, new: id, ...changes }) {
  const own = targets.find((each) => each.id === target);
  if (kind === "delete") return targets.filter((each) => each !== own);
  if (kind === "describe") return targets.map((each) => (each === own ? { ...each, ...changes } : each));
  if (!id || targets.some((each) => each.id === id)) return targets;
  const colour = palette[(id - 1) % palette.length];
  const made = { id, colour, label: own?.label ?? "", hidden: false, locked: false, keyframes: [frame], boxes: 1 };
  /** @param {number} from @param {number} to */
  const part = (from, to) =>
    (own?.present ?? []).map(([start, stop]) => [Math.max(start, from), Math.min(stop, to)]).filter(([a, b]) => a < b);
  const rest = targets.map((each) => (each === own ? { ...each, present: part(0, frame) } : each));
  return [...rest, { ...made, present: part(frame, Infinity) }];
}
