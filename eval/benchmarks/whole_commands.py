"""The time and memory of whole commands, each in a process of its own, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import psutil

from sketchtrack.box import Box
from sketchtrack.eval.benchmarks.loopback_camera import looping_clip
from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.track_file import write_tracks

USUAL_SIZE, LARGE_SIZE = (1920, 1080), (6080, 3420)

_DRAWN_WIDTH = 960  # at most; larger frames are scaled up from it
_NOISE = 2  # levels, as from a good camera; a clean drawing would take no time to decode
_TARGETS_IN_FILE = 10
_POLL_SECONDS = 0.01
_PROGRAM = ["-m", "sketchtrack.cli"]
_READERS = {
    "decoding alone": "import sys\nfrom sketchtrack.sequences import open_source\nfor _ in open_source(sys.argv[1]): 0",
    "decoding alone, in OpenCV": "import sys, cv2\nvideo = cv2.VideoCapture(sys.argv[1])\nwhile video.read()[0]: 0",
}
_FIRST_ESTIMATE = """import sys, cv2, sketchtrack
video, tracker = cv2.VideoCapture(sys.argv[1]), sketchtrack.create(sys.argv[2])
tracker.init(video.read()[1], [float(number) for number in sys.argv[3:]])
print(tracker.update(video.read()[1]))
"""


class ProcessCost(NamedTuple):
    """What a process took."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def cells(self) -> dict[str, str]:
        """For a table, by their heads."""
        times = {"seconds": f"{self.seconds:.1f}", "CPU seconds": f"{self.cpu_seconds:.1f}"}
        return times | {"peak MB": f"{self.peak_bytes / 2**20:.0f}"}


