import subprocess
import sys
from types import SimpleNamespace

import pytest

from sketchtrack.cli.main import run_command
from sketchtrack.sequences.synthetic import plain_clip
from sketchtrack.sequences.video_writer import VideoWriter


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command in this process, and check that it succeeds."""

    def command(*arguments):
        status = run_command(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return command


@pytest.fixture
def refused(capsys):
    """Run a command that must fail with one line, and give that line."""

    def command(*arguments):
        assert run_command(list(map(str, arguments))) != 0
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return command


@pytest.fixture
def launch():
    """Start the program as a process of its own."""
    started = []

    def start(*arguments, **settings):
        command = [sys.executable, "-m", "sketchtrack.cli", *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """A 40-frame video of two targets: its path, its clip, and `box(frame, target)` as text."""
    clip = plain_clip(targets=2, frames=40)
    path = tmp_path_factory.mktemp("footage") / "clip.avi"
    writer = VideoWriter(path, clip.width, clip.height, clip.fps)
    for frame in clip.frames():
        writer.write(frame.image)
    writer.close()

    def box(frame=0, target=0):
        return ",".join(f"{value:.2f}" for value in clip.truth[frame, target])

    return SimpleNamespace(path=path, clip=clip, box=box)
