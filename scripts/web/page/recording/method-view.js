// Fetches the method's view of the frame shown, one request at a time.

import { get } from "../api.js";
import { drawSamples, showLegend } from "../stage/method.js";

export class MethodView {
  /** @type {{key: string, frame: number, inspections: import("../types.js").Inspection[]} | null} */
  #loaded = null;
  #isLoading = false;

  /** @param {import("./session.js").Session} session @param {import("../stage/stage.js").Stage} stage */
  constructor(session, stage) {
    this.session = session;
    this.stage = stage;
  }

  /** @param {boolean} isOn */
  async update(isOn) {
    const { session } = this;
    if (!isOn) this.#loaded = null;
    showLegend(this.#loaded?.inspections ?? null, session.selected);
    const { frame } = session;
    const key = JSON.stringify([frame, session.marks().map((mark) => mark.box)]);
    if (!isOn || this.#isLoading || key === this.#loaded?.key) return;
    this.#isLoading = true;
    const inspections = await get(`${session.path}/inspections/${frame}`).catch(() => []);
    [this.#loaded, this.#isLoading] = [{ key, frame, inspections }, false];
    session.changed();
  }

  /** @param {CanvasRenderingContext2D} context */
  draw(context) {
    if (this.#loaded?.frame !== this.session.frame) return;
    const shown = this.session.state.targets.filter((target) => !target.hidden).map((target) => target.id);
    const inspections = this.#loaded.inspections.filter(({ target }) => shown.includes(target));
    drawSamples(context, this.stage.viewport, inspections);
  }
}
