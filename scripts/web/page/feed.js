// Something that the server works out on request, kept fresh one request at a time.

import { get, sleep } from "./api.js";

const RETRY_MILLISECONDS = 1000;

/** @template Data */
export class Feed {
  /** @type {Data | null} */
  data = null;
  /** Why the last request failed. */
  fault = "";
  #key = "";
  #isLoading = false;

  /** @param {() => void} changed @param {() => number} [rest] Times as long as a request took, to wait before the next. */
  constructor(changed, rest = () => 0) {
    this.changed = changed;
    this.rest = rest;
  }

  /** Fetch it, unless that has been done for this `version`. @param {string} path @param {import("./api.js").Query} query @param {unknown} version */
  async want(path, query, version) {
    const [key, began] = [JSON.stringify([path, query, version]), performance.now()];
    if (this.#isLoading || key === this.#key) return;
    this.#isLoading = true;
    try {
      [this.data, this.#key, this.fault] = [await get(path, query), key, ""];
    } catch (fault) {
      this.fault = /** @type {Error} */ (fault).message;
    }
    this.changed();
    const pause = this.fault ? RETRY_MILLISECONDS : this.rest() * (performance.now() - began);
    if (pause) await sleep(Math.min(pause, 10 * RETRY_MILLISECONDS));
    this.#isLoading = false;
    this.changed();
  }
}
