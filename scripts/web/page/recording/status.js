// What is going on: tracking and its progress, saving, and undo and redo.

import { byId, fill, h, setText } from "../dom.js";
import { toast } from "../notices.js";

/**
 * Gives the function that brings it up to date.
 * @param {import("./session.js").Session} session
 * @param {import("./player.js").Player} player
 * @param {import("../commands.js").Commands} commands
 */
export function buildStatus(session, player, commands) {
  const isStopped = () => session.state.tracking.state === "stopped";

  /** @param {"undo" | "redo"} kind @param {string} done */
  async function step(kind, done) {
    const { name, frame } = await session.edit({ kind });
    toast(`${done}: ${name}.`);
    if (frame !== null) await player.seek(frame);
  }
  const work = commands.add("Work", {
    undo: {
      name: "Undo",
      keys: ["Ctrl+Z", "U"],
      enabled: () => !!session.state.undo,
      run: () => step("undo", "Undone"),
    },
    redo: {
      name: "Redo",
      keys: ["Ctrl+Shift+Z", "Ctrl+Y"],
      shown: "Ctrl+Shift+Z",
      enabled: () => !!session.state.redo,
      run: () => step("redo", "Redone"),
    },
    track: { name: "Stop or resume tracking", keys: ["T"], run: () => session.setTracking(isStopped()) },
  });
  /** @param {"undo" | "redo"} kind */
  const historyButton = (kind) =>
    commands.button(work[kind], () => ({ icon: kind, name: `${work[kind].name} ${session.state[kind] ?? ""}`.trim() }));
  byId("history").append(historyButton("undo"), historyButton("redo"));

  const [words, bar] = [h("span"), h("progress", { ariaLabel: "Tracking" })];
  const stop = commands.button(work.track, () => ({ text: isStopped() ? "Resume" : "Stop" }));
  fill(byId("progress"), words, bar, stop);

  return () => {
    const { tracking, saving } = session.state;
    const left = `${tracking.left.toLocaleString("en")} boxes left`;
    const phrases = { idle: "", preparing: "Preparing the tracker", running: left, stopped: `Stopped, ${left}` };
    byId("progress").hidden = !tracking.left && !isStopped();
    setText(words, phrases[tracking.state]);
    if (tracking.state === "preparing") bar.removeAttribute("value");
    else bar.value = tracking.share;

    const status = byId("saving");
    const hasFailed = !session.isConnected || !!saving.fault;
    const failure = session.isConnected ? "Not saved" : "No server";
    const isBusy = saving.state === "saving" && tracking.state !== "running";
    setText(status, hasFailed ? failure : saving.state === "new" ? "" : isBusy ? "Saving…" : `Saved in ${saving.file}`);
    status.title = status.textContent ?? "";
    status.className = hasFailed ? "refusal" : "";
  };
}
