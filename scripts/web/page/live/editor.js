// A camera or stream. The page asks for a picture only when it has drawn the last, so lag cannot build up.

import { post, request, sleep } from "../api.js";
import { Commands } from "../commands.js";
import { byId, fill, h, section, setText } from "../dom.js";
import { alarm, report, serverAlarm } from "../notices.js";
import { buildShell, GESTURES } from "../shell.js";
import { BoxTool } from "../stage/box-tool.js";
import { drawMarks, TRAIL_FRAMES } from "../stage/boxes.js";
import { drawSamples, showLegend } from "../stage/method.js";
import { Stage } from "../stage/stage.js";
import { centreOf } from "../stage/viewport.js";
import { TargetList } from "../target-list.js";
import { State } from "../types.js";

/**
 * @typedef {object} StreamState
 * @property {string} name
 * @property {number} width
 * @property {number} height
 * @property {number} frame
 * @property {number} version Counts the pictures and the edits.
 * @property {"live" | "no signal" | "ended"} signal
 * @property {boolean} preparing
 * @property {number} fps
 * @property {number} dropped
 * @property {string} file
 * @property {string} fault
 * @property {import("../types.js").Mark[]} marks
 * @property {import("../types.js").Inspection[]} inspections
 */

const RETRY_MILLISECONDS = 500;

/** @param {string} path @param {import("../api.js").Query} query */
async function nextPicture(path, query) {
  const parts = await (await request(path, query)).formData();
  /** @type {StreamState} */
  const state = JSON.parse(/** @type {string} */ (parts.get("state")));
  return { state, bitmap: await createImageBitmap(/** @type {Blob} */ (parts.get("picture"))) };
}

/** @param {string} id */
export async function showLive(id) {
  const path = `streams/${id}`;
  let { state } = await nextPicture(path, {});
  /** @type {number | null} */
  let selected = null;
  let [isHeld, isPaused] = [false, false];
  /** @type {Map<number, (import("../types.js").Point | null)[]>} */
  let trails = new Map();
  byId("editor").hidden = false;
  byId("editor").classList.add("live");
  const stage = new Stage(state.width, state.height);
  const commands = new Commands(GESTURES);

  /** @param {number | null} target */
  function select(target) {
    selected = target;
    update();
  }
  /** @param {object} edit */
  const send = (edit) => post(`${path}/edits`, edit);
  const tool = new BoxTool(stage, {
    marks: () => state.marks,
    frame: () => state.frame,
    selected: () => selected,
    select,
    hold: (held) => {
      isHeld = held;
    },
    place: (target, box, frame) => send({ kind: "place", target, box, frame }),
  });
  stage.tool = tool;
  const boxes = tool.addCommands(commands);
  const list = new TargetList({
    select,
    change: (target, { label }) => send({ kind: "describe", target, label }).catch(report),
    full: false,
  });
  const hasSelection = () => !!tool.selection;
  const act = commands.add("Watching", {
    pause: { name: "Hold the picture, or go on", keys: ["Space"], run: () => (isPaused = !isPaused) },
    label: {
      name: "Type the target's label",
      keys: ["Enter"],
      enabled: hasSelection,
      run: () => list.editLabel(selected ?? 0),
    },
    remove: {
      name: "Stop following the target",
      keys: ["Delete", "Backspace"],
      shown: "Delete",
      enabled: hasSelection,
      run: () => send({ kind: "delete", target: selected }),
    },
  });
  const { shows, switches } = buildShell(state.name, commands, stage, update);
  const [signal, figures] = [h("b", { className: "signal" }), h("span", { className: "faint" })];
  const pause = commands.button(act.pause, () =>
    isPaused ? { icon: "play", name: "Go on" } : { icon: "pause", name: "Hold" },
  );
  fill(byId("transport"), h("span", { className: "group" }, pause), signal, figures, switches);
  const targets = section("Targets", list.element);
  targets.className = "grow";
  const buttons = [commands.button(boxes.redraw, { text: "Redraw" }), commands.button(act.remove, { text: "Remove" })];
  fill(byId("panel"), targets, section("Selected target", h("div", { className: "actions" }, ...buttons)));
  stage.layers.push(
    (context) => drawSamples(context, stage.viewport, state.inspections),
    (context) => {
      const trail = shows.trails ? (/** @type {number} */ target) => trails.get(target) ?? [] : undefined;
      drawMarks(context, stage.viewport, tool.marks(), { selected, tags: shows.tags, handles: true, trail });
    },
    (context) => tool.draw(context),
  );

  function hint() {
    if (state.signal === "ended") return "The video has ended.";
    if (state.signal === "no signal") return "Nothing is arriving. Reconnecting; the targets are kept.";
    if (state.preparing) return "Preparing the tracker. The first run on a machine takes a while.";
    if (tool.placesSelection) return `Drag the right box for #${selected}. Esc cancels.`;
    if (selected !== null) return `Drag #${selected} or its handles to correct it. Delete removes it, and Esc lets go.`;
    if (isPaused) return "The picture is held. Drag a box to add a target; it catches up when you press Space.";
    return "Drag a box round anything to follow it. The picture waits while you drag.";
  }

  function update() {
    if (!state.marks.some((mark) => mark.target.id === selected)) selected = null;
    list.update(state.marks, selected);
    showLegend(shows.method ? state.inspections : null, selected);
    signal.dataset.signal = isPaused && state.signal === "live" ? "held" : state.signal;
    setText(signal, signal.dataset.signal);
    setText(figures, `frame ${state.frame} · ${state.fps.toFixed(0)} fps · ${state.dropped} dropped`);
    setText(byId("hint"), hint());
    setText(byId("saving"), state.file && !state.fault ? `Recording to ${state.file}` : "");
    alarm("stream", state.fault);
    commands.refresh();
    stage.redraw();
  }

  async function watch() {
    const { reduction } = stage;
    const isStill = () => isHeld || isPaused;
    const hold = isStill() && stage.picture ? { hold: state.frame } : undefined;
    const next = await nextPicture(path, { after: state.version, reduction, method: shows.method, ...hold });
    // A picture that was on its way when the drag began is not shown.
    if (isStill() && !hold && stage.picture) return next.bitmap.close();
    if (next.state.frame !== state.frame) {
      const extended = next.state.marks.map(({ target, box, state }) => {
        const point = box && state !== State.LOST ? centreOf(box) : null;
        return /** @type {const} */ ([target.id, [point, ...(trails.get(target.id) ?? [])].slice(0, TRAIL_FRAMES)]);
      });
      trails = new Map(extended);
    }
    stage.picture?.bitmap?.close();
    state = next.state;
    stage.picture = { number: state.frame, time: 0, bitmap: next.bitmap, reduction };
    update();
  }

  for (;;) {
    await watch().then(
      () => serverAlarm(),
      (fault) => {
        serverAlarm(fault);
        return sleep(RETRY_MILLISECONDS);
      },
    );
  }
}
