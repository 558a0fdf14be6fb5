// The long piece of work that the server is doing, such as an export. It goes on through a reload.

import { address } from "../api.js";
import { icon } from "../icons.js";
import { once } from "../keys.js";
import { toast } from "../notices.js";
import { h, refresh } from "../view.js";

export class Job {
  #isStarting = false;

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.session = session;
    session.listeners.push(() => this.#deliver());
  }

  get isRunning() {
    return this.#isStarting || this.session.state.job?.state === "running";
  }

  /** @param {"exports" | "animals" | "refinements"} kind @param {object} request */
  async start(kind, request) {
    if (this.isRunning) return;
    this.#isStarting = true;
    refresh();
    try {
      // The mark outlasts a reload, and no other tab has it, so that a file is downloaded once.
      sessionStorage.awaited = Math.random();
      await this.session.ask(kind, { ...request, mark: sessionStorage.awaited });
    } finally {
      this.#isStarting = false;
      this.session.changed();
    }
  }

  view() {
    const { job } = this.session.state;
    if (!job || job.state === "stopped" || (job.state === "done" && !job.file)) return null;
    const stop = h(
      "button",
      { onClick: once(() => this.session.ask("job/stop", {})) },
      job.state === "running" ? "Stop" : "Close",
    );
    const parts = {
      running: [h("span", {}, job.name), h("progress", { "aria-label": job.name, value: job.share })],
      done: h("a", { href: this.#address, download: job.file }, icon("download"), h("span", {}, job.file)),
      failed: h("span", { class: "refusal" }, job.note),
    };
    const words = job.state !== "failed" && job.note && h("p", { class: "note" }, job.note);
    return h("section", { key: "job", class: "making" }, h("div", { class: "row" }, parts[job.state], stop), words);
  }

  get #address() {
    return address(`${this.session.path}/job/${this.session.state.job?.number}/file`);
  }

  #deliver() {
    const { job } = this.session.state;
    if (!job || job.state === "running" || job.mark !== sessionStorage.awaited) return;
    sessionStorage.removeItem("awaited");
    if (job.file) Object.assign(document.createElement("a"), { href: this.#address, download: job.file }).click();
    else if (job.state === "done") toast(job.note);
  }
}
