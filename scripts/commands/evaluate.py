"""`sketchtrack eval`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from sketchtrack.cli.arguments import Force, Seed, TrackerName, TrackerOptions, parse_options
from sketchtrack.cli.commands.evaluation_output import finish, print_summaries, stage_bar
from sketchtrack.cli.console import say
from sketchtrack.eval.evaluation import evaluate
from sketchtrack.eval.scoring.identities import INSTALL_ADVICE, trackeval_metrics
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.eval.trackers.trax_server import serve_trax
from sketchtrack.sequences.text_table import read_text

app = typer.Typer()

Workers = Annotated[int | None, typer.Option(metavar="N", help="Processes on this machine. By default one a core.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the trackers on this Dask scheduler.")]
Only = Annotated[list[str] | None, typer.Option(metavar="A,B", help="Only these sequences, or those in a .txt file.")]


@app.command("eval")
def evaluate_command(
    root: Annotated[Path, typer.Argument(help="A benchmark's folder, or one of your own sequences.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes. Give it again to resume.")],
    protocol: Annotated[list[str] | None, typer.Option(metavar="ope,tre,sre", help="By default ope.")] = None,
    tracker: Annotated[
        list[str] | None,
        typer.Option(
            metavar="A,B",
            help="Ours, OpenCV's (csrt, kcf, ...) or module:Class, each with any options of its own, as in "
            "'sml-pola(sketch_length=40)', and any name for the report, as in Ours=default. "
            "By default `default`, unless --boxes is given.",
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
    seeds: Annotated[int, typer.Option(metavar="N", help="Run with this many seeds, from --seed on.")] = 1,
    skip_unlabelled: Annotated[bool, typer.Option("--skip-unlabelled", help="Leave out frames without truth.")] = False,
    sre_rescale: Annotated[bool, typer.Option("--sre-rescale", help="Undo SRE's starting scale to score.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    runs: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep runs here, in place of OUT/runs.")] = None,
    no_plots: Annotated[bool, typer.Option("--no-plots", help="Write the tables, but no plots and no page.")] = False,
    rerun: Annotated[bool, typer.Option("--rerun", help="Make every run again, even if it is stored.")] = False,
    force: Force = False,
) -> None:
    """Run trackers on annotated sequences, score them by their benchmark's rules, and write a report."""
    names = split_names(tracker) or ([] if boxes else ["default"])
    options = parse_options(option)
    if options and not names:
        raise ValueError("--option needs a --tracker to apply to")
    with stage_bar() as progress:
        results = evaluate(
            root,
            [parse_tracker(name, options) for name in names],
            protocol or "OPE",
            out,
            boxes=_parse_boxes(boxes or []),
            published=published or (),
            only=sequence_names(only),
            seed=seed,
            seeds=seeds,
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
    if "MOT" in results.protocols and not trackeval_metrics():
        say(INSTALL_ADVICE)
    written = [out / "scores.csv", *[out / "report.html"] * bool(results.scores and not no_plots)]
    written += [path for path in (out / "submission",) if results.unscored and path.is_dir()]
    finish(results, " and ".join(map(str, written)))


@app.command("trax")
def trax_command(tracker: TrackerName = "default", option: TrackerOptions = None, seed: Seed = 0) -> None:
    """Serve a tracker to the VOT toolkit, which starts this command from its trackers.ini."""
    serve_trax(parse_tracker(tracker, parse_options(option)), seed)


def sequence_names(values: list[str] | None) -> list[str]:
    """The names in --only, with those of any list file, such as LaSOT's testing_set.txt."""
    names = []
    for name in split_names(values):
        listed = read_text(Path(name)).splitlines() if name.lower().endswith(".txt") else [name]
        names += [line.strip() for line in listed if line.strip()] or [name]
    return names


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
    """`name` or `name(key=value,...)`, after any `label=`. Its own options override those for all trackers."""
    labelled = re.fullmatch(r"((?:[^=()]|\([^()]*\))+)=(.+)", text)
    label, text = (labelled[1].strip(), labelled[2].strip()) if labelled else (text, text)
    found = re.fullmatch(r"(.*?)\(([^()]*)\)", text)
    name, own = (found[1].strip(), parse_options(split_names([found[2]]))) if found else (text, {})
    return TrackerSpec(name, shared | own, label)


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
