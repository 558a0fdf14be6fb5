"""Saving what was learned, and finding the target again from the file."""

import cv2
import numpy as np
import pytest

import sketchtrack
from sketchtrack.box import overlap


@pytest.fixture(scope="module")
def saved(draw, tmp_path_factory):
    tracker, path = sketchtrack.create(), tmp_path_factory.mktemp("saved") / "beetle.npz"
    tracker.init(draw((60, 100)), (40, 80, 40, 40))
    for n in range(30):
        tracker.update(draw((60 + 2 * n, 100)))
    tracker.save(path)
    return path


@pytest.mark.parametrize("scale", [0.75, 1, 1.5])
def test_it_is_found_elsewhere_on_frames_of_another_size(draw, saved, scale):
    tracker, image = sketchtrack.load(saved), cv2.resize(draw((320, 170), (90, 60)), None, fx=scale, fy=scale)
    last = [tracker.update(image) for _ in range(15)][-1]
    assert not last.lost and overlap(last.box, scale * np.array((300, 150, 40, 40))) > 0.6


def test_a_scene_without_it_is_never_claimed(draw, saved):
    tracker = sketchtrack.load(saved)
    assert all(tracker.update(draw(None, (118, 100))).lost for _ in range(25))


def test_the_file_is_small_and_holds_no_pickle(saved):
    with np.load(saved, allow_pickle=False) as arrays:
        assert all(arrays[name].dtype != object for name in arrays)
    assert saved.stat().st_size < 300_000


def test_several_targets_keep_their_ids(draw, tmp_path):
    tracker, image = sketchtrack.create_multi(), draw((60, 100), (300, 100))
    tracker.remove(tracker.add(image, (0, 0, 20, 20)))
    for x in (40, 280):
        tracker.add(image, (x, 80, 40, 40))
    tracker.save(tmp_path / "two.npz")
    tracker, image = sketchtrack.load(tmp_path / "two.npz"), draw((300, 160), (100, 60))
    last = [tracker.update(image) for _ in range(15)][-1]
    assert overlap([last[2].box, last[3].box], [(280, 140, 40, 40), (80, 40, 40, 40)]).min() > 0.6
    assert tracker.add(image, (0, 0, 20, 20)) == 4


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("targets_version", 9, "version 9"), ("1/geometry", [32, 9, 9, 900, 10], "900"), ("1/means", np.nan, "finite")],
)
def test_a_damaged_or_newer_file_is_refused_with_the_cause(saved, tmp_path, name, value, cause):
    with np.load(saved) as arrays:
        np.savez(tmp_path / "bad.npz", **{**arrays, name: value})
    with pytest.raises(ValueError, match=cause):
        sketchtrack.load(tmp_path / "bad.npz")
