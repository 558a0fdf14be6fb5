// What is going on: tracking and its progress, saving, and undo and redo.

import { isTyping } from "../fields.js";
import { bind, button } from "../keys.js";
import { toast } from "../notices.js";
import { savingView } from "../shell.js";
import { counted, h, show } from "../view.js";

/**
 * @param {import("./session.js").Session} session
 * @param {import("./player.js").Player} player
 * @param {() => string} unsaved Says what else has been begun and not saved.
 */
export function showStatus(session, player, unsaved) {
  const asked = () => session.queue.edits.findLast(({ kind }) => kind === "tracking")?.running;
  const isStopped = () => !(asked() ?? session.state.tracking.state !== "stopped");

  /** @param {"undo" | "redo"} kind @param {string} done */
  const history = (kind, done) => ({
    enabled: () => !!session.state[kind] || session.queue.edits.length > 0 || unsaved() === MOVING,
    run: async () => {
      const { name, frame } = await session.edit({ kind });
      toast(`${done}: ${name}.`);
      if (frame !== null) await player.seek(frame);
    },
  });
  bind({
    undo: history("undo", "Undone"),
    redo: history("redo", "Redone"),
    tracking: { run: () => session.edit({ kind: "tracking", running: isStopped() }) },
  });

  function progress() {
    const { state, left, share } = session.state.tracking;
    if (!left && !isStopped()) return null;
    const rest = `${counted(left, "box", "boxes")} left`;
    const phrases = { idle: "", preparing: "Preparing the tracker", running: rest, stopped: `Stopped, ${rest}` };
    return [
      h("span", {}, phrases[state]),
      h("progress", { key: state, "aria-label": "Tracking", ...(state === "preparing" ? {} : { value: share }) }),
      button("tracking", { text: isStopped() ? "Resume" : "Stop" }),
    ];
  }

  function saving() {
    const { state, file, fault } = session.state.saving;
    if (!session.isConnected || fault) return savingView(session.isConnected ? "Not saved" : "No server", true);
    if (isTyping()) return savingView("Enter saves, Esc cancels");
    if (unsaved()) return savingView(unsaved());
    if (state === "saving" || session.queue.edits.length) return savingView("Saving…");
    return savingView(state === "new" ? "" : `Saved in ${file}`);
  }

  const { state } = session;
  show(() => ({
    progress: progress(),
    saving: saving(),
    history: [
      button("undo", { icon: "undo", name: `Undo ${session.state.undo ?? ""}`.trim() }),
      button("redo", { icon: "redo", name: `Redo ${session.state.redo ?? ""}`.trim() }),
    ],
  }));
  if (state.saving.state === "saved") toast(`Reopened your work in ${state.saving.file}.`);
}

/** What `unsaved` says while the arrow keys are moving a box. */
export const MOVING = "Saving…";
