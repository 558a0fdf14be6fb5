"""What the benchmark commands share."""

from sketchtrack.cli.commands.evaluate import parse_tracker, split_names
from sketchtrack.cli.console import say
from sketchtrack.eval.trackers.spec import TrackerSpec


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
    specs = [parse_tracker(name, {}) for name in split_names([trackers])]
    if not specs:
        raise ValueError(f"--tracker needs a name, not {trackers!r}")
    last = optional_peer(peer)
    return [*(spec for spec in specs if spec.label != last.label), last] if last else specs
