"""Annotated videos as the yardstick and the fit take them: frames, and a true box for each identity on each."""

from collections.abc import Sequence as Indexable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sketchtrack.eval.benchmarks.footage.frames import image_at, present_rows
from sketchtrack.eval.running.subjects import MotSequence, Subject, find_subjects
from sketchtrack.sequences.datasets.mot import IN_FULL_VIEW
from sketchtrack.sequences.tracks.detections import read_detections

FOLDS = 3
_DETECTIONS = "frcnn.txt"


@dataclass(frozen=True, eq=False)
class LabelledVideo:
    group: str  # the name of its folder
    subject: Subject
    truth: np.ndarray  # (frames, identities, 4), NaN where there is none
    in_full_view: np.ndarray  # (frames, identities)

    @classmethod
    def of(cls, group: str, subject: Subject) -> "LabelledVideo":
        targets = list(subject.targets.values()) if isinstance(subject, MotSequence) else [subject]
        length = max(target.first_frame + target.length for target in targets)
        truth, clear = np.full((length, len(targets), 4), np.nan), np.zeros((length, len(targets)), bool)
        for column, target in enumerate(targets):
            rows = present_rows(target) if len(targets) == 1 else np.flatnonzero(target.has_truth)
            truth[target.first_frame + rows, column] = target.truth[rows]
            clear[target.first_frame + rows, column] = (
                target.visibility is None or target.visibility[rows] >= IN_FULL_VIEW
            )
        return cls(group, subject, truth, clear)

    @property
    def name(self) -> str:
        return self.subject.name

    @property
    def is_crowd(self) -> bool:
        return isinstance(self.subject, MotSequence)

    @property
    def family(self) -> str:
        """The letters of its video's name, which the clips of one set of fish, say, have in common."""
        source = self.subject.source
        folder = source.parent if source.name in ("img", "img1", "color") or source.suffix else source
        return "".join(filter(str.isalpha, folder.name))

    def images(self, count: int | None = None) -> Indexable[np.ndarray]:
        with self.subject.open() as recording:
            return [image_at(recording, number) for number in range(len(self.truth))[:count]]

    def detections(self) -> dict[int, np.ndarray]:
        file = self.subject.truth_file.parents[1] / "det" / _DETECTIONS
        return dict(read_detections(file)) if self.is_crowd and file.is_file() else {}


def find_footage(roots: list[Path]) -> list[LabelledVideo]:
    """A video that several folders hold counts once."""
    found = {
        subject.name: LabelledVideo.of(root.resolve().name, subject)
        for root in roots[::-1]
        for subject in find_subjects(root)
    }
    return sorted(found.values(), key=lambda each: (each.group, each.name))


def deal_folds(videos: list[LabelledVideo]) -> dict[str, int]:
    """Each video's, by name. A family stays together, and the crowds, which are few, are dealt out first."""
    families = list(
        dict.fromkeys(each.family for each in sorted(videos, key=lambda each: (not each.is_crowd, each.family)))
    )
    return {video.name: families.index(video.family) % FOLDS for video in videos}
