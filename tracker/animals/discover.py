"""Every animal's track, from their number alone."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from threadpoolctl import threadpool_limits

from sketchtrack.animals.appearance import DEFAULT_METHOD, METHODS, discounted, learn_looks
from sketchtrack.animals.calibration import calibrate
from sketchtrack.animals.crossings import Crossings, find_crossings
from sketchtrack.animals.grey import GreyView, sample_frames
from sketchtrack.animals.identity import IdentitySolver, Pins
from sketchtrack.animals.occupancy import Occupancy, occupy
from sketchtrack.animals.paths import follow_paths
from sketchtrack.animals.scan import Scan, scan_frames
from sketchtrack.animals.tracklets import Tracklets, chain_blobs
from sketchtrack.animals.tracks import AnimalTrack, doubt_exchanges, path_confidence, routes_of, track_along
from sketchtrack.box import Box, BoxLike, checked_box
from sketchtrack.frames import FrameFormat
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.offline.reading import Frames
from sketchtrack.options import check_choice, check_integer

Keyframes = Mapping[int, Mapping[int, BoxLike | None]]
_SAMPLES = 32  # frames from which the background is taken


def discover(
    frames: Frames,
    count: int,
    seed: int = 0,
    keyframes: Keyframes | None = None,
    arena: Sequence[ArrayLike] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> dict[int, AnimalTrack]:
    """Track `count` animals under a still camera, with no box given.

    Args:
        frames: Anything with a length that gives a frame for an index. It is read once in order, after a sample.
        count: How many animals there are. Some may rest, hide or leave, but all must be in view together at some time.
        seed: The same seed gives the same tracks.
        keyframes: `{id: {frame: box}}`, which says who is who. The boxes come back unchanged.
        arena: Polygons, each (n, 2) in pixels. What lies outside them all is left out.
        progress: Called now and then with the frames read and their total. It may raise to stop the work.

    Returns:
        `{id: {frame: Estimate}}`, with ids from 1 and every frame. An animal is `lost` while it is out of sight, and in
        doubt through a crossing that could go either way. Each track is a read-only mapping.

    Raises:
        ValueError: The camera moves, or the recording does not show that number of animals.
    """
    _check_arguments(frames, count, seed)
    _checked_keyframes(keyframes, count, len(frames), FrameFormat.of(frames[0]))  # before the long part
    return survey_animals(frames, count, arena, seed, progress).solve(keyframes)


def survey_animals(
    frames: Frames,
    count: int,
    arena: Sequence[ArrayLike] | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> "AnimalSurvey":
    """The part of `discover` that reads the recording."""
    _check_arguments(frames, count, seed)
    inside, total, steps = arena_mask(arena, FrameFormat.of(frames[0])), len(frames) + _SAMPLES, itertools.count(1)

    def step_done() -> None:
        if progress and (done := next(steps)) % 8 == 0:
            progress(min(done, total - 1), total)

    view, samples = sample_frames(frames, _SAMPLES, step_done)
    setting, halvings = calibrate(samples, inside, count)
    del samples
    view = replace(view, halvings=halvings)
    survey = AnimalSurvey(scan_frames(frames, view, setting, count, step_done), view, count, seed)
    if progress:
        progress(total, total)
    return survey


class AnimalSurvey:
    """What one pass over a recording found. Who is who can be solved from it again and again, with no frame read."""

    def __init__(self, scan: Scan, view: GreyView, count: int, seed: int) -> None:
        if not len(scan.table):
            raise ValueError("no animal is found: nothing moves against the background")
        self._scan, self._format, self.zoom, self._seed = scan, view.format, 2**view.halvings, seed
        self.count = count
        self._tracklets = chain_blobs(scan)
        occupancy = occupy(scan, self._tracklets, count)
        _check_count(scan, self._tracklets, occupancy, count)
        self.paths = follow_paths(scan, self._tracklets, occupancy, count)
        self.crossings = find_crossings(self.paths, scan.body, self._tracklets.step)
        self.learn(DEFAULT_METHOD)

    def learn(self, method: str) -> None:
        """Tell the animals apart by another of `METHODS`, to compare them."""
        check_choice("method", method, METHODS)
        with threadpool_limits(1):  # the matrices are small, and results must not depend on the cores
            self.looks = discounted(
                learn_looks(self._scan, self._tracklets, self.paths, method, self._seed), self.crossings
            )
            self._changes = IdentitySolver(self.crossings, self.looks, self.count).solve()

    def solve(self, keyframes: Keyframes | None = None) -> dict[int, AnimalTrack]:
        """The tracks, as `discover` gives them. Without keyframes, ids go by where the animals start, top first."""
        length, count = self._scan.length, self.count
        given = _checked_keyframes(keyframes, count, length, self._format)
        crossings, changes = self.crossings, self._changes
        frames, on, ids = self._pinned(given)
        pins = Pins(frames, on, self._animals_of_ids(changes, frames, on, ids)[ids])
        changes = IdentitySolver(crossings, self.looks, count, pins).obeying_pins(changes)
        animals = self._animals_of_ids(changes, frames, on, ids)
        pins = Pins(frames, on, animals[ids])
        crossings, changes = self._forced(changes, pins)
        solver = IdentitySolver(crossings, self.looks, count, pins)
        margins = solver.margins(changes)
        margins[crossings.cost == 0] = 0  # a forced change: the keyframes say that there was one, but not where
        confidence = path_confidence(self.paths, crossings, margins, self._scan.body.length)
        routes = routes_of(crossings, changes, length, count)
        found = [track_along(route, self._scan, self.paths, confidence, self.zoom) for route in routes.T]
        doubt_exchanges(found, solver, changes)
        tracks = {number: found[animal] for number, animal in enumerate(animals.tolist(), 1)}
        for number, track in tracks.items():
            for frame, box in given.get(number, {}).items():
                track.given[frame], track.box[frame], track.confidence[frame], track.lost[frame] = box, box, 1, False
                if (np.abs(track.centroid[frame] - box.centre) > (box.w / 2, box.h / 2)).any():
                    track.centroid[frame] = box.centre
        return tracks

    def _pinned(self, given: dict[int, dict[int, Box]]) -> np.ndarray:
        """Rows of frames, of the paths under the boxes, and of ids from 0. A box on no path pins nothing."""
        pins = []
        for frame in sorted({frame for boxes in given.values() for frame in boxes}):
            ids = [number for number, boxes in given.items() if frame in boxes]
            boxes = np.array([given[number][frame] for number in ids]) / self.zoom
            away = np.linalg.norm(self.paths.pose[frame, :, :2] - (boxes[:, :2] + boxes[:, 2:] / 2)[:, None], axis=-1)
            reach = np.maximum(boxes[:, 2:].max(1), self._scan.body.length)[:, None] * 0.6
            away = np.minimum(away / reach + 0.3 * (self.paths.sharing[frame] == 0), 1)
            matched = zip(*linear_sum_assignment(away), strict=True)
            pins += [(frame, path, ids[row] - 1) for row, path in matched if away[row, path] < 1]
        return np.array(pins, int).reshape(-1, 3).T

    def _animals_of_ids(self, changes: np.ndarray, frames: np.ndarray, on: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Each id goes to the animal under its first keyframe, and the others keep theirs if they can."""
        votes = np.zeros((self.count, self.count))
        x, y = self.paths.pose[0, :, :2].T
        votes[np.arange(self.count), np.lexsort((x, y))] = 1e-3
        routes = routes_of(self.crossings, changes, self._scan.length, self.count)
        for pin in np.unique(ids, return_index=True)[1].tolist():
            votes[ids[pin], routes[frames[pin]] == on[pin]] += 2 - frames[pin] / self._scan.length
        return linear_sum_assignment(votes, maximize=True)[1]

    def _forced(self, changes: np.ndarray, pins: Pins) -> tuple[Crossings, np.ndarray]:
        """Where no crossing leads an animal to its pin, it changes paths where it came nearest to that pin's holder."""
        crossings, pose, pinned_at = self.crossings, self.paths.pose, np.zeros(self.count, int)
        routes = routes_of(crossings, changes, self._scan.length, self.count)
        for frame, path, animal in zip(*pins, strict=True):
            holder = int((routes[frame] == path).argmax())
            if holder != animal:
                between = np.arange(min(max(pinned_at[[animal, holder]]) + 1, frame), frame + 1)
                gaps = pose[between, routes[between, animal], :2] - pose[between, routes[between, holder], :2]
                at = between[np.hypot(*gaps.T).argmin()]
                place = np.searchsorted(crossings.frame, at, "right")
                added = [at, routes[at, [animal, holder]], (at, at), 0.0, False]
                crossings = Crossings(
                    *(np.insert(old, place, np.array(new), 0) for old, new in zip(crossings, added, strict=True))
                )
                changes = np.insert(changes, place, True)
                routes[at:, [animal, holder]] = routes[at:, [holder, animal]]
            pinned_at[animal] = frame
        return crossings, changes


