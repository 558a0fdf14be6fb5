"""Where times come from, and how frames that were never captured show."""

import warnings
from contextlib import closing

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.box import Box
from sketchtrack.sequences import open_source, read_tracks, write_tracks
from sketchtrack.sequences.sources.images import capture_order
from sketchtrack.sequences.sources.source import SourceWarning
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.tracks.repeats import ChangeMeter, repeated_frames
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.stored import StoredTracks

pytestmark = pytest.mark.filterwarnings("error")

STACK = np.zeros((6, 12, 16), np.uint8)


def timing(path, **settings):
    with open_source(path, **settings) as opened:
        return opened.source.time_origin, [frame.time for frame in opened.frames()]


def stored(source, path):
    rows = [
        TrackRow(frame.number, frame.time, 1, Box(1, 1, 5, 5), 1, False, False, (3, 0)) for frame in source.frames()
    ]
    write_tracks(path, rows, TrackInfo.of(source))
    return StoredTracks.of(path)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_given_rate_wins_at_once_or_afterwards_and_gaps_stay_gaps(tmp_path, film, suffix):
    stamps = np.r_[0:20, 30:50]
    path, expected = film(tmp_path / f"a{suffix}", stamps.tolist()), pytest.approx(stamps / 240, abs=5e-4)
    assert timing(path) == ("stated", pytest.approx(stamps / 30, abs=1e-3))
    assert timing(path, fps=240) == ("given", expected)
    later = stored(open_source(path).source, tmp_path / "t.csv").at_rate(240)
    assert (later.info.time_origin, later.rows.time) == ("given", expected)
    assert later.rows.velocity[0, 0] == pytest.approx(24, rel=0.01)
    with stored(open_source(path, 240).source, tmp_path / "t.csv").open_source() as again:
        assert [frame.time for frame in again.frames()] == expected


@pytest.mark.parametrize("rate", [14, 28])
def test_a_sequence_folders_rate_goes_before_its_videos(tmp_path, film, rate):
    film(tmp_path / "video.mp4", range(8))
    (tmp_path / "seqinfo.ini").write_text(f"[Sequence]\nframeRate={rate}\n")
    (tmp_path / "gt").mkdir()
    (tmp_path / "gt/gt.txt").write_text("1,1,5,5,20,20,1,1,1\n")
    with pytest.warns(SourceWarning, match=f"captured at {rate} fps"):
        assert timing(tmp_path) == ("stated", pytest.approx(np.arange(8) / rate))
    assert timing(tmp_path, fps=7) == ("given", pytest.approx(np.arange(8) / 7))


@pytest.mark.parametrize("rate", [240, 120, 0.5])
def test_slow_motion_and_time_lapse_have_the_times_of_capture_and_play_as_they_did(tmp_path, film, rate):
    path = film(tmp_path / "a.mp4", range(9), tags={"com.android.capture.fps": f"{rate:f}"})
    with pytest.warns(SourceWarning, match=f"captured at {rate:g} fps and plays at 30"):
        source = open_source(path).source
    assert [frame.time for frame in source.frames()] == pytest.approx(np.arange(9) / rate)
    assert timing(path, fps=30) == ("given", pytest.approx(np.arange(9) / 30))
    with closing(VideoWriter.like(tmp_path / "drawn.mp4", source)) as writer:
        for frame in source.frames():
            writer.write(frame.image, frame.time)
    assert timing(tmp_path / "drawn.mp4")[1] == pytest.approx(np.arange(9) / 30)


def test_a_tag_that_only_rounds_the_rate_changes_nothing(tmp_path, film):
    path = film(tmp_path / "a.mp4", range(9), rate=29, tags={"com.android.capture.fps": "30.000000"})
    assert timing(path) == ("stated", pytest.approx(np.arange(9) / 29))


def test_a_rate_that_nothing_states_is_called_assumed(tmp_path, film):
    (tmp_path / "img").mkdir()
    cv2.imwrite(str(tmp_path / "img/1.png"), STACK[0])
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata={"axes": "TYX", "fps": 7})
    for path in (tmp_path / "img", tmp_path / "a.tif", film(tmp_path / "a.mjpeg", range(3), "mjpeg")):
        with open_source(path) as opened:
            tracks = stored(opened.source, tmp_path / "t.csv")
        assert not tracks.has_known_rate and tracks.at_rate(5).has_known_rate and timing(path, fps=5)[0] == "given"
        with tracks.open_source() as again:
            assert again.source.time_origin == "assumed"


@pytest.mark.parametrize(
    ("unit", "seconds"),
    {"minutes": 60, "min": 60, "Hours": 3600, "day": 86400, "usec": 1e-6, "\\u00B5s": 1e-6, "ms": 1e-3, "s": 1}.items(),
)
def test_imagejs_units(tmp_path, unit, seconds):
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata={"axes": "TYX", "finterval": 2, "tunit": unit})
    assert timing(tmp_path / "a.tif") == ("stated", pytest.approx(np.arange(6) * 2 * seconds))


def test_an_unknown_unit_is_an_error_unless_the_rate_is_given(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata={"axes": "TYX", "finterval": 2, "tunit": "ticks"})
    with pytest.raises(ValueError, match=r"'ticks'.*--fps"):
        timing(tmp_path / "a.tif")
    assert timing(tmp_path / "a.tif", fps=1) == ("given", list(range(6)))


