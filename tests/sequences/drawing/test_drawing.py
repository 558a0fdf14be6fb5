from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from sketchtrack.box import Box
from sketchtrack.sequences import open_source, render, write_tracks
from sketchtrack.sequences.drawing.figures import draw_path, outline_indices
from sketchtrack.sequences.drawing.overlay import Overlay
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo

GREY = 90


def row(frame, target, x, y, side=10):
    return TrackRow(frame, frame / 30, target, Box(x, y, side, side), 0.9, False, False)


@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 7)), min_size=1, max_size=40), st.text())
def test_nothing_is_drawn_over_a_small_target(cells, label):
    overlay, image = Overlay(dict.fromkeys(range(40), label)), np.full((136, 208, 3), GREY, np.uint8)
    places = [(18 * across, 18 * down) for across, down in cells]
    overlay.draw(image, [row(0, target, 100, 60) for target in range(len(places))])  # so that trails cross the others
    canvas = overlay.draw(image, [row(1, target, *place) for target, place in enumerate(places)])
    assert (canvas != GREY).any()
    for x, y in places:
        assert (canvas[y : y + 10, x : x + 10] == GREY).all()


@pytest.mark.parametrize("box", [Box(0, 0, 10, 10), Box(198, 126, 10, 10), Box(-20, -20, 300, 300)])
def test_a_target_at_the_edge_keeps_its_tag(box):
    rows, image = [row(0, 1, 0, 0)._replace(box=box)], np.zeros((136, 208, 3), np.uint8)
    assert (Overlay().draw(image, rows) != Overlay(tags=False).draw(image, rows)).any(2).sum() > 400


@pytest.fixture
def _recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("frames").mkdir()
    for frame in range(12):
        cv2.imwrite(f"frames/{frame}.png", np.full((120, 240, 3), GREY, np.uint8))
    rows = [row(frame, 1, 10 * frame, 60, 20) for frame in (2, 3, 4, 6, 7, 8, 9)]
    with open_source("frames") as opened:
        write_tracks("t.csv", rows, TrackInfo.of(opened.source, labels={1: "dog"}))


def marks(**options):
    render("t.csv", "out.mp4", force=True, **options)
    with open_source("out.mp4") as video:
        return np.array([np.abs(image.astype(int) - GREY).max(2) > 40 for image in video])


@pytest.mark.usefixtures("_recording")
def test_each_box_is_on_its_own_frame_and_each_extra_can_be_left_out():
    bare = marks(labels=False, trails=False, tags=False)
    assert len(bare) == 8 and not bare[3].any()
    for index in (0, 2, 4, 7):
        assert np.argwhere(bare[index]).mean(0) == pytest.approx((69.5, 10 * (index + 2) + 9.5), abs=1)
    above, behind = np.s_[-1, :54], np.s_[-1, 66:74, :84]
    assert not bare[above].any() and not bare[behind].any()
    trails, labels, tags = marks(labels=False, tags=False), marks(trails=False, tags=False), marks(trails=False)
    assert trails[behind].any() and not trails[above].any()
    assert 0 < labels[above].sum() < tags[above].sum() and not tags[behind].any()


@pytest.mark.usefixtures("_recording")
def test_a_stopped_or_refused_render_leaves_nothing():
    def stop(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        render("t.csv", "out.mp4", progress=stop)
    cv2.imwrite("frames/0.png", np.zeros((120, 240, 3), np.uint8))
    with pytest.raises(ValueError, match="other content"):
        render("t.csv", "out.mp4")
    assert sorted(path.name for path in Path().iterdir()) == ["frames", "t.csv", "t.json"]


def test_a_thinned_line_keeps_its_spikes_and_breaks():
    values = np.random.default_rng(0).random(100_003)
    values[[777, 50_001, 70_007]] = 9, -9, np.nan
    kept = outline_indices(values, 1000)
    assert len(kept) < 1300 and {0, 777, 50_001, 70_007, 100_002} <= set(kept)


def test_a_long_path_is_drawn_in_pieces_that_join():
    axes, points = Figure().subplots(), np.arange(20_000.0).reshape(-1, 2)
    draw_path(axes, points, 1)
    pieces = [line.get_xydata() for line in axes.lines]
    assert len(pieces) > 1
    np.testing.assert_array_equal(np.vstack([points[:1], *(piece[1:] for piece in pieces)]), points)
