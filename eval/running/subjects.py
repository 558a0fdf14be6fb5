"""What is evaluated on: sequences with one target, or MOTChallenge's with several."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sketchtrack.sequences.datasets.discovery import find_annotated
from sketchtrack.sequences.datasets.layouts import MOT
from sketchtrack.sequences.datasets.otb import name_key
from sketchtrack.sequences.datasets.sequence import AnnotatedVideo, Sequence, open_recording
from sketchtrack.sequences.sources.source import Recording


@dataclass(frozen=True, eq=False)
class MotSequence:
    """A video whose targets are followed together. It has those attributes of a `Sequence` that an evaluation uses."""

    name: str
    source: Path
    targets: dict[int, Sequence] = field(repr=False)  # by identity

    first_frame = 0
    attributes = ()
    layout = MOT
    is_withheld = False

    @property
    def length(self) -> int:
        return max(target.first_frame + target.length for target in self.targets.values())

    @property
    def truth_file(self) -> Path:
        return next(iter(self.targets.values())).truth_file

    def open(self) -> Recording:
        return open_recording(self.source)


Subject = Sequence | MotSequence


def find_subjects(root: Path, only: Iterable[str] = ()) -> list[Subject]:
    """All of one kind. In `only`, a video's name stands for all of its targets."""
    wanted = {name_key(name): name for name in only}
    pairs = [(video, subject) for video in find_annotated(root) for subject in _subjects(video)]
    known = {name_key(named.name) for pair in pairs for named in pair}
    if unknown := [name for key, name in wanted.items() if key not in known]:
        raise ValueError(f"there is no sequence named {', '.join(unknown)}")
    if not pairs:
        raise ValueError(f"{root} holds no sequence with anything to score")
    subjects = [pair[1] for pair in pairs if not wanted or any(name_key(named.name) in wanted for named in pair)]
    check_layouts(subjects, str(root))
    return subjects


def single_targets(root: Path, only: Iterable[str] = ()) -> list[Sequence]:
    subjects = find_subjects(root, only)
    if isinstance(subjects[0], MotSequence):
        raise ValueError(f"{subjects[0].name} is a MOTChallenge sequence, and this takes sequences with one target")
    return [subject for subject in subjects if isinstance(subject, Sequence)]


def mot_sequences(root: Path, only: Iterable[str] = ()) -> list[MotSequence]:
    found = [subject for subject in find_subjects(root, only) if isinstance(subject, MotSequence)]
    if not found:
        raise ValueError(f"{root} holds no MOTChallenge sequence with ground truth in gt/gt.txt")
    return found


def check_layouts(subjects: list[Subject], place: str) -> None:
    """Scores by different rules can be averaged, with a warning; those of one target and of several cannot."""
    examples = {subject.layout.name: subject.name for subject in reversed(subjects)}
    mixture = f"{place} mixes layouts: " + ", ".join(f"{layout} ({name})" for layout, name in sorted(examples.items()))
    if len({type(subject) for subject in subjects}) > 1:
        raise ValueError(f"{mixture}; evaluate MOTChallenge sequences on their own")
    if len(examples) > 1:
        warnings.warn(f"{mixture}; each is scored by its own rules, so the means are no benchmark's", stacklevel=1)


def _subjects(video: AnnotatedVideo) -> list[Subject]:
    if video.identities is None:
        return list(video.targets)
    if not any(np.count_nonzero(target.has_truth) > 1 for target in video.targets):
        warnings.warn(f"left out {video.name}: no identity has a second box to score", stacklevel=1)
        return []
    return [MotSequence(video.name, video.source, dict(zip(video.identities, video.targets, strict=True)))]
