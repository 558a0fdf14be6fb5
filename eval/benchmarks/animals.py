"""Animals found from their number: identity, doubt and measurements on real and drawn clips; and speed."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from scipy.optimize import linear_sum_assignment

from sketchtrack.animals.discover import AnimalSurvey, discover, survey_animals
from sketchtrack.animals.tracks import AnimalTrack
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.measurements import measure
from sketchtrack.sequences.measurements.rest import runs_of
from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.sources.source import FrameImages
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.animals import AnimalClip
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.stored import StoredTracks

TROUBLES = ("uneven", "changing", "shadows", "reflections", "resting", "still", "leaving")
_SLIP = 5  # frames off its own animal
_WARNING = (10, 5)  # frames before and after a slip's start, on which doubt warns of it
_LOOP = 150  # frames of the 1080p clip, each way


class AnimalFootage(NamedTuple):
    name: str
    frames: Any
    truth: np.ndarray  # (frames, animals, 4) boxes, NaN where there is none
    fps: float


class IdentityScore(NamedTuple):
    on_own: float  # the share of true boxes that hold their own track's centre
    slips: int
    warned: int
    false_doubt: float  # the share of the rows on their own animal that are in doubt


class _Reordered(Sequence[np.ndarray]):
    def __init__(self, frames: Any, numbers: Sequence[int]) -> None:
        self._frames, self._numbers = frames, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, index: Any) -> Any:
        return self._frames[self._numbers[index]]


def real_footage(root: Path, steps: Sequence[int]) -> Iterator[AnimalFootage]:
    """Each annotated clip under `root`, on every `step`th frame; backwards for a negative one."""
    folders = sorted(folder for folder in root.glob("[!.]*") if folder.is_dir())
    if not folders:
        raise ValueError(f"{root} holds no sequence folders")
    for folder in folders:
        with open_source(folder) as opened:
            if not opened.truths:
                raise ValueError(f"{folder} has no ground truth")
            numbers, unknown = range(len(opened)), (np.nan,) * 4
            truth = np.array([[own.box_on(number) or unknown for own in opened.truths.values()] for number in numbers])
            for step in steps:
                yield AnimalFootage(
                    folder.name, _Reordered(opened, numbers[::step]), truth[::step], opened.source.fps / abs(step)
                )


def drawn_footage(animals: int, frames: int, conditions: Sequence[str] = (), seed: int = 0) -> AnimalFootage:
    clip = AnimalClip(animals, frames, conditions=conditions, seed=seed)
    truth = np.where(clip.hidden[..., None], np.nan, clip.truth)
    return AnimalFootage(f"{animals} drawn", FrameImages(clip), truth, clip.fps)


def survey_of(footage: AnimalFootage) -> AnimalSurvey:
    return survey_animals(footage.frames, footage.truth.shape[1])


def matched(tracks: Mapping[int, AnimalTrack], truth: np.ndarray) -> list[tuple[AnimalTrack, np.ndarray]]:
    """For each true animal, its track when they are matched one to one, and the frames on which that is on it."""
    inside = [_holds(truth, (track.box[:, :2] + track.box[:, 2:] / 2)[:, None]) for track in tracks.values()]
    pairs = zip(*linear_sum_assignment(np.array([each.sum(0) for each in inside]).T, maximize=True), strict=True)
    return [(list(tracks.values())[column], inside[column][:, animal]) for animal, column in pairs]


def score_identity(tracks: Mapping[int, AnimalTrack], truth: np.ndarray) -> IdentityScore:
    own, doubts, warnings = [], [], []
    for (track, inside), known in zip(matched(tracks, truth), np.isfinite(truth[..., 0]).T, strict=True):
        on, doubt = inside[known], (track.lost | (track.confidence < DOUBT))[known]
        starts = [start for start, stop in runs_of(~on).tolist() if stop - start >= _SLIP]
        warnings += [doubt[max(start - _WARNING[0], 0) : start + _WARNING[1]].any() for start in starts]
        own.append(on)
        doubts.append(doubt[on])
    return IdentityScore(np.concatenate(own).mean(), len(warnings), int(sum(warnings)), np.concatenate(doubts).mean())


def reidentified(survey: AnimalSurvey, truth: np.ndarray) -> tuple[int, int]:
    """How many tracklets of a clip's second half look most like their own animal's first half, and of how many."""
    looks = survey.looks
    middle = (looks.frame + looks.last) // 2
    inside = _holds(truth[middle], survey.paths.pose[middle, looks.path, None, :2] * survey.zoom)
    animal, is_clear = inside.argmax(1), inside.sum(1) == 1
    early, late = is_clear & (2 * middle < len(truth)), is_clear & (2 * middle >= len(truth))
    known = np.unique(animal[early])
    late &= np.isin(animal, known)
    vectors = looks.vector * np.sqrt(looks.variance / (1 + looks.variance))
    centres = [
        np.average(vectors[early & (animal == each)], 0, looks.weight[early & (animal == each)]) for each in known
    ]
    if not (centres and looks.variance.any()):
        return 0, int(late.sum())
    named = known[((vectors[late, None] - centres) ** 2).sum(2).argmin(1)]
    return int((named == animal[late]).sum()), int(late.sum())


def measurement_errors(tracks: Mapping[int, AnimalTrack], footage: AnimalFootage) -> np.ndarray:
    """(animals, 3): the relative errors of distance, top speed and time moving, against the truth's, measured alike."""
    errors = []
    for animal, (track, _) in enumerate(matched(tracks, footage.truth)):
        ours, true = Tracks.blank(len(track)), Tracks.blank(len(track))
        ours.box[:], ours.centroid[:], ours.confidence[:], ours.lost[:] = (
            track.box,
            track.centroid,
            track.confidence,
            track.lost,
        )
        true.box[:], true.confidence[:] = footage.truth[:, animal], 1
        totals = []
        for rows in (ours, true):
            rows.frame[:], rows.id[:], rows.time[:] = np.arange(len(rows)), 1, np.arange(len(rows)) / footage.fps
            own = measure(StoredTracks(Path(footage.name), rows[np.isfinite(rows.box[:, 0])], None))[1]
            totals.append(np.array([own.distance, own.max_speed, own.time_moving]))
        errors.append(totals[0] / np.where(totals[1] > 0, totals[1], np.nan) - 1)
    return np.array(errors)


