import json
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchtrack.box import Box
from sketchtrack.sequences.outputs import check_outputs, locked, write_atomically
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info
from sketchtrack.sequences.tracks.starts import StartingBox, read_starts
from sketchtrack.sequences.tracks.track_file import COLUMNS, read_tracks, write_tracks
from sketchtrack.sequences.tracks.track_writer import TrackWriter

ROWS = [
    TrackRow(0, 0.0, 1, Box(10, 20.5, 30, 40), 1.0, False, True),
    TrackRow(0, 0.0, 7, Box(-3.25, 1200, 8, 9), 1.0, False, True),
    TrackRow(2, 1.033, 1, Box(11.125, 21, 30, 40), 0.25, True, False, (-3.5, 12.0), -370.25, 3, (9.5, 2), 90.0, 12.5),
]
INFO = TrackInfo(
    "Öl.mp4", 1920, 1440, 29.97, "fast", {"a": [1]}, 3, 9, [StartingBox(0, 1, Box(10, 20.5, 30, 40), 5)], {7: "=Bär"}
)
SIZE = (1920, 1440)


@pytest.fixture
def path(tmp_path):
    write_tracks(tmp_path / "t.csv", ROWS, INFO)
    return tmp_path / "t.csv"


def test_rows_and_sidecar_come_back_and_the_sidecar_is_optional(path):
    assert (read_tracks(path), read_info(path)) == (ROWS, INFO)
    path.with_suffix(".json").unlink()
    assert (read_tracks(path), read_info(path)) == (ROWS, None)


def test_pandas_and_numpy_load_it_as_it_is(path):
    table = pd.read_csv(path)
    assert tuple(table.columns) == COLUMNS
    assert "".join(kind.kind for kind in table.dtypes) == "ififffffiifffiffff"
    np.testing.assert_array_equal(np.loadtxt(path, delimiter=",", skiprows=1), table)


@pytest.mark.parametrize(
    "save",
    [
        lambda table, path: table.to_csv(path),
        lambda table, path: table.to_csv(path, sep=";", decimal=",", encoding="utf-8-sig", lineterminator="\r\n"),
        lambda table, path: table.rename(columns=str.upper).to_csv(path, sep="\t", encoding="utf-16", index=False),
        lambda table, path: table.iloc[::-1, ::-1].assign(note="a, b").to_csv(path, index=False),
        lambda table, path: table.astype({"lost": bool, "keyframe": float, "frame": float}).to_csv(path, index=False),
    ],
)
def test_a_trip_through_a_spreadsheet_changes_nothing(path, save):
    save(pd.read_csv(path), path)
    assert read_tracks(path) == ROWS


def test_a_file_cut_anywhere_gives_its_finished_rows(path):
    content = path.read_text()
    for length in range(len(content)):
        path.write_text(content[:length])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            rows = read_tracks(path)
        finished = max(content[: length + 1].count("\n") - 1, 0)
        lacks_only_zeros = finished == 0 and content[length:].lstrip("0.").startswith("\n")
        assert rows == ROWS[:finished] or (lacks_only_zeros and rows == ROWS[:1])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0,0,1,1,1,5,5,1,0,0,0,0,0,-1,,,,0", "id 1 already has a row for frame 0, on line 2"),
        ("3.5,0,1,1,1,5,5,1,0,0,0,0,0,-1,,,,0", "frame is 3.5"),
        ("3,0,1,,1,5,5,1,0,0,0,0,0,-1,,,,0", "x has no value"),
        ("3,0,1,1,1,0,5,1,0,0,0,0,0,-1,,,,0", "the box's size is 0x5"),
        ("3,0,1,1,1,5,5,80,0,0,0,0,0,-1,,,,0", "confidence is 80"),
        ("3,0,1,1,1,5,5,1,2,0,0,0,0,-1,,,,0", "lost is '2'"),
        ("3,0,1,1", "4 values"),
    ],
)
def test_a_bad_row_is_named(path, row, cause):
    path.write_text(f"{path.read_text()}{row}\n")
    with pytest.raises(ValueError, match=f"t.csv, line 5: {cause}"):
        read_tracks(path)


def test_a_newer_format_is_refused(path):
    path.with_suffix(".json").write_text('{"format_version": 2}')
    with pytest.raises(ValueError, match="format version is 2"):
        read_info(path)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1,2,30,40\n", [(5, 1, None)]),
        ("9,1,2,30,40\n6,1,2,30,40\n", [(6, 2, None), (9, 1, None)]),
        ("9 4 1 2 30 40\n", [(9, 4, None)]),
        ("frame_id,object_id,x,y,w,h\n6,3,1,2,30,40\n8,3,1,2,30,40\n", [(6, 3, None), (8, 3, None)]),
        ("Frame No.,x,y,w,h\n6,1,2,30,40\n", [(6, 1, None)]),
        ("frame_number,id,x,y,w,h\n6,3,1,2,30,40\n9,3,,,,\n12,3,1,2,30,40\n", [(6, 3, 8), (12, 3, None)]),
        ("Left;Top;Width;Height;ID;Last\n1;2;30;40;8;\n1;2;30;40;3;20\n", [(5, 3, 20), (5, 8, None)]),
        ("video,x,y,w,h\nother.mp4,9,9,9,9\nClip,1,2,30,40\nday\\clip.mp4,1,2,30,40\n", [(5, 1, None), (5, 2, None)]),
        (
            f"{','.join(COLUMNS)}\n6,0,2,1,2,30,40,1,0,1,0,0,0,-1,,,,0\n7,0,2,9,9,9,9,1,0,0,0,0,0,-1,,,,0\n",
            [(6, 2, None)],
        ),
    ],
)
def test_starting_boxes(path, content, expected):
    path.write_text(content)
    starts = read_starts(path, "/data/day/clip.mp4", SIZE, default_frame=5)
    assert starts == [StartingBox(frame, target, Box(1, 2, 30, 40), last) for frame, target, last in expected]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1,2,30,40\n1,2,30,40\n", "line 1: add a header"),
        ("x,y,w,h\n5000,2,30,40\n", "line 2: box .* outside"),
        ("id,x,y,w,h\n1,1,2,30,40\n1,1,2,30,40\n", "line 3: id 1 already"),
        ("frame,x,y,w,h,last\n5,1,2,30,40,4\n", "line 2: the last frame"),
        ("Video Frame,x,y,w,h\n5,1,2,30,40\n", "the column 'Video Frame' is unknown"),
        ("frame,id,x,y,w,h\n5,1,,,,\n", "line 2: a row with no box"),
        ("frame,id,x,y,w,h,label\n5,1,1,2,30,40,cat\n6,1,1,2,30,40,dog\n", "line 3: id 1 is labelled 'dog'"),
        ("source,x,y,w,h\nother,1,2,30,40\n", "no starting box for clip.mp4"),
        ("x,y,w,h\n" + "1,2,30,40\n" * 1001, "limit of 1000 targets"),
    ],
    ids=range(9),
)
def test_bad_starting_boxes_are_named(path, content, cause):
    path.write_text(content)
    with pytest.raises(ValueError, match=cause):
        read_starts(path, "clip.mp4", SIZE)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 4), st.text('01.,;-e"\n #n', max_size=4)), max_size=3))