def tracking_against_decoding(
    given: tuple[Path, Box] | None, frames: int, repeats: int, progress: Progress
) -> Printout:
    """`track` on one target, in turn with programs that only read the same video.

    Args:
        given: A video and its target's first box. With None, a clip is drawn and encoded as H.264.
        frames: The length of that clip.
        repeats: Each program's quickest run of this many counts.
        progress: Told of each stage.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        video, box = given or _drawn_video(folder / "clip.ts", frames, USUAL_SIZE, progress)
        track = [*_PROGRAM, *_track(video, box), "--force"]
        runs = {title: ["-c", program, str(video.absolute())] for title, program in _READERS.items()} | {"track": track}
        _cost_of([*track, "--frames", "30"], folder)  # compiles, if need be
        costs: dict[str, list[ProcessCost]] = {title: [] for title in runs}
        for done, title in enumerate(list(runs) * repeats):
            progress("Timing", done, len(runs) * repeats)
            costs[title].append(_cost_of(runs[title], folder))
        tracked = len((folder / "tracks.csv").read_text().splitlines()) - 1
    best = {title: min(each) for title, each in costs.items()}
    rows = [
        {"run": title, **cost.cells(), "track, times this": f"{best['track'].seconds / cost.seconds:.2f}"}
        for title, cost in best.items()
    ]
    return Printout.of(f"One target on {tracked} frames, start-up included", rows)


def usual_and_large_input(frames: int, rows: int, peer: Path | None, progress: Progress) -> Printout:
    """`track`, `export` and `plot` on usual input, and on ten times as much.

    Args:
        frames: The usual length of a video.
        rows: The usual length of a track file.
        peer: The Python of another installation, such as an earlier release, which runs `export` and `plot` too.
        progress: Told of each stage.
    """
    table: list[dict[str, str]] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for title, count, command in _cases(folder, frames, rows, progress):
            progress(f"Running {title} ({count})", 0, 1)
            arguments = [*_PROGRAM, *command, "--force"]
            if not table:
                _cost_of([*arguments, "--frames", "10"], folder)  # compiles, if need be
            cost = _cost_of(arguments, folder)
            table.append({"run": title, "frames or rows": str(count), **cost.cells()})
            if peer and command[0] != "track":
                theirs = _cost_of(arguments, folder, peer.absolute())
                table[-1]["time, of the peer's"] = f"{cost.seconds / theirs.seconds:.2f}"
                table[-1]["memory, of the peer's"] = f"{cost.peak_bytes / theirs.peak_bytes:.2f}"
    return Printout.of("Whole commands, start-up included", table)


def time_to_first_box(tracker: str, peer: Path | None, progress: Progress) -> Printout:
    """From start to exit on two frames: with no kernel compiled, as after an install, and then again.

    Args:
        tracker: A name that `create` takes.
        peer: The Python of another installation, such as an earlier release, which does the same in turn.
        progress: Told of each stage.
    """
    pythons = {"seconds": Path(sys.executable)} | ({"the peer's": peer.absolute()} if peer else {})
    seconds: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        video, box = _drawn_video(folder / "clip.ts", 10, (640, 360), progress)
        programs = {
            "track": [*_PROGRAM, *_track(video, box), "--tracker", tracker, "--frames", "2", "--force"],
            "create, init, update": ["-c", _FIRST_ESTIMATE, str(video), tracker, *map(str, box)],
        }
        for name, head in counted(list(product(programs, pythons)), "Timing", progress):
            cache = tempfile.mkdtemp(dir=folder)
            for run in ("after an install", "later"):
                cost = _cost_of(programs[name], folder, pythons[head], NUMBA_CACHE_DIR=cache)
                seconds.setdefault(f"{name}, {run}", {})[head] = cost.seconds
    rows = [
        {"run": run, **{head: f"{spent:.1f}" for head, spent in own.items()}}
        | ({"share of the peer's": f"{own['seconds'] / list(own.values())[-1]:.2f}"} if peer else {})
        for run, own in seconds.items()
    ]
    return Printout.of(f"To the first box of {tracker}, in wall time", rows)


def _cases(folder: Path, frames: int, rows: int, progress: Progress) -> Iterator[tuple[str, int, list[str]]]:
    """Each one's name, its frames or rows, and its command. Its input is made when its turn comes."""
    for size, lengths in ((USUAL_SIZE, (frames, 10 * frames)), (LARGE_SIZE, (frames // 10,))):
        video, box = _drawn_video(folder / "clip.ts", max(lengths), size, progress)
        for length in lengths:
            yield f"track {size[0]}x{size[1]}", length, [*_track(video, box), "--frames", str(length)]
    for length in (rows, 10 * rows):
        write_tracks(folder / "long.csv", map(_made_up_row, range(length)))
        yield "export", length, ["export", "long.csv", "--format", "cvat", "--out", "long.xml"]
        yield "plot", length, ["plot", "long.csv"]


def _cost_of(arguments: list[str], folder: Path, python: Path = Path(sys.executable), **variables: str) -> ProcessCost:
    """The process's use is sampled. `variables` are added to its environment."""
    started, cpu_seconds, peak = time.perf_counter(), 0.0, 0
    with psutil.Popen(
        [python, *arguments], cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL
    ) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak, cpu_seconds = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
            time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise OSError(f"`{python} {' '.join(arguments)}` ended with status {process.returncode}")
    return ProcessCost(time.perf_counter() - started, cpu_seconds, peak)


def _track(video: Path, box: Box) -> list[str]:
    return ["track", str(video.absolute()), "--box", ",".join(map(str, box))]


def _drawn_video(path: Path, frames: int, size: tuple[int, int], progress: Progress) -> tuple[Path, Box]:
    """At least this many frames, and the target's first box."""
    scale = max(size[0] / _DRAWN_WIDTH, 1)
    clip = replace(looping_clip(1, (round(size[0] / scale), round(size[1] / scale))), noise=_NOISE)
    drawn = min(frames, len(clip.truth))
    with closing(VideoWriter(path, *size, clip.fps)) as writer:
        for frame in filter(None, map(clip.frame, range(drawn))):
            progress("Drawing", frame.number, drawn)
            writer.write(cv2.resize(frame.image, size))
    turn = path.read_bytes()
    with path.open("ab") as file:  # transport streams can be joined end to end, which spares the encoding
        file.writelines([turn] * ((frames - 1) // drawn))
    return path, Box(*(clip.truth[0, 0] * scale).tolist())


def _made_up_row(index: int) -> TrackRow:
    frame, target = divmod(index, _TARGETS_IN_FILE)
    box = Box(index / 7 % 1800, index / 11 % 1000, 40 + index / 13 % 9, 60 + index / 17 % 9)
    return TrackRow(frame, frame / 30, target + 1, box, index / 19 % 1, False, frame == 0)
