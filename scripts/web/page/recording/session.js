// The server's state of one recording, kept fresh, and the edits that are sent to it.

import { get, post, Refusal, sleep } from "../api.js";
import { alarm, serverAlarm, toast } from "../notices.js";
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
const CONFLICT = 409;

export class Session {
  /** @type {number | null} */
  selected = null;
  /** The frame shown. */
  frame = 0;
  isConnected = true;
  /** @type {(() => void)[]} */
  listeners = [];
  /** Called before an edit is sent, so that one which is being held back goes first. */
  beforeEdit = () => {};
  /** @type {Map<number, Page>} */
  #pages = new Map();
  /** @type {Map<string, Promise<void>>} */
  #loading = new Map();
  /** @type {Promise<unknown>} */
  #edits = Promise.resolve();
  #position = -1;

  /** @param {string} path @param {RecordingState} state */
  constructor(path, state) {
    this.path = path;
    this.state = state;
    this.frame = Math.min(state.position, state.length - 1);
    this.#position = this.frame;
    this.#poll();
  }

  get target() {
    return this.state.targets.find(({ id }) => id === this.selected);
  }

  changed() {
    for (const listener of this.listeners) listener();
  }

  /** @param {number | null} id */
  select(id) {
    this.selected = id;
    this.changed();
  }

  /** Every target on a frame whose rows have been loaded. @param {number} [frame] @returns {Mark[]} */
  marks(frame = this.frame) {
    return this.state.targets.map((target) => this.mark(target, frame));
  }

  /** @param {import("../types.js").Target} target @param {number} frame @returns {Mark} */
  mark(target, frame) {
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

  /**
   * Edits go one at a time, each naming the edition that it was made on. The server refuses it if another tab has
   * made a newer one.
   * @param {{kind: string} & Record<string, unknown>} edit
   * @returns {Promise<{target: number | null, frame: number | null, name: string}>}
   */
  edit(edit) {
    this.beforeEdit();
    const sent = this.#edits.then(async () => {
      try {
        const { state, ...outcome } = await post(`${this.path}/edits`, { edition: this.state.edition, edit });
        await this.#accept(state);
        return outcome;
      } catch (fault) {
        if (fault instanceof Refusal && fault.status === CONFLICT) await this.#accept(await get(this.path));
        throw fault;
      }
    });
    this.#edits = sent.catch(() => {});
    return sent;
  }

  /** @param {boolean} running */
  async setTracking(running) {
    await this.#accept(await post(`${this.path}/tracking`, { running }));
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
    if (state.version < this.state.version) return;
    if (state.warnings > this.state.warnings) toast(`Warning: ${state.warning}`, true);
    const isNews = !this.isConnected || JSON.stringify(state) !== JSON.stringify(this.state);
    this.state = state;
    this.isConnected = true;
    if (!this.target) this.selected = null;
    const { saving, tracking } = state;
    alarm("save", saving.fault && `Not saved: ${saving.fault}. Keep this server running; it tries again by itself.`);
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
