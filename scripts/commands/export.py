"""`sketchtrack export` and `sketchtrack plot`: a track file for other tools, and for the eye."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force
from sketchtrack.options import check_choice
from sketchtrack.sequences.outputs import check_outputs, replacing, write_lines
from sketchtrack.sequences.tracks.exports import cvat_lines, mot_lines, otb_lines
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, sidecar_path
from sketchtrack.sequences.tracks.track_file import TrackRow, by_target, read_tracks

app = typer.Typer()

Tracks = Annotated[Path, typer.Argument(metavar="TRACKS", help="A track file.")]
Ids = Annotated[list[int] | None, typer.Option("--id", metavar="N", help="Only this target. May be repeated.")]


@app.command("export")
def export(
    tracks: Tracks,
    kind: Annotated[str, typer.Option("--format", metavar="otb|mot|cvat", help="OTB text, MOTChallenge or CVAT XML.")],
    out: Annotated[Path, typer.Option(metavar="PATH", help="The file to write.")],
    ids: Ids = None,
    label: Annotated[str, typer.Option(metavar="TEXT", help="The targets' label in CVAT.")] = "object",
    force: Force = False,
) -> None:
    """Convert a track file for other tools.

    An OTB file holds one target, so several become NAME-1.txt, NAME-2.txt and so on.
    """
    kind = kind.lower()
    check_choice("--format", kind, ("otb", "mot", "cvat"))
    rows, info = _chosen_rows(tracks, ids), _info_if_sound(tracks)
    files: dict[Path, Iterable[str]] = {}
    notes = {}
    if kind == "otb":
        targets = by_target(rows)
        for target, track in targets.items():
            path = out if len(targets) == 1 else _numbered(out, tracks, target)
            files[path] = otb_lines(track)
            notes[path] = f" Its first line is frame {track[0].frame}." if track[0].frame else ""
    else:
        files[out] = mot_lines(rows) if kind == "mot" else cvat_lines(rows, info, label)
    check_outputs(files, _inputs(tracks, info), force)
    for path, lines in files.items():
        write_lines(path, lines)
        print(f"Wrote {path}.{notes.get(path, '')}")


@app.command("plot")
def plot(
    tracks: Tracks,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .png, .svg or .pdf file. By default TRACKS with .png.")
    ] = None,
    ids: Ids = None,
    force: Force = False,
) -> None:
    """Plot a track file's trajectories and confidence."""
    from sketchtrack.cli.drawing.trajectory_plot import trajectory_figure

    rows, info = _chosen_rows(tracks, ids), _info_if_sound(tracks)
    out = out or tracks.with_suffix(".png")
    check_choice("the suffix of --out", out.suffix.lower(), (".png", ".svg", ".pdf"))
    check_outputs([out], _inputs(tracks, info), force)
    with replacing(out) as draft:
        trajectory_figure(rows, info, tracks.name).savefig(draft, dpi=130)
    print(f"Wrote {out}.")


def _chosen_rows(tracks: Path, ids: list[int] | None) -> list[TrackRow]:
    rows = list(read_tracks(tracks))
    if not rows:
        raise ValueError(f"{tracks} holds no rows")
    present = sorted({row.id for row in rows})
    for target in ids or ():
        check_choice(f"--id for {tracks}", target, present)
    return [row for row in rows if row.id in ids] if ids else rows


def _info_if_sound(tracks: Path) -> TrackInfo | None:
    try:
        return read_info(tracks)
    except ValueError as fault:  # the rows are all that is needed
        warnings.warn(str(fault), stacklevel=1)
        return None


def _inputs(tracks: Path, info: TrackInfo | None) -> list[Path]:
    return [tracks, sidecar_path(tracks), *([Path(info.source)] if info else [])]


def _numbered(out: Path, tracks: Path, target: int) -> Path:
    """OTB's own name for one of a video's targets, as in Jogging-2.txt."""
    if out.is_dir() or not out.suffix:
        return out / f"{tracks.stem}-{target}.txt"
    return out.with_stem(f"{out.stem}-{target}")
