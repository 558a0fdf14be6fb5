"""What the benchmark commands share."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.commands.evaluate import parse_tracker, split_names
from sketchtrack.cli.console import say
from sketchtrack.eval.trackers.spec import TrackerSpec

Root = Annotated[Path, typer.Argument(help="A folder of annotated sequences.")]
OurTrackers = Annotated[str, typer.Option(metavar="A,B", help="Our trackers, each with any options as for eval.")]
Peer = Annotated[str, typer.Option(metavar="NAME", help="The tracker to compare speed with, or none.")]


def named_trackers(text: str) -> list[TrackerSpec]:
    specs = [parse_tracker(name, {}) for name in dict.fromkeys(split_names([text]))]
    if not specs:
        raise ValueError(f"--tracker needs a name, not {text!r}")
    return specs


def optional_peer(name: str) -> TrackerSpec | None:
    """A plain install has no CSRT, which should not stop the rest."""
    if name.lower() == "none":
        return None
    spec = parse_tracker(name, {})
    if spec.is_opencv and not spec.options:
        try:
            spec.check(0)
        except ValueError as fault:
            say(f"No peer: {fault}")
            return None
    return spec


def with_peer(trackers: str, peer: str) -> list[TrackerSpec]:
    """The trackers, and last any peer, against which speed is given."""
    specs, last = named_trackers(trackers), optional_peer(peer)
    return [*(spec for spec in specs if spec.label != last.label), last] if last else specs
