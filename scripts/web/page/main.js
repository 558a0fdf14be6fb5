// Shows the source that the address names, or else the choice of one.

import { get } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { showLive } from "./live/editor.js";
import { alarm, report } from "./notices.js";
import { opener } from "./opener.js";
import { showRecording } from "./recording/editor.js";

async function showWelcome() {
  const lead = h("p", {}, "Open a video, drag a box round anything, and it is followed. Your work is saved as you go.");
  fill(byId("welcome"), h("h1", {}, "What do you want to track?"), lead, await opener());
  byId("welcome").hidden = false;
}

async function start() {
  const id = new URLSearchParams(location.search).get("source") ?? (await get("sources")).first;
  if (id?.startsWith("stream")) await showLive(id);
  else if (id) await showRecording(id);
  else await showWelcome();
}

addEventListener("unhandledrejection", (event) => report(event.reason));
start().catch((fault) => {
  alarm("start", fault.message);
  byId("editor").hidden = true;
  return showWelcome();
});
