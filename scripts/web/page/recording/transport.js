// The bar under the picture, and the keys for moving through a recording.

import { byId, clock, fill, h, setText, setValue } from "../dom.js";

const SPEEDS = [0.125, 0.25, 0.5, 1, 2, 4, 8];

/**
 * Gives the function that brings it up to date.
 * @param {import("./session.js").Session} session
 * @param {import("./player.js").Player} player
 * @param {import("../commands.js").Commands} commands
 */
export function buildTransport(session, player, commands) {
  const second = Math.max(1, Math.round(session.state.fps));
  /** The nearest keyframe one way, of the selected target or else of any. @param {number} way */
  const keyframe = (way) => {
    const frames = (session.target ? [session.target] : session.state.targets).flatMap((target) => target.keyframes);
    return frames.filter((frame) => (frame - player.wanted) * way > 0).sort((a, b) => (a - b) * way)[0];
  };
  /** @param {number} way */
  const toKeyframe = (way) => ({ enabled: () => keyframe(way) !== undefined, run: () => player.seek(keyframe(way)) });
  const go = commands.add("Moving about", {
    play: {
      name: "Play or pause",
      keys: ["Space"],
      run: () => (player.isPlaying ? player.pause() : void player.play()),
    },
    back: { name: "One frame back", keys: ["D", ",", "←"], run: () => player.step(-1) },
    forward: { name: "One frame on", keys: ["F", ".", "→"], run: () => player.step(1) },
    leapBack: {
      name: "One second back",
      keys: ["Shift+D", "PageUp"],
      shown: "Shift+D",
      run: () => player.step(-second),
    },
    leap: { name: "One second on", keys: ["Shift+F", "PageDown"], shown: "Shift+F", run: () => player.step(second) },
    first: { name: "First frame", keys: ["Home"], run: () => player.seek(0) },
    last: { name: "Last frame", keys: ["End"], run: () => player.seek(Infinity) },
    keyBack: { name: "Previous keyframe", keys: ["["], ...toKeyframe(-1) },
    keyForward: { name: "Next keyframe", keys: ["]"], ...toKeyframe(1) },
  });

  const frame = h("input", { type: "number", min: "0", ariaLabel: "Frame", className: "frame" });
  frame.onchange = () => frame.value && player.seek(frame.valueAsNumber);
  frame.onfocus = () => frame.select();
  frame.onblur = () => session.changed();
  const [length, time] = [h("span", { className: "faint" }), h("span", { className: "time" })];
  const options = SPEEDS.map((value) => h("option", { value: String(value), selected: value === 1 }, `${value}×`));
  const speed = h("select", { ariaLabel: "Playing speed", title: "Playing speed" }, ...options);
  speed.onchange = () => {
    player.speed = Number(speed.value);
  };
  fill(
    byId("transport"),
    h(
      "span",
      { className: "group" },
      commands.button(go.first, { icon: "first" }),
      commands.button(go.keyBack, { icon: "keyBack" }),
      commands.button(go.back, { icon: "back" }),
      commands.button(go.play, () =>
        player.isPlaying ? { icon: "pause", name: "Pause" } : { icon: "play", name: "Play" },
      ),
      commands.button(go.forward, { icon: "forward" }),
      commands.button(go.keyForward, { icon: "keyForward" }),
      commands.button(go.last, { icon: "last" }),
    ),
    h("span", { className: "group" }, frame, length, time, speed),
  );
  return () => {
    setValue(frame, player.wanted);
    setText(length, `/ ${session.state.length - 1}`);
    setText(time, clock(player.stage.picture?.time ?? 0));
  };
}
