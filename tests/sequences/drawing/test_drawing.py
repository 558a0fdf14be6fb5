from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import findSystemFonts
from matplotlib.ft2font import FT2Font

from sketchtrack.box import Box
from sketchtrack.sequences import open_source, read_tracks, render, write_tracks
from sketchtrack.sequences.drawing import fonts
from sketchtrack.sequences.drawing.colours import target_colour, target_hex
from sketchtrack.sequences.drawing.figures import draw_path, outline_indices, save_figure
from sketchtrack.sequences.drawing.overlay import Overlay
from sketchtrack.sequences.drawing.trajectory_plot import trajectory_figure
from sketchtrack.sequences.outlines.outline_file import Outlines, write_outlines
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.stored import StoredTracks

GREY = 90


def row(frame, target, x, y, side=10):
    return TrackRow(frame, frame / 30, target, Box(x, y, side, side), 0.9, False, False)


@pytest.mark.filterwarnings("ignore:no font")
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


@pytest.mark.usefixtures("_recording")
def test_an_outline_moves_with_its_box_until_its_row_is_changed():
    rows, bare = read_tracks("t.csv"), {"labels": False, "trails": False, "tags": False}
    triangle = np.array([[22.0, 62], [38, 62], [22, 78]])
    write_outlines(Path("t.csv"), Outlines.of([(1, 2, rows[0].box, [triangle])]))
    drawn, plain = marks(**bare), marks(**bare, outlines=False)
    for index in (0, 2, 7):
        middle = np.s_[index, 68:72, 10 * index + 28 : 10 * index + 32]
        assert drawn[middle].any() and not plain[middle].any()
    rows.box[0, 0] += 1
    write_tracks("t.csv", rows)
    assert not marks(**bare)[7, 68:72, 98:102].any()


def test_a_target_has_one_colour_in_videos_and_figures():
    rows = [row(0, target, 50 * place, 40, 40) for place, target in enumerate((3, 7, 12))]
    canvas = Overlay(tags=False).draw(np.zeros((136, 208, 3), np.uint8), rows)
    figure = trajectory_figure(StoredTracks(Path("t.csv"), Tracks.of(rows), None))
    in_figure = [np.multiply(to_rgb(line.get_color()), 255).round().tolist() for line in figure.legends[0].get_lines()]
    assert [canvas[40, 50 * place + 20, ::-1].tolist() for place in range(3)] == in_figure[:3]
    assert len(set(map(target_colour, range(1, 11)))) == 10 and target_hex(11) == target_hex(1)


WORDS = ["鱼 鳥", "さ カ", "물 새", "ж ф", "س ع", "ד ג", "म छ", "ป ล", "ዓ ሣ", "மீ ன"]


def skip_without_fonts_for(text):
    fonts = [FT2Font(path) for path in findSystemFonts() if "LastResort" not in path]
    if not all(any(font.get_char_index(ord(letter)) for font in fonts) for letter in text):
        pytest.skip(f"no font is installed for {text!a}")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pair", WORDS)
def test_labels_of_any_script_are_drawn_in_videos(pair):
    skip_without_fonts_for(pair)
    image = np.zeros((136, 208, 3), np.uint8)
    first, second = (Overlay({1: text}, tags=False).draw(image, [row(0, 1, 60, 60, 40)]) for text in pair.split())
    assert (first != second).any(2).sum() > 20


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_labels_of_any_script_are_drawn_in_figures(suffix, tmp_path):
    skip_without_fonts_for(label := "".join(WORDS).replace(" ", ""))
    rows, info = Tracks.of([row(0, 1, 0, 0), row(1, 1, 9, 9)]), TrackInfo("clip.mp4", 320, 240, 30, labels={1: label})
    figure = trajectory_figure(StoredTracks(Path("鱼.csv"), rows, info))
    save_figure(figure, tmp_path / f"plot.{suffix}", 50)
    figure.savefig(tmp_path / f"again.{suffix}", dpi=50)  # matplotlib warns of each letter that its fonts lack


def test_a_letter_that_no_font_has_gets_one_warning_that_names_the_label(monkeypatch):
    monkeypatch.setattr(fonts, "_family_with", lambda letter: None)
    overlay, image = Overlay({1: "ꙮꙮ eyes"}), np.zeros((136, 208, 3), np.uint8)
    with pytest.warns(UserWarning, match="ꙮꙮ eyes.*fonts-noto") as caught:
        for confidence in (0.5, 0.6):
            overlay.draw(image, [row(0, 1, 60, 60, 40)._replace(confidence=confidence)])
    assert len(caught) == 1


@pytest.mark.usefixtures("_recording")
def test_a_chosen_colour_reaches_videos_and_figures():
    stored = StoredTracks.of("t.csv")
    stored = replace(stored, info=replace(stored.info, colours={1: "#0000c0"}))
    assert trajectory_figure(stored).legends[0].get_lines()[0].get_color() == "#0000c0"
    render(stored, "out.mp4")
    with open_source("out.mp4") as video:
        assert (np.abs(next(iter(video)).astype(int) - (192, 0, 0)).max(2) < 40).sum() > 300
