// The Export step: every download, made by the server with progress and a way to stop.

import { address, get, post, sleep } from "../api.js";
import { field, h, section, setText } from "../dom.js";
import { icon } from "../icons.js";
import { report, toast } from "../notices.js";

const POLL_MILLISECONDS = 150;

/** @param {import("../recording/session.js").Session} session @param {import("./measurements.js").Measurements} measurements */
export function buildExportPanel(session, measurements) {
  /** @type {HTMLButtonElement[]} */
  const buttons = [];
  /** The export that is being made. */
  let running = "";
  const [words, bar] = [h("span"), h("progress", { ariaLabel: "Export" })];
  const stop = h("button", { onclick: () => post(`${running}/stop`, {}) }, "Stop");
  const progress = h(
    "section",
    { className: "making", hidden: true },
    h("div", { className: "row" }, words, bar, stop),
  );

  /** @param {string} name @param {() => object} request */
  async function make(name, request) {
    const { number } = await post(`${session.path}/exports`, request());
    running = `${session.path}/exports/${number}`;
    setText(words, name);
    bar.value = 0;
    session.changed();
    for (;;) {
      const { share, file, fault } = await get(running);
      if (fault) throw new Error(fault);
      if (file) {
        h("a", { href: address(`${running}/file`), download: file }).click();
        return toast(`Downloading ${file}.`);
      }
      bar.value = share;
      await sleep(POLL_MILLISECONDS);
    }
  }

  /** @param {string} name @param {string} title @param {() => object} request */
  function download(name, title, request) {
    const onclick = async () => {
      if (running) return toast("One export is made at a time. Wait for it, or stop it.");
      await make(name, request).catch(report);
      running = "";
      session.changed();
    };
    const button = h("button", { title, onclick }, icon("download"), name);
    buttons.push(button);
    return button;
  }
  /** @param {HTMLElement[]} children */
  const grid = (...children) => h("div", { className: "downloads" }, ...children);
  /** @param {boolean} checked */
  const checkbox = (checked) => h("input", { type: "checkbox", checked });
  /** @param {HTMLInputElement} box @param {string} name */
  const labelled = (box, name) => h("label", { className: "row" }, box, name);

  const every = h("input", { type: "number", min: "1", value: "1" });
  const validation = h("input", { type: "number", min: "0", max: "90", value: "0" });
  const skipLost = checkbox(false);
  /** @param {string} kind */
  const trainingSet = (kind) => () => {
    const isSound = [every, validation].every((input) => input.reportValidity());
    if (!isSound) throw new Error("Give a whole number of frames from 1, and hold out 0 to 90%.");
    return {
      kind,
      every: Number(every.value || 1),
      validation: Number(validation.value) / 100,
      skip_lost: skipLost.checked,
    };
  };
  const formats = ["png", "pdf"].map((value) => h("option", { value }, value.toUpperCase()));
  const format = h("select", { ariaLabel: "Format of a figure" }, ...formats);
  /** @param {string} name */
  const figure = (name) => () => ({
    kind: "figure",
    figure: name,
    figure_format: format.value,
    point: measurements.point,
  });
  const [labels, trails, tags] = [checkbox(true), checkbox(true), checkbox(true)];

  const figures = section(
    "Measurements",
    grid(
      download("All, as ZIP", "All tables as CSV, and all figures as PNG and PDF", () => ({
        kind: "measurements",
        point: measurements.point,
      })),
      download("Trajectory", "The paths over the arena", figure("trajectory")),
      download("Heat map", "Where the time was spent", figure("heatmap")),
      download("Speed", "Speed against time", figure("speed")),
    ),
  );
  figures.firstChild?.appendChild(format);
  const elements = [
    section(
      "Tracks",
      grid(
        download("Track file", "CSV, with a row for each target and frame", () => ({ kind: "tracks" })),
        download("CVAT", "CVAT for video, as XML", () => ({ kind: "cvat" })),
        download("MOT", "MOTChallenge results", () => ({ kind: "mot" })),
        download("OTB", "A text file for each target", () => ({ kind: "otb" })),
      ),
    ),
    section(
      "Training set",
      field("Take one frame in", every),
      field("Hold out for validation, %", validation),
      labelled(skipLost, "Skip frames with a lost target"),
      grid(
        download("YOLO", "Images, labels and data.yaml", trainingSet("yolo")),
        download("COCO", "Images and annotations.json", trainingSet("coco")),
      ),
    ),
    figures,
    section(
      "Video",
      h(
        "div",
        { className: "row switches" },
        labelled(labels, "Labels"),
        labelled(trails, "Trails"),
        labelled(tags, "Tags"),
      ),
      grid(
        download("Annotated MP4", "The video with its boxes", () => ({
          kind: "video",
          labels: labels.checked,
          trails: trails.checked,
          tags: tags.checked,
        })),
      ),
    ),
    progress,
  ];

  function update() {
    progress.hidden = !running;
    for (const button of buttons) button.disabled = !session.state.targets.length;
  }

  function hint() {
    const { targets, tracking } = session.state;
    const unlabelled = targets.filter((target) => !target.label).length;
    if (!targets.length) return "Nothing is tracked yet. Begin in the Track step.";
    if (tracking.left) return "Tracking is not finished. An export made now lacks the rest.";
    if (unlabelled) return `Choose a download. Targets without a label (${unlabelled}) are exported as “object”.`;
    return "Choose a download. Each holds all targets, hidden ones too.";
  }

  return { elements, update, hint };
}
