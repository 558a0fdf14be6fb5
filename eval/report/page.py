"""The report as one HTML page that needs no other file."""

import base64
from collections.abc import Iterable
from html import escape
from pathlib import Path
from string import Template

import numpy as np

from sketchtrack.eval.report.folder import PLOT_KINDS, ReportFolder
from sketchtrack.eval.report.plots import colour
from sketchtrack.eval.report.timelines import LOST_FRAMES, LOST_OVERLAP, Loss
from sketchtrack.eval.scoring.curves import NO_TRUTH, frame_scores
from sketchtrack.eval.scoring.scores import ATTRIBUTE_NAMES, Mean, Results, Score, Summary
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.version import __version__

_CHART_POINTS = 500
_PASS_NAMES = {"OPE": "one pass", "TRE": "the first TRE run", "SRE": "the first SRE run"}


def first_passes(results: Results) -> dict[str, dict[str, Score]]:
    """By sequence and tracker, the score whose boxes stand for it: OPE's if there is one."""
    passes: dict[str, dict[str, Score]] = {sequence.name: {} for sequence in results.sequences}
    for score in results.scores:
        if score.boxes is not None:
            passes[score.sequence].setdefault(score.tracker, score)
    return passes


def render_page(results: Results, folder: ReportFolder, losses: dict[str, list[Loss]]) -> str:
    passes = first_passes(results)
    failures = "".join(f"<li>{escape(failure)}</li>" for failure in results.failures)
    return Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).substitute(
        facts=escape(
            f"{len(results.sequences)} sequences, seed {results.seed}, sketchtrack {__version__}. "
            + " ".join(results.rules.describe(results.protocols))
        ),
        links="".join(f'<a href="#{name}">{name}</a>' for name in results.protocols),
        failures=failures and f'<div class="failed"><h2>Failed runs, scored as misses</h2><ul>{failures}</ul></div>',
        protocols="".join(_protocol(results, folder, name) for name in results.protocols),
        lost_rule=f"overlap under {LOST_OVERLAP} for {LOST_FRAMES} frames or more",
        timelines="".join(
            _timeline(index, sequence, passes[sequence.name], losses.get(sequence.name, []), results.trackers)
            for index, sequence in enumerate(results.sequences)
        ),
    )


def _protocol(results: Results, folder: ReportFolder, protocol: str) -> str:
    summaries = [summary for summary in results.summaries if summary.protocol == protocol]
    trackers = [summary.tracker for summary in summaries]
    plots = "".join(
        _image("png", folder.plot(kind, protocol)[0].read_bytes(), f"{kind} plot of {protocol}") for kind in PLOT_KINDS
    )
    return (
        f'<section id="{protocol}"><h2>{protocol}</h2>{_summary_table(summaries, len(results.sequences))}'
        f'<div class="plots">{plots}</div>{_attribute_table(results, protocol, trackers)}'
        f"{_sequence_table(results, protocol, trackers)}</section>"
    )


def _summary_table(summaries: list[Summary], total: int) -> str:
    heads = ["Tracker", "Sequences", "Success AUC", "Precision at 20 px", f"AUC gain over {summaries[0].reference}"]
    rows = [
        [
            _cell(escape(s.tracker) + " <small>published</small>" * (s.origin == "published"), s.tracker),
            _cell(f"{s.sequences}" + f" <small>of {total}</small>" * (s.sequences < total), s.sequences),
            *(_mean_cell(s.success_auc), _mean_cell(s.precision_20px), _mean_cell(s.auc_gain, "+")),
            _cell(f"{s.fps:,.0f}", s.fps) if s.fps else _cell(),
            _cell(str(s.failed_runs), s.failed_runs, "failed" * (s.failed_runs > 0)),
        ]
        for s in summaries
    ]
    return _table([*heads, "Frames a second", "Failed runs"], rows)


def _attribute_table(results: Results, protocol: str, trackers: list[str]) -> str:
    rows = []
    for attribute, summaries in results.by_attribute.items():
        own = {summary.tracker: summary for summary in summaries if summary.protocol == protocol}
        if own:
            name, count = ATTRIBUTE_NAMES.get(attribute, attribute), max(s.sequences for s in own.values())
            cells = [_mean_cell(own[tracker].success_auc if tracker in own else None) for tracker in trackers]
            rows.append([_cell(escape(name), name), _cell(str(count), count), *cells])
    return f"<h3>Success AUC by attribute</h3>{_table(['Attribute', 'Sequences', *trackers], rows)}" if rows else ""


