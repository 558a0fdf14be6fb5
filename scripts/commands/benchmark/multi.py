"""`sketchtrack benchmark multi` and `sketchtrack benchmark mot`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import TrackerName
from sketchtrack.cli.commands.benchmark.options import one_thread, optional_peer
from sketchtrack.cli.commands.evaluate import parse_tracker, split_names
from sketchtrack.cli.commands.evaluate_multi import SCORE_HEADS, multi_videos, print_caveats, score_cells, score_video
from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import progress_bar
from sketchtrack.eval.benchmarks.multi_speed import Workload
from sketchtrack.eval.running.multi_runs import dimmed, multi_tracker
from sketchtrack.eval.scoring.multi_scores import mean_score
from sketchtrack.eval.trackers.spec import TrackerSpec

app = typer.Typer()

_COUNTS = (5, 10, 20, 50)
_COMPARED = "default,particles-euclidean,bigl,independent"
_LIGHTS = {"clean": None, "dimmed": dimmed}


@app.command("multi")
def benchmark_multi(
    tracker: TrackerName = "default",
    peer: Annotated[str, typer.Option(metavar="NAME", help="The tracker to compare with, or none.")] = "csrt",
    frames: Annotated[int, typer.Option(min=1, max=1000, help="Frames in each run.")] = 90,
) -> None:
    """Ten targets on drawn 720p video against a peer, and time and memory from 5 targets to 50."""
    ours = parse_tracker(tracker, {})
    multi_tracker(ours, 0)
    with one_thread(), progress_bar() as bar:
        bar.add_task("Timing", total=None)
        _compare_ten(ours, optional_peer(peer), frames)
        _grow(ours, frames)


@app.command("mot")
def benchmark_mot(
    root: Annotated[Path, typer.Argument(help="A folder of MOTChallenge sequences.")],
    tracker: Annotated[str, typer.Option(metavar="A,B", help="Names as for eval.")] = _COMPARED,
    light: Annotated[str, typer.Option(metavar="clean,dimmed", help="The copies to run on.")] = "clean,dimmed",
    seeds: Annotated[int, typer.Option(min=1, help="Runs to average. OpenCV's trackers run once.")] = 3,
) -> None:
    """Trackers side by side on MOTChallenge sequences, as they are and under dim, changing light."""
    specs, lights = [parse_tracker(name, {}) for name in split_names([tracker])], split_names([light])
    if not specs or not lights or set(lights) - set(_LIGHTS):
        raise ValueError(f"--tracker needs a name, and --light takes clean, dimmed or both, not {tracker!r}, {light!r}")
    for spec in specs:
        multi_tracker(spec, 0)
    videos = multi_videos(root)
    with one_thread():
        for spec in specs:
            _warm_up(spec)
        for name in lights:
            rows = []
            for spec in specs:
                runs = range(1 if spec.is_opencv else seeds)
                means = [mean_score([score_video(spec, seed, one, _LIGHTS[name]) for seed in runs]) for one in videos]
                held = [f"{score.held:.3f}" for score in means]
                rows.append([spec.label, *held, *score_cells(mean_score(means, total_switches=True))])
            print_table(name, ["tracker", *(video.name for video in videos), *SCORE_HEADS], rows)
    print("Under each sequence: the share held. Then means over the sequences, but for switches, which are added up.")
    print_caveats()


def _compare_ten(ours: TrackerSpec, peer: TrackerSpec | None, frames: int) -> None:
    work, times = Workload(10, frames), {}
    for spec in (ours, peer) if peer else (ours,):
        _warm_up(spec)
        times[spec.label] = work.ms_per_frame(multi_tracker(spec, 0), 10)
    times[f"{ours.label}, all lost"] = Workload(10, frames, vanish=True).ms_per_frame(multi_tracker(ours, 0), 10)
    heads = ["tracker", "ms a frame", "fps"]
    rows = [[label, f"{ms:.1f}", f"{1000 / ms:.1f}"] for label, ms in times.items()]
    if peer:
        heads.append(f"times as fast as {peer.label}")
        rows = [[*row, f"{times[peer.label] / ms:.1f}"] for row, ms in zip(rows, times.values(), strict=True)]
    print_table("Ten targets, 1280x720, one thread", heads, rows)


def _grow(spec: TrackerSpec, frames: int) -> None:
    work, build, rows = Workload(max(_COUNTS), frames), partial(multi_tracker, spec, 0), []
    for count in _COUNTS:
        ms, megabytes = work.ms_per_frame(build(), count), work.peak_megabytes(build, count)
        rows.append([str(count), f"{ms:.1f}", f"{ms / count:.2f}", f"{megabytes:.1f}", f"{megabytes / count:.2f}"])
    print_table(spec.label, ["targets", "ms a frame", "ms a target", "peak MB", "MB a target"], rows)


def _warm_up(spec: TrackerSpec) -> None:
    """Untimed, so that kernels are compiled or loaded, those for a lost target too."""
    if not spec.is_opencv:
        for vanish in (False, True):
            Workload(1, 12, vanish).ms_per_frame(multi_tracker(spec, 0), 1)
