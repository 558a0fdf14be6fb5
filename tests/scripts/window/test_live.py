import re
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from sketchtrack.box import Box, overlap
from sketchtrack.cli.commands import live
from sketchtrack.cli.window.live_session import LiveSession
from sketchtrack.cli.window.screen import Pointer
from sketchtrack.sequences.edits.backlog import Backlog
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.sidecar import read_info

CLIP = plain_clip(targets=2, frames=200)


class Camera:
    """Has a new frame each time it is asked."""

    name, width, height, fps, count, ended, dropped = "camera", 320, 240, 30, None, False, 0
    is_buffered = is_finished = False

    def __init__(self, frames):
        self._frames = iter(frames)

    def frames(self):
        return self._frames

    def latest(self, wait):
        self.arrival = time.perf_counter()
        return next(self._frames)


@pytest.fixture
def watch(hands):
    def start(frames, boxes=(), seed=0):
        recorded = []
        session = LiveSession(Camera(frames), TrackerChoice(seed=seed), boxes, lambda _, rows: recorded.extend(rows))
        return hands(session), recorded

    return start


def run_to(session, number):
    while session.frame.number < number:
        session.tick()


def test_a_box_drawn_during_a_long_pause_catches_up_with_its_target(watch):
    user, recorded = watch(CLIP.frames())
    user.press(" ")
    for _ in range(100):
        user.session.tick()
    assert user.session.frame.number == 0
    user.drag(CLIP.truth[0, 0])
    user.press(" ")
    run_to(user.session, 110)
    user.session.tracking.finish()
    assert min(overlap(row.box, CLIP.truth[row.frame, 0]) for row in recorded) > 0.6
    assert recorded[-1].frame == 110 and len(recorded) + user.session.tracking.dropped == 111


def test_the_picture_waits_under_a_drag_and_no_frame_is_lost(watch):
    user, recorded = watch(CLIP.frames(), [Box(*CLIP.truth[0, 0])])
    user.controls.handle(Pointer("press", 500, 300))
    for _ in range(10):
        user.session.tick()
    assert user.session.frame.number == 0
    user.controls.handle(Pointer("release", 500, 300))
    run_to(user.session, 15)
    assert [row.frame for row in recorded] == list(range(15))


def test_a_redrawn_box_replaces_that_frames_row_and_ids_are_not_reused(watch):
    user, recorded = watch(CLIP.frames(), [Box(*CLIP.truth[0, 0])])
    run_to(user.session, 3)
    user.click(CLIP.truth[3, 0])
    user.drag(CLIP.truth[3, 1])
    run_to(user.session, 6)
    user.press("delete")
    user.drag(CLIP.truth[6, 0])
    user.session.tracking.finish()
    assert [(row.frame, row.id) for row in recorded if row.keyframe] == [(0, 1), (3, 1), (6, 2)]
    assert len(recorded) == 7 and overlap(recorded[5].box, CLIP.truth[5, 1]) > 0.6


@pytest.mark.parametrize("seed", range(5))
def test_a_second_target_does_not_teach_the_tracker_what_hides_the_first(watch, seed):
    def frames():
        for frame in CLIP.frames():
            if 5 <= frame.number < 15:
                x, y = CLIP.truth[frame.number, 0, :2].astype(int)
                frame.image[y - 5 : y + 45, x - 5 : x + 45] = 90
            yield frame

    user, _ = watch(frames(), [Box(*CLIP.truth[0, 0])], seed)
    run_to(user.session, 12)
    assert user.session.rows[0].lost
    user.drag(CLIP.truth[12, 1])
    run_to(user.session, 40)
    assert overlap([row.box for row in user.session.rows], CLIP.truth[40]).min() > 0.5


def test_the_tracker_is_given_the_sources_times(watch):
    user, recorded = watch((frame._replace(time=frame.number / 5) for frame in CLIP.frames()), [Box(*CLIP.truth[0, 0])])
    run_to(user.session, 30)
    true_speed = 5 * np.hypot(*(CLIP.truth[25, 0] - CLIP.truth[24, 0])[:2])
    assert recorded[25].time == 5 and np.hypot(*recorded[25].velocity) == pytest.approx(true_speed, rel=0.3)


def test_the_camera_is_asked_for_the_size_and_rate(run, monkeypatch):
    asked = {}

    class Capture:
        set, get, release = asked.__setitem__, asked.get, lambda _: None

        def __init__(self, index, *_):
            assert index == 3

        def read(self):
            time.sleep(0.01)
            return True, CLIP.frame(0).image

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(live, "require_display", lambda _: None)
    monkeypatch.setattr(live, "run_window", lambda session, _: run_to(session, 2))
    run("live", 3, "--size", "320x240", "--fps", 15, "--box", "10,10,30,30", "--out", "a.csv")
    assert asked == {cv2.CAP_PROP_FRAME_WIDTH: 320, cv2.CAP_PROP_FRAME_HEIGHT: 240, cv2.CAP_PROP_FPS: 15}
    assert read_info(Path("a.csv")).fps == 15


def test_quitting_on_a_held_picture_records_the_frames_that_came_meanwhile(watch):
    user, recorded = watch(CLIP.frames(), [Box(*CLIP.truth[0, 0])])
    user.session.paused = True
    for _ in range(20):
        user.session.tick()
    user.session.tracking.finish()
    assert [row.frame for row in recorded] == list(range(21))


def test_the_backlog_is_bounded_and_evenly_spaced():
    backlog, image = Backlog(), np.zeros((1080, 1920, 3), np.uint8)
    for number in range(5000):
        backlog.add(Frame(number, 0, image))
    assert 5 < len(backlog) == 5000 - backlog.dropped and len(backlog) * image.nbytes < 100e6
    numbers = [backlog.take().number for _ in range(len(backlog))]
    (stride,) = set(np.diff(numbers))
    assert numbers[0] == 0 and numbers[-1] + stride >= 5000


def test_mistakes_get_one_line_and_write_nothing(refused, serve, monkeypatch):
    monkeypatch.setattr(live, "require_display", lambda _: None)
    assert "sketchtrack play" in refused("live", "clip.mp4")
    assert "nonsense" in refused("live", "--option", "nonsense=1")
    assert "1280x720" in refused("live", "--size", "big")
    monkeypatch.setattr(TrackerChoice, "warm_up", lambda _: None)
    assert "outside" in refused("live", serve().url(), "--box", "500,0,9,9", "--out", "a.csv")
    assert not list(Path().iterdir())


def test_the_benchmark_tracks_its_stream(run, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("sketchtrack.cli.commands.benchmark.live._SIZE", (320, 180))
    total = re.findall(r"^ 0-1 .*", run("benchmark", "live", "--seconds", 1, "--no-window"), re.MULTILINE)[-1].split()
    assert int(total[1]) + int(total[2]) == 31 and float(total[4]) > 0 and float(total[-1]) > 0.5
