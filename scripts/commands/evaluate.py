"""`sketchtrack eval`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from sketchtrack.cli.arguments import Force, Seed, TrackerOptions, parse_options
from sketchtrack.cli.commands.evaluation_output import finish, print_summaries, stage_bar
from sketchtrack.eval.evaluation import evaluate, single_targets
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.datasets.discovery import find_annotated

app = typer.Typer()

Workers = Annotated[int | None, typer.Option(metavar="N", help="Processes on this machine. By default one a core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the trackers on this Dask scheduler.")]
Only = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only the sequences of these names.")]


@app.command("eval")
def evaluate_command(
    root: Annotated[Path, typer.Argument(help="A folder of OTB, VOT, UAV123, MOTChallenge or your own sequences.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes. Give it again to resume.")],
    protocol: Annotated[list[str] | None, typer.Option(metavar="ope,tre,sre", help="By default ope.")] = None,
    tracker: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Ours, OpenCV's (csrt, kcf, ...) or module:Class, each with any options of its own, as in "
            "'sml-pola(sketch_length=40)'. By default `default`, unless --boxes is given.",
        ),
    ] = None,
    option: TrackerOptions = None,
    boxes: Annotated[
        list[str] | None, typer.Option(metavar="NAME=DIR", help="Score DIR/<sequence>.txt, counted from 1.")
    ] = None,
    published: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Scores to compare with, like scores.csv; or otb2013.")
    ] = None,
    only: Only = None,
    seed: Seed = 0,
    skip_unlabelled: Annotated[bool, typer.Option("--skip-unlabelled", help="Leave out frames without truth.")] = False,
    sre_rescale: Annotated[bool, typer.Option("--sre-rescale", help="Undo SRE's starting scale to score.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    runs: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep runs here, in place of OUT/runs.")] = None,
    no_plots: Annotated[bool, typer.Option("--no-plots", help="Write the tables, but no plots and no page.")] = False,
    rerun: Annotated[bool, typer.Option("--rerun", help="Make every run again, even if it is stored.")] = False,
    force: Force = False,
) -> None:
    """Run trackers on annotated sequences, score them as OTB does, and write a report."""
    names = split_names(tracker) or ([] if boxes else ["default"])
    options = parse_options(option)
    if options and not names:
        raise ValueError("--option needs a --tracker to apply to")
    videos = find_annotated(root)
    if all(video.is_multi for video in videos):
        from sketchtrack.cli.commands.evaluate_multi import evaluate_multi

        given = {"--protocol": set(split_names(protocol)) - {"ope", "OPE"}, "--boxes": boxes, "--published": published}
        given |= {"--only": only, "--scheduler": scheduler, "--runs": runs}  # type: ignore[dict-item]
        if unused := [name for name, value in given.items() if value]:
            raise ValueError(f"{unused[0]} is for single-target sequences, and {root} holds MOTChallenge's")
        evaluate_multi(root, names, options, seed, out, force)
        return

    with stage_bar() as progress:
        results = evaluate(
            single_targets(videos, split_names(only)),
            [parse_tracker(name, options) for name in names],
            protocol or "OPE",
            out,
            boxes=_parse_boxes(boxes or []),
            published=published or (),
            seed=seed,
            skip_unlabelled=skip_unlabelled,
            sre_rescale=sre_rescale,
            workers=workers,
            scheduler=scheduler,
            runs=runs,
            plots=not no_plots,
            force=force,
            rerun=rerun,
            progress=progress,
        )
    print_summaries(results)
    finish(results, f"{out / 'scores.csv'}" + f" and {out / 'report.html'}" * (not no_plots))


def split_names(values: list[str] | None) -> list[str]:
    """The parts between commas, other than commas inside brackets."""
    parts, depth = [""], 0
    for character in ",".join(values or []):
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def parse_tracker(text: str, shared: dict[str, Any]) -> TrackerSpec:
    """`name` or `name(key=value,...)`. Its own options override those for all trackers, and the text is its label."""
    found = re.fullmatch(r"(.*?)\(([^()]*)\)", text)
    name, own = (found[1].strip(), parse_options(split_names([found[2]]))) if found else (text, {})
    return TrackerSpec(name, shared | own, text)


def _parse_boxes(pairs: list[str]) -> dict[str, Path]:
    folders = {}
    for pair in pairs:
        name, _, folder = pair.partition("=")
        if not name or not folder:
            raise ValueError(f"--boxes takes NAME=DIR, not {pair!r}")
        if name in folders:
            raise ValueError(f"--boxes names {name} twice")
        folders[name] = Path(folder).expanduser()
    return folders
