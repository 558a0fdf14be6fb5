// Shows the source that the address names, or else the choice of one.

import { get } from "./api.js";
import { showLive } from "./live/editor.js";
import { alarm, report } from "./notices.js";
import { opener } from "./opener.js";
import { showRecording } from "./recording/editor.js";
import { byId, h, show } from "./view.js";

async function showWelcome() {
  const choices = await opener();
  const lead = "Open a video, drag a box round anything, and it is followed. Your work is saved as you go.";
  byId("welcome").hidden = false;
  show(() => ({ welcome: [h("h1", {}, "What do you want to track?"), h("p", {}, lead), choices()] }));
}

async function start() {
  const id = new URLSearchParams(location.search).get("source") ?? (await get("sources")).first;
  if (id?.startsWith("stream")) await showLive(id);
  else if (id) await showRecording(id);
  else await showWelcome();
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason instanceof TypeError) console.error(event.reason);
  report(event.reason);
});
start().catch((fault) => {
  alarm("start", fault.message);
  byId("editor").hidden = true;
  return showWelcome();
});
