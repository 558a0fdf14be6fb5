// The timeline: a ruler, and a lane for each target with its confidence (or speed), keyframes and gaps.

import { Feed } from "../feed.js";
import { STATE_COLOURS } from "../stage/boxes.js";
import { nameOf, State } from "../types.js";
import { byId, clamp, clock, freshContext, oncePerPaint } from "../view.js";

/**
 * @typedef {{states: number[], levels: number[]}} Lane The worst state and the lowest confidence in each bin.
 * @typedef {{start: number, stop: number, lanes: Record<number, Lane>}} Lanes
 * @typedef {import("../measure/results.js").Measurements} Speeds
 * @typedef {import("../types.js").Doubt} Doubt
 */

const GUTTER = 132;
const MARGIN = 14;
const RULER = 22;
const LEAST_FRAMES = 20;
const BIN_PIXELS = 2;
const SNAP_PIXELS = 5;
const TICK_PIXELS = 80;
const TICK_SECONDS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
const TICK_FRAMES = [1, 2, 5].flatMap((digit) => [0, 1, 2, 3, 4, 5, 6].map((power) => digit * 10 ** power));
const COLOURS = { faint: "#98a2b3", lane: "#12151b", line: "#2c323d", selected: "#4cc2ff1f", playhead: "#ffffff" };

/** @param {Speeds} all */
function topOf(all) {
  return Math.max(0, ...Object.values(all.targets).map(({ speeds }) => Math.max(0, ...speeds.map(Number))));
}

export class Timeline {
  /** Shown in the lanes in place of confidence. @type {Speeds | null} */
  #speeds = null;
  /** @type {Doubt[]} */
  #doubts = [];
  #element = byId("timeline");
  #canvas = /** @type {HTMLCanvasElement} */ (byId("lanes"));
  #playhead = byId("playhead");
  #spacer = byId("spacer");
  /** @type {Feed<Lanes>} */
  #lanes = new Feed(() => this.#redraw());
  /** The frames in view, or null for all. @type {[number, number] | null} */
  #zoomed = null;
  /** @type {{target: number, from: number, to: number} | null} */
  #span = null;
  #isScrubbing = false;
  /** @type {unknown[]} */
  #drawn = [];
  #redraw = oncePerPaint(() => this.#update());

