from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Shape

from sketchtrack.box import Box
from sketchtrack.frames import FrameFormat
from sketchtrack.refining.crops import FrameCropper
from sketchtrack.refining.polygons import polygons_of, without_specks
from sketchtrack.sequences.outlines.outline_file import (
    Outlines,
    as_one_polygon,
    outlines_path,
    polygons_area,
    read_outlines,
    write_outlines,
)
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks


def filled(polygons, shape):
    centres = np.argwhere(np.ones(shape))[:, ::-1] + (0.501, 0.5003)
    return np.any([Shape(polygon).contains_points(centres) for polygon in polygons], 0).reshape(shape)


def test_a_polygon_runs_along_the_edges_of_pixels():
    mask = np.zeros((9, 8), bool)
    mask[2:, 3:7] = True
    (polygon,) = polygons_of(mask)
    assert sorted(polygon.tolist()) == [[3, 2], [3, 9], [7, 2], [7, 9]] and polygons_of(mask & False) == []


@given(st.integers(0, 10_000))
def test_polygons_give_their_mask_back_with_its_holes_and_parts(seed):
    field = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(96, 96)), (0, 0), 6)
    mask = without_specks(field > np.quantile(field, 0.35))
    polygons = polygons_of(mask)
    for form in (polygons, [as_one_polygon(polygons)]):
        assert (filled(form, mask.shape) != mask).mean() < 0.02
        assert polygons_area(form) == pytest.approx(mask.sum(), rel=0.02)


@given(st.floats(-30, 290), st.floats(-30, 190), st.floats(40, 200), st.floats(40, 200))
def test_a_box_survives_the_way_into_a_crop_and_through_another(x, y, w, h):
    image, box = np.zeros((200, 300), np.uint8), Box(x, y, w, h)
    picture = FrameCropper(image, FrameFormat.of(image))
    near, far = picture.crop(box, 0.5, 224), picture.crop(box, 2, 320)
    mask = near.mask(near.taken_from(far, far.inside(box).astype(np.float32) - 0.5))
    found = near.box(mask)
    corners = [found.x, found.y, found.x + found.w, found.y + found.h]
    assert corners == pytest.approx(np.clip([x, y, x + w, y + h], 0, [300, 200] * 2), abs=1.6)
    assert not near.cuts(mask) or max(w, h) > 4 * min(w, h)


def test_frames_of_any_depth_and_channels_give_one_crop():
    grey = np.random.default_rng(0).integers(0, 256, (80, 90), np.uint8)
    forms = grey, grey[..., None], np.dstack([grey] * 4), grey.astype(np.uint16) * 257, grey / 255
    crops = [FrameCropper(form, FrameFormat.of(form)).crop(Box(20, 20, 30, 30), 1, 224).pixels for form in forms]
    assert all(crop.shape == (224, 224, 3) and np.abs(crop.astype(int) - crops[0]).max() <= 3 for crop in crops)


BOX = Box(1, 2, 30, 40)


@given(
    st.dictionaries(
        st.tuples(st.integers(0, 2**31 - 1), st.integers(0, 2**31 - 1)), st.lists(st.integers(3, 6), max_size=3)
    )
)
def test_each_row_finds_its_own_outline_in_a_stored_file(tmp_path_factory, sizes):
    path, rng = tmp_path_factory.mktemp("outlines") / "t.csv", np.random.default_rng(0)
    given = {key: [rng.integers(0, 999, (count, 2)) / 4 for count in counts] for key, counts in sizes.items()}
    write_outlines(path, Outlines.of((*key, BOX, polygons) for key, polygons in given.items()))
    outlines, rows = read_outlines(path), Tracks.of(TrackRow.given(frame, 0, target, BOX) for target, frame in given)
    for row, at in zip(rows, outlines.indices(rows), strict=True):
        wanted = [polygon.tolist() for polygon in given[row.id, row.frame]]
        assert [polygon.tolist() for polygon in (outlines.polygons(at) if at >= 0 else [])] == wanted
        assert not wanted or len(outlines.shown(row, lambda frame, target: BOX)) == len(wanted)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"first_point": np.array([0, 9])}, "damaged"),
        ({"points": np.full((3, 2), np.nan)}, "damaged"),
        ({"id": np.array(["one"])}, "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(tmp_path, change, cause):
    outlines = Outlines.of([(1, 0, BOX, [np.eye(3, 2)])])
    np.savez(outlines_path(tmp_path / "t.csv"), **vars(outlines) | {"format_version": 1} | change)
    with pytest.raises(ValueError, match=rf"t\.outlines\.npz.*{cause}"):
        read_outlines(Path(tmp_path, "t.csv"))
