// The Measure step: the scale, the zones, the paths and the heat map.

import { Feed } from "../feed.js";
import { checkbox, choice, converted, focusField, labelled, readQuantity, textField } from "../fields.js";
import { icon } from "../icons.js";
import { bind, button, once } from "../keys.js";
import { report } from "../notices.js";
import { strokeClearly, tracePath } from "../stage/boxes.js";
import { h, note, section } from "../view.js";
import { resultsView } from "./results.js";

/** @typedef {import("../types.js").Scale} Scale @typedef {import("./arena-tool.js").Shape} Shape */

const POINTS = [
  ["centre", "its centre"],
  ["bottom", "its foot"],
];

/** @param {Scale} scale */
function lengthNames(scale) {
  return scale.lengths.length > 1 ? ["Length of the first side", "Length of the second side"] : ["Length of the line"];
}

/** @param {string} name @param {() => unknown} run */
function removeButton(name, run) {
  return h("button", { class: "quiet icon", "aria-label": name, title: name, onClick: once(run) }, icon("remove"));
}

/**
 * @param {import("../recording/session.js").Session} session
 * @param {import("../stage/stage.js").Stage} stage
 * @param {import("./arena-tool.js").ArenaTool} tool
 */
export function buildMeasurePanel(session, stage, tool) {
  const [shows, heat] = [{ paths: true, heat: false }, new Image()];
  heat.onload = stage.redraw;
  /** @type {Feed<import("./results.js").Measurements>} */
  const feed = new Feed(() => {
    if (feed.data && heat.src !== feed.data.heat) heat.src = feed.data.heat;
    session.changed();
  }, session.rest);

  const selectedZone = () => tool.arena.zones.findIndex(({ name }) => name === tool.selected);
  /** @param {string} gone */
  const removeZone = (gone) => tool.change({ zones: tool.arena.zones.filter(({ name }) => name !== gone) }, true);
  /** @param {Shape} shape */
  const drawing = (shape) => ({
    pressed: () => tool.shape === shape,
    run: () => tool.begin(tool.shape === shape ? null : shape),
  });
  bind({
    line: drawing("line"),
    floor: drawing("floor"),
    zone: drawing("zone"),
    nameZone: { enabled: () => selectedZone() >= 0, run: () => focusField(`Name of zone ${selectedZone() + 1}`) },
    removeZone: { enabled: () => selectedZone() >= 0, run: () => removeZone(tool.selected) },
    finish: { enabled: () => tool.shape === "zone" && tool.points.length > 2, run: () => tool.finish() },
    takeBack: { run: () => tool.takeBack() },
    cancel: { run: () => tool.begin(null) },
  });
  tool.onScale = () => tool.scale && focusField(lengthNames(tool.scale)[0]);

  /** A unit typed with the length becomes the scale's. @param {number} side @param {string} text */
  function setLength(side, text) {
    const [scale, { value, unit }] = [/** @type {Scale} */ (tool.scale), readQuantity(text)];
    if (!value) throw new Error("A length must be above zero.");
    const lengths = scale.lengths.map((length) => converted(length, scale.unit, unit || scale.unit));
    tool.setScale({ ...scale, lengths: lengths.with(side, value), unit: unit || scale.unit });
  }

  function scaleView() {
    const { scale } = tool;
    if (!scale) return note("None yet, so lengths are in pixels.");
    const lengths = lengthNames(scale).map((name, side) => {
      const value = String(scale.lengths[side] || "");
      return textField({ name, title: name, class: "number", value, commit: (text) => setLength(side, text) });
    });
    const commit = (/** @type {string} */ unit) => tool.setScale({ ...(tool.scale ?? scale), unit: unit.trim() });
    return h(
      "div",
      { class: "row lengths" },
      h("span", {}, lengths.length > 1 ? "Sides" : "The line is"),
      lengths,
      textField({ name: "Unit", title: "Unit", value: scale.unit, maxLength: 20, commit }),
      removeButton("Remove the scale", () => tool.setScale(null)),
    );
  }

  function zonesView() {
    const rows = tool.arena.zones.map((zone, index) => {
      const commit = (/** @type {string} */ text) => {
        tool.selected = text.trim();
        tool.change({ zones: tool.arena.zones.with(index, { ...zone, name: text.trim() }) }).catch(report);
      };
      const onFocus = () => {
        tool.selected = zone.name;
        session.changed();
      };
      return h(
        "div",
        { key: String(zone.points), class: "row", "aria-current": zone.name === tool.selected },
        textField({
          key: "name",
          name: `Name of zone ${index + 1}`,
          value: zone.name,
          maxLength: 100,
          commit,
          onFocus,
        }),
        removeButton(`Remove ${zone.name}`, () => removeZone(zone.name)),
      );
    });
    return rows.length ? rows : note("Draw one to count time in it, and entries.");
  }

  /** @param {keyof typeof shows} part @param {string} name */
  const toggle = (part, name) =>
    checkbox(name, shows[part], (isOn) => {
      shows[part] = isOn;
      stage.redraw();
    });

  function view() {
    feed.want(`${session.path}/measurements`, {}, session.state.version);
    const drawScale = h(
      "span",
      { class: "group" },
      button("line", { text: "Draw line" }),
      button("floor", { text: "Draw floor" }),
    );
    const point = choice("Measure a box at", tool.arena.point, POINTS, (to) =>
      tool.change({ point: to }).catch(report),
    );
    return [
      section({ title: "Scale", tools: drawScale }, scaleView()),
      section({ title: "Zones", tools: button("zone", { text: "Draw zone" }) }, zonesView()),
      section(
        { title: "Results" },
        h("div", { class: "row switches" }, toggle("paths", "Paths"), toggle("heat", "Heat map")),
        labelled("Measure a box at", point),
        feed.fault ? h("p", { class: "refusal" }, feed.fault) : resultsView(session, feed.data),
      ),
    ];
  }

  /** @param {CanvasRenderingContext2D} context */
  function draw(context) {
    const { viewport } = stage;
    if (shows.heat && heat.naturalWidth)
      context.drawImage(heat, ...viewport.boxToCanvas([0, 0, viewport.width, viewport.height]));
    for (const target of shows.paths ? session.targets.filter(({ hidden }) => !hidden) : []) {
      tracePath(context, viewport, feed.data?.targets[target.id]?.path ?? []);
      strokeClearly(context, target.colour, target.id === session.selected ? 2 : 1.25);
    }
    tool.draw(context);
  }

  function hint() {
    if (tool.shape === "line") return "Drag along something whose length you know. Esc cancels.";
    if (tool.shape === "floor")
      return `Click the corners of a rectangle on the floor, going round it: ${tool.points.length} of 4.`;
    if (tool.shape === "zone") return "Click each corner of the zone. Enter finishes, and Backspace takes one back.";
    if (tool.scale?.lengths.includes(0)) return "Now type its real length under Scale, such as 20 mm.";
    if (selectedZone() >= 0) return "Enter names this zone, and Delete removes it. Drag a corner to move it.";
    if (!tool.scale) return "For real units, draw a line of known length or, if the camera is at an angle, the floor.";
    return "Drag a corner to move it. The Export step has the tables and figures.";
  }

  return { view, hint, draw, speeds: () => feed.data };
}
