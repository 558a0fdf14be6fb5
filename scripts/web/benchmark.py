"""The editor's speed as a user meets it: a real server, and times taken in a real browser's page."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from sketchtrack.eval.benchmarks.loopback_camera import looping_clip
from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.running.runner import Progress
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.sources.libav import av
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, write_info
from sketchtrack.sequences.tracks.track_file import write_tracks

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

_SIZE, _FPS = (1920, 1080), 30
_TARGETS, _LONG_TARGETS = 20, 10
_NOISE = 2  # levels; a clean drawing would take no time to decode
_PLAY_SECONDS = 10
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# No name resolves, so that neither the browser nor the page can use a network.
_OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-quic"]

# Each move is made as soon as the last has been drawn. The canvas names the frame that it has drawn.
_TIME_MOVES = """async (moves) => {
  const [canvas, field, times] = [document.getElementById("picture"), document.querySelector("input.frame"), []];
  for (const [key, frame] of moves) {
    const began = performance.now();
    if (key) document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    else for (const kind of ["input", "blur"]) Object.assign(field, { value: frame }).dispatchEvent(new Event(kind));
    while (canvas.dataset.frame !== String(frame)) {
      await new Promise((resolve) => new MutationObserver((_, observer) => resolve(observer.disconnect()))
        .observe(canvas, { attributes: true }));
    }
    times.push(performance.now() - began);
  }
  return times;
}"""
_COUNT_FRAMES = """async (seconds) => {
  const [canvas, drawn] = [document.getElementById("picture"), new Map()];
  new MutationObserver(() => drawn.has(canvas.dataset.frame) || drawn.set(canvas.dataset.frame, performance.now()))
    .observe(canvas, { attributes: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: " ", bubbles: true }));
  await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  return [...drawn].slice(1).map(([frame, time]) => [Number(frame), time / 1000]);
}"""


def find_chromium() -> str | None:
    """The browser to drive, or None if it or Playwright is missing."""
    return next(filter(None, map(shutil.which, _BROWSERS)), None) if find_spec("playwright") else None


@contextmanager
def chromium() -> Iterator["Browser"]:
    """A headless browser that reaches only this machine."""
    if (program := find_chromium()) is None:
        raise OSError("this needs Chromium or Chrome on the PATH, and Playwright: pip install playwright")
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=program, args=_OFFLINE)) as browser,
    ):
        yield browser


def time_editor(
    minutes: float, long_minutes: float, repeats: int, progress: Progress, size: tuple[int, int] = _SIZE
) -> Printout:
    """Step, jump and play in one drawn video with 20 targets, and open another with 10.

    Args:
        minutes, long_minutes: The two videos' lengths.
        repeats: How many steps each way, and how many jumps.
        progress: Is told each stage.
        size: Of the videos.
    """
    with chromium() as browser, tempfile.TemporaryDirectory() as scratch:
        folder, length = Path(scratch), round(minutes * 60 * _FPS)
        truth = _draw_loop(loop := folder / ".loop.mp4", size, progress)
        progress("Writing long videos and their tracks", 0, 1)
        _write_work(folder / "short.mp4", loop, truth, length)
        _write_work(folder / "long.mp4", loop, truth[:, :_LONG_TARGETS], round(long_minutes * 60 * _FPS))
        megabits = loop.stat().st_size * 8e-6 * _FPS / len(truth)
        TrackerChoice().warm_up()  # or on a first run, the server would be compiling meanwhile
        progress("Timing", 0, 1)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        with _server(folder) as url:
            opening = _open(page, url, "long.mp4", _LONG_TARGETS)
            page.goto("about:blank")
        with _server(folder) as url:
            reopening = _open(page, url, "long.mp4", _LONG_TARGETS)
            _open(page, url, "short.mp4", _TARGETS)
            jumps = np.random.default_rng(0).choice(np.arange(1, length), repeats, replace=False).tolist()
            moves = {
                "step on": [("f", frame + 1) for frame in range(repeats)],
                "step back": [("d", frame) for frame in reversed(range(repeats))],
                "jump": [("", frame) for frame in jumps],
            }
            times = {name: page.evaluate(_TIME_MOVES, each) for name, each in moves.items()}
            page.evaluate(_TIME_MOVES, [("", 0)])
            frames, seconds = np.array(page.evaluate(_COUNT_FRAMES, min(_PLAY_SECONDS, length / _FPS / 2))).T
    heads = {"median ms": 50, "95% ms": 95, "worst ms": 100}
    rows = [
        {"move": name} | {head: f"{np.percentile(each, share):.0f}" for head, share in heads.items()}
        for name, each in times.items()
    ]
    rate, left_out = (len(frames) - 1) / np.ptp(seconds), np.ptp(frames) + 1 - len(frames)
    return Printout.of(
        f"{minutes:g} minutes of {size[0]}x{size[1]} H.264 at {megabits:.1f} Mbit/s, with {_TARGETS} targets",
        rows,
        f"Playing drew {rate:.1f} frames a second of {_FPS}, and left out {left_out:.0f}.",
        f"{long_minutes:g} minutes with {_LONG_TARGETS} targets opened in {opening:.2f} s, then in {reopening:.2f} s.",
    )


def _draw_loop(path: Path, size: tuple[int, int], progress: Progress) -> np.ndarray:
    """Write a clip that repeats without a jump, and give its true boxes."""
    clip = replace(looping_clip(_TARGETS, (size[0] // 2, size[1] // 2)), noise=_NOISE)
    with closing(VideoWriter(path, *size, _FPS)) as writer:
        for frame in clip.frames():
            progress("Drawing", frame.number, len(clip.truth))
            writer.write(cv2.resize(frame.image, size))
    return clip.truth * 2


def _write_work(video: Path, loop: Path, truth: np.ndarray, length: int) -> None:
    """A video of the loop's packets over and over, which spares the encoding, and beside it a track file."""
    with av.open(str(loop)) as source, av.open(str(video), "w") as copy:
        stream, tick = copy.add_stream_from_template(source.streams.video[0]), source.streams.video[0].time_base
        assert tick is not None
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux() if packet.size]
        step = round(1 / (_FPS * tick))
        for number in range(length):
            content, is_keyframe = packets[number % len(packets)]
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.is_keyframe, packet.duration = stream, tick, is_keyframe, step
            packet.pts = packet.dts = number * step
            copy.mux(packet)
    rows = Tracks.blank(length * truth.shape[1]).records
    frames, indices = np.divmod(np.arange(len(rows)), truth.shape[1])
    rows["frame"], rows["time"], rows["id"], rows["keyframe"] = frames, frames / _FPS, indices + 1, frames == 0
    rows["box"], rows["confidence"] = truth[frames % len(truth), indices], 0.9
    write_tracks(tracks := video.with_suffix(".csv"), Tracks(rows))
    with VideoFile(video) as written:
        write_info(tracks, TrackInfo.of(written))


@contextmanager
def _server(folder: Path) -> Iterator[str]:
    command = [sys.executable, "-m", "sketchtrack.cli", "web", "--no-browser"]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    own_cache = os.environ | {"SKETCHTRACK_CACHE": str(folder / ".cache")}
    with subprocess.Popen(command, cwd=folder, env=own_cache, **pipes) as server:
        try:
            if not (url := server.stdout and server.stdout.readline().strip()):
                raise OSError("`sketchtrack web` did not start; run it to see why")
            yield url
        finally:
            server.kill()


def _open(page: "Page", url: str, name: str, targets: int) -> float:
    """The seconds from a click on a video until its picture, targets and lanes are there."""
    page.goto(url)
    (button := page.get_by_role("button", name=name)).wait_for()
    began = time.perf_counter()
    with page.expect_response(lambda response: "/lanes" in response.url):
        button.click()
    page.locator("#picture[data-frame]").wait_for()
    page.locator(".targets li").nth(targets - 1).wait_for(state="attached")
    return time.perf_counter() - began
