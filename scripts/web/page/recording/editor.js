// The editor of a recording: puts its parts together, and switches between its three steps.

import { get } from "../api.js";
import { Feed } from "../feed.js";
import { bind, button, takeKeys } from "../keys.js";
import { ArenaTool } from "../measure/arena-tool.js";
import { buildExportPanel } from "../measure/export-panel.js";
import { buildMeasurePanel } from "../measure/measure-panel.js";
import { report } from "../notices.js";
import { buildShell } from "../shell.js";
import { BoxTool } from "../stage/box-tool.js";
import { drawMarks, drawOutlines, TRAIL_FRAMES } from "../stage/boxes.js";
import { drawSamples, legendView } from "../stage/method.js";
import { Stage } from "../stage/stage.js";
import { centreOf } from "../stage/viewport.js";
import { State } from "../types.js";
import { byId, h, refresh, show } from "../view.js";
import { Assists } from "./assists.js";
import { Job } from "./job.js";
import { Player } from "./player.js";
import { Review } from "./review.js";
import { Session } from "./session.js";
import { MOVING, showStatus } from "./status.js";
import { Timeline } from "./timeline.js";
import { buildTrackPanel } from "./track-panel.js";
import { buildTransport } from "./transport.js";

/** @typedef {"track" | "measure" | "export"} Step */

/** @param {string} id */
export async function showRecording(id) {
  const path = `recordings/${id}`;
  const session = new Session(path, await get(path));
  byId("editor").hidden = false;
  const stage = new Stage(session.state.width, session.state.height);
  const player = new Player(session, stage);
  /** @type {Step} */
  let step = "track";

  /** @param {Step} next */
  function enter(next) {
    if (next !== step) arenaTool.begin(null);
    step = next;
    sessionStorage[`${path} step`] = next;
    stage.tool = next === "measure" ? arenaTool : tool;
    session.changed();
  }

  /** @type {BoxTool} */
  const tool = new BoxTool(stage, {
    marks: () => session.marks(),
    frame: () => session.frame,
    selected: () => session.selected,
    select: (target) => session.select(target),
    hold: (isHeld) => isHeld && player.pause(),
    place: (target, box, frame) => {
      const added = session.queue.newId;
      const sent = session.edit({ frame, box, ...(target ? { kind: "place", target } : { kind: "add", new: added }) });
      session.select(target ?? added);
      enter("track");
      return sent;
    },
    click: (point) => assists.isClicking && !!assists.clickAt(point),
    cancel: () => {
      assists.isClicking = false;
    },
  });
  session.queue.before = () => tool.flush();
  const [arenaTool, job] = [new ArenaTool(session, stage), new Job(session)];
  const review = new Review(session, player, () => enter("track"));
  const assists = new Assists(session, tool, job);
  const timeline = new Timeline(session, player, (target, frame, stop) =>
    session.editAloud({ kind: "absent", target, frame, stop }).catch(report),
  );
  const measure = buildMeasurePanel(session, stage, arenaTool);
  const steps = {
    track: buildTrackPanel(session, player, tool, review, assists),
    measure,
    export: buildExportPanel(session, job, review),
  };
  const names = /** @type {Step[]} */ (Object.keys(steps));
  for (const name of names) bind({ [name]: { pressed: () => step === name, run: () => enter(name) } });
  takeKeys(() => (arenaTool.shape ? "drawing" : step));
  const transport = buildTransport(session, player);
  const { shows, switches } = buildShell(session.state.name, stage);
  showStatus(session, player, () => (tool.isNudging ? MOVING : arenaTool.unsaved));

  /** @type {Feed<{frame: number, inspections: import("../types.js").Inspection[]}>} */
  const method = new Feed(session.changed);
  const isShown = (/** @type {number} */ target) => session.targets.some(({ id, hidden }) => id === target && !hidden);
  // While playing they come a little after their picture, so they are moved along with their target's box.
  const inspections = () =>
    (method.data?.inspections ?? []).flatMap((inspection) => {
      const { frame } = method.data ?? session;
      const target = isShown(inspection.target) && session.targets.find(({ id }) => id === inspection.target);
      const [then, now] = [frame, session.frame].map((at) => target && session.mark(target, at).box);
      if (!then || !now || (frame !== session.frame && !player.isPlaying)) return [];
      return [{ ...inspection, shift: centreOf(now).map((at, axis) => at - centreOf(then)[axis]) }];
    });

  /** @param {number} id */
  function trail(id) {
    const target = session.targets.find((each) => each.id === id);
    return Array.from({ length: Math.min(TRAIL_FRAMES, session.frame + 1) }, (_, age) => {
      const mark = target && session.mark(target, session.frame - age);
      return mark?.box && mark.state !== State.LOST ? centreOf(mark.box) : null;
    });
  }
  /** @type {Feed<{frame: number, outlines: Record<number, import("../types.js").Outline>}>} */
  const outlines = new Feed(session.changed);
  stage.layers.push(
    (context) => step === "measure" && measure.draw(context),
    (context) => shows.method && drawSamples(context, stage.viewport, inspections()),
    (context) => {
      const isNear = outlines.data?.frame === session.frame || player.isPlaying;
      if (isNear && session.state.hasOutlines)
        drawOutlines(context, stage.viewport, tool.marks(), outlines.data?.outlines);
    },
    (context) =>
      drawMarks(context, stage.viewport, tool.marks(), {
        selected: session.selected,
        tags: shows.tags,
        handles: step !== "measure" && !player.isPlaying,
        trail: shows.trails && step !== "measure" ? trail : undefined,
      }),
    (context) => tool.draw(context),
  );

  let followed = -1;
  session.listeners.push(stage.redraw, refresh, () => {
    // A zoomed view stays with the selected target.
    const box = session.frame !== followed && tool.selection?.box;
    if (box) stage.reveal(centreOf(box));
    followed = session.frame;
  });
  enter(names.find((name) => name === sessionStorage[`${path} step`]) ?? step);
  show(() => {
    const { frame, state } = session;
    if (stage.picture) review.update();
    if (shows.method)
      method.want(
        `${path}/inspections/${frame}`,
        {},
        session.marks().map((mark) => mark.box),
      );
    if (state.hasOutlines) outlines.want(`${path}/outlines/${frame}`, {}, state.version);
    timeline.update(step === "measure" ? measure.speeds() : null, review.doubts);
    const tabs = names.map((name) => button(name, { text: name[0].toUpperCase() + name.slice(1) }));
    return {
      modes: h("span", { class: "group" }, tabs),
      hint: stage.picture?.bitmap === null ? "This frame is damaged, and has no boxes." : steps[step].hint(),
      panel: [steps[step].view(), job.view()],
      transport: [transport(), switches()],
      legend: shows.method && legendView(inspections(), session.selected),
    };
  });
  await player.seek(session.frame);
}
