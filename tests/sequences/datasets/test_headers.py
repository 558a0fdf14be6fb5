"""A header is understood or refused, and never passed over."""

import numpy as np
import pytest

from sketchtrack.sequences.datasets.box_files import read_boxes
from sketchtrack.sequences.datasets.layouts import GOT10K
from sketchtrack.sequences.datasets.mot import read_mot_truth
from sketchtrack.sequences.tracks.detections import read_detections


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "a.txt").write_text(text)
        return tmp_path / "a.txt"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "x0,y0,x1,y1\n10,20,40,60",
        "x1,y1,x2,y2\n10,20,40,60",
        "min_row,min_col,max_row,max_col\n20,10,60,40",
        "top,left,bottom,right\n20,10,60,40",
        "h,w,y0,x0\n40,30,20,10",
        "frame,x1,x2,x3,x4,y1,y2,y3,y4\n1,10,40,40,10,20,20,60,60",
        "My boxes\n10,20,30,40",
        "Ground truth for Boy\n10 20 30 40",
        "# true boxes of Boy\n10,20,30,40",
        "# x0 y0 x1 y1\n10 20 40 60",
    ],
)
def test_truth_is_read_by_its_header(file, text):
    assert read_boxes(file(text), GOT10K).tolist() == [[10, 20, 30, 40]]


@pytest.mark.parametrize("header", ["centroid_x,centroid_y,width,height", "a,b,c,d", "x,y,x2,y2", "row,col,h,w"])
def test_a_header_that_is_not_understood_is_named(file, header):
    with pytest.raises(ValueError, match=header):
        read_boxes(file(f"{header}\n10,20,30,40\n"))


def test_a_header_of_another_width_is_no_title(file):
    with pytest.raises(ValueError, match="the header has 5"):
        read_boxes(file("X0,Y0,X1,Y1,Note\n10,20,40,60\n10,20,40,60\n"))


def test_truth_for_several_targets_is_read_by_its_header(file):
    truth = read_mot_truth(file("id,frame,width,height,left,top\n7,1,30,40,11,21\n"))
    assert (truth.frames.tolist(), truth.identities.tolist(), truth.boxes.tolist()) == ([0], [7], [[10, 20, 30, 40]])
    with pytest.raises(ValueError, match="frame,id,x1,y1,x2,y2"):
        read_mot_truth(file("frame,id,x1,y1,x2,y2\n1,7,11,21,41,61\n"))


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("1,-1,11,21,30,40,0.9,3", [3]),
        ("Class,frame,x,y,w,h,score\n0,1,11,21,30,40,0.9", [0]),
        ("1,-1,11,21,30,40,0.9,-1,-1", []),
        ("1,-1,11,21,30,40,0.9,4.5,2.5,0", []),  # world coordinates
    ],
)
def test_detections_keep_a_class(file, text, rest):
    np.testing.assert_array_equal(read_detections(file(text))[0], [[10, 20, 30, 40, 0.9, *rest]])
