// The server's state of one recording, kept fresh, with this tab's edits laid over it.

import { get, post, sleep } from "../api.js";
import { EditQueue } from "../edit-queue.js";
import { alarm, serverAlarm, toast, warn } from "../notices.js";
import { State } from "../types.js";

/**
 * @typedef {import("../types.js").RecordingState} RecordingState
 * @typedef {import("../types.js").Mark} Mark
 * @typedef {{version: number, targets: Record<number, number[][]>}} Page For each frame: state, then box and confidence.
 */

/** As in sequences/edits/track.py. */
const PAGE_FRAMES = 128;
const MOST_PAGES = 24;
const POLL_MILLISECONDS = 250;
/** While the tracker runs, what is slow to work out rests this many times as long as it took. */
const REST = 4;

export class Session {
  /** The frame shown. */
  frame = 0;
  isConnected = true;
  /** @type {(() => void)[]} */
  listeners = [];
  /** @type {number | null} */
  #selected = null;
  /** @type {Map<number, Page>} */
  #pages = new Map();
  /** @type {Map<string, Promise<void>>} */
  #loading = new Map();
  #position = -1;

  /** @param {string} path @param {RecordingState} state */
  constructor(path, state) {
    this.path = path;
    this.state = state;
    this.frame = Math.min(state.position, state.length - 1);
    this.#position = this.frame;
    this.queue = new EditQueue(
      path,
      () => this.state,
      (reply) => this.#accept(reply.state),
    );
    warn(state.warnings);
    this.#poll();
  }

  get targets() {
    return this.queue.targets;
  }

  get target() {
    return this.targets.find(({ id }) => id === this.#selected);
  }

  get selected() {
    return this.target?.id ?? null;
  }

  /** @returns {import("../types.js").Arena} */
  get arena() {
    return this.queue.edits.findLast(({ kind }) => kind === "arena")?.arena ?? this.state.arena;
  }

  changed = () => {
    for (const listener of this.listeners) listener();
  };

  /** For a `Feed`. */
  rest = () => (this.state.tracking.state === "running" ? REST : 0);

  /** @param {number | null} id */
  select(id) {
    this.#selected = id;
    this.changed();
  }

  /** Every target on a frame whose rows have been loaded. @param {number} [frame] @returns {Mark[]} */
  marks(frame = this.frame) {
    return this.targets.map((target) => this.mark(target, frame));
  }

  /** @param {import("../types.js").Target} target @param {number} frame @returns {Mark} */
  mark(target, frame) {
    const drawn = this.queue.boxOf(target.id, frame);
    if (drawn) return { target, state: State.KEYFRAME, confidence: 1, box: drawn };
    const rows = this.#pages.get(Math.floor(frame / PAGE_FRAMES))?.targets[target.id];
    const [state, x, y, w, h, confidence = 0] = rows?.[frame % PAGE_FRAMES] ?? [State.ABSENT];
    return { target, state, confidence, box: x === undefined ? null : [x, y, w, h] };
  }

  /** Have the present rows of the page that holds a frame. @param {number} frame */
  async loadRows(frame) {
    const [index, { version }] = [Math.floor(frame / PAGE_FRAMES), this.state];
    if (frame < 0 || (this.#pages.get(index)?.version ?? -1) >= version) return;
    const key = `${index} ${version}`;
    const loading = this.#loading.get(key) ?? this.#fetchPage(index).finally(() => this.#loading.delete(key));
    this.#loading.set(key, loading);
    await loading;
  }

  /** @param {import("../edit-queue.js").Edit} edit */
  edit(edit) {
    const sent = this.queue.send(edit).finally(this.changed);
    this.changed();
    return sent;
  }

  /** Make an edit, and say what it did and took away. @param {import("../edit-queue.js").Edit} edit */
  async editAloud(edit) {
    const outcome = await this.edit(edit);
    toast(`Done: ${outcome.name}${outcome.loss && `, which took away ${outcome.loss}`}. Ctrl+Z undoes it.`);
    return outcome;
  }

  /** Ask for something other than an edit, after the edits made so far. @param {string} what @param {object} body */
  async ask(what, body) {
    this.queue.before();
    while (this.queue.edits.length) await sleep(POLL_MILLISECONDS / 10);
    await this.#accept(await post(`${this.path}/${what}`, body));
  }

  /** @param {number} index */
  async #fetchPage(index) {
    /** @type {Page} */
    const page = await get(`${this.path}/rows/${index}`);
    if (page.version < (this.#pages.get(index)?.version ?? -1)) return;
    this.#pages.set(index, page);
    const distance = (/** @type {number} */ other) => Math.abs(other - index);
    const spare = [...this.#pages.keys()].filter((other) => other !== Math.floor(this.frame / PAGE_FRAMES));
    for (const far of spare.sort((a, b) => distance(a) - distance(b)).slice(MOST_PAGES)) this.#pages.delete(far);
  }

  /** @param {RecordingState} state */
  async #accept(state) {
    if (state.opening !== this.state.opening) return location.reload();
    if (state.serial < this.state.serial) return this.loadRows(this.frame); // an answer that was overtaken
    const isNews =
      !this.isConnected || JSON.stringify({ ...state, serial: 0 }) !== JSON.stringify({ ...this.state, serial: 0 });
    this.state = state;
    this.isConnected = true;
    const { saving, tracking } = state;
    warn(state.warnings);
    alarm("source", state.fault);
    alarm("save", saving.fault && `Not saved: ${saving.fault} Keep this server running; it tries again by itself.`);
    alarm("tracking", tracking.fault && `Tracking stopped: ${tracking.fault}`);
    await this.loadRows(this.frame);
    if (isNews) this.changed();
  }

  async #poll() {
    for (;;) {
      await sleep(POLL_MILLISECONDS);
      try {
        await this.#accept(await get(this.path));
        if (this.#position !== this.frame) {
          this.#position = this.frame;
          await post(`${this.path}/position`, { frame: this.frame });
        }
        serverAlarm();
      } catch (fault) {
        this.isConnected = false;
        serverAlarm(fault);
        this.changed();
      }
    }
  }
}
