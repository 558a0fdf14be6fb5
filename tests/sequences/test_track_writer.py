import errno
import os
import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.box import Box
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info
from sketchtrack.sequences.tracks.track_file import read_tracks, track_line, track_text
from sketchtrack.sequences.tracks.track_writer import TrackWriter

ROWS = [TrackRow(frame, frame / 4, 1, Box(frame, 2, 3, 4), 1, False, False) for frame in range(6)]
INFO = TrackInfo("camera 0", 64, 48, 4)


def test_rows_wait_while_the_disk_is_full(tmp_path, monkeypatch):
    with closing(TrackWriter(tmp_path / "t.csv", earlier=ROWS[:1])) as writer:
        file = writer._file

        class Full:
            fileno, truncate = file.fileno, file.truncate

            def write(self, data):
                file.write(data[:9])
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch:
            patch.setattr(writer, "_file", Full())
            for row in ROWS[1:4]:
                with pytest.raises(OSError, match=r"t\.csv"):
                    writer.write([row])
            assert writer.waiting == 3 and read_tracks(writer.path) == ROWS[:1]
        writer.write(ROWS[4:])
        assert writer.waiting == 0 and read_tracks(writer.path) == ROWS


class InterruptedOnce:
    """A file on which Ctrl-C arrives just as a write returns."""

    def __init__(self, file):
        self._file = file

    def __getattr__(self, name):
        return getattr(self._file, name)

    def write(self, content):
        self.write = self._file.write
        self.write(content)
        raise KeyboardInterrupt


def write_until_interrupted(path):
    with closing(TrackWriter(path)) as writer:
        writer.write(ROWS[:1])
        writer._file = InterruptedOnce(writer._file)
        with pytest.raises(KeyboardInterrupt):
            writer.write(ROWS[1:])


def test_ctrl_c_just_after_a_write_leaves_each_row_once(tmp_path):
    write_until_interrupted(tmp_path / "t.csv")
    assert read_tracks(tmp_path / "t.csv") == ROWS


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes")
def test_ctrl_c_just_after_a_write_sends_each_row_down_a_pipe_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        write_until_interrupted(tmp_path / "pipe")
        (tmp_path / "t.csv").write_bytes(pipe.read())
    assert read_tracks(tmp_path / "t.csv") == ROWS


@pytest.mark.parametrize("harm", ["file", "folder", "replaced"])
def test_a_file_that_goes_while_it_is_written_is_put_back_whole(tmp_path, harm):
    path = tmp_path / "out/t.csv"
    with pytest.warns(UserWarning, match="all its rows are in"), closing(TrackWriter(path, INFO)) as writer:
        writer.write(ROWS[:3])
        shutil.rmtree(path.parent) if harm == "folder" else path.unlink()
        if harm == "replaced":
            path.write_text("mine")
        writer.write(ROWS[3:])
    assert (read_tracks(writer.path), read_info(writer.path)) == (ROWS, INFO)
    assert path.read_text() == "mine" if harm == "replaced" else writer.path == path


def test_recent_rows_can_be_written_again(tmp_path):
    corrected = [row._replace(box=Box(9, 9, 9, 9)) for row in ROWS[2:5]]
    with closing(TrackWriter(tmp_path / "t.csv")) as writer:
        writer.write(ROWS[:5])
        writer.rewrite_from(2, corrected)
        writer.write(ROWS[5:])
    assert read_tracks(writer.path) == [*ROWS[:2], *corrected, ROWS[5]]


NUMBERS = st.integers(-(10**6), 10**6).map(lambda number: number / 7)


@given(NUMBERS, st.none() | st.tuples(NUMBERS, NUMBERS), st.none() | NUMBERS, st.booleans())
def test_whole_columns_are_written_as_single_rows_are(number, centroid, heading, lost):
    row = TrackRow(
        1, abs(number), 2, Box(number, 0, 1, 1), 1 / 3, lost, True, (number, 0), number, 3, centroid, heading
    )
    assert "".join(track_text(Tracks.of([row]))) == track_line(row)
