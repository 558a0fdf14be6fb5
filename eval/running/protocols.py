"""OPE, TRE, SRE and MOT: where each run of a sequence starts, and from which box."""

import math
from dataclasses import dataclass

import numpy as np

from sketchtrack.box import Box
from sketchtrack.eval.running.subjects import MotSequence, Subject
from sketchtrack.sequences.datasets.layouts import OTB_ORIGIN
from sketchtrack.sequences.datasets.sequence import Sequence

PROTOCOLS = ("OPE", "TRE", "SRE")
TRE_RUNS = 20
TRE_SHORTEST_RUN = 20
SRE_SHIFT = 0.1
SRE_SCALES = (0.8, 0.9, 1.1, 1.2)


@dataclass(frozen=True)
class Initialisation:
    """A run starts from `box` on this row of the truth, and goes on to the end of the sequence."""

    row: int
    box: Box
    scale: float = 1.0  # of an SRE box against the truth


@dataclass(frozen=True, eq=False)
class HandOvers:
    """A run over several identities, each of which is given once from its truth."""

    targets: dict[int, Sequence]
    row = 0


def starts(protocol: str, sequence: Subject, frame_size: tuple[int, int]) -> list[Initialisation] | list[HandOvers]:
    """The runs of a protocol; none if the sequence is too short for it."""
    if isinstance(sequence, MotSequence):
        return [HandOvers(sequence.targets)]
    if protocol == "SRE":
        return sre_starts(sequence.start, sequence.box(sequence.start), frame_size)
    rows = tre_rows(sequence) if protocol == "TRE" else [sequence.start]
    return [Initialisation(row, sequence.box(row)) for row in rows]


def tre_rows(sequence: Sequence) -> list[int]:
    """Twenty starts spread evenly over the eligible frames, or all of them if there are fewer."""
    eligible = sequence.eligible_starts()
    eligible = eligible[eligible <= len(sequence.truth) - TRE_SHORTEST_RUN]
    count = len(eligible)
    if count == 0:
        return []
    picks = {k * count // (TRE_RUNS - 1) for k in range(TRE_RUNS - 1)} | {count - 1}
    return [int(eligible[pick]) for pick in sorted(picks)]


def sre_starts(row: int, box: Box, frame_size: tuple[int, int]) -> list[Initialisation]:
    """Four shifts, four corners moved outwards and four scales, worked out in the toolkit's pixels, counted from 1."""
    x, y, w, h = np.add(box, OTB_ORIGIN)
    step_x, step_y = math.ceil(SRE_SHIFT * w), math.ceil(SRE_SHIFT * h)
    shifts = [(x - step_x, y, w, h), (x + step_x, y, w, h), (x, y - step_y, w, h), (x, y + step_y, w, h)]

    right, bottom = x + w - 1, y + h - 1
    columns = [(round_half_away(x - SRE_SHIFT * w), right), (x, round_half_away(right + SRE_SHIFT * w))]
    lines = [(round_half_away(y - SRE_SHIFT * h), bottom), (y, round_half_away(bottom + SRE_SHIFT * h))]
    corners = [(x0, y0, x1 - x0 + 1, y1 - y0 + 1) for y0, y1 in lines for x0, x1 in columns]

    result = [Initialisation(row, _clipped(np.array(moved), frame_size)) for moved in shifts + corners]
    for s in SRE_SCALES:
        scaled = round_half_away(np.array([x + w / 2 - s * w / 2, y + h / 2 - s * h / 2, s * w, s * h]))
        result.append(Initialisation(row, _clipped(scaled, frame_size), s))
    return result


def rescaled(boxes: np.ndarray, scale: float) -> np.ndarray:
    """An SRE run's boxes with its starting scale undone, and rounded, as the toolkit can do.

    It takes the centre as x + (w - 1) / 2, but the new corner as centre - w / 2, so each box moves half a pixel.
    """
    sizes = boxes[:, 2:] / scale
    corners = boxes[:, :2] + (boxes[:, 2:] - 1) / 2 - sizes / 2
    return round_half_away(np.hstack([corners, sizes]) + OTB_ORIGIN) - OTB_ORIGIN


def round_half_away(value: np.ndarray) -> np.ndarray:
    """MATLAB's round. NumPy's takes halves to the even side."""
    return np.copysign(np.floor(np.abs(value) + 0.5), value)


def _clipped(box: np.ndarray, frame_size: tuple[int, int]) -> Box:
    """Move a box counted from 1 into the frame, then cut it at the far edges; the result counts from 0."""
    corner = np.maximum(box[:2], 1)
    # The toolkit would leave an empty box where a shift takes a sliver of a target past the far edge.
    corner = np.minimum(corner, frame_size)
    size = np.minimum(box[2:], np.add(frame_size, 1) - corner)
    return Box(*map(float, corner - 1), *map(float, size))
