// A camera or stream. The page asks for a picture only when it has drawn the last, so lag cannot build up.

import { request, sleep, TAB } from "../api.js";
import { EditQueue } from "../edit-queue.js";
import { isTyping } from "../fields.js";
import { bind, button, takeKeys } from "../keys.js";
import { alarm, report, serverAlarm, toast, warn } from "../notices.js";
import { buildShell, savingView } from "../shell.js";
import { BoxTool } from "../stage/box-tool.js";
import { drawMarks, TRAIL_FRAMES } from "../stage/boxes.js";
import { drawSamples, legendView } from "../stage/method.js";
import { Stage } from "../stage/stage.js";
import { centreOf } from "../stage/viewport.js";
import { editLabel, targetList } from "../target-list.js";
import { State } from "../types.js";
import { byId, h, refresh, section, show } from "../view.js";

/**
 * @typedef {object} StreamState
 * @property {string} name
 * @property {number} width
 * @property {number} height
 * @property {number} frame
 * @property {number} version Counts the pictures and the edits.
 * @property {number} edition Counts the edits.
 * @property {number} lastId
 * @property {string[]} palette
 * @property {"live" | "no signal" | "ended" | "stopped"} signal
 * @property {boolean} preparing
 * @property {number} fps
 * @property {number} dropped
 * @property {string} file
 * @property {string} fault
 * @property {string[]} warnings
 * @property {string | null} undo
 * @property {import("../types.js").Target[]} targets
 * @property {Record<number, Omit<import("../types.js").Mark, "target">>} marks
 * @property {import("../types.js").Inspection[]} inspections
 */

const RETRY_MILLISECONDS = 500;

/** @param {string} path @param {import("../api.js").Query} query */
async function nextPicture(path, query) {
  const parts = await (await request(path, { tab: TAB, ...query })).formData();
  /** @type {StreamState} */
  const state = JSON.parse(/** @type {string} */ (parts.get("state")));
  return { state, bitmap: await createImageBitmap(/** @type {Blob} */ (parts.get("picture"))) };
}

