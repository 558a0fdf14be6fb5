import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.eval.scoring.curves import Curves, frame_scores, score_run
from sketchtrack.sequences.datasets.box_files import read_boxes
from sketchtrack.sequences.datasets.discovery import find_sequences
from sketchtrack.sequences.datasets.layouts import OTB, OTB_ORIGIN


def test_a_run_worked_by_hand():
    truth = np.array([[10.0, 10, 20, 20]] * 6)
    truth[4] = 0
    boxes = [[50, 50, 5, 5], [10, 10, 20, 10], [22, 26, 20, 20], [np.nan] * 4, [10, 10, 20, 20], [100, 10, 20, 20]]
    overlaps, errors, _ = frame_scores(boxes - OTB_ORIGIN, truth - OTB_ORIGIN, OTB)
    np.testing.assert_allclose(overlaps, [1, 0.5, 1 / 24, 1 / 24, -1, 0])
    np.testing.assert_allclose(errors, [0, 5, 20, 20, -1, 90])
    curves = Curves.of(overlaps, errors)
    assert curves.success_auc == pytest.approx(32 / 126)
    np.testing.assert_allclose(curves.precision[[0, 19, 20]], np.array([2, 3, 5]) / 6)


def test_a_partly_nan_or_empty_box_takes_the_one_before():
    truth = np.array([[0.0, 0, 10, 10]] * 4)
    overlaps, *_ = frame_scores([[0, 0, 10, 10], [0, 0, 10, 5], [np.nan, 0, 10, 10], [0, 0, 0, 10]], truth, OTB)
    assert overlaps.tolist() == [1, 0.5, 0.5, 0.5]


def test_an_overlap_equal_to_a_threshold_fails_it():
    for k in range(21):
        assert Curves.of(np.array([k / 20]), np.zeros(1)).success.sum() == k


@given(st.lists(st.tuples(*[st.floats(0.1, 500)] * 4), min_size=1, max_size=8))
def test_a_perfect_tracker_scores_twenty_in_twenty_one(rows):
    curves = score_run(rows, np.array(rows))
    assert (curves.success_auc, curves.precision_20px) == (pytest.approx(20 / 21), 1)


def test_strucks_boxes_give_its_published_scores(data):
    rows = csv.DictReader((data / "published/otb2013_scores.tsv").read_text().splitlines(), delimiter="\t")
    published = {row["sequence"]: row for row in rows if (row["protocol"], row["tracker"]) == ("OPE", "Struck")}
    compared = 0
    for sequence in find_sequences(data / "otb"):
        file = data / "published/boxes/Struck" / f"{sequence.name}.txt"
        if file.exists() and sequence.name in published:
            curves, row = score_run(read_boxes(file), sequence.truth), published[sequence.name]
            assert curves.success_auc == pytest.approx(float(row["success_auc"]), abs=0.001), sequence.name
            assert curves.precision_20px == pytest.approx(float(row["precision_20px"]), abs=0.001), sequence.name
            compared += 1
    assert compared >= 20
