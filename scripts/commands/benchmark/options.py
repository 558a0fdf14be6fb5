"""What the benchmark commands share."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from sketchtrack.cli.commands.evaluate import parse_tracker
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


@contextmanager
def one_thread() -> Iterator[None]:
    from threadpoolctl import threadpool_limits

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)
