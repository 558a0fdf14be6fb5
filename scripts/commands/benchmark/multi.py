"""`sketchtrack benchmark multi`, `threads`, `mot` and `detections`: the trackers for several targets."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Seed, TrackerName
from sketchtrack.cli.commands.benchmark.options import OurTrackers, Peer, named_trackers, optional_peer, with_peer
from sketchtrack.cli.commands.evaluate import Only, parse_tracker, sequence_names, split_names
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.cli.console import say
from sketchtrack.eval.benchmarks.footage.detections import compare_on_detections
from sketchtrack.eval.benchmarks.footage.several import LIGHTS, compare_on_mot
from sketchtrack.eval.benchmarks.multi_speed import Workload, growth, ten_targets, thread_scaling
from sketchtrack.eval.running.subjects import mot_sequences
from sketchtrack.eval.scoring.identities import INSTALL_ADVICE, trackeval_metrics

app = typer.Typer()

MotRoot = Annotated[Path, typer.Argument(help="A folder of MOTChallenge sequences.")]
Frames = Annotated[int, typer.Option(min=1, max=1000, help="Frames in each run.")]

_COMPARED = "default,particles-euclidean,bigl,independent"


@app.command("multi")
def benchmark_multi(tracker: TrackerName = "default", peer: Peer = "csrt", frames: Frames = 90) -> None:
    """Ten targets on drawn 720p video against a peer, and time and memory for 10, 100 and 1,000 targets."""
    ours = parse_tracker(tracker, {})
    show(ten_targets(ours, optional_peer(peer), frames))
    show(growth(ours))


@app.command("threads")
def benchmark_threads(
    sequence: Annotated[Path | None, typer.Argument(help="A MOTChallenge sequence, in place of drawn video.")] = None,
    tracker: TrackerName = "default",
    targets: Annotated[int, typer.Option(min=1, max=200, help="How many targets to draw.")] = 20,
    threads: Annotated[int, typer.Option(min=2, max=256, help="How many threads to compare with one.")] = 2,
    frames: Frames = 90,
    repeats: Annotated[int, typer.Option(min=1, help="Each time is the least of this many.")] = 3,
) -> None:
    """Many targets, on several threads against one."""
    work = Workload.of(mot_sequences(sequence)[0], frames) if sequence else Workload.drawn(targets, frames)
    show(thread_scaling(parse_tracker(tracker, {}), work, threads, repeats))


@app.command("mot")
def benchmark_mot(
    root: MotRoot,
    tracker: Annotated[str, typer.Option(metavar="A,B", help="Names as for eval.")] = _COMPARED,
    light: Annotated[str, typer.Option(metavar="clean,dimmed", help="The copies to run on.")] = "clean,dimmed",
    seeds: Annotated[int, typer.Option(min=1, help="Runs to average. OpenCV's trackers run once.")] = 3,
    peer: Peer = "none",
    only: Only = None,
) -> None:
    """Trackers side by side on MOTChallenge sequences, as they are and under dim, changing light."""
    lights = split_names([light])
    if not lights or set(lights) - set(LIGHTS):
        raise ValueError(f"--light takes clean, dimmed or both, not {light!r}")
    specs, sequences = with_peer(tracker, peer), mot_sequences(root, sequence_names(only))
    for name in lights:
        with stage_bar() as progress:
            printout = compare_on_mot(specs, sequences, name, seeds, progress)
        show(printout)
    print("Under each sequence: the share held. Then means over the sequences, but for switches, which are added up.")
    if not trackeval_metrics():
        say(INSTALL_ADVICE)


@app.command("detections")
def benchmark_detections(
    root: MotRoot,
    tracker: OurTrackers = "default",
    file: Annotated[str, typer.Option(metavar="NAME", help="The detector's file in each det folder.")] = "det.txt",
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Give the detections of one frame in N.")] = 5,
    only: Only = None,
    seed: Seed = 0,
) -> None:
    """MOTA and IDF1 on MOTChallenge sequences, from a detector's boxes and no true one."""
    specs, sequences = named_trackers(tracker), mot_sequences(root, sequence_names(only))
    with stage_bar() as progress:
        printout = compare_on_detections(specs, sequences, file, every, seed, progress)
    show(printout)
