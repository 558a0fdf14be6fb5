"""One frame, for any number of targets, each aware of the others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sketchtrack.box import iou
from sketchtrack.engine.target import FrameContext, Target
from sketchtrack.motion import Point
from sketchtrack.protocols import Estimate
from sketchtrack.scene.occlusion import OcclusionSettings, Presence, neighbours_of, overlapping

Map = Callable[..., Iterable[Any]]


def step(
    targets: Mapping[int, Target],
    frame: FrameContext,
    hints: Mapping[int, Point],
    settings: OcclusionSettings,
    settled: Sequence[Presence] = (),
    each: Map = map,
) -> dict[int, Estimate]:
    """Move every target on to this frame. `settled` are other objects, whose boxes are known.

    Within a phase no target reads what another writes, so `each` may spread a phase over threads.
    """
    group = list(targets.values())
    expected = [target.predict(frame, hints.get(number)) for number, target in targets.items()]
    neighbours = neighbours_of([*expected, *settled], len(group), settings.reach)
    found = list(each(lambda target, near: target.locate(frame, near), group, neighbours))
    for first, second in overlapping([presence.box for presence in found]):
        pair = group[first], group[second]
        if not (pair[0].hidden or pair[1].hidden) and iou(found[first].box, found[second].box) > settings.same_object:
            loser = first if pair[0].found.evidence.log_odds < pair[1].found.evidence.log_odds else second
            found[loser] = group[loser].yield_place()
    found += settled
    estimates = each(lambda target, own: target.conclude(frame, found, own), group, range(len(group)))
    return dict(zip(targets, estimates, strict=True))
