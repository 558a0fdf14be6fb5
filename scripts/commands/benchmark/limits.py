"""`sketchtrack benchmark limits`: time and peak memory of whole commands, on usual input and on ten times as much."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

import cv2
import psutil
import typer

from sketchtrack.box import Box
from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import say
from sketchtrack.eval.benchmarks.loopback_camera import looping_clip
from sketchtrack.options import check_integer
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.tracks.track_file import TrackRow, write_tracks

app = typer.Typer()

_USUAL_SIZE, _LARGE_SIZE = (1920, 1080), (6080, 3420)
_DRAWN_SIZE = (640, 360)
_TARGETS_IN_FILE = 10
_POLL_SECONDS = 0.005

_Case = tuple[str, int, list[str]]  # its name, its frames or rows, and the command's arguments


@app.command("limits")
def benchmark_limits(
    frames: Annotated[int, typer.Option(metavar="N", help="The usual length of a video.")] = 900,
    rows: Annotated[int, typer.Option(metavar="N", help="The usual length of a track file.")] = 100_000,
) -> None:
    """Time `track` and `export` at ten times the usual length and size."""
    check_integer("--frames", frames, 10, 100_000)
    check_integer("--rows", rows, 10, 500_000)
    table: list[list[str]] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for title, count, arguments in _cases(folder, frames, rows):
            say(f"Running {title} ({count}).")
            if not table:
                _run([*arguments, "--frames", "10"], folder)  # compiles, if need be
            seconds, peak = _run(arguments, folder)
            table.append([title, str(count), f"{seconds:.1f}", f"{1000 * seconds / count:.3f}", f"{peak / 2**20:.0f}"])
    print_table("Whole commands, start-up included", ["run", "frames or rows", "seconds", "ms each", "peak MB"], table)


def _cases(folder: Path, frames: int, rows: int) -> Iterator[_Case]:
    """Each case's input is made when its turn comes."""
    for size, lengths in ((_USUAL_SIZE, (frames, 10 * frames)), (_LARGE_SIZE, (frames // 10,))):
        box = ",".join(map(str, _write_video(folder / "clip.ts", size, max(lengths))))
        for length in lengths:
            yield f"track {size[0]}x{size[1]}", length, ["track", "clip.ts", "--box", box, "--frames", str(length)]
    for length in (rows, 10 * rows):
        write_tracks(folder / "long.csv", map(_made_up_row, range(length)))
        yield "export", length, ["export", "long.csv", "--format", "cvat", "--out", "long.xml"]


def _write_video(path: Path, size: tuple[int, int], frames: int) -> Box:
    """Write at least this many frames, and give the target's first box."""
    clip = looping_clip(1, _DRAWN_SIZE)
    drawn = min(frames, len(clip.truth))
    with closing(VideoWriter(path, *size, clip.fps)) as writer:
        for frame in islice(clip.frames(), drawn):
            writer.write(cv2.resize(frame.image, size))
    turn = path.read_bytes()
    with path.open("ab") as file:  # transport streams can be joined end to end, which spares the encoding
        file.writelines([turn] * ((frames - 1) // drawn))
    return Box(*(clip.truth[0, 0] * size[0] / clip.width).tolist())


def _made_up_row(index: int) -> TrackRow:
    frame, target = divmod(index, _TARGETS_IN_FILE)
    box = Box(index / 7 % 1800, index / 11 % 1000, 40 + index / 13 % 9, 60 + index / 17 % 9)
    return TrackRow(frame, frame / 30, target + 1, box, index / 19 % 1, False, frame == 0)


def _run(arguments: list[str], folder: Path) -> tuple[float, int]:
    """Seconds, and the most resident bytes seen, of a command in a process of its own."""
    command = [sys.executable, "-m", "sketchtrack.cli", *arguments, "--force"]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise OSError(f"`sketchtrack {' '.join(arguments)}` ended with status {process.returncode}")
    return time.perf_counter() - started, peak
