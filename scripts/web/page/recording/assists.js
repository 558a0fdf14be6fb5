// Work that the server can do in a person's place: finding animals, refining boxes, and a target from one click.

import { get } from "../api.js";
import { Feed } from "../feed.js";
import { checkbox, labelled, readWhole, textField } from "../fields.js";
import { bind, button, once } from "../keys.js";
import { report, setDialog } from "../notices.js";
import { counted, h, note, refresh } from "../view.js";

/** @typedef {import("../view.js").View} View */

const MOST_ANIMALS = 1000;

export class Assists {
  /** Whether the next click on the picture makes a target. */
  isClicking = false;
  #isLooking = false;
  #hasAgreed = false;
  /** @type {Feed<{count: number | null}>} */
  #suggestion;

  /** @param {import("./session.js").Session} session @param {import("../stage/box-tool.js").BoxTool} tool @param {import("./job.js").Job} job */
  constructor(session, tool, job) {
    this.session = session;
    this.tool = tool;
    this.job = job;
    this.#suggestion = new Feed(refresh);
    bind({ click: { pressed: () => this.isClicking, run: () => this.#toggleClicking() } });
  }

  get hint() {
    if (this.#isLooking) return "Looking for the object under that click…";
    return this.isClicking ? "Click an object to make it a target. Esc or C ends this." : "";
  }

  view() {
    const { session, job } = this;
    const firstKeyframes = session.state.targets.map(({ keyframes }) => keyframes[0]);
    if (!session.state.tracking.left) this.#suggestion.want(`${session.path}/animals`, {}, firstKeyframes);
    const count = session.targets.length && this.#suggestion.data?.count;
    /** @param {string} text @param {string} title @param {() => unknown} run @param {boolean} disabled */
    const opens = (text, title, run, disabled) => h("button", { title, disabled, onClick: once(run) }, text);
    return h(
      "div",
      { class: "assists" },
      !!count && note(`This looks like ${count} animals under a still camera. “Find animals” tells them apart better.`),
      opens(
        "Find animals",
        "Track look-alike animals from their number alone",
        () => this.#askAnimals(),
        job.isRunning,
      ),
      button("click", { text: "One click" }),
      opens(
        "Refine",
        "Tighten the boxes and add outlines",
        () => this.#askRefining(),
        job.isRunning || !session.targets.length,
      ),
    );
  }

  /** @param {import("../types.js").Point} point Of the source. */
  async clickAt([x, y]) {
    if (this.#isLooking) return;
    const { frame, path } = this.session;
    this.#isLooking = true;
    refresh();
    await get(`${path}/objects/${frame}`, { x, y })
      .then(({ box }) => this.tool.host.place(null, box, frame))
      .catch(report);
    this.#isLooking = false;
    refresh();
  }

  #askAnimals() {
    const { session } = this;
    const request = { count: this.#suggestion.data?.count || session.targets.length || 1, inZones: false };
    const commit = (/** @type {string} */ text) => {
      request.count = readWhole(text, 1, MOST_ANIMALS);
    };
    const boxes = session.targets.reduce((sum, target) => sum + target.boxes, 0);
    const loss = `This replaces ${counted(session.targets.length, "target")} and ${counted(boxes, "box", "boxes")}.`;
    const field = {
      name: "Number of animals",
      class: "number",
      autofocus: true,
      passing: true,
      commit,
      onFocus: selectAll,
    };
    const start = () => this.job.start("animals", { count: request.count, in_zones: request.inZones });
    this.#ask("Find animals", "Find them", start, () => [
      note("For a still camera, and animals that stay in view. It needs no boxes."),
      labelled("How many are there?", textField({ ...field, value: String(request.count) })),
      session.arena.zones.length > 0 &&
        checkbox("Look only inside the zones", request.inZones, (inZones) => Object.assign(request, { inZones })),
      boxes > 0 && h("p", { class: "refusal" }, `${loss} Ctrl+Z undoes it.`),
    ]);
  }

  async #askRefining() {
    const notice = await this.#model("Refine");
    if (notice === null) return;
    let every = 10;
    const commit = (/** @type {string} */ text) => {
      every = readWhole(text, 1, Infinity);
    };
    const field = {
      name: "Look at one frame in",
      class: "number",
      autofocus: true,
      passing: true,
      commit,
      onFocus: selectAll,
    };
    const start = () => this.job.start("refinements", { every });
    this.#ask("Refine", notice ? "Download and refine" : "Refine", start, () => [
      note("A model tightens the boxes and outlines the targets. Keyframes stay, and Ctrl+Z undoes it."),
      labelled(field.name, textField({ ...field, value: String(every) })),
      notice && h("p", {}, notice),
    ]);
  }

  async #toggleClicking() {
    const begin = () => {
      [this.isClicking, this.#hasAgreed] = [true, true];
    };
    if (this.#hasAgreed) {
      this.isClicking = !this.isClicking;
      return;
    }
    const notice = await this.#model("One click");
    if (notice) this.#ask("One click", "Download it at the first click", begin, () => h("p", {}, notice));
    else if (notice !== null) begin();
  }

  /** What must be downloaded, or null after saying how to install what is missing. @param {string} title */
  async #model(title) {
    const { missing, download } = await get("model");
    if (missing) setDialog({ title, kind: "question", view: () => h("p", { class: "advice" }, missing) });
    return missing ? null : /** @type {string} */ (download ?? "");
  }

  /** @param {string} title @param {string} verb @param {() => unknown} run @param {() => View} fields */
  #ask(title, verb, run, fields) {
    const onSubmit = async (/** @type {Event} */ event) => {
      event.preventDefault();
      setDialog(null);
      await run();
      refresh();
    };
    setDialog({
      title,
      kind: "question",
      view: () => h("form", { onSubmit }, fields(), h("button", { class: "main" }, verb)),
    });
  }
}

/** @param {{target: HTMLInputElement}} event */
function selectAll({ target }) {
  target.select();
}