/** @param {string} id */
export async function showLive(id) {
  const path = `streams/${id}`;
  let { state } = await nextPicture(path, {});
  /** @type {number | null} */
  let chosen = null;
  let [isHeld, isPaused, isConnected] = [false, false, true];
  /** @type {Map<number, (import("../types.js").Point | null)[]>} */
  let trails = new Map();
  byId("editor").hidden = false;
  byId("editor").classList.add("live");
  const stage = new Stage(state.width, state.height);
  const queue = new EditQueue(
    path,
    () => state,
    async ({ edition }) => {
      while (state.edition < edition && isConnected) await sleep(RETRY_MILLISECONDS / 50);
    },
  );

  /** @returns {import("../types.js").Mark[]} */
  const marks = () =>
    queue.targets.map((target) => {
      const [box, own] = [queue.boxOf(target.id), state.marks[target.id]];
      return {
        target,
        ...(box || !own ? { box: box ?? null, state: box ? State.KEYFRAME : State.PENDING, confidence: 1 } : own),
      };
    });
  const selected = () => (queue.targets.some(({ id }) => id === chosen) ? chosen : null);
  /** @param {number | null} target */
  function select(target) {
    chosen = target;
    refresh();
    stage.redraw();
  }
  const tool = new BoxTool(stage, {
    marks,
    frame: () => state.frame,
    selected,
    select,
    hold: (held) => {
      isHeld = held;
    },
    place: (target, box, frame) => {
      select(target ?? queue.newId);
      return queue.send({ frame, box, ...(target ? { kind: "place", target } : { kind: "add", new: chosen }) });
    },
  });
  stage.tool = tool;
  queue.before = () => tool.flush();
  const hasSelection = () => selected() !== null;
  bind({
    hold: {
      run: () => {
        isPaused = !isPaused;
      },
    },
    label: { enabled: hasSelection, run: () => editLabel(chosen) },
    remove: {
      enabled: hasSelection,
      run: async () => {
        const { target } = await queue.send({ kind: "delete", target: chosen });
        toast(`#${target} is no longer followed. Its rows so far stay, and Ctrl+Z follows it again.`);
      },
    },
    undo: {
      enabled: () => !!state.undo,
      run: async () => toast(`Undone: ${(await queue.send({ kind: "undo" })).name}.`),
    },
  });
  takeKeys(() => "live");
  const { shows, switches } = buildShell(state.name, stage);
  stage.layers.push(
    (context) => drawSamples(context, stage.viewport, state.inspections),
    (context) => {
      const trail = shows.trails ? (/** @type {number} */ target) => trails.get(target) ?? [] : undefined;
      drawMarks(context, stage.viewport, tool.marks(), {
        selected: selected(),
        tags: shows.tags,
        handles: true,
        trail,
      });
    },
    (context) => tool.draw(context),
  );

  function hint() {
    if (!isConnected) return "This is the last picture that came. Nothing is being tracked or recorded.";
    if (state.signal === "stopped") return "Tracking has stopped.";
    if (state.signal === "ended") return "The video has ended.";
    if (state.signal === "no signal") return "Nothing is arriving. Reconnecting; the targets are kept.";
    if (state.preparing) return "Preparing the tracker. The first run on a machine takes a while.";
    if (tool.placesSelection) return `Drag the right box for #${chosen}. Esc cancels.`;
    if (isPaused) return "The picture is held, and tracking goes on. A box drawn now catches up. Space goes on.";
    if (hasSelection())
      return `Enter gives #${chosen} a label. Drag it or its handles to correct it. Delete removes it.`;
    return "Drag a box round anything to follow it. The picture waits while you drag.";
  }

  function saving() {
    if (!isConnected || state.fault) return savingView(isConnected ? "Not recording" : "No server", true);
    if (isTyping()) return savingView("Enter saves, Esc cancels");
    const isRecording = state.signal === "live" && state.targets.length > 0;
    return savingView(state.file && `${isRecording ? "Recording to" : "Recorded in"} ${state.file}`);
  }

  /** @type {import("../target-list.js").Host} */
  const host = {
    select,
    full: false,
    change: (target, { label }) => queue.send({ kind: "describe", target, label }).catch(report),
  };
  show(() => {
    const signal = !isConnected ? "no server" : isPaused && state.signal === "live" ? "held" : state.signal;
    const actions = h(
      "div",
      { class: "actions" },
      button("redraw", { text: "Redraw" }),
      button("remove", { text: "Remove" }),
    );
    return {
      hint: hint(),
      saving: saving(),
      history: button("undo", { icon: "undo", name: `Undo ${state.undo ?? ""}`.trim() }),
      legend: shows.method && legendView(state.inspections, chosen),
      panel: [
        section({ title: "Targets", kind: "grow" }, targetList(tool.marks(), selected(), host)),
        section({ title: "Selected target" }, actions),
      ],
      transport: [
        h(
          "span",
          { class: "group" },
          button("hold", isPaused ? { icon: "play", name: "Go on" } : { icon: "pause", name: "Hold" }),
        ),
        h("b", { class: "signal", "data-signal": signal }, signal),
        h(
          "span",
          { class: "faint" },
          `frame ${state.frame} · ${isConnected ? state.fps.toFixed(0) : 0} fps · ${state.dropped} dropped`,
        ),
        switches(),
      ],
    };
  });

  async function watch() {
    const { reduction } = stage;
    const isStill = () => (isHeld || isPaused) && !!stage.picture;
    const hold = isStill() ? { hold: state.frame } : undefined;
    const next = await nextPicture(path, { after: state.version, reduction, method: shows.method, ...hold });
    // A picture that was on its way when the drag began is not shown.
    if (isStill() && !hold) return next.bitmap.close();
    if (next.state.frame !== state.frame) {
      const extended = Object.entries(next.state.marks).map(([target, { box, state }]) => {
        const point = box && state !== State.LOST ? centreOf(box) : null;
        return /** @type {const} */ ([+target, [point, ...(trails.get(+target) ?? [])].slice(0, TRAIL_FRAMES)]);
      });
      trails = new Map(extended);
    }
    stage.picture?.bitmap?.close();
    state = next.state;
    stage.picture = { number: state.frame, time: 0, bitmap: next.bitmap, reduction };
    alarm("stream", state.fault);
    warn(state.warnings);
  }

  for (;;) {
    const fault = await watch().catch((fault) => fault);
    isConnected = !fault;
    serverAlarm(fault);
    refresh();
    stage.redraw();
    if (fault) await sleep(RETRY_MILLISECONDS);
  }
}
