// The Export step: every download.

import { checkbox, choice, labelled, readWhole, textField } from "../fields.js";
import { icon } from "../icons.js";
import { once } from "../keys.js";
import { setDialog } from "../notices.js";
import { counted, h, note, refresh, section } from "../view.js";

const FORMATS = ["png", "pdf"].map((format) => [format, format.toUpperCase()]);
const DEFAULTS = {
  every: 1,
  held_out: 0,
  keep_doubtful: false,
  masks: false,
  figure_format: "png",
  labels: true,
  trails: true,
  tags: true,
};

/**
 * @param {import("../recording/session.js").Session} session
 * @param {import("../recording/job.js").Job} job
 * @param {import("../recording/review.js").Review} review
 */
export function buildExportPanel(session, job, review) {
  /** @type {typeof DEFAULTS} */
  const options = { ...DEFAULTS, ...JSON.parse(sessionStorage.exportOptions ?? "{}") };
  /** @param {Partial<typeof DEFAULTS>} change */
  function set(change) {
    sessionStorage.exportOptions = JSON.stringify(Object.assign(options, change));
    refresh();
  }

  /** Boxes that wait to be tracked are never exported. @param {object} request */
  function start(request) {
    const { left, firstWaiting } = session.state.tracking;
    const whole = { ...options, masks: options.masks && session.state.hasOutlines, ...request };
    if (!left) return job.start("exports", whole);
    /** @param {string} text @param {object} rest @param {boolean} autofocus */
    const answer = (text, rest, autofocus) => {
      const onClick = once(() => {
        setDialog(null);
        return job.start("exports", { ...whole, ...rest });
      });
      return h("button", { onClick, autofocus }, text);
    };
    const view = () =>
      h(
        "div",
        { class: "choices" },
        h("p", {}, `${counted(left, "box has", "boxes have")} yet to be tracked, from frame ${firstWaiting} on.`),
        answer("Finish tracking, then export", {}, true),
        firstWaiting > 0 && answer(`Export only frames 0–${firstWaiting - 1}`, { until: firstWaiting }, false),
      );
    return setDialog({ title: "Tracking is not finished", kind: "question", view });
  }

  /** @param {[name: string, title: string, kind: string, figure?: string][]} entries */
  function downloads(...entries) {
    const buttons = entries.map(([name, title, kind, figure]) => {
      const properties = {
        title,
        disabled: !session.targets.length || job.isRunning,
        onClick: once(() => start({ kind, figure })),
      };
      return h("button", properties, icon("download"), name);
    });
    return h("div", { class: "downloads" }, buttons);
  }
  /** @param {"keep_doubtful" | "masks" | "labels" | "trails" | "tags"} key @param {string} name */
  const toggle = (key, name) => checkbox(name, options[key], (isOn) => set({ [key]: isOn }));
  /** @param {"every" | "held_out"} key @param {string} name @param {number} least @param {number} most */
  const whole = (key, name, least, most) => {
    const commit = (/** @type {string} */ text) => set({ [key]: readWhole(text, least, most) });
    return labelled(name, textField({ name, class: "number", passing: true, value: String(options[key]), commit }));
  };

  const view = () => [
    section(
      { title: "Tracks" },
      downloads(
        ["Track file", "CSV, with a row for each target and frame", "tracks"],
        ["CVAT", "CVAT for video, as XML", "cvat"],
        ["MOT", "MOTChallenge results", "mot"],
        ["OTB", "A text file for each target", "otb"],
      ),
    ),
    section(
      { title: "Training set" },
      whole("every", "Take one frame in", 1, Infinity),
      whole("held_out", "Hold out for validation, %", 0, 90),
      toggle("keep_doubtful", "Keep images with a target in doubt"),
      session.state.hasOutlines
        ? toggle("masks", "Outlines, here and for CVAT")
        : note("For outlines, press Refine in the Track step."),
      downloads(["YOLO", "Images, labels and data.yaml", "yolo"], ["COCO", "Images and annotations.json", "coco"]),
    ),
    section(
      {
        title: "Measurements",
        tools: choice("Format of a figure", options.figure_format, FORMATS, (to) => set({ figure_format: to })),
      },
      downloads(
        ["All, as ZIP", "All tables as CSV, and all figures as PNG and PDF", "measurements"],
        ["Trajectory", "The paths over the arena", "figure", "trajectory"],
        ["Heat map", "Where the time was spent", "figure", "heatmap"],
        ["Speed", "Speed against time", "figure", "speed"],
      ),
    ),
    section(
      { title: "Video" },
      h(
        "div",
        { class: "row switches" },
        toggle("labels", "Labels"),
        toggle("trails", "Trails"),
        toggle("tags", "Tags"),
      ),
      downloads(["Annotated MP4", "The video with its boxes", "video"]),
    ),
  ];

  function hint() {
    const unlabelled = session.targets.filter((target) => !target.label).length;
    if (!session.targets.length) return "Nothing is tracked yet. Begin in the Track step.";
    if (session.state.tracking.left) return "Tracking is not finished. An export waits for it.";
    const remarks = [
      unlabelled > 0 && `Targets without a label (${unlabelled}) are exported as “object”.`,
      review.doubts.length > 0 && "Some stretches are still worth checking: N goes there.",
    ];
    return `Choose a download. ${remarks.find(Boolean) ?? "Each holds all targets, hidden ones too."}`;
  }

  return { view, hint };
}
