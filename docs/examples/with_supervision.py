"""Take a detector's boxes as supervision's Detections, and give the tracks back as Detections.

pip install supervision
python docs/examples/with_supervision.py
"""

import numpy as np
import supervision as sv

import sketchtrack
from sketchtrack.sequences.synthetic.clips import plain_clip


def from_supervision(detections: sv.Detections) -> np.ndarray:
    """(n, 5) x, y, w, h and score."""
    scores = np.ones(len(detections)) if detections.confidence is None else detections.confidence
    return np.column_stack([sv.xyxy_to_xywh(detections.xyxy), scores])


def to_supervision(estimates: dict[int, sketchtrack.Estimate]) -> sv.Detections:
    """The targets that are in sight, with their ids as `tracker_id`."""
    seen = {target: estimate for target, estimate in estimates.items() if not estimate.lost}
    return sv.Detections(
        xyxy=sv.xywh_to_xyxy(np.reshape([estimate.box for estimate in seen.values()], (-1, 4))),
        confidence=np.array([estimate.confidence for estimate in seen.values()]),
        tracker_id=np.array(list(seen), int),
    )


clip = plain_clip(targets=3, frames=40)


def detect(number: int) -> sv.Detections:
    """Stands in for a model, such as `sv.Detections.from_ultralytics(model(image)[0])`."""
    return sv.Detections(xyxy=sv.xywh_to_xyxy(clip.truth[number]), confidence=np.full(3, 0.9))


tracker = sketchtrack.create_multi()
annotator = sv.BoxAnnotator(color_lookup=sv.ColorLookup.TRACK)
for number, time, image in clip.frames():
    found = from_supervision(detect(number)) if number % 5 == 0 else None  # None: the detector did not run
    tracked = to_supervision(tracker.update(image, time=time, detections=found))
    picture = annotator.annotate(image.copy(), tracked)
print(f"On the last frame: ids {tracked.tracker_id.tolist()}.")
