import csv
from pathlib import Path

import numpy as np
import pytest

from sketchtrack.eval.running.protocols import rescaled, sre_starts, starts, tre_rows
from sketchtrack.sequences.datasets.discovery import find_sequences
from sketchtrack.sequences.datasets.layouts import OTB, OTB_ORIGIN
from sketchtrack.sequences.datasets.otb import name_key, otb_targets, with_otb_facts
from sketchtrack.sequences.datasets.sequence import Sequence


def sequence(length, name="clip"):
    plain = Sequence(name, Path(), np.tile([0.0, 0, 10, 10], (length, 1)), Path(), layout=OTB)
    return with_otb_facts(plain, list(range(length))) or plain


def numbers(text):
    return [int(number) for number in text.split(",")]


@pytest.mark.parametrize(
    ("name", "length", "expected"),
    [
        ("clip", 725, "1,38,75,112,149,186,223,261,298,335,372,409,446,484,521,558,595,632,669,706"),
        ("Basketball", 725, "1,55,89,124,158,193,227,262,296,331,365,400,434,469,503,538,572,607,672,706"),
        ("Deer", 71, "1,3,6,9,11,14,17,20,22,25,28,31,33,36,39,42,44,47,50,52"),
        ("clip", 23, "1,2,3,4"),
    ],
)
def test_tre_starts(name, length, expected):
    assert [row + 1 for row in tre_rows(sequence(length, name))] == numbers(expected)


def test_a_clip_too_short_for_tre_still_has_ope():
    assert starts("TRE", sequence(19), (32, 32)) == []
    assert len(starts("OPE", sequence(19), (32, 32))) == 1


def test_no_run_starts_without_truth():
    clip = sequence(23)
    clip.truth[0], clip.truth[2, 0] = np.nan, -1
    assert tre_rows(clip) == [1, 3]
    assert starts("OPE", clip, (32, 32))[0].row == 1


@pytest.mark.parametrize(
    ("box", "size", "expected"),
    [
        (
            "198,214,34,81",
            (576, 432),
            "194,214,34,81 202,214,34,81 198,205,34,81 198,223,34,81 195,206,37,89 198,206,37,89 "
            "195,214,37,89 198,214,37,89 201,222,27,65 200,218,31,73 196,210,37,89 195,206,41,97",
        ),
        (
            "3,200,60,40",
            (320, 240),
            "1,200,60,40 9,200,60,40 3,196,60,40 3,204,60,37 1,196,66,44 3,196,66,44 "
            "1,200,66,41 3,200,66,41 9,204,48,32 6,202,54,36 1,198,66,43 1,196,72,45",
        ),
        (
            "100,50,25,45",
            (320, 240),
            "97,50,25,45 103,50,25,45 100,45,25,45 100,55,25,45 98,46,27,49 100,46,28,49 "
            "98,50,27,50 100,50,28,50 103,55,20,36 101,52,23,41 99,48,28,50 98,46,30,54",
        ),
    ],
)
def test_sre_boxes(box, size, expected):
    runs = sre_starts(0, numbers(box) - OTB_ORIGIN, size)
    assert [list(run.box + OTB_ORIGIN) for run in runs] == [numbers(text) for text in expected.split()]


def test_rescaling_undoes_the_starting_scale():
    run = sre_starts(0, (99, 49, 50, 40), (320, 240))[8]
    assert run.box == (104, 53, 40, 32)
    assert rescaled(np.array([run.box]), run.scale).tolist() == [[99, 49, 50, 40]]
    # From 1: the centre is 105 + 40 / 2 = 125, and 125 - 51.25 / 2 = 99.375. About the true centre it would be 99.875.
    assert (rescaled(np.array([[104.0, 53, 41, 33]]), 0.8) + OTB_ORIGIN).tolist() == [[99, 49, 51, 41]]


def test_tre_starts_equal_the_toolkits(data):
    rows = csv.DictReader((data / "published/otb100_catalogue.tsv").read_text().splitlines(), delimiter="\t")
    listed = {row["name"]: numbers(row["tre_starts"]) for row in rows if row["tre_starts"]}
    at_hand = {target.name: target for target in find_sequences(data / "otb")}
    assert len(listed) == 50
    for name, expected in listed.items():
        target = at_hand.get(name) or sequence(len(otb_targets()[name_key(name)].images), name)
        assert [row + 1 for row in tre_rows(target)] == expected, name
