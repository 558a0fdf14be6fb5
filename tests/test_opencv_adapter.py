import cv2
import numpy as np

import sketchtrack
from sketchtrack.opencv_adapter import OpenCVTracker
from sketchtrack.sequences.synthetic.clips import plain_clip


def test_a_loop_written_for_opencv_gives_the_trackers_boxes():
    clip = plain_clip(frames=15)
    adapter, tracker = OpenCVTracker.create(seed=2), sketchtrack.create(seed=2)
    for each in (adapter, tracker):
        each.init(clip.frame(0).image, tuple(clip.truth[0, 0]))
    for frame in clip.frames(1):
        ok, box = adapter.update(frame.image)
        assert adapter.estimate == tracker.update(frame.image)
        assert ok is True and all(type(value) is int for value in box)
        np.testing.assert_allclose(box, adapter.estimate.box, atol=0.5)
        cv2.rectangle(frame.image, box, (0, 255, 0))


def test_ok_is_false_while_the_lens_is_covered():
    clip = plain_clip(frames=10)
    adapter = OpenCVTracker()
    adapter.init(clip.frame(0).image, clip.truth[0, 0])
    images = [frame.image for frame in clip.frames(1)] + [np.zeros((240, 320, 3), np.uint8)] * 6
    oks = [adapter.update(image)[0] for image in images]
    assert oks[8] and not oks[-1]
