// Choosing what to work on: a file of the starting folder, a demo clip, or a camera.

import { get, openSource } from "./api.js";
import { textField } from "./fields.js";
import { icon } from "./icons.js";
import { once } from "./keys.js";
import { h, note, refresh, section } from "./view.js";

/**
 * @typedef {{name: string, path: string, kind: "folder" | "video" | "images", detail: string, work: string}} Entry
 * @typedef {{root: string, entries: Entry[], more: number, demos: Record<string, string>}} Listing
 */

/** Gives its view. */
export async function opener() {
  /** @type {Listing} */
  let listing = await get("files");
  let [folder, stream, status, isRefusal] = ["", "", "", false];

  /** @param {string} waiting @param {() => Promise<unknown>} work */
  async function attempt(waiting, work) {
    [status, isRefusal] = [waiting, false];
    refresh();
    await work().catch((fault) => {
      [status, isRefusal] = [fault.message, true];
    });
    refresh();
  }

  /** @param {string} path */
  const list = (path) =>
    attempt("", async () => {
      [listing, folder] = [await get("files", { path }), path];
    });

  /** @param {Entry} entry */
  function entryButton({ name, path, kind, detail, work }) {
    const onClick = once(() =>
      kind === "folder" ? list(path) : attempt(`Opening ${name}…`, () => openSource({ path })),
    );
    const earlier = work && h("small", { class: "work", title: `Opens your work in ${work}` }, "has work");
    return h("button", { class: "quiet", onClick }, icon(kind), h("span", {}, name), earlier, h("small", {}, detail));
  }

  /** @param {Event} event */
  function onSubmit(event) {
    event.preventDefault();
    attempt("Connecting…", () => openSource({ stream: stream.trim() || "0" }));
  }

  return () => {
    const parts = folder.split("/").filter(Boolean);
    const steps = [listing.root, ...parts].map((name, depth) =>
      h("button", { class: "quiet", onClick: () => list(parts.slice(0, depth).join("/")) }, name),
    );
    const files = h(
      "div",
      { class: "files" },
      listing.entries.map(entryButton),
      !listing.entries.length && note("No videos or folders here. Try a demo clip."),
      listing.more > 0 && note(`${listing.more} more are not listed.`),
    );
    const demos = Object.entries(listing.demos).map(([demo, about]) => {
      const onClick = once(() => attempt("Drawing the clip…", () => openSource({ demo })));
      return h("button", { class: "demo", onClick }, h("b", {}, demo), h("small", {}, about));
    });
    const commit = (/** @type {string} */ text) => {
      stream = text;
    };
    const address = { name: "Camera number or stream address", placeholder: "0, or rtsp://…", passing: true };
    const live = h(
      "form",
      { class: "row", onSubmit },
      textField({ ...address, value: stream, commit }),
      h("button", {}, "Watch"),
    );
    return h(
      "div",
      { class: "opener" },
      section(
        { title: "Videos and image folders" },
        h("nav", { class: "trail", "aria-label": "Folder" }, steps),
        files,
      ),
      h("div", {}, section({ title: "Demo clips" }, demos), section({ title: "Camera or stream" }, live)),
      h("p", { class: isRefusal ? "status refusal" : "status", role: "alert" }, status),
    );
  };
}
