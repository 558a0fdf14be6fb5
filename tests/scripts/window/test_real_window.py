"""The real programs in a real window: Xvfb is the display, and xdotool the user."""

import os
import shutil
import signal
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sketchtrack.box import overlap
from sketchtrack.cli.window.keys import KEYS
from sketchtrack.cli.window.layout import WindowLayout
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.drawing.overlay import target_colour
from sketchtrack.sequences.sources.video import count_packets
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.track_file import read_tracks

BOX = ["x", "y", "w", "h"]

pytestmark = pytest.mark.skipif(
    not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool (apt install xvfb xdotool)"
)


@pytest.fixture(scope="module")
def display(tmp_path_factory):
    """The environment for a display of our own, and the file that holds its pixels."""
    folder = tmp_path_factory.mktemp("display")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x900x24", "-nolisten", "tcp", "-noreset", "-fbdir"]
    processes = [subprocess.Popen([*command, folder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)]
    env = {**os.environ, "DISPLAY": f":{int(processes[0].stdout.readline())}", "no_proxy": "127.0.0.1"}
    for name in ("WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        env.pop(name, None)
    if shutil.which("openbox"):
        processes.append(subprocess.Popen(["openbox"], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
    yield env, folder / "Xvfb_screen0"
    for process in reversed(processes):
        with process:
            process.terminate()


class User:
    def __init__(self, process, display, frame_size, wait_until):
        self.process, (self._env, self._pixels), self._wait = process, display, wait_until
        self._frame_size, self._is_play = frame_size, "play" in process.args
        self._id = wait_until(self._find_window, 240)  # a cold cache compiles first
        wait_until(lambda: self.picture().std() > 10)
        self.do("windowfocus", "--sync", self._id)
        wait_until(self._is_settled)
        self.point(5, 5)

    def _is_settled(self):
        """A new window is still moved and sized after it shows, which would take it from under the pointer."""
        before = self.do("getwindowgeometry", self._id)
        time.sleep(1)
        return self.do("getwindowgeometry", self._id) == before

    def do(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, env=self._env, capture_output=True, text=True, timeout=30).stdout

    def _find_window(self):
        if self.process.poll() is not None:
            errors = self.process.stderr.read()
            if "headless build" in errors:
                pytest.skip("this OpenCV has no windows")
            pytest.fail(errors)
        return self.do("search", "--onlyvisible", "--name", "^sketchtrack (live|play|demo)").strip()

    @property
    def layout(self):
        shape = dict(line.split("=") for line in self.do("getwindowgeometry", "--shell", self._id).split())
        actions = {key.action for key in KEYS} if self._is_play else {"pause", "remove", "method", "help", "quit"}
        return WindowLayout((int(shape["WIDTH"]), int(shape["HEIGHT"])), self._frame_size, actions)

    def screen(self):
        content = self._pixels.read_bytes()  # XWD: a header, a colour map, then BGRA
        header = struct.unpack(">20I", content[:80])
        return np.frombuffer(content, np.uint8, offset=header[0] + 12 * header[19]).reshape(900, 1366, 4)[..., :3]

    def picture(self):
        """The middle of the display, which the window's picture covers wherever the window was put."""
        return self.screen()[200:500:2, 300:800:2]

    def sees(self, target):
        return (self.screen() == target_colour(target)).all(2).sum() > 1000

    def point(self, x, y):
        self.do("mousemove", "--window", self._id, round(x), round(y))

    def point_in_frame(self, x, y):
        layout = self.layout
        self.point(layout.picture.left + x * layout.scale, layout.picture.top + y * layout.scale)

    @contextmanager
    def moving_the_pointer(self):
        moves = " ".join(f"mousemove --window {self._id} {100 + step % 200} 100 sleep 0.0002" for step in range(8000))
        with subprocess.Popen(["xdotool", *moves.split()], env=self._env) as mover:
            try:
                time.sleep(0.5)
                yield
            finally:
                mover.kill()

    def answered(self, *words):
        """Act, and wait until the window shows it, as a person would."""
        before = self.screen()
        self.do(*words)
        self._wait(lambda: not np.array_equal(self.screen(), before))
        time.sleep(0.1)

    def press(self, *keys):
        for key in keys:
            self.answered("key", key)

    def drag(self, box):
        x, y, w, h = box
        self.point_in_frame(x + w, y + h)  # backwards, which must work too
        self.do("mousedown", 1)
        self.point_in_frame(x, y)
        self.answered("mouseup", 1)

    def click(self, box):
        self.point_in_frame(box[0] + box[2] / 2, box[1] + box[3] / 2)
        self.answered("click", 1)

    def quit(self, key="q"):
        self.do("key", key)
        printed, errors = self.process.communicate(timeout=60)
        assert self.process.returncode == 0 and "Traceback" not in errors and "Qt" not in errors, errors
        return printed + errors


@pytest.fixture
def open_window(launch, display, wait_until):
    def start(*arguments, size=(320, 240)):
        return User(launch(*arguments, env=display[0]), display, size, wait_until)

    return start


def saved(path="tracks.csv"):
    return read_tracks(Path(path)) if Path(path).exists() else []


def test_play_drag_track_correct_and_quit(open_window, footage, wait_until):
    truth = footage.clip.truth
    user = open_window("play", footage.path)
    user.drag(truth[0, 0])
    user.press("space")
    wait_until(lambda: len(saved()) == 40)
    user.press("2", "0", "Return")
    user.click(truth[20, 0])
    user.drag(truth[20, 1])  # onto the other ladybird, so that re-tracking is plain to see
    assert "Wrote tracks.csv" in user.quit()
    table = pd.read_csv("tracks.csv")
    assert table.frame.tolist() == list(range(40)) and set(table.id) == {1}
    assert table.frame[table.keyframe == 1].tolist() == [0, 20]
    np.testing.assert_allclose(table[BOX][:1], truth[:1, 0], atol=1)  # in the source's pixels, not the window's
    fits = overlap(table[BOX], np.concatenate([truth[:20, 0], truth[20:, 1]]))
    assert fits[20:].min() > 0.6 and table.confidence[1:20].min() < DOUBT  # between two keyframes that disagree
    assert (table.confidence[fits < 0.5] < DOUBT).all()


@pytest.mark.slow
def test_a_kill_keeps_the_last_edit_and_the_file_that_was_opened(open_window, run, footage, wait_until):
    run("track", footage.path, "--box", footage.box(), "--box", footage.box(0, 1), "--out", "first.csv")
    original = Path("first.csv").read_bytes()
    user = open_window("play", footage.path, "--tracks", "first.csv")
    timeline = user.layout.timeline
    user.point(timeline.left + timeline.width * 24.5 / 40, timeline.top + 20)
    user.answered("click", 1)
    for key in ("Right", "Right", "Left", "s"):
        time.sleep(0.5)  # of two keys between two of its polls, OpenCV keeps only the last
        user.press(key)
    wait_until(lambda: list(saved("first-edit1.csv")) not in ([], list(saved("first.csv"))))  # it begins as a copy
    user.process.kill()
    assert Path("first.csv").read_bytes() == original
    swapped = [row._replace(id=3 - row.id) if row.frame >= 25 else row for row in saved("first.csv")]
    swapped = [row._replace(keyframe=True, confidence=1.0) if row.frame == 25 else row for row in swapped]
    assert list(saved("first-edit1.csv")) == sorted(swapped)


@pytest.mark.slow
def test_live_drags_pauses_and_outlasts_a_stall_and_a_restart(open_window, serve, wait_until):
    server, box = serve(), plain_clip(size=(160, 120)).truth[0, 0]
    user = open_window(
        "live", server.url(), "--out", "tracks.csv", "--video", "seen.avi", "--timeout", 1, size=(160, 120)
    )

    def grows():
        before = len(saved())
        wait_until(lambda: len(saved()) > before + 10)

    def stands_still():
        before = len(saved())
        time.sleep(0.5)
        return len(saved()) == before

    user.drag(box)
    grows()
    assert user.sees(1) and not user.sees(2)
    user.press("space")
    wait_until(stands_still)
    user.drag((20, 70, 30, 30))
    wait_until(lambda: user.sees(2))
    user.press("space")
    grows()
    server.stalled = True
    wait_until(stands_still)
    time.sleep(1)
    server.stalled = False
    grows()
    server.stop()
    wait_until(stands_still)
    user.click((20, 70, 30, 30))  # the window works while nothing arrives
    user.press("Delete")
    wait_until(lambda: not user.sees(2))
    server = serve(server.port)
    grows()
    server.stalled = True
    said = user.quit("Escape")
    table = pd.read_csv("tracks.csv")
    first = table[table.id == 1]
    assert table.keyframe.groupby(table.id).sum().to_dict() == {1: 1, 2: 1}
    assert overlap(first[BOX], box).min() > 0.6 and first.frame.is_monotonic_increasing
    assert table.frame[table.id == 2].max() < first.frame.max() - 10
    assert count_packets(Path("seen.avi")) >= len(first)
    assert "is back" in said and "hunter2" not in said + Path("tracks.json").read_text()


@pytest.mark.skipif(not shutil.which("openbox"), reason="a close button needs a window manager (apt install openbox)")
def test_the_close_button_quits_and_saves(open_window, footage):
    user = open_window("play", footage.path, "--start", 7)
    user.drag(footage.clip.truth[7, 0])
    user.quit("alt+F4")  # which sends the window what its close button does
    assert [(row.frame, row.keyframe) for row in saved()] == [(7, True)]


@pytest.mark.parametrize("name", ["SIGINT", pytest.param("SIGTERM", marks=pytest.mark.slow)])
def test_ctrl_c_in_live_leaves_whole_outputs_while_the_pointer_moves(open_window, serve, wait_until, name):
    user = open_window(
        "live", serve().url("rtsp"), "--box", "20,70,30,30", "--out", "tracks.csv", "--video", "seen.mp4"
    )
    wait_until(lambda: len(saved()) > 5)
    with user.moving_the_pointer():
        user.process.send_signal(getattr(signal, name))
        assert user.process.wait(60) == 130
    assert count_packets(Path("seen.mp4")) == len(saved())
