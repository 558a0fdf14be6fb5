"""`sketchtrack benchmark single` and `sizes`: the trackers for one target."""

from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from sketchtrack.box import Box
from sketchtrack.cli.arguments import Force, Seed, TrackerName
from sketchtrack.cli.commands.benchmark.options import one_thread, optional_peer
from sketchtrack.cli.commands.evaluate import Only, parse_tracker, split_names
from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import progress_bar, say
from sketchtrack.eval.benchmarks.recovery import Recovery, try_recovery
from sketchtrack.eval.benchmarks.side_by_side import Tally, images_of, make_pass, spread_starts
from sketchtrack.eval.benchmarks.speed_plot import write_speed_plot
from sketchtrack.eval.evaluation import single_targets
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.datasets.discovery import find_annotated
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.outputs import check_outputs
from sketchtrack.sequences.synthetic.clips import plain_clip

app = typer.Typer()

_SIZES = {"480p": (854, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
_SIZE_FRAMES = 180


@app.command("single")
def benchmark_single(
    root: Annotated[Path, typer.Argument(help="A folder of annotated sequences.")],
    tracker: Annotated[str, typer.Option(metavar="A,B", help="Names as for eval.")] = "default,fast",
    peer: Annotated[str, typer.Option(metavar="NAME", help="The tracker to compare speed with, or none.")] = "csrt",
    starts: Annotated[int, typer.Option(min=1, max=100, help="Evenly spaced starts in each sequence.")] = 1,
    only: Only = None,
    seed: Seed = 0,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw accuracy against speed.")] = None,
    force: Force = False,
) -> None:
    """Accuracy, speed, honesty and recovery side by side, and the first tracker's time by stage."""
    check_outputs([plot], force=force)
    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plot takes a .png, .pdf or .svg file, not {plot}")
    specs = [_warmed(parse_tracker(name, {})) for name in split_names([tracker]) or [""]]
    specs += [_warmed(spec) for spec in [optional_peer(peer)] if spec]
    sequences = single_targets(find_annotated(root), split_names(only))
    tallies = {spec.label: Tally() for spec in specs}
    recoveries: dict[str, list[Recovery]] = {spec.label: [] for spec in specs}
    with one_thread(), progress_bar() as bar:
        for index, sequence in enumerate(bar.track(sequences, description="Tracking")):
            other = sequences[(index + len(sequences) // 2) % len(sequences)]
            for spec in specs:
                _follow(spec, seed, sequence, starts, tallies[spec.label])
                if other.source != sequence.source and (outcome := try_recovery(spec.build(seed), sequence, other)):
                    recoveries[spec.label].append(outcome)
        _print_comparison(tallies, recoveries, specs[-1].label)
        _print_stages(specs[0], seed, sequences)
    if plot:
        write_speed_plot(tallies, specs[-1].label, plot)
        say(f"Wrote {plot}")


@app.command("sizes")
def benchmark_sizes(tracker: TrackerName = "default") -> None:
    """The time of an update on one drawn clip, enlarged to 480p, 1080p and 4K."""
    spec, clip = _warmed(parse_tracker(tracker, {})), plain_clip(frames=_SIZE_FRAMES, size=_SIZES["480p"])
    means = {}
    with one_thread():
        for name, size in _SIZES.items():
            images = (cv2.resize(frame.image, size) for frame in clip.frames())
            box = Box(*clip.truth[0, 0] * size[1] / clip.height)
            means[name] = 1000 * make_pass(spec.build(0), images, box).seconds.mean()
    rows = [[name, f"{ms:.2f}", f"{ms / means['480p']:.2f}"] for name, ms in means.items()]
    print_table(f"{spec.label}, one thread", ["frame", "ms", "times 480p"], rows)


def _warmed(spec: TrackerSpec) -> TrackerSpec:
    """Checked, and run untimed so that its kernels are loaded, those for a lost target too."""
    if not (spec.is_ours or spec.is_opencv):
        raise ValueError(f"the benchmark takes our trackers and OpenCV's, not {spec.label!r}")
    clip = plain_clip(frames=8)
    images = [frame.image for frame in clip.frames()]
    make_pass(spec.build(0), images + [0 * images[0]] * 8, Box(*clip.truth[0, 0]))
    return spec


def _follow(spec: TrackerSpec, seed: int, sequence: Sequence, starts: int, tally: Tally) -> None:
    for start in spread_starts(sequence, starts):
        images = images_of(sequence, range(start, len(sequence.truth)))
        tally.add(make_pass(spec.build(seed), images, sequence.box(start)), sequence.truth[start:])


def _print_comparison(tallies: dict[str, Tally], recoveries: dict[str, list[Recovery]], peer: str) -> None:
    heads = ["tracker", "AUC", "precision", "ms", f"times {peer}", "p99 / mean", "AUROC", "caught", "false lost"]
    rows = []
    for label, tally in tallies.items():
        times, outcomes = tally.milliseconds, recoveries[label]
        speed = times.mean(), tallies[peer].milliseconds.mean() / times.mean(), np.percentile(times, 99) / times.mean()
        rows.append(
            [
                label,
                *(f"{score:.3f}" for score in (tally.curves.success_auc, tally.curves.precision_20px)),
                *(f"{figure:.2f}" for figure in speed),
                *("" if np.isnan(share) else f"{share:.3f}" for share in (tally.auroc, tally.caught, tally.false_lost)),
                *(f"{sum(outcome[kind] for outcome in outcomes)}/{len(outcomes)}" for kind in range(2)),
            ]
        )
    print_table("One thread, processor time in update()", [*heads, "cut: flagged", "found"], rows)


def _print_stages(spec: TrackerSpec, seed: int, sequences: list[Sequence]) -> None:
    """From passes of their own, since the timers take time too."""
    from sketchtrack.eval.benchmarks.stages import WHOLE, stage_seconds

    if spec.name not in ("default", "fast"):
        return
    with stage_seconds() as seconds:
        for sequence in sequences:
            _follow(spec, seed, sequence, 1, Tally())
    whole = seconds.pop(WHOLE)
    seconds["the rest"] = whole - sum(seconds.values())
    rows = [[stage, f"{spent / whole:.0%}"] for stage, spent in seconds.items()]
    print_table(f"Time by stage: {spec.label}", ["stage", "share"], rows)