  /**
   * @param {import("./session.js").Session} session
   * @param {import("./player.js").Player} player
   * @param {(target: number, start: number, stop: number) => unknown} markAbsent
   */
  constructor(session, player, markAbsent) {
    this.session = session;
    this.player = player;
    const canvas = this.#canvas;
    new ResizeObserver(this.#redraw).observe(canvas);
    this.#element.onscroll = this.#redraw;
    canvas.onpointerdown = (event) => this.#press(event);
    canvas.onpointermove = ({ offsetX }) => {
      if (this.#span) this.#span = { ...this.#span, to: this.#frameAt(offsetX) };
      if (this.#isScrubbing) player.seek(this.#frameAt(offsetX));
      this.#redraw();
    };
    canvas.onpointerup = () => {
      const span = this.#span;
      if (span) markAbsent(span.target, Math.min(span.from, span.to), Math.max(span.from, span.to) + 1);
      [this.#span, this.#isScrubbing] = [null, false];
      this.#redraw();
    };
    canvas.onwheel = (event) => this.#wheel(event);
  }

  /** @param {Speeds | null} speeds @param {Doubt[]} doubts */
  update(speeds, doubts) {
    [this.#speeds, this.#doubts] = [speeds, doubts];
    this.#update();
  }

  get #view() {
    return this.#zoomed ?? [0, this.session.state.length];
  }

  get #width() {
    return Math.max(1, this.#canvas.clientWidth - GUTTER - MARGIN);
  }

  get #laneHeight() {
    return Math.floor(clamp((this.#canvas.clientHeight - RULER - 2) / this.session.state.targets.length, 18, 36));
  }

  /** The left edge of a frame. @param {number} frame */
  #xOf(frame) {
    const [start, stop] = this.#view;
    return GUTTER + ((frame - start) * this.#width) / (stop - start);
  }

  /** @param {number} x */
  #frameAt(x) {
    const [start, stop] = this.#view;
    return clamp(Math.floor(start + ((x - GUTTER) * (stop - start)) / this.#width), start, stop - 1);
  }

  /** @param {number} start @param {number} frames */
  #look(start, frames) {
    const { length } = this.session.state;
    const shown = Math.round(clamp(frames, LEAST_FRAMES, length));
    const first = Math.round(clamp(start, 0, length - shown));
    this.#zoomed = shown < length ? [first, first + shown] : null;
    this.#redraw();
  }

  /** @param {PointerEvent} event */
  #press({ offsetX, offsetY, shiftKey, pointerId }) {
    this.#canvas.setPointerCapture(pointerId);
    const lane = Math.floor((offsetY - RULER + this.#element.scrollTop) / this.#laneHeight);
    const target = offsetY > RULER ? this.session.state.targets.at(lane) : undefined;
    if (target) this.session.select(target.id);
    if (offsetX < GUTTER - SNAP_PIXELS) return;
    const frame = this.#frameAt(offsetX);
    if (target && shiftKey) this.#span = { target: target.id, from: frame, to: frame };
    else
      this.player.seek(
        target?.keyframes.find((key) => Math.abs(this.#xOf(key + 0.5) - offsetX) < SNAP_PIXELS) ?? frame,
      );
    this.#isScrubbing = !this.#span;
  }

  /** Over the names the wheel scrolls the lanes. @param {WheelEvent} event */
  #wheel(event) {
    if (event.offsetX < GUTTER) return;
    event.preventDefault();
    const [start, stop] = this.#view;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.#look(start + ((event.deltaX || event.deltaY) * (stop - start)) / this.#width, stop - start);
      return;
    }
    const frames = Math.max(LEAST_FRAMES, (stop - start) * 1.25 ** Math.sign(event.deltaY));
    this.#look(start + ((event.offsetX - GUTTER) / this.#width) * (stop - start - frames), frames);
  }

  #update() {
    const { state, selected } = this.session;
    const [[start, stop], { wanted }] = [this.#view, this.player];
    const hasMoved = this.#playhead.dataset.frame !== String(wanted);
    if (hasMoved && (wanted < start || wanted >= stop)) this.#look(wanted - (stop - start) / 4, stop - start);
    this.#playhead.dataset.frame = String(wanted);
    this.#playhead.hidden = wanted < start || wanted >= stop;
    this.#playhead.style.translate = `${this.#xOf(wanted + 0.5)}px`;
    this.#spacer.style.height = `${Math.max(0, RULER + state.targets.length * this.#laneHeight - this.#canvas.clientHeight)}px`;
    if (selected !== this.#drawn[0]) this.#scrollTo(state.targets.findIndex(({ id }) => id === selected));
    const bins = Math.min(stop - start, Math.ceil(this.#width / BIN_PIXELS));
    this.#lanes.want(`${this.session.path}/lanes`, { start, stop, bins }, state.version);
    const sizes = [this.#element.scrollTop, this.#width, this.#canvas.clientHeight];
    /** @type {unknown[]} */
    const inputs = [selected, state.version, start, stop, this.#lanes.data, this.#speeds, this.#span, ...sizes];
    inputs.push(JSON.stringify([this.#doubts, state.targets]));
    if (inputs.some((input, index) => input !== this.#drawn[index])) this.#draw();
    this.#drawn = inputs;
  }

  /** @param {number} lane */
  #scrollTo(lane) {
    if (lane < 0) return;
    const [top, room] = [lane * this.#laneHeight, this.#canvas.clientHeight - RULER];
    this.#element.scrollTop = clamp(this.#element.scrollTop, top + this.#laneHeight - room, top);
  }

  #draw() {
    const context = freshContext(this.#canvas);
    const { targets } = this.session.state;
    const [height, { clientWidth, clientHeight }] = [this.#laneHeight, this.#canvas];
    this.#drawRuler(context);
    context.beginPath();
    context.rect(0, RULER, clientWidth, clientHeight);
    context.clip();
    targets.forEach((target, index) => {
      const top = RULER + index * height - this.#element.scrollTop;
      if (top + height < 0 || top > clientHeight) return;
      context.save();
      context.translate(0, top);
      context.fillStyle = COLOURS.selected;
      if (target.id === this.session.selected) context.fillRect(0, 0, clientWidth, height);
      context.globalAlpha = target.hidden ? 0.35 : 1;
      this.#drawLane(context, target, height);
      context.restore();
    });
  }

  /** @param {CanvasRenderingContext2D} context */
  #drawRuler(context) {
    const [[start, stop], { isTimed }, speeds] = [this.#view, this.session.state, this.#speeds];
    const fps = isTimed ? this.session.state.fps : 1;
    const least = (((stop - start) / fps) * TICK_PIXELS) / this.#width;
    const step = Math.min(...(isTimed ? TICK_SECONDS : TICK_FRAMES).filter((each) => each >= least), 1e9);
    context.fillStyle = COLOURS.faint;
    const title = speeds ? `0–${Number(topOf(speeds).toPrecision(2))} ${speeds.unit}/${speeds.time}` : "Confidence";
    context.fillText(title, 12, RULER / 2, GUTTER - 20);
    for (let tick = Math.ceil(start / fps / step); tick * step * fps < stop; tick++) {
      const x = Math.round(this.#xOf(tick * step * fps + 0.5));
      context.fillStyle = COLOURS.line;
      context.fillRect(x, 5, 1, this.#canvas.clientHeight);
      context.fillStyle = COLOURS.faint;
      const text = isTimed ? clock(tick * step, step < 1 ? 1 : 0) : String(tick * step);
      if (x < GUTTER + this.#width - 24) context.fillText(text, x + 7, RULER / 2);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {import("../types.js").Target} target @param {number} height */
  #drawLane(context, target, height) {
    let name = [...nameOf(target)].slice(0, 30);
    while (context.measureText(name.join("")).width > GUTTER - 22) name = [...name.slice(0, -2), "…"];
    context.fillStyle = target.colour;
    context.fillText(name.join(""), 12, height / 2);
    context.beginPath();
    context.rect(GUTTER - SNAP_PIXELS, 0, this.#width + 2 * SNAP_PIXELS, height);
    context.clip();
    context.fillStyle = COLOURS.lane;
    context.fillRect(GUTTER, 2, this.#width, height - 4);
    this.#drawConfidence(context, target, height);
    if (this.#speeds) this.#drawSpeed(context, target, height, this.#speeds);
    else this.#drawMarkers(context, target, height);
    if (this.#span?.target === target.id) {
      const [from, to] = [this.#span.from, this.#span.to].sort((a, b) => a - b);
      context.fillStyle = "#ffffff66";
      context.fillRect(this.#xOf(from), 0, this.#xOf(to + 1) - this.#xOf(from), height);
    }
  }

  /** @param {CanvasRenderingContext2D} context @param {import("../types.js").Target} target @param {number} height */
  #drawConfidence(context, target, height) {
    const { start, stop, lanes } = this.#lanes.data ?? /** @type {Lanes} */ ({ start: 0, stop: 1, lanes: {} });
    const { states, levels } = lanes[target.id] ?? { states: [], levels: [] };
    const edge = (/** @type {number} */ bin) => Math.round(this.#xOf(start + (bin * (stop - start)) / states.length));
    const room = height - 4;
    states.forEach((state, bin) => {
      if (state === State.ABSENT) return;
      const [left, width] = [edge(bin), edge(bin + 1) - edge(bin)];
      if (state === State.PENDING) {
        context.fillStyle = `${target.colour}66`;
        context.fillRect(left, height / 2 - 1, width, 2);
        return;
      }
      const warning = STATE_COLOURS[state];
      if (this.#speeds) {
        context.fillStyle = `${warning ?? COLOURS.lane}55`;
        context.fillRect(left, 2, width, room);
        return;
      }
      const level = Math.max(2, (room * levels[bin]) / 100);
      context.fillStyle = warning ? `${warning}88` : "#8fa3bf22";
      context.fillRect(left, 2, width, room);
      context.fillStyle = warning ?? "#44556b";
      context.fillRect(left, 2 + room - level, width, level);
    });
  }

  /**
   * A diamond for each keyframe, and a wedge for each frame worth checking.
   * @param {CanvasRenderingContext2D} context @param {import("../types.js").Target} target @param {number} height
   */
  #drawMarkers(context, target, height) {
    context.beginPath();
    for (const { frame } of this.#doubts.filter((doubt) => doubt.target === target.id)) {
      const x = this.#xOf(frame + 0.5);
      context.moveTo(x - 4, 1);
      context.lineTo(x + 4, 1);
      context.lineTo(x, 7);
      context.closePath();
    }
    for (const frame of target.keyframes) {
      const [x, y] = [this.#xOf(frame + 0.5), height / 2];
      context.moveTo(x - 5, y);
      context.lineTo(x, y - 5);
      context.lineTo(x + 5, y);
      context.lineTo(x, y + 5);
      context.closePath();
    }
    context.strokeStyle = COLOURS.lane;
    context.lineWidth = 2;
    context.stroke();
    context.fillStyle = COLOURS.playhead;
    context.fill();
  }

  /**
   * All lanes share one scale.
   * @param {CanvasRenderingContext2D} context @param {import("../types.js").Target} target @param {number} height
   * @param {Speeds} all
   */
  #drawSpeed(context, target, height, all) {
    const top = topOf(all) || 1;
    const { frames, speeds } = all.targets[target.id] ?? { frames: [], speeds: [] };
    context.beginPath();
    speeds.forEach((speed, index) => {
      if (speed === null) return;
      const x = this.#xOf(frames[index] + 0.5);
      context[typeof speeds[index - 1] === "number" ? "lineTo" : "moveTo"](
        x,
        height - 3 - ((height - 6) * speed) / top,
      );
    });
    context.strokeStyle = target.colour;
    context.lineWidth = 1.5;
    context.stroke();
  }
}
