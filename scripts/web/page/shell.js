// What the editors of recordings and of streams share: the header, the view's switches and their keys.

import { byId, fill, h, setText, showDialog } from "./dom.js";
import { opener } from "./opener.js";

const ZOOM_STEP = 1.5;

/** @type {[string, string][]} */
export const GESTURES = [
  ["Drag", "Add a target"],
  ["Drag a box", "Move it, or resize it by a handle"],
  ["Shift+drag", "Add a target over another"],
  ["Wheel", "Zoom"],
  ["Right drag", "Pan (or Alt+drag)"],
];

/**
 * @param {string} name
 * @param {import("./commands.js").Commands} commands
 * @param {import("./stage/stage.js").Stage} stage
 * @param {() => void} changed Called when a switch is turned.
 */
export function buildShell(name, commands, stage, changed) {
  const shows = { tags: true, trails: true, method: false };
  /** @param {keyof typeof shows} part @param {string} name @param {string} key */
  const toggle = (part, name, key) => ({
    name,
    keys: [key],
    pressed: () => shows[part],
    run: () => {
      shows[part] = !shows[part];
      changed();
    },
  });
  const view = commands.add("View", {
    zoomIn: { name: "Zoom in or out", keys: ["+", "="], shown: "+  -", run: () => stage.zoom(ZOOM_STEP) },
    zoomOut: { name: "Zoom out", keys: ["-"], shown: "", run: () => stage.zoom(1 / ZOOM_STEP) },
    fit: { name: "Fit the picture", keys: ["0"], run: () => stage.fit() },
    tags: toggle("tags", "Show tags", "G"),
    trails: toggle("trails", "Show trails", "Y"),
    method: toggle("method", "Show the method at work", "M"),
    open: { name: "Open another source", keys: ["Ctrl+O"], run: async () => showDialog("Open", await opener()) },
    help: { name: "Mouse and keys", keys: ["?", "F1"], run: () => commands.showHelp() },
  });

  document.title = `${name} – sketchtrack`;
  fill(byId("source"), commands.button(view.open, { icon: "folder", text: "Open" }), h("b", { title: name }, name));
  byId("history").append(commands.button(view.help, { icon: "keys", text: "Keys" }));
  const zoom = h("output", { className: "zoom", ariaLabel: "Zoom", ariaLive: "off" });
  stage.layers.push(() => setText(zoom, `${Math.round(stage.viewport.scale * 100)}%`));
  const switches = h(
    "span",
    { className: "group end" },
    commands.button(view.tags, { text: "Tags" }),
    commands.button(view.trails, { text: "Trails" }),
    commands.button(view.method, { text: "Method" }),
    zoom,
    commands.button(view.fit, { icon: "fit" }),
  );
  return { shows, switches };
}
