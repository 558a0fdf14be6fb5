"""`sketchtrack benchmark animals` and `animals-speed`."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import progress_bar, shown_progress
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.options import check_integer

app = typer.Typer()


@app.command("animals")
def benchmark_animals(
    clips: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Annotated clips. By default, drawn ones of 5 to 100 animals."),
    ] = None,
    count: Annotated[list[int] | None, typer.Option(metavar="N", help="Of drawn animals. May be repeated.")] = None,
    frames: Annotated[
        int | None, typer.Option(metavar="N", help="Of each drawn clip. By default enough for hundreds of crossings.")
    ] = None,
    condition: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Of the drawn clips, such as shelter. May be repeated.")
    ] = None,
) -> None:
    """Identity, doubt and measurements of animals found from their number, and the ablation of their looks."""
    from sketchtrack.animals.appearance import METHODS
    from sketchtrack.eval.benchmarks import animals as bench

    check_integer("--frames", 30 if frames is None else frames, 30, 1_000_000)
    for number in count or ():
        check_integer("--count", number, 2, MAX_TARGETS)
    if clips and (count or condition):
        raise ValueError("--count and --condition are for drawn clips, so give no folder with them")
    drawn = (
        bench.drawn_footage(number, frames or max(50_000 // number, 1500), condition or bench.TROUBLES)
        for number in count or (5, 10, 20, 50, 100)
    )
    rows, errors, results = [], dict[str, np.ndarray](), {method: list[tuple[float, ...]]() for method in METHODS}
    with progress_bar() as bar:
        for footage in bar.track(
            bench.real_footage(clips, (1, -1, 2, -3, 4)) if clips else drawn, description="Finding"
        ):
            survey = bench.survey_of(footage)
            score = bench.score_identity(tracks := survey.solve(), footage.truth)
            errors.setdefault(footage.name, bench.measurement_errors(tracks, footage))
            row = [
                footage.name,
                f"{footage.fps:.3g}",
                str(len(footage.truth)),
                str(len(survey.crossings.cost)),
                f"{score.on_own:.3f}",
            ]
            row += [f"{score.warned} of {score.slips}", f"{score.false_doubt:.3f}"]
            for method in METHODS:  # on the same blobs, tracklets and crossings
                survey.learn(method)
                score = bench.score_identity(survey.solve(), footage.truth)
                results[method].append((score.on_own, score.slips, *bench.reidentified(survey, footage.truth)))
                row.append(f"{score.on_own:.3f}")
            rows.append(row)
    heads = ["clip", "fps", "frames", "crossings", "on own", "slips warned of", "false doubt", *METHODS]
    print_table("Identity; then the share on their own animal by each way of telling them apart", heads, rows)
    totals = {method: np.sum(own, 0) for method, own in results.items()}
    print_table(
        "Ablation",
        ["method", "on own", "slips", "re-identified"],
        [
            [name, f"{on / len(rows):.3f}", f"{slips:.0f}", f"{right:.0f} of {of:.0f}" * (name != "motion")]
            for name, (on, slips, right, of) in totals.items()
        ],
    )
    print_table(
        "Errors of the measurements: the median over animals, and the worst",
        ["clip", "distance", "top speed", "time moving"],
        [
            [name, *(f"{np.nanmedian(own):.1%}, {np.nanmax(own):.1%}" for own in np.abs(each.T))]
            for name, each in errors.items()
        ],
    )


@app.command("animals-speed")
def benchmark_animals_speed(
    count: Annotated[int, typer.Option(metavar="N", help="Of animals.")] = 20,
    frames: Annotated[int, typer.Option(metavar="N", help="108000 is an hour.")] = 5400,
) -> None:
    """The time of finding animals in 1080p over that of decoding it, and the memory."""
    from sketchtrack.eval.benchmarks.animals import cost_on_1080p

    check_integer("--count", count, 1, 200)
    check_integer("--frames", frames, 100, 10_000_000)
    with shown_progress("Finding") as progress:
        decoding, whole, megabytes = cost_on_1080p(count, frames, progress)
    heads = ["animals", "frames", "decoding, ms", "with discover, ms", "ratio", "peak MB"]
    cells = [str(count), str(frames), f"{decoding:.2f}", f"{whole:.2f}", f"{whole / decoding:.2f}", f"{megabytes:.0f}"]
    print_table("CPU time a frame", heads, [cells])
