"""One pass over spans that overlap in time, forwards or backwards, with all of their targets together."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np

from sketchtrack.appearance.model import learn_identity
from sketchtrack.box import Box
from sketchtrack.clock import Clock
from sketchtrack.correlation.region import cut_region
from sketchtrack.engine.engine import estimate_of
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.step import Stepper
from sketchtrack.engine.target import Workspace
from sketchtrack.engine.track import TargetModel
from sketchtrack.features.window import picture_of, sample_window
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.kernels.scratch import scratch
from sketchtrack.offline.reading import FrameReader
from sketchtrack.offline.spans import Span
from sketchtrack.pose import Pose, pose_of, size_of
from sketchtrack.protocols import Estimate, MultiTracker
from sketchtrack.scoring.network import shipped_table

Known = Callable[[int], Mapping[int, Box]]
View = tuple[Pixels, Pose]
COLUMNS = X, Y, W, H, CONFIDENCE, LOST, ANGLE = range(7)  # of a pass's rows
_VIEW_SIDE, _VIEW_SIZES = 192, 5.0  # pixels, and target sizes


def view_of(pixels: Pixels, box: Box) -> View:
    """A small picture of a keyframe's box and its surroundings, and the box's pose in it."""
    pose, planes = pose_of(box), np.empty((3, _VIEW_SIDE, _VIEW_SIDE), np.float32)
    side = max(_VIEW_SIZES * size_of(pose), 2 * max(box.w, box.h))
    sample_window(pixels, pose.x, pose.y, side, side, planes)
    image, zoom = np.ascontiguousarray(planes.transpose(1, 2, 0).round(), np.uint8), _VIEW_SIDE / side
    return FrameFormat.of(image).read(image), Pose(_VIEW_SIDE / 2, _VIEW_SIDE / 2, box.w * zoom, box.h * zoom, 0.0)


class PassTracker(Protocol):
    def start(self, span: Span, frame: np.ndarray, box: Box) -> None: ...

    def step(self, frame: np.ndarray, settled: list[Box]) -> dict[int, Estimate]: ...

    def end(self, target: int) -> None: ...


class EnginePass:
    """Each target starts a span with its identity learned from its other keyframes too."""

    def __init__(
        self, settings: Settings, seed: int, frame_format: FrameFormat, views: Callable[[Span], list[View]]
    ) -> None:
        self._settings, self._seed, self._format, self._views = settings, seed, frame_format, views
        self._tracks: dict[int, TargetModel] = {}
        self._stepper: Stepper | None = None
        self._clock = Clock().started()

    def start(self, span: Span, frame: np.ndarray, box: Box) -> None:
        pixels, work = self._format.read(frame), scratch(Workspace)
        self._stepper = self._stepper or Stepper(pixels, self._settings, shipped_table())
        track = self._stepper.new_track(pixels, box, list(self._tracks.values()), self._seed)
        own = track.target.appearance
        for view, pose in self._views(span):
            cut_region(picture_of(view), own.extractor, pose, True, work.region, work.looking.extracting)
            for _ in range(2):
                learn_identity(own, work.region, 0.0, 0.0, work.looking)
            track.take_queue()
        self._tracks[span.target] = track

    def step(self, frame: np.ndarray, settled: list[Box]) -> dict[int, Estimate]:
        assert self._stepper is not None
        self._clock = self._clock.at(None)
        results = self._stepper.step(list(self._tracks.values()), self._format.read(frame), self._clock, None, settled)
        return dict(zip(self._tracks, map(estimate_of, results.tolist()), strict=True))

    def end(self, target: int) -> None:
        del self._tracks[target]


class PlainPass:
    """For trackers other than the engine, which know nothing of other keyframes or settled boxes."""

    def __init__(self, tracker: MultiTracker) -> None:
        self._tracker = tracker
        self._own_ids: dict[int, int] = {}

    def start(self, span: Span, frame: np.ndarray, box: Box) -> None:
        self._own_ids[span.target] = self._tracker.add(frame, box)

    def step(self, frame: np.ndarray, settled: list[Box]) -> dict[int, Estimate]:
        estimates = self._tracker.update(frame)
        return {target: estimates[own] for target, own in self._own_ids.items()}

    def end(self, target: int) -> None:
        self._tracker.remove(self._own_ids.pop(target))


def frames_of(spans: list[Span], backwards: bool) -> range:
    """A pass runs on to each far keyframe, where its miss is measured."""
    first, last = min(span.start for span in spans), max(span.stop - (span.last is None) for span in spans)
    return range(last, first - 1, -1) if backwards else range(first, last + 1)


def run_pass(
    tracker: PassTracker,
    reader: FrameReader,
    spans: list[Span],
    backwards: bool,
    known: Known | None,
    advance: Callable[[], None],
) -> dict[Span, np.ndarray]:
    """For each span, a row of COLUMNS for each frame from its start to its stop. `advance` is called once a frame."""
    rows = {span: np.zeros((span.stop - span.start + (span.last is not None), len(COLUMNS))) for span in spans}
    starting: dict[int, list[Span]] = {}
    for span in spans:
        starting.setdefault(span.stop if backwards else span.start, []).append(span)
    under_way: dict[int, Span] = {}
    numbers = frames_of(spans, backwards)
    for number, frame in zip(numbers, reader.over(numbers), strict=True):
        if under_way:
            settled = [box for target, box in (known(number) if known else {}).items() if target not in under_way]
            for target, estimate in tracker.step(frame, settled).items():
                span = under_way[target]
                rows[span][number - span.start] = *estimate.box, estimate.confidence, estimate.lost, estimate.angle
                if number == frames_of([span], backwards)[-1]:
                    tracker.end(under_way.pop(target).target)
        for span in starting.get(number, ()):
            box = span.last if backwards and span.last else span.first
            tracker.start(span, frame, box)
            rows[span][number - span.start], under_way[span.target] = (*box, 1, 0, 0), span
        advance()
    return rows
