// The Track step: the targets, and what can be done to the selected one.

import { bind, button, once } from "../keys.js";
import { report, setDialog } from "../notices.js";
import { centreOf } from "../stage/viewport.js";
import { editLabel, targetList } from "../target-list.js";
import { nameOf, State } from "../types.js";
import { counted, h, section } from "../view.js";

/** @typedef {import("../types.js").Target} Target @typedef {{other: Target, words: string, isSafe: boolean}} Offer */

/**
 * @param {import("./session.js").Session} session
 * @param {import("./player.js").Player} player
 * @param {import("../stage/box-tool.js").BoxTool} tool
 * @param {import("./review.js").Review} review
 * @param {import("./assists.js").Assists} assists
 */
export function buildTrackPanel(session, player, tool, review, assists) {
  /** @param {number} target @param {import("../target-list.js").Change} change */
  const change = (target, change) => session.edit({ kind: "describe", target, ...change }).catch(report);
  const state = () => tool.selection?.state ?? State.ABSENT;
  const isFree = () => !!session.target && !session.target.locked && !session.target.hidden;
  const isHere = () => isFree() && state() !== State.ABSENT;
  const others = () => session.targets.filter(({ id, locked }) => id !== session.selected && !locked);

  /** Edit the selected target on the frame that was last asked for. @param {string} kind @param {object} [rest] */
  function edit(kind, rest) {
    if (player.isPlaying) player.pause();
    return session.editAloud({ kind, target: session.selected, frame: player.wanted, ...rest });
  }

  function split() {
    const [old, id] = [session.selected, session.queue.newId];
    const made = edit("split", { new: id });
    session.select(id);
    return made.catch((fault) => {
      session.select(session.selected ?? old);
      throw fault;
    });
  }

  /** Enter takes the first offer, unless that would cost boxes. @param {string} kind @param {string} title @param {Offer[]} offers */
  function ask(kind, title, offers) {
    if (player.isPlaying) player.pause();
    const buttons = offers.map(({ other, words, isSafe }, index) => {
      const onClick = once(() => {
        setDialog(null);
        return edit(kind, { other: other.id });
      });
      const properties = { onClick, autofocus: !index && isSafe, style: { borderLeft: `4px solid ${other.colour}` } };
      return h(
        "button",
        properties,
        h("span", {}, nameOf(other)),
        h("small", { class: isSafe ? "" : "refusal" }, words),
      );
    });
    setDialog({ title, kind: "beside", view: () => h("div", { class: "choices" }, buttons) });
  }

  /** Those that lose no box come first, and of them the nearest in time. */
  function offerMerges() {
    const own = /** @type {Target} */ (session.target);
    const offers = others().map((other) => {
      const overlaps = own.present.flatMap(([a, b]) => other.present.map(([c, d]) => Math.min(b, d) - Math.max(a, c)));
      const [dropped, gap] = [overlaps.reduce((sum, each) => sum + Math.max(each, 0), 0), -Math.max(...overlaps)];
      const earlier = other.present[0]?.[0] < own.present[0]?.[0] ? other : own;
      const joins = gap > 0 ? `${counted(gap, "frame")} apart` : "joins on";
      const words = dropped ? `drops ${counted(dropped, "box", "boxes")} of #${earlier.id}` : joins;
      return { other, words, isSafe: !dropped, dropped, gap };
    });
    offers.sort((a, b) => a.dropped - b.dropped || a.gap - b.gap);
    ask("merge", `Merge which target into #${own.id}?`, offers);
  }

  /** The nearest comes first, since targets that get mixed up are close. */
  function offerSwaps() {
    const offers = others().map((other) => {
      const [own, box] = [tool.selection?.box, session.mark(other, session.frame).box];
      const apart = own && box ? Math.hypot(...centreOf(box).map((at, axis) => at - centreOf(own)[axis])) : 1e9;
      return { other, words: apart < 1e9 ? `${Math.round(apart)} px away` : "", isSafe: true, apart };
    });
    if (offers.length === 1) return edit("swap", { other: offers[0].other.id });
    offers.sort((a, b) => a.apart - b.apart);
    return ask("swap", `Swap #${session.selected} with which target, from frame ${player.wanted} on?`, offers);
  }

  /** @param {"hidden" | "locked"} name */
  const toggle = (name) => ({
    enabled: () => !!session.target,
    run: () => session.target && change(session.target.id, { [name]: !session.target[name] }),
  });
  bind({
    label: { enabled: () => !!session.target && !session.target.locked, run: () => editLabel(session.selected) },
    keyframe: {
      enabled: () => isFree() && !!tool.selection?.box && player.wanted === session.frame,
      run: () => (state() === State.KEYFRAME ? edit("unkey") : edit("place", { box: tool.selection?.box })),
    },
    absent: { enabled: isHere, run: () => edit("absent") },
    extend: { enabled: isHere, run: () => edit("extend") },
    split: { enabled: isHere, run: split },
    merge: { enabled: () => isFree() && others().length > 0, run: offerMerges },
    swap: { enabled: () => isFree() && others().length > 0, run: offerSwaps },
    hide: toggle("hidden"),
    lock: toggle("locked"),
    remove: { enabled: isFree, run: () => edit("delete") },
  });

  function view() {
    const { target, selected, frame } = session;
    const whole = target && `Delete #${target.id}, with its ${counted(target.boxes, "box", "boxes")}`;
    const actions = h(
      "div",
      { class: "actions" },
      button("redraw", { text: "Redraw" }),
      button("keyframe", { text: state() === State.KEYFRAME ? "Unkey" : "Keyframe" }),
      button("absent", { text: "Absent" }),
      button("extend", { text: "Track back" }),
      button("split", { text: "Split" }),
      button("merge", { text: "Merge" }),
      button("swap", { text: "Swap" }),
      button("remove", { text: "Delete", name: whole }),
    );
    const heading = target ? `#${target.id} on frame ${frame}` : "Select a target to edit it";
    const list = targetList(tool.marks(), selected, { select: (id) => session.select(id), change, full: true });
    return [
      section({ title: "Targets", kind: "grow" }, list, assists.view()),
      h("section", { key: "selected", "aria-label": "Selected target" }, h("h2", {}, heading), actions),
      review.view(),
    ];
  }

  function hint() {
    const [mark, { tracking }] = [tool.selection, session.state];
    if (assists.hint) return assists.hint;
    if (!session.targets.length) return "Drag a box round anything to follow it. The wheel zooms.";
    if (!mark) {
      if (tracking.left) return "Space plays what is tracked. Drag another box to add a target.";
      if (review.doubts.length) return "Space plays. N goes to the stretch most worth checking.";
      return "Space plays. When all is right, go on to Measure or Export.";
    }
    const name = `#${mark.target.id}`;
    if (mark.target.locked) return `${name} is locked. L unlocks it.`;
    if (mark.target.hidden) return `${name} is hidden. H shows it.`;
    if (tool.redrawing) return `Drag the right box for ${name}. Esc cancels.`;
    if (mark.state === State.ABSENT)
      return `${name} is absent here. Drag a box to bring it back, or Esc to add a new target.`;
    if (mark.state === State.LOST) return `${name} is lost. Drag a box round it, or press O if it is out of sight.`;
    if (!mark.box) return `${name} is not tracked here yet. R gives it a box on this frame.`;
    if (mark.state !== State.KEYFRAME && review.hint) return review.hint;
    if (!mark.target.label && mark.state === State.KEYFRAME)
      return `Space plays. Enter gives ${name} a label. Drag another box to add a target.`;
    return `Correct ${name} by its handles, or press R and draw it again. N goes on, and Esc lets go.`;
  }

  return { view, hint };
}
