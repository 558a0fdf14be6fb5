"""One frame, for any number of targets, each aware of the others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from sketchtrack.box import iou
from sketchtrack.engine.locator import FrameContext
from sketchtrack.engine.target import Target
from sketchtrack.motion import Point
from sketchtrack.outline.blobs import share_out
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

    held = [presence.box for target, presence in zip(group, found, strict=True) if target.holds_without_blob]
    for own, blob in share_out([target.blob_choices for target in group], held).items():
        found[own] = group[own].take_blob(frame, blob)
    for first, second in overlapping([presence.box for presence in found]):
        if not (group[first].hidden or group[second].hidden) and (
            iou(found[first].box, found[second].box) > settings.same_object
        ):
            loser = min(first, second, key=lambda own: group[own].found.evidence.log_odds)
            found[loser] = group[loser].yield_place()

    found += settled
    estimates = each(
        lambda target, own: target.conclude(frame, found[:own] + found[own + 1 :]), group, range(len(group))
    )
    return dict(zip(targets, estimates, strict=True))
