// Seeking, stepping and playing. A picture is shown only together with its own frame's rows.

import { request, sleep } from "../api.js";
import { report } from "../notices.js";
import { TRAIL_FRAMES } from "../stage/boxes.js";
import { State } from "../types.js";
import { clamp } from "../view.js";

/** @typedef {import("../types.js").Picture} Picture */

const MOST_PICTURES = 32;
const MOST_PIXELS = 64e6;
/** Pictures asked for ahead of the one shown, while playing. */
const AHEAD = 4;
const MOST_FPS = 60;
/** A time-lapse must not look stuck, and time lost to a stall is not made up in a rush. */
const LONGEST_WAIT_MILLISECONDS = 1000;
const TRACKER_WAIT_MILLISECONDS = 100;

export class Player {
  speed = 1;
  /** The frame that was last asked for, which may not be shown yet. */
  wanted = 0;
  /** @type {Map<string, Promise<Picture>>} */
  #pictures = new Map();
  #isSeeking = false;
  /** Stands for the run of playing that is going on. @type {object | null} */
  #run = null;

  /** @param {import("./session.js").Session} session @param {import("../stage/stage.js").Stage} stage */
  constructor(session, stage) {
    this.session = session;
    this.stage = stage;
    stage.zoomListeners.push(() => {
      if (!this.isPlaying && stage.reduction < (stage.picture?.reduction ?? 0)) this.seek(this.wanted);
    });
  }

  get isPlaying() {
    return this.#run !== null;
  }

  get #last() {
    return this.session.state.length - 1;
  }

  /** While one picture is on its way, further calls only change where the next comes from. @param {number} frame */
  async seek(frame) {
    this.pause();
    this.wanted = clamp(Math.round(frame), 0, this.#last);
    this.session.changed();
    if (this.#isSeeking) return;
    this.#isSeeking = true;
    try {
      let picture;
      do {
        picture = await this.#load(this.wanted);
        if (this.isPlaying) return;
        this.#show(picture);
      } while (picture.number !== this.wanted || picture.reduction > this.stage.reduction);
      if (this.wanted < this.#last) this.#load(this.wanted + 1).catch(() => {});
    } finally {
      this.#isSeeking = false;
    }
  }

  /** @param {number} frames */
  step(frames) {
    return this.seek(this.wanted + frames);
  }

  /** Stop on the frame that is shown. */
  pause() {
    this.#run = null;
    this.wanted = this.session.frame;
    this.session.changed();
  }

  async play() {
    if (this.wanted >= this.#last) await this.seek(0);
    const run = {};
    this.#run = run;
    this.session.changed();
    await this.#play(run).catch(report);
    if (this.#run === run) this.pause();
  }

  /** Each picture is due by its own timestamp. If they come late, frames are left out. @param {object} run */
  async #play(run) {
    const { slowdown } = this.session.state;
    const fps = this.session.state.fps / slowdown;
    /** @type {Promise<Picture>[]} */
    const queue = [];
    let [asked, late] = [this.wanted, 0];
    let before = { due: performance.now(), time: this.stage.picture?.time ?? 0, number: this.wanted };
    for (;;) {
      while (queue.length < AHEAD && asked < this.#last) {
        const caughtUp = before.number + Math.floor((late * fps * this.speed) / 1000);
        asked = Math.min(this.#last, Math.max(asked + Math.ceil((this.speed * fps) / MOST_FPS - 0.01), caughtUp));
        queue.push(this.#load(asked));
        queue.at(-1)?.catch(() => {});
      }
      const picture = await queue.shift();
      if (!picture) return;
      let due =
        before.due + clamp(((picture.time - before.time) * 1000 * slowdown) / this.speed, 0, LONGEST_WAIT_MILLISECONDS);
      while (this.#run === run && this.#awaitsTracker(picture.number)) {
        await sleep(TRACKER_WAIT_MILLISECONDS);
        await this.session.loadRows(picture.number);
        due = performance.now();
      }
      if (due > performance.now()) await sleep(due - performance.now());
      if (this.#run !== run) return;
      this.wanted = picture.number;
      this.#show(picture);
      late = Math.min(performance.now() - due, LONGEST_WAIT_MILLISECONDS);
      before = { due: performance.now() - late, time: picture.time, number: picture.number };
    }
  }

  /** Whether a target's box is about to come: it has one on the frame shown, but none on this. @param {number} frame */
  #awaitsTracker(frame) {
    const { session } = this;
    if (!session.isConnected || !["running", "preparing"].includes(session.state.tracking.state)) return false;
    return session
      .marks(frame)
      .some(
        ({ state, box, target }) =>
          state === State.PENDING &&
          !box &&
          !target.hidden &&
          !target.locked &&
          session.mark(target, session.frame).box,
      );
  }

  /** @param {Picture} picture */
  #show(picture) {
    this.stage.picture = picture;
    this.session.frame = picture.number;
    this.session.changed();
    this.session.loadRows(picture.number - TRAIL_FRAMES).then(this.stage.redraw, () => {});
  }

  /** @param {number} number */
  async #load(number) {
    const { reduction, viewport } = this.stage;
    const key = `${number} ${reduction}`;
    const picture = this.#pictures.get(key) ?? this.#fetch(number, reduction);
    this.#pictures.delete(key);
    this.#pictures.set(key, picture);
    picture.catch(() => this.#pictures.delete(key));
    const room = clamp((MOST_PIXELS * reduction ** 2) / (viewport.width * viewport.height), AHEAD + 2, MOST_PICTURES);
    for (const [old, unused] of [...this.#pictures].slice(0, -room)) {
      this.#pictures.delete(old);
      unused.then((each) => each !== this.stage.picture && each.bitmap?.close()).catch(() => {});
    }
    return (await Promise.all([picture, this.session.loadRows(number)]))[0];
  }

  /** @param {number} number @param {number} reduction @returns {Promise<Picture>} */
  async #fetch(number, reduction) {
    const response = await request(`${this.session.path}/frames/${number}`, { reduction });
    const jpeg = await response.blob();
    const time = Number(response.headers.get("Frame-Time"));
    return { number, time, reduction, bitmap: jpeg.size ? await createImageBitmap(jpeg) : null };
  }
}
