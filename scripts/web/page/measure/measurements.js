// The server's measurements, fetched again when the tracks or the arena have changed.

import { get, sleep } from "../api.js";
import { report } from "../notices.js";

/**
 * @typedef {object} Measured
 * @property {number} id
 * @property {number} distance
 * @property {number | null} meanSpeed
 * @property {number | null} maxSpeed
 * @property {number} leftOut Seconds.
 * @property {(import("../types.js").Point | null)[]} path
 * @property {number[]} frames
 * @property {(number | null)[]} speeds
 * @property {[time: number, entries: number][]} visits For each zone.
 */

/** While the tracker runs, measuring rests this many times as long as it took, so as not to slow it. */
const REST = 4;

export class Measurements {
  /** @type {"centre" | "bottom"} */
  point = "centre";
  unit = "px";
  /** The edition that was measured. */
  edition = -1;
  /** @type {Map<number, Measured>} */
  targets = new Map();
  heat = new Image();
  #key = "";
  #isLoading = false;

  /** @param {import("../recording/session.js").Session} session */
  constructor(session) {
    this.session = session;
    this.heat.onload = () => session.changed();
  }

  async refresh() {
    const { session, point } = this;
    const [key, began] = [`${session.state.version} ${point}`, performance.now()];
    if (this.#isLoading || key === this.#key || !session.isConnected) return;
    [this.#isLoading, this.#key] = [true, key];
    /** @type {{unit: string, edition: number, heat: string, targets: Measured[]} | undefined} */
    const result = await get(`${session.path}/measurements`, { point }).catch(report);
    if (result) {
      [this.unit, this.edition, this.heat.src] = [result.unit, result.edition, result.heat];
      this.targets = new Map(result.targets.map((target) => [target.id, target]));
      session.changed();
    }
    if (session.state.tracking.state === "running") await sleep(REST * (performance.now() - began));
    this.#isLoading = false;
    session.changed();
  }
}
