"""A sequence's frames and truth, as the benchmarks take them."""

from collections.abc import Iterable, Iterator

import numpy as np

from sketchtrack.sequences.datasets.layouts import PLAIN
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import Recording


def present_rows(sequence: Sequence) -> np.ndarray:
    """The rows with a true box of some size, wherever it lies, from the sequence's start on."""
    rows = np.flatnonzero(PLAIN.has_truth(sequence.truth))
    is_cut = bool(sequence.excluded_starts) and 0 in sequence.excluded_starts[0]  # OTB's Tiger1
    return rows[rows >= sequence.start] if is_cut else rows


def image_at(recording: Recording, number: int) -> np.ndarray:
    frame = recording.frame(number)
    if frame is None:
        raise ValueError(f"frame {number} of {recording.name} cannot be read")
    return frame.image


def images_of(sequence: Sequence, rows: Iterable[int]) -> Iterator[np.ndarray]:
    with sequence.open() as recording:
        yield from (image_at(recording, sequence.first_frame + row) for row in rows)


def other_scene(sequences: list[Sequence], index: int) -> Sequence | None:
    """The sequence halfway round the list from this one, unless that shows the same video."""
    other = sequences[(index + len(sequences) // 2) % len(sequences)]
    return None if other.source == sequences[index].source else other
