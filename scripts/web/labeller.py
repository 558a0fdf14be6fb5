"""A scripted labeller that sees only what the page is sent, against keyframes with straight lines between them."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import accumulate, count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.box import Box, iou, overlap
from sketchtrack.cli.web.messages import EditRequest
from sketchtrack.cli.web.recording import OpenRecording
from sketchtrack.eval.benchmarks.footage.corrections import RIGHT, wait_for_tracking
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.running.subjects import MotSequence
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.edits.track import PAGE_FRAMES, State

GOAL = 0.97  # of the true boxes
_GOOD_ENOUGH = 0.6  # the overlap from which the labeller leaves a box as it is
_WIDEST_GAP = 200  # frames between keyframes

Curve = np.ndarray  # rows of actions so far, and the share of true boxes that are right


class LabellerStep(NamedTuple):
    """One look, with the edits that followed from it."""

    weight: float  # as the list gave it
    edits: int
    gain: int  # in right boxes


class Labeller:
    """Draws each target's first box. Then goes to the top of "Worth checking", and mends what is wrong there."""

    def __init__(self, sequence: MotSequence, page: OpenRecording) -> None:
        self._page, self._serials = page, count()
        self._truths = dict(enumerate(sorted(sequence.targets.values(), key=lambda each: each.first_frame), 1))

    def looks(self) -> Iterator[LabellerStep]:
        """The first is no look, but the first boxes."""
        self._send("tracking", running=False)
        for target, truth in self._truths.items():
            self._send("add", new=target, frame=truth.first_frame, box=truth.box(0))
        right = self._right_boxes()
        yield LabellerStep(np.inf, len(self._truths), right)
        while doubts := self._page.doubts()["doubts"]:
            frame = doubts[0]["frame"]
            self._send("tracking", running=False)
            self._send("look", targets=[doubts[0]["target"], *doubts[0]["also"]], frame=frame)
            shown = self._page.rows(frame // PAGE_FRAMES)["targets"]
            marks = {target: own[frame % PAGE_FRAMES] for target, own in shown.items()}
            edits = sum(self._mend(target, frame, marks.get(target, [State.ABSENT])) for target in self._truths)
            before, right = right, self._right_boxes()
            yield LabellerStep(doubts[0]["weight"], edits, right - before)

    def _mend(self, target: int, frame: int, mark: list[float]) -> bool:
        state, true = mark[0], self._truths[target].box_on(frame)
        if true is None:
            return state not in (State.ABSENT, State.LOST) and self._send("absent", target=target, frame=frame)
        is_good = state != State.ABSENT and iou(Box(*mark[1:5]), true) >= _GOOD_ENOUGH and state != State.LOST
        return not is_good and self._send("place", target=target, frame=frame, box=true)

    def _send(self, kind: str, **edit: Any) -> bool:
        sent = {"serial": next(self._serials), "edition": 0, "edit": {"kind": kind, **edit}}
        return "refusal" not in self._page.take(EditRequest.model_validate({"tab": "", "edits": [sent]}))[0]

    def _right_boxes(self) -> int:
        """The score once all is tracked, which the labeller never sees."""
        self._send("tracking", running=True)
        wait_for_tracking(self._page.project)
        right = 0
        for target, track in self._page.project.store.now.tracks.items():
            truth = self._truths[target]
            rows = track.rows(range(truth.first_frame, truth.first_frame + truth.length))
            right += int((overlap(rows.box, np.nan_to_num(truth.truth[rows.frame - truth.first_frame])) >= RIGHT).sum())
        return right


def label(sequence: MotSequence) -> list[LabellerStep]:
    """Until the list is empty."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        frames = stack.enter_context(closing(FrameCache(sequence.open())))
        project = stack.enter_context(Project(frames, sequence.open, Path(folder, "work.csv")))
        return list(Labeller(sequence, OpenRecording(project, "", "", lambda *_: [], stack)).looks())


def labeller_curve(videos: list[list[LabellerStep]], boxes: int, with_looks: bool = True) -> Curve:
    """Of several videos worked on as one: the next look is always in the one whose list is topped by most weight."""
    ranked = [
        (-least, index, look)
        for looks in videos
        for index, (look, least) in enumerate(zip(looks, accumulate((each.weight for each in looks), min), strict=True))
    ]
    steps = [(look.edits + (index > 0) * with_looks, look.gain / boxes) for _, index, look in sorted(ranked)]
    return np.cumsum(steps, axis=0)[len(videos) - 1 :]


def straight_line_curve(sequences: list[MotSequence], boxes: int) -> Curve:
    """A true box on each target's first and last frames, and evenly between, ever more closely."""
    points = np.zeros((_WIDEST_GAP, 2))
    for truth in (target.truth for sequence in sequences for target in sequence.targets.values()):
        known = np.flatnonzero(np.isfinite(truth[:, 0]))
        for point, gap in zip(points, range(_WIDEST_GAP, 0, -1), strict=True):
            keys = known[np.linspace(0, len(known) - 1, -(-(len(known) - 1) // gap) + 1).round().astype(int)]
            lines = np.transpose([np.interp(known, keys, side) for side in truth[keys].T])
            point += len(keys), (overlap(lines, truth[known]) >= RIGHT).sum() / boxes
    return points


def actions_to_reach(curve: Curve, share: float) -> float:
    return float(next(iter(curve[curve[:, 1] >= share, 0]), np.nan))


def compare_labellers(sequences: list[MotSequence], progress: Progress, figure: Path | None = None) -> Printout:
    boxes = sum(int(np.isfinite(each.truth[:, 0]).sum()) for own in sequences for each in own.targets.values())
    videos = [label(sequence) for sequence in counted(sequences, "Labelling", progress)]
    curves = {
        "editor: edits and looks": labeller_curve(videos, boxes),
        "editor: edits alone": labeller_curve(videos, boxes, with_looks=False),
        "straight lines: boxes": straight_line_curve(sequences, boxes),
    }
    if figure:
        _draw(curves, figure)
    rows = [
        {"actions of": name}
        | {f"{share:.0%}": decimals(actions_to_reach(curve, share), 0) for share in (0.7, 0.8, 0.9, 0.95, GOAL)}
        | {"at the end": f"{curve[-1, 1]:.1%} after {curve[-1, 0]:.0f}"}
        for name, curve in curves.items()
    ]
    return Printout.of(f"Actions until a share of {boxes} true boxes has an overlap of {RIGHT}", rows)


def _draw(curves: dict[str, Curve], path: Path) -> None:
    from matplotlib.figure import Figure

    from sketchtrack.sequences.drawing.figures import figure_style, save_figure

    with figure_style():
        axes = (figure := Figure((6, 3.4), layout="constrained")).subplots()
        for name, curve in curves.items():
            axes.plot(curve[:, 0], 100 * curve[:, 1], label=name)
        axes.axhline(100 * GOAL, color="grey", linewidth=0.8, linestyle=":")
        reach = max(np.nan_to_num(actions_to_reach(curve, GOAL)) for curve in curves.values())
        axes.set(xlim=(0, 1.4 * reach), ylim=(50, 100), xlabel="Actions", ylabel=f"Boxes over an overlap of {RIGHT}, %")
        axes.legend(loc="lower right")
        save_figure(figure, path, 130)
