"""Where the default tracker's time goes."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest.mock import patch

from sketchtrack.single.judge import Judge
from sketchtrack.single.lens import Lens
from sketchtrack.single.lookout import Lookout
from sketchtrack.single.memory import Memory
from sketchtrack.single.proposal import Proposer
from sketchtrack.single.shape import Shaper
from sketchtrack.single.tracker import SketchTracker

WHOLE = "the whole update"
_STAGES: dict[str, list[tuple[type, str]]] = {
    "cut and describe the window": [(Lens, "view")],
    "propose": [(Proposer, "propose")],
    "judge": [(Judge, "choose"), (Memory, "weigh")],
    "fit size, aspect and turn": [(Shaper, "refine"), (Shaper, "fit_outline"), (Lens, "closeups")],
    "search and scout": [(Lookout, "watch")],
    "learn the filter and colours": [(Proposer, "learn")],
    "learn the sketches and metric": [(Memory, "admit")],
    WHOLE: [(SketchTracker, "update")],
}


@contextmanager
def stage_seconds() -> Iterator[dict[str, float]]:
    """Adds up the processor time of every update made meanwhile. A stage within another counts towards the outer."""
    seconds = dict.fromkeys(_STAGES, 0.0)
    running: list[str] = []

    def timed(stage: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            if stage != WHOLE and running != [WHOLE]:
                return method(*arguments, **options)
            running.append(stage)
            began = time.process_time()
            try:
                return method(*arguments, **options)
            finally:
                seconds[running.pop()] += time.process_time() - began

        return call

    with ExitStack() as stack:
        for stage, methods in _STAGES.items():
            for owner, name in methods:
                stack.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        yield seconds