def arena_mask(arena: Sequence[ArrayLike] | None, size: FrameFormat) -> np.ndarray:
    """255 inside any of the polygons, or everywhere if there are none."""
    mask = np.full((size.height, size.width), 0 if arena is not None and len(arena) else 255, np.uint8)
    for polygon in () if arena is None else arena:
        try:
            corners = np.asarray(polygon, float)
        except (TypeError, ValueError):
            corners = np.empty(0)
        if corners.ndim != 2 or corners.shape[1] != 2 or len(corners) < 3 or not (np.abs(corners) < 1e6).all():
            raise ValueError(f"an arena is a list of polygons, each of three or more points x, y, not {polygon!r:.80}")
        cv2.fillPoly(mask, [np.round((corners - 0.5) * 16).astype(np.int32)], (255,), shift=4)
    if not mask.all() and np.count_nonzero(mask[::4, ::4]) < 16:
        raise ValueError(f"the arena holds almost none of the {size.width}x{size.height} picture")
    return mask


def _check_count(scan: Scan, tracklets: Tracklets, occupancy: Occupancy, count: int) -> None:
    def on_each_frame(numbers: np.ndarray) -> np.ndarray:
        ends = scan.length + 1
        return np.cumsum(np.bincount(tracklets.first, numbers, ends) - np.bincount(tracklets.last + 1, numbers, ends))[
            :-1
        ]

    held, likeness = occupancy.animals, occupancy.likeness
    seen = on_each_frame(held * (likeness > 0.4))
    most = int(np.sort(seen)[-1 - min(scan.length // 50, 25)])
    if most < count - count // 40:  # of very many, one may always be under another
        raise ValueError(
            f"{count} animals do not fit this video: no more than {most} can be seen at once. "
            "Check the count, and that the arena holds them all"
        )
    spare = on_each_frame((held == 0) & (likeness > 0.7) & (likeness < 2.5) & (occupancy.travel > 1))
    if np.mean(spare > 0) > 0.35:
        usual = int(np.quantile(on_each_frame(np.floor(likeness + 0.4) * (likeness < count + 9)), 0.6))
        raise ValueError(
            f"a count of {count} does not fit this video: about {max(usual, count + 1)} animals can be seen at once. "
            "Check the count, or draw an arena that leaves the others out"
        )


def _check_arguments(frames: Frames, count: int, seed: int) -> None:
    if not (hasattr(frames, "__len__") and hasattr(frames, "__getitem__")):
        raise ValueError(f"frames need a length and indexing, as a list has, not {frames!r:.60}")
    check_integer("count", count, 1, MAX_TARGETS)
    check_integer("seed", seed, 0)
    if not len(frames):
        raise ValueError("there are no frames")


def _checked_keyframes(
    keyframes: Keyframes | None, count: int, length: int, size: FrameFormat
) -> dict[int, dict[int, Box]]:
    """None for a box, which tells `annotate` of an absence, says nothing here: absences are found."""
    if keyframes is None:
        return {}
    if not isinstance(keyframes, Mapping) or not all(isinstance(boxes, Mapping) for boxes in keyframes.values()):
        raise ValueError(f"keyframes are a dict {{id: {{frame: box}}}}, not {keyframes!r:.200}")
    for number, boxes in keyframes.items():
        check_integer("a keyframe's id", number, 1, count)
        for frame in boxes:
            check_integer(f"a keyframe of animal {number}", frame, 0, length - 1)
    return {
        int(number): {int(n): checked_box(box, size.width, size.height) for n, box in boxes.items() if box is not None}
        for number, boxes in keyframes.items()
    }
