// Line icons on a 16 pixel grid.

import { h } from "./view.js";

const EYE = "M1.5 8C3 5 5.3 3.5 8 3.5S13 5 14.5 8C13 11 10.7 12.5 8 12.5S3 11 1.5 8Z";
const PADLOCK = "M3.5 7.5h9v6h-9Z";
const PATHS = {
  play: "M4.5 2.5v11l9-5.5Z",
  pause: "M4 3h2v10H4ZM10 3h2v10h-2Z",
  back: "M10 3.5 5.5 8l4.5 4.5",
  forward: "M6 3.5 10.5 8 6 12.5",
  first: "M12 3.5 7.5 8l4.5 4.5M4 3.5v9",
  last: "M4 3.5 8.5 8 4 12.5M12 3.5v9",
  keyBack: "M11 4.5 14.5 8 11 11.5 7.5 8ZM4.5 5l-3 3 3 3",
  keyForward: "M5 4.5 8.5 8 5 11.5 1.5 8ZM11.5 5l3 3-3 3",
  undo: "M5.5 3 2.5 6l3 3M2.5 6h7a3.5 3.5 0 0 1 0 7H6",
  redo: "m10.5 3 3 3-3 3M13.5 6h-7a3.5 3.5 0 0 0 0 7H10",
  shown: `${EYE}M8 6.2a1.8 1.8 0 1 0 0 3.6 1.8 1.8 0 0 0 0-3.6`,
  hidden: `${EYE}M2.5 13.5l11-11`,
  locked: `${PADLOCK}M5.5 7.5V5a2.5 2.5 0 0 1 5 0v2.5`,
  unlocked: `${PADLOCK}M5.5 7.5V4.5a2.5 2.5 0 0 1 4.8-1`,
  remove: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  folder: "M1.5 3.5h4.5l1.5 1.5h7v8h-13Z",
  video: "M1.5 4h9v8h-9ZM10.5 7l4-2.5v7l-4-2.5",
  images: "M2 3h12v10H2ZM2 11l3.5-3.5 3 3 2-1.5 3.5 3",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  keys: "M1.5 4h13v8h-13ZM5 9.5h6M4.5 6.5h.1M8 6.5h.1M11.5 6.5h.1",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return h("svg", { viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: PATHS[name] }));
}