@pytest.mark.filterwarnings("ignore")
def test_damaged_files_give_sound_rows_or_a_value_error(tmp_path_factory, edits):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    write_tracks(path, ROWS)
    text = path.read_text()
    for at, length, insert in edits:
        text = text[:at] + insert + text[at + length :]
    path.write_text(text)
    for read in (read_tracks, lambda path: read_starts(path, "clip.mp4", SIZE)):
        try:
            rows = read(path)
        except ValueError as fault:
            assert "fuzzed.csv" in str(fault)
        else:
            assert all(row.frame >= 0 and row.box.w > 0 and row.box.h > 0 for row in rows)


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["box", "frame", "id"]), inner),
    max_leaves=6,
)


@settings(max_examples=150)
@given(
    st.sampled_from(["source", "width", "fps", "options", "seed", "frame_count", "starts", "labels", "fingerprint"]),
    JSON,
)
def test_a_damaged_sidecar_is_sound_or_a_value_error(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    write_tracks(path, ROWS, INFO)
    sidecar = path.with_suffix(".json")
    sidecar.write_text(json.dumps({**json.loads(sidecar.read_text()), key: value}))
    try:
        info = read_info(path)
    except ValueError as fault:
        assert "fuzzed.json" in str(fault)
    else:
        assert info.width >= 1 and info.fps > 0 and isinstance(info.source, str)


def test_labels_are_read_and_a_column_that_is_passed_over_is_named(path):
    path.write_text('frame,id,x,y,w,h,Label,animal\n0,1,1,2,30,40,,7\n5,1,1,2,30,40,"dog, brown",7\n0,2,1,2,30,40,,8\n')
    with pytest.warns(UserWarning, match="ignored the column 'animal'"):
        starts = read_starts(path, "clip.mp4", SIZE)
    assert [start.label for start in starts] == ["dog, brown", None, "dog, brown"]


def test_an_accent_is_the_same_as_one_character_or_two(path):
    path.write_text("frame,id,x,y,w,h,label,source\n0,1,1,2,30,40,\xe9,\xe9\n5,1,1,2,30,40,e\u0301,e\u0301\n", "utf-8")
    assert [start.label for start in read_starts(path, "e\u0301.mp4", SIZE)] == ["\xe9"] * 2


def test_tracks_are_arrays_and_rows_alike(path):
    tracks = read_tracks(str(path))
    np.testing.assert_array_equal(tracks.box[tracks.id == 1], [ROWS[0].box, ROWS[2].box])
    assert (tracks[-1], tracks[1:], tracks[tracks.lost], tracks.ids) == (ROWS[2], ROWS[1:], ROWS[2:], [1, 7])
    assert dict(tracks.by_target()) == {1: ROWS[::2], 7: ROWS[1:2]}
    assert (tracks.on_frame(0), tracks.on_frame(1), Tracks.of(ROWS[::-1])) == (ROWS[:2], [], ROWS)


@pytest.mark.parametrize("separator", ",;")
def test_a_file_without_motion_opens_with_none(path, separator):
    pd.read_csv(path).iloc[:, :10].to_csv(path, index=False, sep=separator)
    assert read_tracks(path, exact=True) == [TrackRow(*row[:7]) for row in ROWS]


def test_one_writer_at_a_time_and_a_killed_one_blocks_nothing(path):
    script = f"""if True:
        from pathlib import Path
        from sketchtrack.sequences.tracks.track_file import read_tracks
        from sketchtrack.sequences.tracks.track_writer import TrackWriter
        writer = TrackWriter(Path({str(path)!r}), earlier=read_tracks({str(path)!r}))
        input("writing\\n")
    """
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline().strip() == b"writing"
        for second in (
            TrackWriter,
            lambda at: write_tracks(at, []),
            lambda at: write_atomically(at, ""),
            lambda at: check_outputs([at], force=True),
        ):
            with pytest.raises(ValueError, match=r"t\.csv is being written by another run"):
                second(path)
        first.kill()
    assert read_tracks(path) == ROWS
    with locked(path), pytest.raises(ValueError, match="another run"), locked(path):
        pass
    assert sorted(file.name for file in path.parent.iterdir()) == ["t.csv", "t.json"]
