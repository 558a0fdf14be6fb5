"""`sketchtrack benchmark single`, `keyframes`, `saved`, `cover`, `motion` and `sizes`: the trackers for one target."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force, Seed, TrackerName
from sketchtrack.cli.commands.benchmark.options import OurTrackers, Peer, Root, named_trackers, with_peer
from sketchtrack.cli.commands.evaluate import Only, parse_tracker, sequence_names
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.cli.console import say
from sketchtrack.eval.benchmarks.footage.cover import compare_behind_cover
from sketchtrack.eval.benchmarks.footage.figures import write_reliability_plot, write_speed_plot
from sketchtrack.eval.benchmarks.footage.keyframes import compare_fillers
from sketchtrack.eval.benchmarks.footage.saved import compare_reloading
from sketchtrack.eval.benchmarks.footage.side_by_side import compare_trackers, comparison_printout, time_by_size
from sketchtrack.eval.benchmarks.motion import compare_motion
from sketchtrack.eval.running.subjects import single_targets
from sketchtrack.options import check_number
from sketchtrack.sequences.outputs import check_outputs

app = typer.Typer()


@app.command("single")
def benchmark_single(
    root: Root,
    tracker: Annotated[str, typer.Option(metavar="A,B", help="Names as for eval, or paired.")] = "default,fast",
    peer: Peer = "csrt",
    starts: Annotated[int, typer.Option(min=1, max=100, help="Evenly spaced starts in each sequence.")] = 1,
    cuts: Annotated[bool, typer.Option(help="Try recovery after a cut to another scene.")] = True,
    only: Only = None,
    seed: Seed = 0,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Pool this many seeds, from --seed on.")] = 1,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw accuracy against speed.")] = None,
    reliability: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw how true confidence is.")] = None,
    force: Force = False,
) -> None:
    """Accuracy, speed, honesty and recovery side by side."""
    check_outputs([plot, reliability], force=force)
    for flag, file in (("--plot", plot), ("--reliability", reliability)):
        if file and file.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise ValueError(f"{flag} takes a .png, .pdf or .svg file, not {file}")
    specs, sequences = with_peer(tracker, peer), single_targets(root, sequence_names(only))
    with stage_bar() as progress:
        tallies = compare_trackers(specs, sequences, starts, range(seed, seed + seeds), cuts, progress)
    show(comparison_printout(tallies, specs[-1].label))
    if plot:
        write_speed_plot(tallies, specs[-1].label, plot)
        say(f"Wrote {plot}")
    if reliability:
        write_reliability_plot(tallies, reliability)
        say(f"Wrote {reliability}")


@app.command("keyframes")
def benchmark_keyframes(
    root: Root,
    tracker: OurTrackers = "default",
    every: Annotated[int, typer.Option(min=2, metavar="N", help="Give the true box on one frame in N.")] = 50,
    forwards: Annotated[bool, typer.Option(help="Compare with one pass that each keyframe corrects.")] = True,
    only: Only = None,
    seed: Seed = 0,
) -> None:
    """Offline tracking between true boxes, against tracking forwards and against straight lines."""
    specs, sequences = named_trackers(tracker), single_targets(root, sequence_names(only))
    with stage_bar() as progress:
        printout = compare_fillers(specs, sequences, every, forwards, seed, progress)
    show(printout)


@app.command("saved")
def benchmark_saved(root: Root, tracker: OurTrackers = "default", only: Only = None, seed: Seed = 0) -> None:
    """Whether a saved target is found with no box on smaller frames, and never in another scene."""
    specs, sequences = named_trackers(tracker), single_targets(root, sequence_names(only))
    with stage_bar() as progress:
        printout = compare_reloading(specs, sequences, seed, progress)
    show(printout)


@app.command("cover")
def benchmark_cover(
    root: Root,
    tracker: Annotated[str, typer.Option(metavar="A,B", help="Names as for eval.")] = "default",
    frames: Annotated[int, typer.Option(min=1, metavar="N", help="How long the target is wholly hidden.")] = 20,
    only: Only = None,
    seed: Seed = 0,
) -> None:
    """Whether the box keeps a target's course behind a drawn wall, against constant velocity."""
    specs, sequences = named_trackers(tracker), single_targets(root, sequence_names(only))
    with stage_bar() as progress:
        printout = compare_behind_cover(specs, sequences, frames, seed, progress)
    show(printout)


@app.command("motion")
def benchmark_motion(
    tracker: OurTrackers = "default",
    dropped: Annotated[float, typer.Option(metavar="SHARE", help="Of the frames.", show_default="a third")] = 1 / 3,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Clips of each course.")] = 3,
) -> None:
    """The error of velocity and angle, on drawn clips with frames dropped at random."""
    check_number("--dropped", dropped, 0, 0.8)
    with stage_bar() as progress:
        printout = compare_motion(named_trackers(tracker), dropped, seeds, progress)
    show(printout)


@app.command("sizes")
def benchmark_sizes(tracker: TrackerName = "default") -> None:
    """The time of an update on one drawn clip, enlarged to 480p, 1080p and 4K."""
    show(time_by_size(parse_tracker(tracker, {})))
