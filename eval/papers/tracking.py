"""The tracking experiments of the Sketch Metric Learning paper: its Figs. 4 to 7."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sketchtrack.eval.evaluation import evaluate
from sketchtrack.eval.papers.figures import draw_lengths, draw_means
from sketchtrack.eval.report.folder import PLOT_SUFFIXES, ReportFolder
from sketchtrack.eval.report.printout import Printout, summary_printouts
from sketchtrack.eval.running.runner import Progress
from sketchtrack.eval.running.subjects import single_targets
from sketchtrack.eval.scoring.summaries import ATTRIBUTE_NAMES, Mean, Results, paired_gain
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.papers.sml import SmlSettings
from sketchtrack.sequences.datasets.otb import name_key
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.outputs import check_outputs

PAPER_SEQUENCES = (
    *("Boy", "Basketball", "CarScale", "David3", "FaceOcc1", "Fish"),
    *("Jogging-2", "MotorRolling", "Singer1", "Singer2", "Tiger1", "Trellis"),
)
UNSKETCHED = {"sml-pola": "pola", "sml-lego": "lego", "sml-itml": "itml", "sml-tri": "tri"}
SKETCHED = tuple(UNSKETCHED)
NINE = ("euclidean", *SKETCHED, *UNSKETCHED.values())  # gains are given over the first
SKETCH_LENGTHS = tuple(range(20, 301, 20))
FIGURE_7_ATTRIBUTES = ("DEF", "OCC", "OPR")
_MEASURES = {"success_auc": "success AUC", "precision_20px": "precision at 20 px"}

Findings = tuple[Results, list[Printout]]


def paper_sequences(root: Path) -> list[Sequence]:
    """Those of the paper's twelve that are under `root`. The others are named in a warning."""
    found = {name_key(sequence.name): sequence for sequence in single_targets(root)}
    missing = [name for name in PAPER_SEQUENCES if name_key(name) not in found]
    if len(missing) == len(PAPER_SEQUENCES):
        raise ValueError(f"{root} has none of the paper's sequences: {', '.join(PAPER_SEQUENCES)}")
    if missing:
        warnings.warn(f"{root} lacks {', '.join(missing)} of the paper's twelve sequences", stacklevel=1)
    return [found[name_key(name)] for name in PAPER_SEQUENCES if name not in missing]


def variant(tracker: str, option: str, value: Any) -> TrackerSpec:
    """A default is left unsaid, so that the experiments share its stored runs."""
    options = {} if getattr(SmlSettings(), option) == value else {option: value}
    return TrackerSpec(tracker, options, f"{tracker}({option}={value})")


