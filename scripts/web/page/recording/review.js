// "Worth checking": the stretches where a look is likely to mend most, and going through them.

import { Feed } from "../feed.js";
import { bind, button, once } from "../keys.js";
import { report } from "../notices.js";
import { centreOf } from "../stage/viewport.js";
import { State } from "../types.js";
import { counted, h, note, section } from "../view.js";

/** @typedef {import("../types.js").Doubt} Doubt */

/** @param {Doubt} doubt */
function causeOf({ cause, other }) {
  const causes = {
    shared: `on the same thing as #${other}`,
    contact: `touches #${other}`,
    leap: "leaps",
    lost: "is lost",
    doubt: "is in doubt",
    unchecked: "is long unchecked",
  };
  return causes[cause];
}

export class Review {
  /** @type {Feed<{version: number, doubts: Doubt[], more: number}>} */
  #feed;
  /** Those that were looked at, each with the version of the work that knows so. @type {{doubt: Doubt, version: number}[]} */
  #visited = [];
  #place = 0;

  /** @param {import("./session.js").Session} session @param {import("./player.js").Player} player @param {() => void} enter Goes to the Track step. */
  constructor(session, player, enter) {
    this.session = session;
    this.player = player;
    this.enter = enter;
    this.#feed = new Feed(session.changed, session.rest);
    bind({
      nextDoubt: { enabled: () => this.doubts.length > 0, run: () => this.visit(this.doubts[0]) },
      previousDoubt: { enabled: () => this.#visited.length > 0, run: () => this.#goBack() },
    });
  }

  get doubts() {
    const { doubts = [], version = 0 } = this.#feed.data ?? {};
    const seen = this.#visited.filter((each) => each.version > version).map(({ doubt }) => doubt);
    return doubts.filter(({ target, start }) => !seen.some((each) => each.target === target && each.start === start));
  }

  /** What to look for, while a stretch's frame is shown. */
  get hint() {
    const { doubt } = this.#visited[this.#place] ?? {};
    if (!doubt || !this.#isAt(doubt)) return "";
    const { target, start, stop, cause } = doubt;
    const frames = stop - start > 1 ? `on frames ${start}–${stop - 1}` : `on frame ${start}`;
    const event = `#${target} ${cause === "shared" ? "is " : ""}${causeOf(doubt)} ${frames}.`;
    const also = doubt.also.length ? ` Check #${doubt.also.join(", #")} too.` : "";
    return `${event}${also} R draws a wrong box again, O says that it has gone, and N goes on.`;
  }

  update() {
    this.#feed.want(`${this.session.path}/doubts`, {}, this.session.state.version);
  }

  /** @param {Doubt} doubt */
  async visit(doubt) {
    const visit = { doubt, version: Infinity };
    this.#place = this.#visited.push(visit) - 1;
    const going = this.#goTo(doubt);
    await this.session.edit({ kind: "look", targets: [doubt.target, ...doubt.also], frame: doubt.frame }).catch(report);
    visit.version = this.session.state.version;
    await going;
  }

  view() {
    const { doubts, session } = this;
    const entries = doubts.map((doubt) => {
      const state = doubt.cause === "lost" ? State.LOST : doubt.cause === "unchecked" ? State.SURE : State.DOUBTFUL;
      const title = `A look may mend about ${counted(Math.ceil(doubt.weight), "box", "boxes")}`;
      return h(
        "button",
        {
          key: `${doubt.target} ${doubt.start} ${doubt.cause}`,
          class: "quiet",
          title,
          onClick: once(() => this.visit(doubt)),
        },
        h(
          "span",
          {},
          `#${doubt.target} ${causeOf(doubt)}`,
          h(
            "small",
            {},
            doubt.also.map((id) => id !== doubt.other && ` +#${id}`),
          ),
        ),
        h("span", { class: "state", "data-state": state }, `frame ${doubt.frame}`),
      );
    });
    const isWhole = this.#feed.data?.version === session.state.version && !session.state.tracking.left;
    const empty =
      !session.targets.length || !isWhole ? "Leaps, contacts and doubts are listed here." : "Nothing is left to check.";
    const count = doubts.length + (this.#feed.data?.more ?? 0);
    const tools = h("span", { class: "group" }, count > 0 && `${count} left`, button("nextDoubt", { text: "Next" }));
    const list = h("div", { class: "doubts scroll", "aria-busy": !isWhole }, entries, !doubts.length && note(empty));
    return section({ title: "Worth checking", tools }, list);
  }

  /** @param {Doubt} doubt */
  #isAt(doubt) {
    return doubt.frame === this.player.wanted && doubt.target === this.session.selected;
  }

  #goBack() {
    if (this.#place > 0 && this.#isAt(this.#visited[this.#place].doubt)) this.#place--;
    return this.#goTo(this.#visited[this.#place].doubt);
  }

  /** @param {Doubt} doubt */
  async #goTo({ target, frame }) {
    const { session, player } = this;
    this.enter();
    session.select(target);
    await player.seek(frame);
    const box = session.target && session.mark(session.target, session.frame).box;
    if (box) player.stage.reveal(centreOf(box));
  }
}
