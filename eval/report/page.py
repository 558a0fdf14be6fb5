"""The report as one HTML page that needs no other file."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from sketchtrack.eval.report.columns import cell_of, summary_columns
from sketchtrack.eval.report.folder import ReportFolder, plot_kinds
from sketchtrack.eval.report.plots import colour
from sketchtrack.eval.report.timelines import LOST_FRAMES, LOST_OVERLAP, Timeline
from sketchtrack.eval.scoring.summaries import ATTRIBUTE_NAMES, Results, remarks
from sketchtrack.version import __version__

_CHART_POINTS = 500


def render_page(results: Results, folder: ReportFolder, timelines: dict[str, Timeline]) -> str:
    """`timelines` are by the names of the sequences."""
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"base64": lambda content: base64.b64encode(content).decode(), "chart_path": _chart_path}
    return pages.get_template("page.html").render(
        results=results,
        version=__version__,
        remarks=remarks(results),
        sequences=[sequence for sequence in results.sequences if sequence.name in timelines],
        protocols=[_protocol(results, folder, name) for name in results.protocols],
        timelines=timelines,
        colours={tracker: colour(index) for index, tracker in enumerate(results.trackers)},
        lost_overlap=LOST_OVERLAP,
        lost_frames=LOST_FRAMES,
    )


def _protocol(results: Results, folder: ReportFolder, protocol: str) -> dict[str, Any]:
    summaries = [summary for summary in results.summaries if summary.protocol == protocol]
    trackers = [summary.tracker for summary in summaries]
    attributes = []
    for attribute, group in results.by_attribute.items():
        if own := {summary.tracker: summary for summary in group if summary.protocol == protocol}:
            cells = [cell_of(own[tracker].success_auc if tracker in own else None) for tracker in trackers]
            attributes.append(
                (ATTRIBUTE_NAMES.get(attribute, attribute), max(s.sequences for s in own.values()), cells)
            )
    scores = {(score.sequence, score.tracker): score for score in results.scores if score.protocol == protocol}
    return {
        "name": protocol,
        "summaries": summaries,
        "trackers": trackers,
        "columns": summary_columns(summaries),
        "plots": {kind: folder.plot(kind, protocol)[0].read_bytes() for kind in plot_kinds(None)},
        "attributes": attributes,
        "scores": {s.name: [scores.get((s.name, tracker)) for tracker in trackers] for s in results.sequences},
    }


def _chart_path(overlaps: np.ndarray) -> str:
    """A line through the mean overlap of each short stretch, broken where there is no truth."""
    path, command = [], "M"
    for rows in np.array_split(np.arange(len(overlaps)), min(len(overlaps), _CHART_POINTS)):
        known = overlaps[rows][~np.isnan(overlaps[rows])]
        if len(known):
            x = 500 * (rows[0] + rows[-1]) / max(len(overlaps) - 1, 1)
            path.append(f"{command}{x:.0f} {100 - 100 * known.mean():.1f}{'h0' * (command == 'M')}")
        command = "L" if len(known) else "M"
    return "".join(path)