@dataclass(frozen=True)
class TrackingExperiment:
    """Where and how an experiment runs. Each method is one of the paper's figures, and draws it."""

    folder: Path  # experiments in folders side by side share their stored runs
    root: Path
    protocols: str
    seed: int
    workers: int | None
    scheduler: str | None
    force: bool

    @property
    def figure(self) -> list[Path]:
        return [self.folder / f"figure{suffix}" for suffix in PLOT_SUFFIXES]

    def sketch_length(self, lengths: list[int], progress: Progress) -> Findings:
        specs = {name: [variant(name, "sketch_length", length) for length in lengths] for name in SKETCHED}
        results = self._run([spec for own in specs.values() for spec in own], progress)
        panels, printouts = {}, []
        for protocol in results.protocols:
            aucs = _means(results, protocol)
            lines = panels[protocol] = {name: [aucs[spec.label].value for spec in own] for name, own in specs.items()}
            rows = [[str(n), *(f"{line[row]:.3f}" for line in lines.values())] for row, n in enumerate(lengths)]
            printouts.append(Printout(f"{protocol} success AUC", ["sketch length", *lines], rows))
        draw_lengths(panels, lengths, self.figure)
        return results, printouts

    def centres(self, progress: Progress) -> Findings:
        specs = {name: [variant(name, "centres", kind) for kind in CENTRES] for name in SKETCHED}
        results = self._run([spec for own in specs.values() for spec in own], progress)
        heads, printouts = ["tracker", *CENTRES, *(f"sketched - {kind}" for kind in CENTRES[1:])], []
        for protocol in results.protocols:
            aucs = _means(results, protocol)
            rows = [
                [
                    name,
                    *(f"{aucs[spec.label].value:.3f}" for spec in own),
                    *(_gain(results, protocol, own[0].label, spec.label) for spec in own[1:]),
                ]
                for name, own in specs.items()
            ]
            printouts.append(Printout(f"{protocol} success AUC", heads, rows))
        draw_means(_panels(results, "success_auc"), self.figure)
        return results, printouts

    def sketching(self, names: list[str], progress: Progress) -> Findings:
        results = self._run([TrackerSpec(name) for name in names], progress, plots=True)
        pairs = [(name, plain) for name, plain in UNSKETCHED.items() if name in names and plain in names]
        draw_means(_panels(results, *_MEASURES), self.figure)
        return results, [*summary_printouts(results), _gains("What sketching adds to the AUC", results, pairs)]

    def comparison(self, names: list[str], progress: Progress) -> Findings:
        results = self._run([TrackerSpec(name) for name in names], progress, plots=True, published=("otb2013",))
        by_attribute = {
            attribute: {summary.tracker: summary.precision_20px for summary in summaries if summary.protocol == "SRE"}
            for attribute, summaries in results.by_attribute.items()
            if "SRE" in results.protocols
        }
        rows = [
            {"tracker": name}
            | {key: f"{means[name].value:.3f}" for key, means in by_attribute.items() if name in means}
            for name in results.trackers
            if by_attribute
        ]
        figure_7 = {
            f"SRE precision: {ATTRIBUTE_NAMES[attribute]}": by_attribute[attribute]
            for attribute in FIGURE_7_ATTRIBUTES
            if attribute in by_attribute
        }
        draw_means(_panels(results, *_MEASURES) | figure_7, self.figure)
        lacking = "The paper also compares STC and FCT. We have no results for those."
        return results, [
            *summary_printouts(results),
            _gains("AUC against Struck", results, [(name, "Struck") for name in names]),
            Printout.of("SRE precision at 20 px, by attribute", rows, lacking),
        ]

    def _run(
        self, trackers: list[TrackerSpec], progress: Progress, plots: bool = False, published: tuple[str, ...] = ()
    ) -> Results:
        # If there is an evaluation here, `evaluate` judges whether this one resumes it.
        check_outputs(self.figure, force=self.force or ReportFolder(self.folder).manifest.is_file())
        return evaluate(
            paper_sequences(self.root),
            trackers,
            self.protocols,
            self.folder,
            published=published,
            seed=self.seed,
            workers=self.workers,
            scheduler=self.scheduler,
            runs=self.folder.parent / "runs",
            plots=plots,
            force=self.force,
            progress=progress,
        )


def _means(results: Results, protocol: str, measure: str = "success_auc") -> dict[str, Mean]:
    return {summary.tracker: getattr(summary, measure) for summary in results.summaries if summary.protocol == protocol}


def _panels(results: Results, *measures: str) -> dict[str, dict[str, Mean]]:
    return {
        f"{protocol} {_MEASURES[measure]}": _means(results, protocol, measure)
        for measure in measures
        for protocol in results.protocols
    }


def _gain(results: Results, protocol: str, tracker: str, reference: str) -> str:
    own, other = (
        {score.sequence: score for score in results.scores if (score.protocol, score.tracker) == (protocol, label)}
        for label in (tracker, reference)
    )
    gain = paired_gain(own, other)
    return gain.text("+") if gain else ""


def _gains(title: str, results: Results, pairs: list[tuple[str, str]]) -> Printout:
    rows = [[" - ".join(pair), *(_gain(results, protocol, *pair) for protocol in results.protocols)] for pair in pairs]
    return Printout(title, ["", *results.protocols], rows)
