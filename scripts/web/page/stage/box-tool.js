// Drawing, selecting, moving and resizing boxes, with the pointer or the arrow keys.

import { bind } from "../keys.js";
import { report } from "../notices.js";
import { State } from "../types.js";
import { refresh } from "../view.js";
import { handlesOf, strokeClearly } from "./boxes.js";
import { drawTag, placeTag } from "./tags.js";

/**
 * @typedef {import("../types.js").Box} Box
 * @typedef {import("../types.js").Mark} Mark
 * @typedef {import("../types.js").Point} Point
 *
 * @typedef {object} Host
 * @property {() => Mark[]} marks The targets on the frame shown.
 * @property {() => number} frame
 * @property {() => number | null} selected
 * @property {(id: number | null) => void} select
 * @property {(isHeld: boolean) => void} hold Keeps the picture still.
 * @property {(id: number | null, box: Box, frame: number) => Promise<unknown>} place With no id, adds a target.
 * `marks` shows the box from then on.
 * @property {(point: Point) => boolean} [click] May take a click on a point of the source for itself.
 * @property {() => void} [cancel]
 *
 * @typedef {{id: number | null, box: Box, frame: number}} Draft A box that is being drawn or moved.
 * @typedef {{from: Point, id: number | null, reshape: (at: Point) => Box, click: () => void, draft?: Draft}} Drag
 */

const LEAST_DRAG = 4;
const REACH = 5;
const LEAST_SIDE = 2;
/** A run of arrow keys is one edit, sent after this long a rest. */
const NUDGE_MILLISECONDS = 300;
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {Point} a @param {Point} b @returns {Box} */
function between(a, b) {
  return [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.abs(a[0] - b[0]), Math.abs(a[1] - b[1])];
}

export class BoxTool {
  /** Whether the next drag draws the selected target again, wherever it is. */
  redrawing = false;
  /** @type {Drag | null} */
  #drag = null;
  /** @type {Draft | null} */
  #draft = null;
  /** @type {Draft | null} */
  #nudged = null;
  #timer = 0;
  #unanswered = 0;

  /** @param {import("./stage.js").Stage} stage @param {Host} host */
  constructor(stage, host) {
    this.stage = stage;
    this.host = host;
    this.#bindKeys();
  }

  get isNudging() {
    return this.#nudged !== null;
  }

  /** The host's marks, with a box that is being changed in its new place. @returns {Mark[]} */
  marks() {
    const draft = this.#draft?.frame === this.host.frame() || this.#drag?.draft ? this.#draft : null;
    return this.host
      .marks()
      .map((mark) => (mark.target.id === draft?.id ? { ...mark, box: draft.box, state: State.KEYFRAME } : mark));
  }

  get selection() {
    return this.marks().find((mark) => mark.target.id === this.host.selected());
  }

  /** Whether a drag on the picture gives the selected target its box, and does not add one. */
  get placesSelection() {
    const mark = this.selection;
    return (
      !!mark &&
      !mark.target.locked &&
      !mark.target.hidden &&
      (this.redrawing || [State.ABSENT, State.LOST].includes(mark.state))
    );
  }

  /** @param {Point} at @param {PointerEvent} event */
  press(at, event) {
    this.flush();
    this.host.hold(true);
    const { viewport } = this.stage;
    const start = viewport.toSource(at);
    const selected = this.host.selected();
    const drawsOver = event.shiftKey || this.redrawing;
    const handle = drawsOver ? undefined : this.#handleAt(at);
    const hits = drawsOver ? [] : this.#marksAt(at);
    // A lost target is often behind another, whose box must not take the drag.
    const other = this.placesSelection ? undefined : hits[0];
    const grabbed = handle ? this.selection : (hits.find((mark) => mark.target.id === selected) ?? other);
    // Another click takes the next of overlapping boxes.
    const clicked = handle ? grabbed : hits[(hits.findIndex((mark) => mark.target.id === selected) + 1) % hits.length];
    const click = () => this.host.click?.(viewport.toPicture(at)) || this.host.select(clicked?.target.id ?? null);
    if (!grabbed?.box || grabbed.target.locked) {
      const [corner, id] = [viewport.toPicture(at), this.placesSelection && !event.shiftKey ? selected : null];
      this.#drag = { from: at, id, click, reshape: (to) => between(corner, viewport.toPicture(to)) };
      return;
    }
    const [x, y, w, h] = grabbed.box;
    /** Whether the edge on one side (-1 or 1) moves. @param {number | undefined} pulled @param {number} side */
    const moves = (pulled, side) => Number(pulled === undefined || pulled === side);
    /** @param {Point} to */
    const reshape = (to) => {
      const [across, down] = viewport.toSource(to).map((value, axis) => value - start[axis]);
      return between(
        [x + across * moves(handle?.across, -1), y + down * moves(handle?.down, -1)],
        [x + w + across * moves(handle?.across, 1), y + h + down * moves(handle?.down, 1)],
      );
    };
    this.#drag = { from: at, id: grabbed.target.id, click, reshape };
  }

  /** @param {Point} at */
  move(at) {
    const drag = this.#drag;
    if (drag && (drag.draft || Math.hypot(at[0] - drag.from[0], at[1] - drag.from[1]) >= LEAST_DRAG)) {
      if (!drag.draft && drag.id !== null) this.host.select(drag.id);
      drag.draft = { id: drag.id, box: drag.reshape(at), frame: this.host.frame() };
      this.#draft = drag.draft;
    }
    if (drag) return this.stage.canvas.style.cursor;
    if (this.redrawing) return "crosshair";
    const handle = this.#handleAt(at);
    if (handle) return `${["n", "", "s"][handle.down + 1]}${["w", "", "e"][handle.across + 1]}-resize`;
    return this.#marksAt(at).some((mark) => !mark.target.locked) ? "move" : "crosshair";
  }

