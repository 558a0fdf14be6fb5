import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def test_the_pan_and_tilt_loop_brings_its_target_to_the_middle_and_keeps_it_there():
    distances = runpy.run_path(EXAMPLES / "pan_and_tilt.py", run_name="__main__")["distances"]
    assert distances[0] > 60 and max(distances[30:]) < 50


def test_boxes_go_to_and_from_supervision():
    supervision = pytest.importorskip("supervision")
    example = runpy.run_path(EXAMPLES / "with_supervision.py")
    tracked = example["tracked"]
    overlaps = supervision.box_iou_batch(example["detect"](39).xyxy, tracked.xyxy)
    assert sorted(tracked.tracker_id) == [1, 2, 3] and overlaps.max(1).min() > 0.7
    assert len(example["to_supervision"]({})) == 0
    assert np.shape(example["from_supervision"](supervision.Detections.empty())) == (0, 5)
