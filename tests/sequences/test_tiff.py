import warnings

import cv2
import numpy as np
import pytest
import tifffile

from sketchtrack.sequences import open_source
from sketchtrack.sequences.sources.source import SourceWarning

pytestmark = pytest.mark.filterwarnings("error")

GREY = {"photometric": "minisblack"}


def planes(*sizes):
    """Each plane is filled with its index, an axis a decimal digit."""
    levels = sum(index * 10**place for place, index in enumerate(np.indices(sizes)[::-1]))
    return np.broadcast_to(levels[..., None, None], (*sizes, 12, 16)).astype(np.uint16)


def levels(path, **settings):
    with open_source(path, **settings) as stack:
        return [int(image[0, 0]) for image in stack]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "stack.tif"


@pytest.mark.parametrize(
    "kind",
    [
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"imagej": True, "compression": "zlib"},
        {"ome": True, "bigtiff": True, "compression": "lzw"},
        {},
        {"truncate": True},
    ],
)
def test_time_points_are_frames_and_a_channel_can_be_chosen(path, kind):
    tifffile.imwrite(path, planes(5, 2), metadata={"axes": "TCYX"}, **GREY, **kind)
    assert levels(path, channel=1) == [1, 11, 21, 31, 41]
    with pytest.warns(SourceWarning, match=r"2 channels \(C\); channel 0 is read, and --channel"):
        assert levels(path) == [0, 10, 20, 30, 40]
    with pytest.raises(ValueError, match=r"--channel for .*stack\.tif"):
        levels(path, channel=2)


@pytest.mark.parametrize(
    ("sizes", "axes", "said", "expected"),
    [
        ((2, 3), "TZYX", r"3 slices \(Z\) at each time point", [2, 12]),
        ((3, 2), "ZTYX", r"3 slices \(Z\) at each time point", [20, 21]),
        ((2,), "ZYX", r"2 slices \(Z\) are taken as frames", [0, 1]),
        ((2,), "CYX", r"2 channels \(C\) are taken as frames", [0, 1]),
        ((5, 2), "QQYX", "second, unnamed axis", [0, 10, 20, 30, 40]),
    ],
)
def test_an_axis_that_is_open_to_doubt_is_named(path, sizes, axes, said, expected):
    tifffile.imwrite(path, planes(*sizes), metadata={"axes": axes}, **GREY)
    with pytest.warns(SourceWarning, match=said):
        assert levels(path) == expected


def test_too_many_axes_are_refused_and_further_series_are_named(path):
    tifffile.imwrite(path, planes(2, 2, 2), **GREY)
    with pytest.raises(ValueError, match="too many axes"):
        levels(path)
    with tifffile.TiffWriter(path, ome=True) as file:
        for _ in range(2):
            file.write(planes(2), metadata={"axes": "TYX"}, **GREY)
    with pytest.warns(SourceWarning, match="2 series"):
        assert levels(path) == [0, 1]


@pytest.mark.parametrize("part", [1, 2])
def test_a_stack_written_in_parts_is_whole(path, part):
    for first in range(0, 6, part):
        tifffile.imwrite(path, planes(6)[first : first + part].squeeze(), append=True, **GREY)
    assert levels(path) == list(range(6))


@pytest.mark.parametrize(
    ("kind", "stated", "seconds"),
    [
        ("imagej", {"finterval": 2.5}, 2.5),
        ("imagej", {"finterval": 2, "tunit": "min"}, 120),
        ("ome", {"TimeIncrement": 40, "TimeIncrementUnit": "ms"}, 0.04),
        ("ome", {"Plane": {"DeltaT": [1.0, 1.5]}}, 0.5),
    ],
)
def test_the_stated_interval_times_the_frames(path, kind, stated, seconds):
    tifffile.imwrite(path, planes(2), metadata={"axes": "TYX", **stated}, **{kind: True})
    with open_source(path) as stack, open_source(path, fps=4) as overruled:
        assert (stack.source.frame(1).time, overruled.source.frame(1).time) == pytest.approx((seconds, 0.25))


@pytest.mark.parametrize("kind", ["imagej", "shaped", "opencv"])
def test_a_cut_stack_gives_its_whole_frames_and_says_so(path, kind):
    if kind == "opencv":
        cv2.imwritemulti(str(path), list(planes(20)))
    else:
        tifffile.imwrite(path, planes(20), imagej=kind == "imagej", metadata={"axes": "TYX"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.warns(SourceWarning, match="cut short"):
        found = levels(path)
    assert 8 <= len(found) < 20 and found == list(range(len(found)))


def test_a_folder_of_stacks_loses_no_page(tmp_path):
    for part in range(2):
        tifffile.imwrite(tmp_path / f"{part}.tif", planes(2, 5)[part], metadata=None)
    with pytest.warns(SourceWarning, match="each page is taken as a frame"):
        assert levels(tmp_path) == [0, 1, 2, 3, 4, 10, 11, 12, 13, 14]
    for time in range(2):
        tifffile.imwrite(tmp_path / f"{time}.tif", planes(2, 2)[time], imagej=True, metadata={"axes": "CYX"})
    assert levels(tmp_path, channel=1) == [1, 11]
    cv2.imwrite(str(tmp_path / "2.png"), planes(1)[0])
    with pytest.warns(SourceWarning, match="has several pages"):
        assert len(levels(tmp_path)) == 3


@pytest.mark.parametrize(
    "settings",
    [
        {"photometric": "rgb"},
        {"photometric": "rgb", "planarconfig": "separate"},
        {"photometric": "rgb", "extratags": [("Orientation", "H", 1, 3)]},
        {"photometric": "palette", "colormap": np.arange(768, dtype=np.uint16).reshape(3, 256) // 3 * 257},
        {"photometric": "miniswhite"},
    ],
)
def test_pictures_are_those_that_opencv_reads(path, settings):
    shape = (12, 16) if settings["photometric"] != "rgb" else (3, 12, 16) if "planarconfig" in settings else (12, 16, 3)
    tifffile.imwrite(path, np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8), **settings)
    with open_source(path) as stack:
        np.testing.assert_array_equal(list(stack), cv2.imreadmulti(str(path), flags=cv2.IMREAD_ANYCOLOR)[1])


def test_the_last_page_of_a_long_stack_takes_no_more_reads_than_the_first(path, monkeypatch):
    cv2.imwritemulti(str(path), list(planes(300)))
    seeks, seek = [], tifffile.FileHandle.seek
    monkeypatch.setattr(tifffile.FileHandle, "seek", lambda *given: seeks.append(given) or seek(*given))
    with open_source(path) as stack:
        counts = []
        for number in (1, 299):
            seeks.clear()
            assert stack[number][0, 0] == number
            counts.append(len(seeks))
    assert 0 < counts[1] <= counts[0] + 2


def test_any_damage_is_a_warning_or_a_value_error(path):
    tifffile.imwrite(path, planes(3, 2), imagej=True, metadata={"axes": "TCYX"})
    content, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for _ in range(150):
        damaged = content.copy()
        damaged[rng.integers(0, 330, 2)] = rng.integers(0, 256, 2)
        path.write_bytes(damaged)
        try:
            with warnings.catch_warnings(action="ignore"), open_source(path) as stack:
                assert all(image.ndim in (2, 3) for image in stack)
        except ValueError as fault:
            assert "stack.tif" in str(fault)
