// Choosing what to work on: a file of the starting folder, a demo clip, or a camera.

import { get, openSource } from "./api.js";
import { fill, h, section } from "./dom.js";
import { icon } from "./icons.js";

/**
 * @typedef {{name: string, path: string, kind: "folder" | "video" | "images", detail: string}} Entry
 * @typedef {{root: string, entries: Entry[], more: number, demos: Record<string, string>}} Listing
 */

export async function opener() {
  const status = h("p", { className: "status", role: "alert" });
  const trail = h("nav", { className: "trail", ariaLabel: "Folder" });
  const files = h("div", { className: "files" });

  /** @param {string} waiting @param {() => Promise<unknown>} work */
  async function attempt(waiting, work) {
    status.className = "status";
    status.textContent = waiting;
    try {
      await work();
    } catch (fault) {
      status.className = "status refusal";
      status.textContent = /** @type {Error} */ (fault).message;
    }
  }

  /** @param {string} path */
  async function list(path) {
    /** @type {Listing} */
    const listing = await get("files", { path });
    const parts = path.split("/").filter(Boolean);
    const steps = [listing.root, ...parts].map((name, depth) => {
      const onclick = () => attempt("", () => list(parts.slice(0, depth).join("/")));
      return h("button", { className: "quiet", onclick }, name);
    });
    const hadFocus = files.contains(document.activeElement) || trail.contains(document.activeElement);
    fill(trail, ...steps);
    fill(
      files,
      ...listing.entries.map(entryButton),
      !listing.entries.length && h("p", { className: "note" }, "No videos or folders here. Try a demo clip."),
      listing.more > 0 && h("p", { className: "note" }, `${listing.more} more are not listed.`),
    );
    if (hadFocus) (files.querySelector("button") ?? steps[0]).focus();
    return listing;
  }

  /** @param {Entry} entry */
  function entryButton({ name, path, kind, detail }) {
    const onclick = () =>
      kind === "folder" ? attempt("", () => list(path)) : attempt(`Opening ${name}…`, () => openSource({ path }));
    return h("button", { className: "quiet", onclick }, icon(kind), h("span", {}, name), h("small", {}, detail));
  }

  const demos = Object.entries((await list("")).demos).map(([demo, about]) => {
    const onclick = () => attempt("Drawing the clip…", () => openSource({ demo }));
    return h("button", { className: "demo", onclick }, h("b", {}, demo), h("small", {}, about));
  });
  const stream = h("input", { ariaLabel: "Camera number or stream address", placeholder: "0, or rtsp://…" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    attempt("Connecting…", () => openSource({ stream: stream.value.trim() || "0" }));
  };
  const live = h("form", { className: "row", onsubmit }, stream, h("button", {}, "Watch"));
  return h(
    "div",
    { className: "opener" },
    section("Videos and image folders", trail, files),
    h("div", {}, section("Demo clips", ...demos), section("Camera or stream", live)),
    status,
  );
}
