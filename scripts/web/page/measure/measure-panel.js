// The Measure step: the scale, the zones, the paths and the heat map, and the figures for each target.

import { field, h, rebuilder, section } from "../dom.js";
import { icon } from "../icons.js";
import { strokeClearly, tracePath } from "../stage/boxes.js";
import { nameOf } from "../types.js";
import { ArenaTool } from "./arena-tool.js";

/** @typedef {import("../types.js").Scale} Scale @typedef {import("./arena-tool.js").Shape} Shape */

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {string[]} heads @param {string[][]} rows */
function table(heads, rows) {
  const head = h("tr", {}, ...heads.map((text) => h("th", {}, text)));
  const body = rows.map((row) => h("tr", {}, ...row.map((text) => h("td", { title: text }, text))));
  return h("table", {}, h("thead", {}, head), h("tbody", {}, ...body));
}

/**
 * @param {import("../recording/session.js").Session} session
 * @param {import("../stage/stage.js").Stage} stage
 * @param {import("../commands.js").Commands} commands
 * @param {import("./measurements.js").Measurements} measurements
 */
export function buildMeasurePanel(session, stage, commands, measurements) {
  const tool = new ArenaTool(session, stage);
  const shows = { paths: true, heat: false };
  /** @param {Shape} shape @param {string} name @param {string} key */
  const drawing = (shape, name, key) => ({
    name,
    keys: [key],
    enabled: () => stage.tool === tool,
    pressed: () => tool.shape === shape,
    run: () => tool.begin(tool.shape === shape ? null : shape),
  });
  const act = commands.add("In the Measure step", {
    line: drawing("line", "Draw a line of known length", "C"),
    floor: drawing("floor", "Draw a rectangle on the floor", "Shift+C"),
    zone: drawing("zone", "Draw a zone", "Z"),
    finish: {
      name: "Finish the zone",
      keys: ["Enter"],
      enabled: () => tool.shape === "zone" && tool.points.length > 2,
      run: () => tool.finish(),
    },
    cancel: { name: "Cancel", keys: ["Esc"], shown: "", enabled: () => !!tool.shape, run: () => tool.begin(null) },
  });

  /** @param {string} name @param {() => unknown} onclick */
  const removeButton = (name, onclick) =>
    h("button", { className: "quiet icon", ariaLabel: name, title: name, onclick }, icon("remove"));

  const scaleRow = h("div", { className: "row lengths" });
  /** @param {Partial<Scale>} change */
  const changeScale = (change) => tool.arena.scale && tool.change({ scale: { ...tool.arena.scale, ...change } });
  /** @type {(scale: Scale | null) => void} */
  const showScale = rebuilder(scaleRow, (scale) => {
    if (!scale) return [h("p", { className: "note" }, "None yet, so lengths are in pixels.")];
    const names =
      scale.lengths.length > 1 ? ["Length of the first side", "Length of the second side"] : ["Length of the line"];
    const lengths = scale.lengths.map((length, side) => {
      const input = h("input", {
        type: "number",
        step: "any",
        min: "0",
        value: String(length),
        ariaLabel: names[side],
        title: names[side],
      });
      input.onchange = () => changeScale({ lengths: tool.arena.scale?.lengths.with(side, input.valueAsNumber || 0) });
      return input;
    });
    const unit = h("input", { value: scale.unit, maxLength: 20, ariaLabel: "Unit", title: "Unit" });
    unit.onchange = () => changeScale({ unit: unit.value.trim() });
    const what = h("span", {}, lengths.length > 1 ? "Sides" : "The line is");
    return [what, ...lengths, unit, removeButton("Remove the scale", () => tool.change({ scale: null }))];
  });
  tool.onScale = () => {
    showScale(tool.arena.scale);
    scaleRow.querySelector("input")?.focus();
    scaleRow.querySelector("input")?.select();
  };

  const zoneRows = h("div", { className: "zones" });
  /** @type {(zones: import("../types.js").Zone[]) => void} */
  const showZones = rebuilder(zoneRows, (zones) => {
    if (!zones.length) return [h("p", { className: "note" }, "Draw one to count time in it, and entries.")];
    return zones.map((zone, index) => {
      const name = h("input", { value: zone.name, maxLength: 100, ariaLabel: `Name of zone ${index + 1}` });
      name.onchange = () => tool.change({ zones: tool.arena.zones.with(index, { ...zone, name: name.value.trim() }) });
      const remove = removeButton(`Remove ${zone.name}`, () =>
        tool.change({ zones: tool.arena.zones.toSpliced(index, 1) }),
      );
      return h("div", { className: "row" }, name, remove);
    });
  });

  const results = h("div", { className: "scroll results" });
  /** @type {(data: {unit: string, totals: string[][], visits: string[][], note: string}) => void} */
  const showResults = rebuilder(results, ({ unit, totals, visits, note }) => [
    totals.length > 0 && table(["Target", `Distance ${unit}`, `Mean ${unit}/s`, `Top ${unit}/s`], totals),
    visits.length > 0 && table(["Target", "Zone", "Time s", "Entries"], visits),
    note && h("p", { className: "note" }, note),
  ]);

  /** @param {keyof typeof shows} part @param {string} name */
  function checkbox(part, name) {
    const box = h("input", { type: "checkbox", checked: shows[part] });
    box.onchange = () => {
      shows[part] = box.checked;
      stage.redraw();
    };
    return h("label", { className: "row" }, box, name);
  }
  const point = h(
    "select",
    {},
    h("option", { value: "centre" }, "its centre"),
    h("option", { value: "bottom" }, "its foot"),
  );
  point.onchange = () => {
    measurements.point = point.value === "bottom" ? "bottom" : "centre";
    session.changed();
  };

  const [scale, zones] = [section("Scale", scaleRow), section("Zones", zoneRows)];
  const drawScale = [
    commands.button(act.line, { text: "Draw line" }),
    commands.button(act.floor, { text: "Draw floor" }),
  ];
  scale.firstChild?.appendChild(h("span", { className: "group" }, ...drawScale));
  zones.firstChild?.appendChild(commands.button(act.zone, { text: "Draw zone" }));
  const switches = h("div", { className: "row switches" }, checkbox("paths", "Paths"), checkbox("heat", "Heat map"));
  const summary = section("Results", switches, field("Measure a box at", point), results);
  summary.className = "grow";

  const visible = () =>
    session.state.targets.flatMap((target) => {
      const measured = measurements.targets.get(target.id);
      return measured && !target.hidden ? [{ target, measured }] : [];
    });

  function update() {
    measurements.refresh();
    const [all, { arena, edition, targets, tracking }] = [visible(), session.state];
    showScale(tool.arena.scale);
    showZones(tool.arena.zones);
    results.ariaBusy = String(measurements.edition !== edition);
    if (measurements.edition !== edition) return;
    const shown = (/** @type {number | null} */ value) => (value === null ? "–" : digits.format(value));
    const totals = all.map(({ target, measured }) => [
      nameOf(target),
      ...[measured.distance, measured.meanSpeed, measured.maxSpeed].map(shown),
    ]);
    const visits = all.flatMap(({ target, measured }) =>
      measured.visits.map(([time, entries], zone) => [
        nameOf(target),
        arena.zones[zone].name,
        time.toFixed(1),
        String(entries),
      ]),
    );
    const leftOut = all.reduce((sum, { measured }) => sum + measured.leftOut, 0);
    const notes = [
      !targets.length && "Nothing is tracked yet. Begin in the Track step.",
      tracking.left > 0 && "Tracking is not finished, so these will change.",
      leftOut > 0 && `${leftOut.toFixed(1)} s in which a target is lost or absent are left out.`,
    ];
    showResults({ unit: measurements.unit, totals, visits, note: notes.filter(Boolean).join(" ") });
  }

  /** @param {CanvasRenderingContext2D} context */
  function draw(context) {
    const { viewport } = stage;
    if (shows.heat && measurements.heat.naturalWidth) {
      context.drawImage(measurements.heat, ...viewport.boxToCanvas([0, 0, viewport.width, viewport.height]));
    }
    for (const { target, measured } of shows.paths ? visible() : []) {
      tracePath(context, viewport, measured.path);
      strokeClearly(context, target.colour, target.id === session.selected ? 2 : 1.25);
    }
    tool.draw(context);
  }

  function hint() {
    if (tool.shape === "line") return "Drag along something whose length you know. Esc cancels.";
    if (tool.shape === "floor")
      return `Click the corners of a rectangle on the floor, going round it: ${tool.points.length} of 4.`;
    if (tool.shape === "zone")
      return "Click each corner of the zone. Click the first again, or press Enter, to finish.";
    if (!tool.arena.scale)
      return "For real units, draw a line of known length or, if the camera is at an angle, the floor.";
    if (tool.arena.scale.lengths.every((length) => length === 1))
      return "Now type its real length and unit, under Scale.";
    return "Drag a corner to move it. The Export step has the tables and figures.";
  }

  return { elements: [scale, zones, summary], update, hint, tool, draw, speeds: () => measurements.targets };
}