@pytest.mark.parametrize(("unit", "seconds"), [("s", 1), ("d", 86400), ("µs", 1e-6)])
def test_each_ome_plane_has_its_own_time(tmp_path, unit, seconds):
    times = np.array([0, 1, 2, 12, 22, 32])
    planes = {"DeltaT": (times + 5).tolist(), "DeltaTUnit": [unit] * 6}
    tifffile.imwrite(tmp_path / "a.tif", STACK, ome=True, metadata={"axes": "TYX", "TimeIncrement": 1, "Plane": planes})
    assert timing(tmp_path / "a.tif") == ("stated", pytest.approx(times * seconds))
    assert timing(tmp_path / "a.tif", fps=2)[1] == pytest.approx(np.arange(6) / 2)


def test_a_folder_of_single_planes_has_their_interval_and_its_holes(tmp_path):
    for number in (1, 2, 3, 6):
        tifffile.imwrite(tmp_path / f"t{number}.tif", STACK[0], imagej=True, metadata={"finterval": 5, "tunit": "min"})
    with pytest.warns(SourceWarning, match="lacks 2"):
        assert timing(tmp_path) == ("stated", pytest.approx([0, 300, 600, 1500]))


def test_missing_images_are_dropped_frames(tmp_path):
    (tmp_path / "img").mkdir()
    numbers = np.array([7, 8, 9, 13, 14, 16])
    for number in numbers:
        cv2.imwrite(str(tmp_path / f"img/cam2_{number:04}.png"), STACK[0])
    with pytest.warns(SourceWarning, match="lacks 4 .* after cam2_0009.png"):
        tracks = stored(open_source(tmp_path / "img").source, tmp_path / "t.csv")
    assert tracks.rows.frame.tolist() == list(range(6)) and (tracks.captured(tracks.rows.frame) == numbers - 7).all()
    assert tracks.at_rate(10).rows.time == pytest.approx((numbers - 7) / 10, abs=1e-5)


@pytest.mark.parametrize(
    ("names", "missing"),
    [
        ("0 5 10 15", {}),
        ("0 5 10 20", {3: 1}),
        ("095958 095959 100000 100001", {}),
        ("20240130 20240131 20240201", {}),
        ("1700000000033 1700000000067 1700000000100 1700000000134", {}),
        ("a1 a2 b5 b6", {}),
        ("1_1 1_2 2_7 2_8", {}),
    ],
)
def test_a_clock_or_a_stride_in_names_is_no_hole(tmp_path, names, missing):
    with warnings.catch_warnings(action="ignore"):
        assert capture_order([tmp_path / f"{name}.png" for name in names.split()], "images")[1] == missing


def repeats_in(film, path, places, shown, crf=23):
    """A disc is photographed at each place, with a sensor's noise. The video holds the pictures that `shown` lists."""
    rng = np.random.default_rng(0)
    ground = cv2.resize(rng.integers(130, 190, (12, 40), np.uint8), (320, 96))
    scenes = (cv2.circle(ground.copy(), (round(16 * x), 768), 160, 40, -1, cv2.LINE_AA, 4) for x in places)
    pictures = [(scene + rng.normal(0, 2, scene.shape)).astype(np.uint8) for scene in scenes]
    meter, rows = ChangeMeter(), []
    for frame in open_source(film(path, images=[pictures[at] for at in shown], crf=crf, g=30)).frames():
        box = Box.around(places[shown[frame.number]], 48, 20, 20)
        rows.append(TrackRow(frame.number, frame.time, 1, box, 1, False, False, change=meter.measure(frame.image)))
    return repeated_frames(Tracks.of(rows)).tolist()


@pytest.mark.parametrize(
    "shown",
    [
        *([frame * rate // 30 for frame in range(91)] for rate in (10, 15, 25, 5, 12)),
        [*range(20), *[19] * 30, *range(50, 70)],  # it froze for a second
    ],
)
@pytest.mark.parametrize("crf", [18, 28])
def test_repeated_pictures_are_found(tmp_path, film, shown, crf):
    expected = (np.flatnonzero(np.diff(shown) == 0) + 1).tolist()
    assert repeats_in(film, tmp_path / "a.mp4", 20 + 3 * np.arange(91), shown, crf) == expected


@pytest.mark.parametrize(
    "steps",
    [
        [0] * 90,
        [0.2] * 90,
        [3] * 20 + [0] * 50 + [3] * 20,
        ([4] * 5 + [0] * 6) * 8,
        2 * np.sin(np.arange(90) / 5).clip(0),
    ],
)
@pytest.mark.parametrize("crf", [18, 32])
def test_an_animal_that_rests_under_a_still_camera_is_no_repeat(tmp_path, film, steps, crf):
    assert repeats_in(film, tmp_path / "a.mp4", 20 + np.cumsum(steps), range(len(steps)), crf) == []


@given(st.lists(st.sampled_from([-1, 0, 0.5, 7, 90]), max_size=12))
def test_a_repeat_is_always_a_still_picture_between_others(tmp_path_factory, changes):
    path = tmp_path_factory.getbasetemp() / "changes.csv"
    rows = [TrackRow(n, n / 30, 1, Box(n, 0, 5, 5), 1, False, False, change=each) for n, each in enumerate(changes)]
    write_tracks(path, rows)
    assert all(0 <= changes[n] <= 20 and 0 < n < len(changes) - 1 for n in repeated_frames(read_tracks(path)))