def _sequence_table(results: Results, protocol: str, trackers: list[str]) -> str:
    scores = {(score.sequence, score.tracker): score for score in results.scores if score.protocol == protocol}
    rows = []
    for index, sequence in enumerate(results.sequences):
        own = [scores.get((sequence.name, tracker)) for tracker in trackers]
        best = max((score.success_auc for score in own if score), default=0)
        row = [_cell(f'<a href="#sequence-{index}">{escape(sequence.name)}</a>', sequence.name)]
        for score in own:
            if score is None:
                row += [_cell(), _cell()]
                continue
            style = "failed" if score.failures else "best" * (score.success_auc == best and len(own) > 1)
            row.append(_cell(f"{score.success_auc:.3f}", score.success_auc, style))
            row.append(_cell(f"{score.precision_20px:.3f}", score.precision_20px, "second"))
        rows.append(row)
    above = "<td></td>" + "".join(f'<td colspan="2">{escape(tracker)}</td>' for tracker in trackers)
    return "<h3>By sequence</h3>" + _table(["Sequence", *["AUC", "20 px"] * len(trackers)], rows, f"<tr>{above}</tr>")


def _timeline(index: int, sequence: Sequence, passes: dict[str, Score], losses: list[Loss], trackers: list[str]) -> str:
    first = sequence.first_frame + sequence.start
    truth = sequence.truth[sequence.start :]
    lines, keys = "", ""
    for tracker, score in passes.items():
        assert score.boxes is not None
        number = trackers.index(tracker)
        marks = f'data-tracker="{number}" style="color:{colour(number)}"'
        lines += f'<path {marks} d="{_chart_path(frame_scores(score.boxes, truth)[0])}"/>'
        keys += f'<button {marks} title="Show or hide">{escape(tracker)}</button>'
    pictures = "".join(
        f'<figure data-tracker="{trackers.index(loss.tracker)}">'
        f"{_image('jpeg', loss.picture, f'frame {loss.frame}') if loss.picture else ''}<figcaption>"
        f'<b style="color:{colour(trackers.index(loss.tracker))}">{escape(loss.tracker)}</b><br>'
        f"from frame {loss.frame}, for {loss.length}</figcaption></figure>"
        for loss in losses
    )
    shown = " and ".join(dict.fromkeys(_PASS_NAMES[score.protocol] for score in passes.values()))
    facts = ", ".join([f"{len(truth)} frames", *filter(None, [" ".join(sequence.attributes), shown])])
    ticks = "".join(f"<span>{first + (len(truth) - 1) * quarter // 4}</span>" for quarter in range(5))
    chart = (
        f'<div class="keys">{keys}</div><div class="chart"><span>1</span><span>overlap</span><span>0</span>'
        f'<svg viewBox="0 0 1000 100" preserveAspectRatio="none" role="img" aria-label="overlap">{lines}</svg></div>'
        f'<div class="ticks">{ticks}</div><div class="losses">{pictures or "<small>No tracker lost it.</small>"}</div>'
    )
    title = f"<h3>{escape(sequence.name)} <small>{escape(facts)}</small></h3>"
    return f'<article id="sequence-{index}">{title}{chart if passes else "<small>No boxes to show.</small>"}</article>'


def _chart_path(overlaps: np.ndarray) -> str:
    """A line through the mean overlap of each short stretch, broken where there is no truth."""
    path, command = [], "M"
    for rows in np.array_split(np.arange(len(overlaps)), min(len(overlaps), _CHART_POINTS)):
        known = [value for value in overlaps[rows].tolist() if value != NO_TRUTH]
        if known:
            x = 500 * (rows[0] + rows[-1]) / max(len(overlaps) - 1, 1)
            path.append(f"{command}{x:.0f} {100 - 100 * sum(known) / len(known):.1f}{'h0' * (command == 'M')}")
        command = "L" if known else "M"
    return "".join(path)


def _table(heads: list[str], rows: Iterable[list[str]], above: str = "") -> str:
    head = "".join(f"<th><button>{escape(text)}</button></th>" for text in heads)
    body = "".join(f"<tr>{''.join(row)}</tr>" for row in rows)
    return f'<div class="wide"><table><thead>{above}<tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _cell(markup: str = "–", order: str | float = "", style: str = "") -> str:
    return f'<td data-order="{escape(str(order))}" class="{style}">{markup}</td>'


def _mean_cell(mean: Mean | None, sign: str = "") -> str:
    if mean is None:
        return _cell()
    value, _, interval = mean.text(sign).partition(" ")
    return _cell(f"{value} <small>{interval}</small>", mean.value)


def _image(kind: str, content: bytes, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'