def cost_on_1080p(animals: int, frames: int, progress: Callable[[int, int], None]) -> tuple[float, float, float]:
    """CPU milliseconds a frame to decode H.264 alone, and to discover with it; and the process's peak megabytes.

    The video runs forwards and then backwards, so that it can be read round and round to any length.
    """
    clip, process, peak = AnimalClip(animals, _LOOP, (1920, 1080), length=60, noise=1), psutil.Process(), [0]

    def watch(done: int, total: int) -> None:
        peak[0] = max(peak[0], process.memory_info().rss)
        progress(done, total)

    with tempfile.TemporaryDirectory() as folder:
        with closing(VideoWriter(Path(folder, "loop.mp4"), clip.width, clip.height, clip.fps)) as writer:
            images = FrameImages(clip)
            for number in (*range(_LOOP), *reversed(range(_LOOP))):
                writer.write(images[number])
        discover(FrameImages(AnimalClip(4, 200)), 4)  # untimed, so that the kernels are loaded
        with open_source(Path(folder, "loop.mp4")) as opened:
            start = time.process_time()
            decoded = sum(1 for _ in range(2) for _ in opened.frames())
            decoding = (time.process_time() - start) / decoded
            start = time.process_time()
            tracks = discover(_Looped(opened.source, frames), animals, progress=watch)
            whole = (time.process_time() - start) / frames
            watch(len(tracks), len(tracks))
    return 1000 * decoding, 1000 * whole, peak[0] / 2**20


class _Looped:
    def __init__(self, recording: Any, length: int) -> None:
        self._recording, self._length = recording, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, number: int) -> np.ndarray:
        return self._recording.frame(number % (2 * _LOOP)).image

    def quick_to_reach(self, number: int) -> int:
        return number - number % (2 * _LOOP) + self._recording.quick_to_reach(number % (2 * _LOOP))


def _holds(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    return (np.abs(points - boxes[..., :2] - boxes[..., 2:] / 2) <= boxes[..., 2:] / 2).all(-1)
