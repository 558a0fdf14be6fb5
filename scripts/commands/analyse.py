"""`sketchtrack analyse`: distances, speeds and zones, as tables and figures."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sketchtrack.box import finite_numbers
from sketchtrack.cli.arguments import Force
from sketchtrack.cli.commands.track_arguments import Ids, OwnSource
from sketchtrack.cli.console import shown_progress

if TYPE_CHECKING:
    from sketchtrack.sequences.measurements import Calibration, Kinematics

app = typer.Typer()

_MOST_LINES = 20

BinLength = Annotated[
    float | None, typer.Option("--bin", metavar="SECONDS", help="The length of the time bins. By default 60.")
]


@app.command("analyse")
def analyse_command(
    tracks: Annotated[list[Path], typer.Argument(metavar="TRACKS...", help="Track files, or folders of them.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the tables and figures.")],
    scale: Annotated[float | None, typer.Option(metavar="PIXELS", help="How many pixels one unit covers.")] = None,
    floor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PX,PY,X,Y", help="A pixel of the floor, and its real place. Give four, in place of --scale."
        ),
    ] = None,
    unit: Annotated[str | None, typer.Option(metavar="NAME", help="Of --scale or --floor, such as cm.")] = None,
    zones: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help='Polygons in pixels: a table of zone,x,y, or JSON like {"nest": [[x, y], ...]}.'
        ),
    ] = None,
    source: OwnSource = None,
    ids: Ids = None,
    point: Annotated[str, typer.Option(metavar="centre|bottom", help="The point of each box to measure.")] = "centre",
    cutoff: Annotated[
        float | None,
        typer.Option(metavar="HZ", help="Smooth with this one cutoff. By default it adapts to the motion."),
    ] = None,
    min_speed: Annotated[float, typer.Option(metavar="SPEED", help="Units a second under which a target rests.")] = 0.0,
    fps: Annotated[
        float | None, typer.Option(metavar="RATE", help="The true rate of capture, whatever the track file says.")
    ] = None,
    bin_length: BinLength = None,
    figures: Annotated[bool, typer.Option(help="Draw the trajectory, heat map and speed.")] = True,
    force: Force = False,
) -> None:
    """Measure distance, speed and time in zones, and draw figures."""
    from sketchtrack.sequences.measurements import analyse  # which loads SciPy and matplotlib

    calibration = _calibration(scale, floor, unit)
    with shown_progress("Measuring") as progress:
        measured = analyse(
            tracks,
            out,
            calibration,
            zones=zones or (),
            source=source,
            ids=ids,
            point=point,
            cutoff=cutoff,
            min_speed=min_speed,
            fps=fps,
            bin=bin_length,
            figures=figures,
            force=force,
            progress=progress,
        )
    lines = [_line(name, target, calibration.unit) for name, targets in measured.items() for target in targets]
    if len(lines) > _MOST_LINES:
        with_gaps = sum(bool(target.gaps) for targets in measured.values() for target in targets)
        doubtful = sum(target.time_in_doubt > 0 for targets in measured.values() for target in targets)
        lines = [f"Measured {len(lines)} targets: {with_gaps} have gaps that were left out, {doubtful} time in doubt."]
    print(*lines, f"Wrote the tables{' and figures' * figures} to {out}.", sep="\n")


def _calibration(scale: float | None, floor: list[str] | None, unit: str | None) -> "Calibration":
    from sketchtrack.sequences.measurements import Calibration

    name = "unit" if unit is None else unit
    if scale is not None and floor:
        raise ValueError("give --scale or --floor, not both")
    if scale is not None:
        return Calibration.from_scale(scale, name)
    if not floor:
        if unit not in (None, "px"):
            raise ValueError(f"--unit {unit!r} needs --scale or --floor")
        return Calibration()
    if len(floor) != 4:
        raise ValueError(f"--floor must be given four times, not {len(floor)}")
    points = list(map(_floor_point, floor))
    return Calibration.from_floor([point[:2] for point in points], [point[2:] for point in points], name)


def _floor_point(text: str) -> list[float]:
    numbers = finite_numbers(re.findall(r"[^\s,=:()\[\]]+", text), 4)
    if numbers is None:
        raise ValueError(f"--floor takes four numbers, a pixel's x,y and its real x,y, not {text!r}")
    return numbers


def _line(name: str, target: "Kinematics", unit: str) -> str:
    def span(time: float) -> str:
        return f"{time:.1f} s" if target.time_unit == "s" else f"{time:.0f} frames"

    line = f"{name}, target {target.id}: {target.distance:.5g} {unit} in {span(target.duration)}"
    line += f", moving for {span(target.time_moving)}."
    line += f" Gaps left out: {len(target.gaps)}, of {span(target.time_left_out)} in all." * bool(target.gaps)
    return line + f" In doubt for {span(target.time_in_doubt)}." * (target.time_in_doubt > 0)
