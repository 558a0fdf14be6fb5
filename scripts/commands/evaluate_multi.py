"""`sketchtrack eval` on MOTChallenge folders."""

import csv
import io
import warnings
from collections.abc import Callable, Iterable
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import cv2

from sketchtrack.cli.commands.evaluate import parse_tracker
from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import progress_bar, say
from sketchtrack.eval.running.multi_runs import multi_tracker, run_multi
from sketchtrack.eval.scoring.multi_scores import INSTALL_ADVICE, MultiScore, mean_score, score_multi, trackeval_metrics
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.datasets.discovery import find_annotated
from sketchtrack.sequences.datasets.sequence import AnnotatedVideo
from sketchtrack.sequences.outputs import check_outputs, text_cell, write_atomically
from sketchtrack.sequences.sources.source import Frame

SCORE_HEADS = ["held", "HOTA", "IDF1", "MOTA", "switches", "ms a frame"]


def evaluate_multi(root: Path, trackers: list[str], options: dict[str, Any], seed: int, out: Path, force: bool) -> None:
    """Score each tracker on each sequence under root, print the table and write `out/scores.csv`."""
    specs = [parse_tracker(name, options) for name in dict.fromkeys(trackers)]
    for spec in specs:
        multi_tracker(spec, seed)
    videos = multi_videos(root)
    file = out / "scores.csv"
    check_outputs([file], force=force)

    rows: list[tuple[str, str, MultiScore]] = []
    table = []
    for spec in specs:
        scores = []
        for video in videos:
            scores.append(score_video(spec, seed, video))
            rows.append((spec.label, video.name, scores[-1]))
            write_atomically(file, _csv(rows))  # after each run, so that an interruption loses little
            table.append([spec.label, video.name, *score_cells(scores[-1])])
        if len(scores) > 1:
            table.append([spec.label, "all", *score_cells(mean_score(scores, total_switches=True))])
    print_table("Several targets", ["tracker", "sequence", *SCORE_HEADS], table)
    print_caveats()
    say(f"Wrote {file}")


def print_caveats() -> None:
    print("Each identity's true box is given once, so these scores do not compare with detector-based leaderboards.")
    if not trackeval_metrics():
        say(INSTALL_ADVICE)


def multi_videos(root: Path) -> list[AnnotatedVideo]:
    """The MOTChallenge sequences under root that have something to score. The others are named in a warning."""
    found = [video for video in find_annotated(root) if video.is_multi]
    videos = [video for video in found if any(len(target.truth) > 1 for target in video.targets)]
    if not videos:
        raise ValueError(f"{root} holds no MOTChallenge sequence with ground truth in gt/gt.txt")
    if left_out := [video.name for video in found if video not in videos]:
        warnings.warn(f"no ground truth for {', '.join(left_out)}: left out", stacklevel=1)
    return videos


def score_video(
    spec: TrackerSpec, seed: int, video: AnnotatedVideo, alter: Callable[[Frame], Frame] | None = None
) -> MultiScore:
    """One run, with a progress bar. `alter` changes each frame before the tracker sees it."""
    targets = dict(zip(video.identities or (), video.targets, strict=True))
    with video.open() as source, progress_bar() as bar:
        frames: Iterable[Frame] = bar.track(source.frames(), source.count, description=f"{spec.label}, {video.name}")
        try:
            run = run_multi(multi_tracker(spec, seed), map(alter, frames) if alter else frames, targets)
        except cv2.error as fault:
            raise ValueError(f"{spec.label} failed on {video.name}: {str(fault).strip()}") from None
    if not run.scored:
        raise ValueError(f"{video.name} has no true box after an identity's hand-over, so nothing can be scored")
    return score_multi(run)


def score_cells(score: MultiScore) -> list[str]:
    """The figures under SCORE_HEADS."""
    shares = ["" if share is None else f"{share:.3f}" for share in (score.held, score.hota, score.idf1, score.mota)]
    return [*shares, "" if score.id_switches is None else f"{score.id_switches:.0f}", f"{score.ms_per_frame:.1f}"]


def _csv(rows: list[tuple[str, str, MultiScore]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["protocol", "tracker", "sequence", *(field.name for field in fields(MultiScore))])
    for tracker, sequence, score in rows:
        *shares, switches, ms = ("" if value is None else f"{value:.6f}" for value in astuple(score))
        writer.writerow(["MOT", text_cell(tracker), text_cell(sequence), *shares, switches.partition(".")[0], ms])
    return text.getvalue()
