// The bar under the picture, and the keys for moving through a recording.

import { choice, readWhole, textField } from "../fields.js";
import { bind, button } from "../keys.js";
import { clock, h } from "../view.js";

const SPEEDS = [0.125, 0.25, 0.5, 1, 2, 4, 8].map((speed) => [String(speed), `${speed}×`]);

/** Gives its view. @param {import("./session.js").Session} session @param {import("./player.js").Player} player */
export function buildTransport(session, player) {
  const second = Math.max(1, Math.round(session.state.fps / session.state.slowdown));
  /** The nearest keyframe one way, of the selected target or else of any. @param {number} way */
  const keyframe = (way) => {
    const frames = (session.target ? [session.target] : session.targets).flatMap((target) => target.keyframes);
    return frames.filter((frame) => (frame - player.wanted) * way > 0).sort((a, b) => (a - b) * way)[0];
  };
  /** @param {number} way */
  const toKeyframe = (way) => ({ enabled: () => keyframe(way) !== undefined, run: () => player.seek(keyframe(way)) });
  bind({
    play: { run: () => (player.isPlaying ? player.pause() : void player.play()) },
    back: { run: () => player.step(-1) },
    forward: { run: () => player.step(1) },
    leapBack: { run: () => player.step(-second) },
    leap: { run: () => player.step(second) },
    first: { run: () => player.seek(0) },
    last: { run: () => player.seek(Infinity) },
    keyBack: toKeyframe(-1),
    keyForward: toKeyframe(1),
  });
  const frame = {
    name: "Frame",
    class: "frame number",
    passing: true,
    commit: (/** @type {string} */ text) => text.trim() && player.seek(readWhole(text, 0, Infinity)),
    onFocus: (/** @type {{target: HTMLInputElement}} */ { target }) => target.select(),
  };
  return () => [
    h(
      "span",
      { class: "group" },
      button("first", { icon: "first" }),
      button("keyBack", { icon: "keyBack" }),
      button("back", { icon: "back" }),
      button("play", player.isPlaying ? { icon: "pause", name: "Pause" } : { icon: "play", name: "Play" }),
      button("forward", { icon: "forward" }),
      button("keyForward", { icon: "keyForward" }),
      button("last", { icon: "last" }),
    ),
    h(
      "span",
      { class: "group" },
      textField({ ...frame, value: String(player.wanted) }),
      h("span", { class: "faint" }, `/ ${session.state.length - 1}`),
      session.state.isTimed && h("span", { class: "time" }, clock(player.stage.picture?.time ?? 0)),
      choice("Playing speed", String(player.speed), SPEEDS, (speed) => {
        player.speed = Number(speed);
      }),
    ),
  ];
}
