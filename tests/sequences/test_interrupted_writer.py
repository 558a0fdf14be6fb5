import pytest

from sketchtrack.box import Box
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.track_file import read_tracks
from sketchtrack.sequences.tracks.track_writer import TrackWriter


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


def test_ctrl_c_just_after_a_write_leaves_each_row_once(tmp_path):
    rows = [TrackRow(frame, frame / 30, 1, Box(1, 2, 3, 4), 0.9, False, False) for frame in range(2)]
    writer = TrackWriter(tmp_path / "tracks.csv")
    writer.write(rows[:1])
    writer._file = InterruptedOnce(writer._file)
    with pytest.raises(KeyboardInterrupt):
        writer.write(rows[1:])
    writer.close()
    assert [row.frame for row in read_tracks(writer.path)] == [0, 1]
