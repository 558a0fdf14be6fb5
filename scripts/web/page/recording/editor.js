// The editor of a recording: puts its parts together, and switches between its three steps.

import { get } from "../api.js";
import { Commands } from "../commands.js";
import { byId, fill, h, oncePerPaint, setText } from "../dom.js";
import { buildExportPanel } from "../measure/export-panel.js";
import { buildMeasurePanel } from "../measure/measure-panel.js";
import { Measurements } from "../measure/measurements.js";
import { report, toast } from "../notices.js";
import { buildShell, GESTURES } from "../shell.js";
import { BoxTool } from "../stage/box-tool.js";
import { drawMarks, TRAIL_FRAMES } from "../stage/boxes.js";
import { Stage } from "../stage/stage.js";
import { centreOf } from "../stage/viewport.js";
import { State } from "../types.js";
import { MethodView } from "./method-view.js";
import { Player } from "./player.js";
import { Session } from "./session.js";
import { buildStatus } from "./status.js";
import { Timeline } from "./timeline.js";
import { buildTrackPanel } from "./track-panel.js";
import { buildTransport } from "./transport.js";

/**
 * @typedef {object} Step
 * @property {HTMLElement[]} elements
 * @property {() => void} update
 * @property {() => string} hint
 * @property {import("../stage/stage.js").Tool} [tool] In place of the one for boxes.
 * @property {(context: CanvasRenderingContext2D) => void} [draw] Under the boxes.
 * @property {() => Timeline["speeds"]} [speeds]
 */

/** @param {string} id */
export async function showRecording(id) {
  const path = `recordings/${id}`;
  const session = new Session(path, await get(path));
  byId("editor").hidden = false;
  const stage = new Stage(session.state.width, session.state.height);
  const player = new Player(session, stage);
  const commands = new Commands([
    ...GESTURES,
    ["Wheel on lanes", "Zoom the timeline"],
    ["Shift+drag a lane", "Mark those frames absent"],
  ]);
  const tool = new BoxTool(stage, {
    marks: () => session.marks(),
    frame: () => session.frame,
    selected: () => session.selected,
    select: (target) => session.select(target),
    hold: (isHeld) => isHeld && player.pause(),
    place: async (target, box, frame) => {
      const made = await session.edit({ kind: "place", target, frame, box });
      if (target === null) session.select(made.target);
    },
  });
  session.beforeEdit = () => tool.flush();
  const timeline = new Timeline(session, player, async (target, frame, stop) => {
    await session.edit({ kind: "absent", target, frame, stop }).then(({ name }) => toast(`Done: ${name}.`), report);
  });
  const measurements = new Measurements(session);
  const method = new MethodView(session, stage);
  const updateTransport = buildTransport(session, player, commands);
  const updateStatus = buildStatus(session, player, commands);

  /** @type {Record<string, Step>} */
  const steps = {
    Track: buildTrackPanel(session, player, tool, commands),
    Measure: buildMeasurePanel(session, stage, commands, measurements),
    Export: buildExportPanel(session, measurements),
  };
  let step = steps.Track;
  /** @param {Step} next */
  function enter(next) {
    step = next;
    stage.tool = step.tool ?? tool;
    fill(byId("panel"), ...step.elements);
    session.changed();
  }
  const tabs = Object.entries(steps).map(([text, each], index) => {
    const [keys, pressed] = [[String(index + 1)], () => step === each];
    const { tab } = commands.add("Work", { tab: { name: `${text} step`, keys, pressed, run: () => enter(each) } });
    return commands.button(tab, { text });
  });
  fill(byId("modes"), h("span", { className: "group" }, ...tabs));
  const { shows, switches } = buildShell(session.state.name, commands, stage, () => session.changed());
  byId("transport").append(switches);

  /** @param {number} id */
  function trail(id) {
    const target = session.state.targets.find((each) => each.id === id);
    return Array.from({ length: Math.min(TRAIL_FRAMES, session.frame + 1) }, (_, age) => {
      const mark = target && session.mark(target, session.frame - age);
      return mark?.box && mark.state !== State.LOST ? centreOf(mark.box) : null;
    });
  }
  stage.layers.push(
    (context) => step.draw?.(context),
    (context) => method.draw(context),
    (context) => {
      const how = { selected: session.selected, tags: shows.tags, handles: stage.tool === tool && !player.isPlaying };
      drawMarks(context, stage.viewport, tool.marks(), {
        ...how,
        trail: shows.trails && !step.draw ? trail : undefined,
      });
    },
    (context) => tool.draw(context),
  );

  const update = oncePerPaint(() => {
    step.update();
    method.update(shows.method);
    updateTransport();
    updateStatus();
    commands.refresh();
    setText(byId("hint"), stage.picture?.bitmap === null ? "This frame is damaged, and has no boxes." : step.hint());
    timeline.speeds = step.speeds?.() ?? null;
    timeline.speedUnit = `${measurements.unit}/s`;
    timeline.update();
  });
  let followed = -1;
  session.listeners.push(stage.redraw, update, () => {
    // A zoomed view stays with the selected target.
    const box = session.frame !== followed && tool.selection?.box;
    if (box) stage.reveal(centreOf(box));
    followed = session.frame;
  });
  enter(step);
  await player.seek(session.frame);
  if (session.state.saving.state === "saved") toast(`Reopened your work in ${session.state.saving.file}.`);
}
