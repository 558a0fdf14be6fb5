"""What `refine` gains, and its speed beside the same model on every whole frame."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.eval.benchmarks.footage.frames import images_of, present_rows
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.npz import read_npz
from sketchtrack.offline.annotate import annotate
from sketchtrack.protocols import Estimate
from sketchtrack.refining.crops import corners
from sketchtrack.refining.model import model_folder
from sketchtrack.refining.network import model_input
from sketchtrack.refining.refine import refine
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.drawing.overlay import viewable
from sketchtrack.sequences.sources.source import FrameImages

_THRESHOLDS = np.linspace(0, 1, 21)
_WARMING_FRAMES, _TIMED_FRAMES = 7, 3  # the model's memory holds seven frames, and each adds to the cost


class _RefinedScores(NamedTuple):
    before: float  # success AUC
    after: float
    masks: float  # mean overlap with the true ones, or NaN
    frames: int
    seconds: float


def compare_refining(sequences: list[Sequence], every: int, model: str, peer: bool, progress: Progress) -> Printout:
    """Each sequence is tracked from its first box, then refined. Times are of one thread, with decoding."""
    folder = model_folder(model)
    import torch

    torch.set_num_threads(1)
    outcomes = [_refined(sequence, every, folder) for sequence in counted(sequences, "Refining", progress)]
    before, after, masks, frames, seconds = np.transpose(outcomes)
    ours, theirs = seconds.sum() / frames.sum(), _whole_frame_seconds(sequences[0], folder) if peer else np.nan
    figures = {
        "AUC before": before.mean(),
        "after": after.mean(),
        "gain": (after - before).mean(),
        "worst": (after - before).min(),
        "masks": np.nanmean(masks) if np.isfinite(masks).any() else np.nan,
        "s a frame": ours,
        "whole frames": theirs,
    }
    row = {head: decimals(float(figure)) for head, figure in figures.items()}
    row["times as fast"] = f"{theirs / ours:.0f}" if peer else ""
    return Printout.of(f"A look at one frame in {every}, {len(sequences)} sequences", [row])


def session_masks(model: Any, images: Iterable[np.ndarray], box: Box) -> Iterator[np.ndarray]:
    """The logits of a `Sam2VideoModel` on whole frames, as `transformers` runs it, from a box on the first."""
    import torch
    from transformers import Sam2VideoInferenceSession

    session, size = Sam2VideoInferenceSession(dtype=torch.float32), model.config.image_size
    for number, image in enumerate(images):
        if number == 0:
            points = torch.tensor(corners(box) * size / image.shape[1::-1], dtype=torch.float32)
            prompt = {"point_coords": points[None, None], "point_labels": torch.tensor([[[2, 3]]])}
            session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
            session.obj_with_new_inputs = [1]
        pixels = torch.from_numpy(model_input([cv2.resize(image, (size, size))]))[0]
        yield model(session, frame=pixels).pred_masks[0, 0].numpy()


def _refined(sequence: Sequence, every: int, folder: Path) -> _RefinedScores:
    rows = present_rows(sequence)
    with sequence.open() as recording:
        frames = FrameImages(recording, sequence.first_frame + sequence.length)
        tracks = annotate(frames, {1: {sequence.first_frame + int(rows[0]): sequence.box(rows[0])}}, threads=1)
        start = time.process_time()
        refined = refine(frames, tracks, every, folder)[1]
        seconds = time.process_time() - start
    boxes = ([run[sequence.first_frame + row].box for row in rows] for run in (tracks[1], refined))
    before, after = (float(np.mean(overlap(run, sequence.truth[rows])[:, None] > _THRESHOLDS)) for run in boxes)
    path = sequence.truth_file.with_name("masks.npz")
    true_masks = {int(name): mask for name, mask in read_npz(path).items()} if path.is_file() else {}
    masks = [_mask_overlap(refined[n], mask > 0) for n, mask in true_masks.items() if n % every == 0 and n in refined]
    return _RefinedScores(before, after, float(np.mean(masks or np.nan)), len(refined), seconds)


def _mask_overlap(estimate: Estimate, mask: np.ndarray) -> float:
    polygons = [np.round((polygon - 0.5) * 16).astype(np.int32) for polygon in estimate.outline or []]
    ours = cv2.fillPoly(np.zeros(mask.shape, np.uint8), polygons, 1, shift=4) > 0
    return float((ours & mask).sum() / max((ours | mask).sum(), 1))


def _whole_frame_seconds(sequence: Sequence, folder: Path) -> float:
    """Every frame is resized to one size, so a few of any video give the cost of all."""
    from transformers import Sam2VideoModel

    first = int(present_rows(sequence)[0])
    rows = np.minimum(first + np.arange(_WARMING_FRAMES + _TIMED_FRAMES), sequence.length - 1).tolist()
    masks = session_masks(
        Sam2VideoModel.from_pretrained(folder), map(viewable, images_of(sequence, rows)), sequence.box(first)
    )
    ends = [time.process_time() for _ in masks]
    return (ends[-1] - ends[_WARMING_FRAMES - 1]) / _TIMED_FRAMES
