import re
import time
from pathlib import Path

import numpy as np
import pytest

from sketchtrack.box import Box, overlap
from sketchtrack.cli.commands import live
from sketchtrack.cli.tracking.following import ManyTargets
from sketchtrack.cli.window.backlog import Backlog
from sketchtrack.cli.window.follower import Choice
from sketchtrack.cli.window.live_session import LiveSession
from sketchtrack.cli.window.screen import Pointer
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.synthetic.clips import plain_clip

CLIP = plain_clip(targets=2, frames=200)


class Camera:
    """Has a new frame each time it is asked."""

    name, width, height, fps, count, ended, dropped = "camera", 320, 240, 30, None, False, 0

    def __init__(self, frames):
        self._frames = iter(frames)

    def frames(self):
        return self._frames

    def latest(self, wait):
        self.arrival = time.perf_counter()
        return next(self._frames)


@pytest.fixture
def watch(hands):
    def start(frames, boxes=()):
        recorded = []
        session = LiveSession(Camera(frames), Choice("default", 0, {}), boxes, lambda _, rows: recorded.extend(rows))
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
    user.session.finish()
    assert min(overlap(row.box, CLIP.truth[row.frame, 0]) for row in recorded) > 0.6
    assert recorded[-1].frame == 110 and len(recorded) + user.session.dropped == 111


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
    user.session.finish()
    assert [(row.frame, row.id) for row in recorded if row.keyframe] == [(0, 1), (3, 1), (6, 2)]
    assert len(recorded) == 7 and overlap(recorded[5].box, CLIP.truth[5, 1]) > 0.6


def test_a_second_target_does_not_teach_the_tracker_what_hides_the_first(watch, monkeypatch):
    def frames():
        for frame in CLIP.frames():
            if 5 <= frame.number < 15:
                frame.image[:] = 90
            yield frame

    user, _ = watch(frames(), [Box(*CLIP.truth[0, 0])])
    run_to(user.session, 12)
    assert user.session.rows[0].lost
    placed = {}
    monkeypatch.setattr(ManyTargets, "place", lambda _, target, image, box: placed.update({target: (image, box)}))
    user.drag((250, 180, 30, 30))
    (shown,) = (number for number in (2, 3, 4) if np.array_equal(placed[1][0], CLIP.frame(number).image))
    assert list(placed) == [1, 2] and overlap(placed[1][1], CLIP.truth[shown, 0]) > 0.7


def test_a_change_of_size_stops_the_run_with_its_rows(watch):
    frames = (frame._replace(image=frame.image[:100]) if frame.number == 4 else frame for frame in CLIP.frames())
    user, recorded = watch(frames, [Box(*CLIP.truth[0, 0])])
    with pytest.raises(ValueError, match="frame 4: the frame size changed"):
        run_to(user.session, 9)
    user.session.finish()
    assert len(recorded) == 4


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
    monkeypatch.setattr(Choice, "warm_up", lambda _: None)
    assert "outside" in refused("live", serve().url(), "--box", "500,0,9,9", "--out", "a.csv")
    assert not list(Path().iterdir())


def test_the_benchmark_tracks_its_stream(run, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("sketchtrack.cli.commands.benchmark.live._SIZE", (320, 180))
    total = re.findall(r"^ 0-1 .*", run("benchmark", "live", "--seconds", 1, "--no-window"), re.MULTILINE)[-1].split()
    assert int(total[1]) + int(total[2]) == 31 and float(total[4]) > 0 and float(total[-1]) > 0.5