  /** @param {Point} at */
  release(at) {
    this.move(at);
    const drag = this.#drag;
    this.#drag = null;
    this.redrawing = false;
    if (drag?.draft && Math.min(...drag.draft.box.slice(2)) * this.stage.viewport.scale >= LEAST_DRAG / 2) {
      this.#send(drag.draft);
      return;
    }
    if (drag?.draft) this.#draft = null;
    else drag?.click();
    this.host.hold(false);
  }

  /** Give up a drag or a redrawing, or else the selection. */
  cancel() {
    if (!this.#drag && !this.redrawing) this.host.select(null);
    this.host.cancel?.();
    if (this.#drag) this.#draft = null;
    this.#drag = null;
    this.redrawing = false;
    this.host.hold(false);
    this.stage.redraw();
  }

  /** Send a box that the arrow keys have moved, without waiting for more. */
  flush() {
    clearTimeout(this.#timer);
    const nudged = this.#nudged;
    this.#nudged = null; // first, since every edit begins with a flush
    if (nudged) this.#send(nudged);
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    if (this.#draft?.id !== null) return;
    const box = this.stage.viewport.boxToCanvas(this.#draft.box);
    context.beginPath();
    context.rect(...box);
    strokeClearly(context, "#fff", 1.5);
    const tag = placeTag(context, box, [this.#draft.box.slice(2).map(Math.round).join(" × ")], []);
    if (tag) drawTag(context, tag.text, tag.place, "#fff");
  }

  #bindKeys() {
    const isFree = () => !!this.selection && !this.selection.target.locked && !this.selection.target.hidden;
    const nudge = {
      enabled: () => isFree() && !!this.selection?.box,
      run: (/** @type {KeyboardEvent | undefined} */ event) => event && this.#nudge(event),
    };
    /** @param {number} step */
    const cycle = (step) => {
      const ids = this.host.marks().map((mark) => mark.target.id);
      const index = ids.indexOf(this.host.selected() ?? -1);
      this.host.select(ids.at(index < 0 ? Math.min(step, 0) : (index + step) % ids.length) ?? null);
    };
    const redraw = () => {
      this.redrawing = !this.redrawing;
      this.host.select(this.host.selected());
    };
    bind({
      add: { run: () => this.#add() },
      nextTarget: { run: () => cycle(1) },
      previousTarget: { run: () => cycle(-1) },
      letGo: { run: () => this.cancel() },
      move: nudge,
      resize: nudge,
      redraw: { enabled: isFree, pressed: () => this.redrawing, run: redraw },
    });
  }

  #add() {
    const { viewport, canvas } = this.stage;
    const [x, y] = viewport.toSource([canvas.clientWidth / 2, canvas.clientHeight / 2]);
    const side = Math.round(Math.max(LEAST_SIDE, canvas.clientHeight / 8 / viewport.scale));
    this.flush();
    this.host.hold(true);
    return this.#send({ id: null, box: [x - side / 2, y - side / 2, side, side], frame: this.host.frame() });
  }

  /** @param {KeyboardEvent} event */
  #nudge(event) {
    if (this.#nudged?.frame !== this.host.frame() || this.#nudged.id !== this.host.selected()) this.flush();
    const mark = this.selection;
    if (!mark?.box) return;
    this.host.hold(true);
    const [[x, y, w, h], [across, down]] = [mark.box, ARROWS[event.key]];
    /** @type {Box} */
    const box = event.altKey
      ? [x, y, Math.max(LEAST_SIDE, w + across), Math.max(LEAST_SIDE, h + down)]
      : [x + across, y + down, w, h];
    this.#nudged = { id: mark.target.id, box, frame: this.host.frame() };
    this.#draft = this.#nudged;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.flush(), NUDGE_MILLISECONDS);
    this.stage.redraw();
  }

  /** The picture stays until the server has the box. @param {Draft} draft */
  async #send({ id, box, frame }) {
    this.#draft = null;
    this.#unanswered++;
    await this.host.place(id, box, frame).catch(report);
    if (!--this.#unanswered && !this.#drag && !this.#draft) this.host.hold(false);
    this.stage.redraw();
    refresh();
  }

  /** @param {Point} point */
  #handleAt([x, y]) {
    const mark = this.selection;
    if (!mark?.box || mark.target.locked || mark.target.hidden) return undefined;
    const handles = handlesOf(this.stage.viewport.boxToCanvas(mark.box));
    return handles.find(({ at }) => Math.max(Math.abs(at[0] - x), Math.abs(at[1] - y)) <= REACH);
  }

  /** The boxes at a point, the smallest first. @param {Point} point */
  #marksAt([x, y]) {
    const area = (/** @type {Mark} */ { box }) => (box ? box[2] * box[3] : 0);
    return this.marks()
      .filter(({ box, target }) => {
        if (!box || target.hidden) return false;
        const [left, top, w, h] = this.stage.viewport.boxToCanvas(box);
        return x >= left - 2 && x <= left + w + 2 && y >= top - 2 && y <= top + h + 2;
      })
      .sort((a, b) => area(a) - area(b));
  }
}
