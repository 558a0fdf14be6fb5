// The Track step: the targets, what can be done to the selected one, and the frames most worth checking.

import { clock, h, rebuilder, section, setText, showDialog } from "../dom.js";
import { report, toast } from "../notices.js";
import { centreOf } from "../stage/viewport.js";
import { TargetList } from "../target-list.js";
import { nameOf, State } from "../types.js";

/** @typedef {import("../types.js").Doubt} Doubt */

/**
 * @param {import("./session.js").Session} session
 * @param {import("./player.js").Player} player
 * @param {import("../stage/box-tool.js").BoxTool} tool
 * @param {import("../commands.js").Commands} commands
 */
export function buildTrackPanel(session, player, tool, commands) {
  /** @param {number} target @param {import("../target-list.js").Change} change */
  const change = (target, change) => session.edit({ kind: "describe", target, ...change }).catch(report);
  const list = new TargetList({ select: (id) => session.select(id), change, full: true });
  const state = () => tool.selection?.state ?? State.ABSENT;
  const isFree = () => !!session.target && !session.target.locked;
  const isHere = () => isFree() && state() !== State.ABSENT;
  const hasOther = () => session.state.targets.length > 1;

  /** Edit the selected target on this frame. @param {string} kind @param {object} [rest] */
  async function edit(kind, rest) {
    player.pause();
    const { target, name } = await session.edit({ kind, target: session.selected, frame: session.frame, ...rest });
    if (target !== null && session.state.targets.some(({ id }) => id === target)) session.select(target);
    toast(`Done: ${name}. Ctrl+Z undoes it.`);
  }

  /** @param {string} kind @param {string} question */
  function withOther(kind, question) {
    player.pause();
    const others = session.state.targets.filter(({ id }) => id !== session.selected);
    // The nearest comes first, since targets that get mixed up are close.
    const distance = (/** @type {import("../types.js").Target} */ other) => {
      const [own, box] = [tool.selection?.box, session.mark(other, session.frame).box];
      return own && box ? Math.hypot(...centreOf(box).map((at, axis) => at - centreOf(own)[axis])) : Number.MAX_VALUE;
    };
    others.sort((a, b) => distance(a) - distance(b));
    if (others.length === 1 && kind === "swap") return edit(kind, { other: others[0].id });
    const choices = others.map((other) => {
      const onclick = () => {
        dialog.close();
        edit(kind, { other: other.id }).catch(report);
      };
      const button = h("button", { onclick, disabled: other.locked }, nameOf(other));
      button.style.borderLeft = `4px solid ${other.colour}`;
      return button;
    });
    const dialog = showDialog(question, h("div", { className: "choices" }, ...choices));
    dialog.classList.add("beside");
    return choices.find((button) => !button.disabled)?.focus();
  }

  /** @param {Doubt | undefined} doubt */
  async function visit(doubt) {
    if (!doubt) return;
    session.select(doubt.target);
    await player.seek(doubt.frame);
    if (tool.selection?.box) tool.stage.reveal(centreOf(tool.selection.box));
  }

  /** @param {number} step */
  function visitNext(step) {
    const { doubts } = session.state;
    const index = doubts.findIndex(({ frame, target }) => frame === player.wanted && target === session.selected);
    return visit(doubts.at(index < 0 ? 0 : (index + step) % doubts.length));
  }

  /** @param {"hidden" | "locked"} name */
  const toggle = (name) => ({
    enabled: () => !!session.target,
    run: () => session.target && change(session.target.id, { [name]: !session.target[name] }),
  });
  const boxes = tool.addCommands(commands);
  const act = commands.add("The selected target", {
    label: {
      name: "Type its label",
      keys: ["Enter", "F2"],
      enabled: isFree,
      run: () => list.editLabel(session.selected ?? 0),
    },
    keyframe: {
      name: "Make or delete a keyframe here",
      keys: ["K"],
      enabled: () => isFree() && !!tool.selection?.box,
      run: () => (state() === State.KEYFRAME ? edit("unkey") : edit("place", { box: tool.selection?.box })),
    },
    absent: {
      name: "Absent while lost, or to its next keyframe",
      keys: ["O"],
      enabled: isHere,
      run: () => edit("absent"),
    },
    back: { name: "Track back from where it begins", keys: ["B"], enabled: isHere, run: () => edit("extend") },
    split: { name: "Split into two targets here", keys: ["X"], enabled: isHere, run: () => edit("split") },
    merge: {
      name: "Merge with another target",
      keys: ["J"],
      enabled: () => isFree() && hasOther(),
      run: () => withOther("merge", `Merge which target into #${session.selected}?`),
    },
    swap: {
      name: "Swap with another from here on",
      keys: ["S"],
      enabled: () => isFree() && hasOther(),
      run: () => withOther("swap", `Swap #${session.selected} with which target, from frame ${session.frame} on?`),
    },
    hide: { name: "Hide or show", keys: ["H"], ...toggle("hidden") },
    lock: { name: "Lock or unlock", keys: ["L"], ...toggle("locked") },
    remove: {
      name: "Delete the whole target",
      keys: ["Delete", "Backspace"],
      shown: "Delete",
      enabled: isFree,
      run: () => edit("delete"),
    },
  });
  const hasDoubts = () => session.state.doubts.length > 0;
  const review = commands.add("Moving about", {
    next: { name: "The frame most worth checking", keys: ["N"], enabled: hasDoubts, run: () => visitNext(1) },
    previous: { name: "The one checked before", keys: ["P"], enabled: hasDoubts, run: () => visitNext(-1) },
  });

  const actions = section(
    "Selected target",
    h(
      "div",
      { className: "actions" },
      commands.button(boxes.redraw, { text: "Redraw" }),
      commands.button(act.keyframe, () => ({ text: state() === State.KEYFRAME ? "Unkey" : "Keyframe" })),
      commands.button(act.absent, { text: "Absent" }),
      commands.button(act.back, { text: "Track back" }),
      commands.button(act.split, { text: "Split" }),
      commands.button(act.merge, { text: "Merge" }),
      commands.button(act.swap, { text: "Swap" }),
      commands.button(act.remove, { text: "Delete" }),
    ),
  );
  const doubts = h("div", { className: "doubts scroll" });
  /** @type {(data: {all: Doubt[], current: number}) => void} */
  const showDoubts = rebuilder(doubts, ({ all, current }) => {
    if (!all.length) return [h("p", { className: "note" }, "The least certain frames are listed here.")];
    return all.map((doubt, index) => {
      const verdict = doubt.lost ? "lost" : `${Math.round(doubt.confidence * 100)}%`;
      const level = h(
        "span",
        { className: "state" },
        doubt.frames > 1 ? `${verdict} · ${doubt.frames} frames` : verdict,
      );
      level.dataset.state = String(doubt.lost ? State.LOST : doubt.frames ? State.DOUBTFUL : State.SURE);
      const where = h("span", {}, `#${doubt.target} at ${clock(doubt.frame / session.state.fps)}`);
      return h(
        "button",
        { className: "quiet", ariaCurrent: String(index === current), onclick: () => visit(doubt) },
        where,
        level,
      );
    });
  });
  const checks = section("Worth checking", doubts);
  checks.firstChild?.appendChild(commands.button(review.next, { text: "Next" }));
  const targets = section("Targets", list.element);
  targets.className = "grow";

  function update() {
    const { target, selected, frame } = session;
    list.update(tool.marks(), selected);
    setText(actions.children[0], target ? `#${target.id} on frame ${frame}` : "Select a target to edit it");
    const all = session.state.doubts;
    showDoubts({ all, current: all.findIndex((doubt) => doubt.frame === frame && doubt.target === selected) });
  }

  function hint() {
    const [mark, { targets, tracking }] = [tool.selection, session.state];
    if (!targets.length) return "Drag a box round anything to follow it. The wheel zooms.";
    if (!mark) {
      if (tracking.left) return "Space plays what is tracked. Drag another box to add a target.";
      return "Space plays. N goes to the frame most worth checking. When all is right, go on to Measure or Export.";
    }
    const name = `#${mark.target.id}`;
    if (mark.target.locked) return `${name} is locked. L unlocks it.`;
    if (mark.target.hidden) return `${name} is hidden. H shows it.`;
    if (tool.redrawing) return `Drag the right box for ${name}. Esc cancels.`;
    if (mark.state === State.ABSENT)
      return `${name} is absent here. Drag a box to bring it back, or Esc to add a new target.`;
    if (mark.state === State.LOST) return `${name} is lost. Drag a box round it, or press O if it is out of sight.`;
    if (!mark.box) return `${name} is not tracked here yet. R gives it a box on this frame.`;
    if (!mark.target.label && mark.state === State.KEYFRAME)
      return `Space plays. Enter gives ${name} a label. Drag another box to add a target.`;
    return `Correct ${name} by its handles or the arrow keys. D and F step, and Esc lets go.`;
  }

  return { elements: [targets, actions, checks], update, hint };
}
