"""Our trackers behind TraX, the protocol by which the VOT toolkit runs a tracker."""

from pathlib import Path
from typing import Any

from sketchtrack.box import Box
from sketchtrack.eval.trackers.adapters import as_estimate
from sketchtrack.eval.trackers.spec import TrackerSpec, check_multi, multi_tracker, warm_once
from sketchtrack.limits import MIN_BOX_SIDE
from sketchtrack.sequences.sources.images import read_image


def serve_trax(spec: TrackerSpec, seed: int) -> None:
    """Answer the toolkit until it says to quit. It gives each region as a rectangle, counted from 0."""
    try:
        import trax
    except ImportError:
        raise ValueError('the VOT toolkit needs TraX: pip install ".[vot]", in a clone') from None
    check_multi(spec, seed)
    warm_once(spec)  # before the toolkit starts its clock
    tracker: Any = None
    targets: list[int] = []
    with trax.Server([trax.Region.RECTANGLE], [trax.Image.PATH], tracker_name=spec.label, multiobject=True) as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            frame = read_image(Path(request.image["color"].path()))
            if request.type == trax.TraxStatus.INITIALIZE:
                tracker, targets = multi_tracker(spec, seed), []
            answers = tracker.update(frame) if targets else {}
            replies = []
            for estimate in (as_estimate(answers.get(target)) for target in targets):
                box = estimate.box if estimate.box.w > 0 else Box(0, 0, 0, 0)
                replies.append((trax.Rectangle.create(*box), {"confidence": estimate.confidence}))
            for region, _ in request.objects or ():
                x, y, w, h = region.bounds()
                targets.append(tracker.add(frame, (x, y, max(w, MIN_BOX_SIDE), max(h, MIN_BOX_SIDE))))
                replies.append((trax.Rectangle.create(x, y, w, h), {}))
            server.status(replies)
