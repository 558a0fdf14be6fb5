import os
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from sketchtrack.box import Box
from sketchtrack.cli.window.layout import first_size
from sketchtrack.cli.window.screen import Pointer, Screen, key_name
from sketchtrack.cli.window.timeline import STATE_COLOURS, draw_timeline
from sketchtrack.sequences.edits.track import State
from sketchtrack.sequences.edits.work_file import snapshot_of
from sketchtrack.sequences.sources.source import Frame, Recording
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks


class Still(Recording):
    def __init__(self, image):
        self.image, self.name, self.fps, self.count = image, "still", 30, 5
        self.height, self.width = image.shape[:2]

    def frame(self, number):
        return Frame(number, number / 30, self.image) if 0 <= number < 5 else None


@pytest.mark.parametrize("size", [(3840, 2160), (1080, 1920), (33, 21), (4000, 3)])
def test_any_frame_fits_a_small_screen_and_any_window_is_drawn(player, size):
    assert np.all(np.array(first_size(*size, has_timeline=True)) <= (1366, 740))
    user = player(Still(np.full(size[::-1], 3000, np.uint16)))
    for window in ((1, 1), (700, 300), (2000, 1000)):
        user.controls.resize(window)
        for key in "m?z":
            user.press(key)
            assert user.paint().shape[1::-1] == user.controls.layout.size


def test_boxes_are_in_source_pixels_when_scaled_down_and_when_zoomed(player):
    image = np.zeros((2160, 3840, 3), np.uint8)
    image[1500:1540, 3000:3060] = (0, 0, 200)
    user = player(Still(image))
    for tolerance in (4, 1.5, 0.5):
        canvas = user.paint()
        down, across = np.nonzero(np.abs(canvas.astype(int) - (0, 0, 200)).max(2) < 100)
        inside = down < user.controls.layout.timeline.top
        (left, right), (top, bottom) = (
            (int(axis[inside].min()), int(axis[inside].max()) + 1) for axis in (across, down)
        )
        for event in (Pointer("press", left, top), Pointer("release", right, bottom)):
            user.controls.handle(event)
        np.testing.assert_allclose(user.session.rows[0].box, (3000, 1500, 60, 40), atol=tolerance)
        user.press("u", "z")


def test_a_bare_click_adds_nothing_and_a_drag_stops_at_the_edge(player):
    user = player(plain_clip())
    user.drag((50, 50, 0, 0))
    user.drag((50, 50, 100, 0))
    assert not user.session.rows
    user.drag((300, 200, 500, 500))
    np.testing.assert_allclose(user.session.rows[0].box, (300, 200, 20, 40), atol=0.5)


def test_clicks_reach_nested_boxes_and_one_that_has_left_the_frame(player):
    boxes = Box(10, 10, 200, 200), Box(50, 50, 20, 20), Box(500, 100, 20, 20)
    user = player(plain_clip(), [TrackRow.given(0, 0, index, box) for index, box in enumerate(boxes, 1)])
    picked = []
    for point in ((60, 60), (60, 60), (316, 98), (280, 220)):
        user.click((*point, 0, 0))
        picked.append(user.session.selected)
    assert picked == [2, 1, 3, None]


def test_each_button_does_what_its_key_does(player):
    user = player(plain_clip())
    buttons = {key.action: area for key, area in user.controls.layout.buttons.items()}
    for action in ("step", "step", "step_back", "help", "quit"):
        user.controls.handle(Pointer("press", buttons[action].left + 5, buttons[action].top + 5))
    assert user.session.frame.number == 1 and user.controls.quitting and "method" in buttons


@pytest.mark.parametrize("tracker", ["default", "particles", "sml-lego"])
def test_the_method_is_drawn_round_the_target(player, tracker):
    clip = plain_clip(frames=3)
    user = player(clip, tracker=tracker)
    user.drag(clip.truth[0, 0])
    user.press(" ")
    plain = user.paint()
    user.press("m")
    layout = user.controls.layout
    changed = (user.paint() != plain).any(2)[layout.picture.slices]
    x, y, w, h = (clip.truth[2, 0] * layout.scale).astype(int)
    assert changed[y : y + h, x : x + w].sum() > 100


def test_one_lost_frame_shows_on_a_long_timeline(player):
    rows = [TrackRow(frame, 0, 1, Box(0, 0, 5, 5), 0.9, frame == 30_001, False) for frame in range(50_000)]
    layout, canvas = player(plain_clip()).controls.layout, np.zeros((736, 1024, 3), np.uint8)
    draw_timeline(canvas, layout.timeline, snapshot_of(Tracks.of(rows), None), 50_000, 0, None)
    (x,) = np.flatnonzero((canvas == STATE_COLOURS[State.LOST]).all(2).any(0))
    assert layout.frame_at(x, 50_000) <= 30_001 < layout.frame_at(x + 1, 50_000)


@pytest.fixture
def mac_screen(monkeypatch):
    """A window on a stand-in for OpenCV's Cocoa backend, and its mouse callback."""
    callbacks = []
    for name in ("namedWindow", "resizeWindow", "waitKeyEx"):
        monkeypatch.setattr(cv2, name, lambda *_: -1)
    monkeypatch.setattr(cv2, "setMouseCallback", lambda _, callback: callbacks.append(callback))
    monkeypatch.setattr("sketchtrack.cli.window.screen.sys", SimpleNamespace(platform="darwin"))
    return Screen("test", (640, 480)), callbacks[0]


def test_minimising_on_macos_does_not_quit(mac_screen, monkeypatch):
    for visible in (1, 0, 1):
        monkeypatch.setattr(cv2, "getWindowProperty", lambda *_, visible=visible: visible)
        assert not mac_screen[0].closed


def test_a_release_that_macos_drops_ends_the_drag_where_it_left_the_picture(mac_screen):
    screen, mouse = mac_screen
    mouse(cv2.EVENT_LBUTTONDOWN, 10, 10, cv2.EVENT_FLAG_LBUTTON, None)
    mouse(cv2.EVENT_MOUSEMOVE, 639, 50, cv2.EVENT_FLAG_LBUTTON, None)
    mouse(cv2.EVENT_MOUSEMOVE, 300, 300, 0, None)
    assert screen.events(0) == [("press", 10, 10), ("move", 639, 50), ("release", 639, 50), ("move", 300, 300)]


def test_keys_of_each_system():
    codes = {-1: None, 0xFFE1: None, 81: "q", 0x100071: "q", 0x10FF51: "left", 0x250000: "left", 0xFFAB: "+", 63: "?"}
    assert {code: key_name(code) for code in codes} == codes


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("command", [["live"], ["play", "clip.mp4"]])
def test_without_a_display_one_line_points_to_track(refused, monkeypatch, command):
    for name in {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ):
        monkeypatch.delenv(name)
    assert "`sketchtrack track` works without one" in refused(*command)
