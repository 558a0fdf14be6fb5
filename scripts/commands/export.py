"""`sketchtrack export` and `sketchtrack plot`: a track file for other tools, and for the eye."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force
from sketchtrack.cli.commands.track_arguments import Ids, OwnSource, TrackFile, shown_progress
from sketchtrack.cli.console import say
from sketchtrack.options import check_choice
from sketchtrack.sequences.tracks.exports import TEXT_FORMATS, export_tracks
from sketchtrack.sequences.tracks.stored import Labels

app = typer.Typer()


@app.command("export")
def export(
    tracks: TrackFile,
    kind: Annotated[
        str,
        typer.Option("--format", metavar="NAME", help="otb, mot, cvat, movement; or a training set: yolo, coco."),
    ],
    out: Annotated[Path, typer.Option(metavar="PATH", help="The file to write, or a training set's folder.")],
    ids: Ids = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--label",
            metavar="TEXT",
            help="The class of all targets, or one for each --id. By default the track file's.",
        ),
    ] = None,
    source: OwnSource = None,
    every: Annotated[int, typer.Option(metavar="N", help="Training sets: take one frame in N.")] = 1,
    val: Annotated[
        float,
        typer.Option(metavar="SHARE", help="Training sets: hold out this share, the last images, for validation."),
    ] = 0.0,
    masks: Annotated[
        bool, typer.Option("--masks", help="yolo, coco and cvat: write the outlines of `refine` or `track --count`.")
    ] = False,
    keep_doubtful: Annotated[
        bool, typer.Option("--keep-doubtful", help="Training sets: keep frames on which a target is in doubt.")
    ] = False,
    skip_lost: Annotated[
        bool, typer.Option("--skip-lost", help="With --keep-doubtful: still leave out those on which one is lost.")
    ] = False,
    keep_lost: Annotated[
        bool, typer.Option("--keep-lost", help="otb: write the best guess while a target is lost, not NaN.")
    ] = False,
    image_format: Annotated[str, typer.Option(metavar="jpg|png", help="Training sets: of the images.")] = "jpg",
    force: Force = False,
) -> None:
    """Convert a track file for other tools, or make a training set.

    An OTB file holds one target, so several become NAME-1.txt, NAME-2.txt and so on.
    """
    kind, classes = kind.lower(), _paired(ids or [], labels or [])
    check_choice("--format", kind, (*TEXT_FORMATS, "yolo", "coco"))
    if kind in TEXT_FORMATS:
        if (every, val, keep_doubtful, skip_lost, image_format) != (1, 0, False, False, "jpg"):
            options = "--every, --val, --keep-doubtful, --skip-lost and --image-format"
            raise ValueError(f"{options} are for yolo and coco, not {kind}")
        files = export_tracks(
            tracks, kind, out, source=source, ids=ids, labels=classes, masks=masks, keep_lost=keep_lost, force=force
        )
        for path, first in files.items():
            print(f"Wrote {path}." + f" Its first line is frame {first}." * bool(first))
        return
    if keep_lost:
        raise ValueError(f"--keep-lost is for otb; {kind} has --keep-doubtful")
    from sketchtrack.sequences.training_sets.contact_sheet import SHEET_NAME  # which loads OpenCV
    from sketchtrack.sequences.training_sets.export import export_training_set

    with shown_progress("Writing images") as progress:
        written = export_training_set(
            tracks,
            kind,
            out,
            source=source,
            every=every,
            validation=val,
            masks=masks,
            keep_doubtful=keep_doubtful,
            skip_lost=skip_lost,
            image_format=image_format.lower(),
            ids=ids,
            labels=classes,
            force=force,
            progress=progress,
        )
    held_out = f" ({written.validation_images} for validation)" * bool(val)
    shapes = f"{written.boxes} {'outlines' if masks else 'boxes'} of {', '.join(written.classes)}"
    print(f"Wrote {out}: {written.images} images{held_out}, {shapes}. Look them over in {out / SHEET_NAME}.")
    if written.in_doubt and keep_doubtful:
        say(f"Left out {written.in_doubt} images on which a target is lost.")
    elif written.in_doubt:
        advice = "Correct them in the editor, or add --keep-doubtful to take them as they are"
        say(f"Left out {written.in_doubt} images on which a target is in doubt. {advice}.")
    if written.without_outline:
        advice = "Give it a keyframe there and refine again, or leave out --masks"
        say(f"Left out {written.without_outline} images on which a target has no outline. {advice}.")
    if doubtful := written.images_with_lost_targets:
        say(f"A target is lost, and has no box, in {doubtful} of them; --skip-lost leaves those out.")


@app.command("plot")
def plot(
    tracks: TrackFile,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A .png, .svg or .pdf file. By default TRACKS with .png.")
    ] = None,
    ids: Ids = None,
    force: Force = False,
) -> None:
    """Plot a track file's trajectories and confidence."""
    from sketchtrack.sequences.drawing.trajectory_plot import plot_tracks  # which loads matplotlib

    out = out or tracks.with_suffix(".png")
    plot_tracks(tracks, out, ids=ids, force=force)
    print(f"Wrote {out}.")


def _paired(ids: list[int], labels: list[str]) -> Labels:
    """One label is every target's. Several go with the ids, in order."""
    if len(labels) < 2:
        return labels[0] if labels else None
    if not len(labels) == len(ids) == len(set(ids)):
        given = f"{len(labels)} labels for {len(set(ids))} different ids"
        raise ValueError(f"give one --label for all targets, or one for each --id; there are {given}")
    return dict(zip(ids, labels, strict=True))
