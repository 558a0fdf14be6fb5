// What the editors of recordings and of streams share: the header, and the view's switches.

import { bind, button, showHelp } from "./keys.js";
import { setDialog } from "./notices.js";
import { opener } from "./opener.js";
import { h, refresh, show } from "./view.js";

const ZOOM_STEP = 1.5;

/** @param {string} name @param {import("./stage/stage.js").Stage} stage */
export function buildShell(name, stage) {
  const shows = { tags: true, trails: true, method: false };
  /** @param {keyof typeof shows} part */
  const toggle = (part) => ({
    pressed: () => shows[part],
    run: () => {
      shows[part] = !shows[part];
      stage.redraw();
    },
  });
  bind({
    zoomIn: { run: () => stage.zoom(ZOOM_STEP) },
    zoomOut: { run: () => stage.zoom(1 / ZOOM_STEP) },
    fit: { run: () => stage.fit() },
    tags: toggle("tags"),
    trails: toggle("trails"),
    method: toggle("method"),
    open: { run: async () => setDialog({ title: "Open", view: await opener() }) },
    help: { run: showHelp },
  });
  document.title = `${name} – sketchtrack`;
  stage.zoomListeners.push(refresh);
  show(() => ({
    source: [button("open", { icon: "folder", text: "Open" }), h("b", { title: name }, name)],
    help: button("help", { icon: "keys", text: "Keys" }),
  }));
  const switches = () =>
    h(
      "span",
      { class: "group end" },
      button("tags", { text: "Tags" }),
      button("trails", { text: "Trails" }),
      button("method", { text: "Method" }),
      h("span", { class: "zoom", title: "Zoom" }, `${Math.round(stage.viewport.scale * 100)}%`),
      button("fit", { icon: "fit" }),
    );
  return { shows, switches };
}

/** The header's word on saving. @param {string} text @param {boolean} [hasFailed] */
export function savingView(text, hasFailed = false) {
  return h("span", { class: hasFailed ? "refusal" : "faint", title: text }, text);
}
