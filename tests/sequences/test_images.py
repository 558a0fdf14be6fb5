import cv2
import numpy as np
import pytest

from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.sources.source import SourceWarning


def save(path, image):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix.lower(), image)[1].tobytes())


def levels(folder):
    return [(frame.number, int(frame.image[0, 0])) for frame in open_source(str(folder)).source.frames()]


@pytest.mark.parametrize("pattern", ["{}.png", "f ({}).PNG", "Bild_{:02d}.tif"])
def test_natural_order_without_clutter(tmp_path, pattern):
    folder = tmp_path / "Öl 图片"
    for number in range(12):
        save(folder / pattern.format(number + 1), np.full((8, 8), number, np.uint8))
    for name in (".DS_Store", "._1.png", "Thumbs.db", "notes.txt"):
        (folder / name).write_bytes(b"clutter")
    assert levels(folder) == [(number, number) for number in range(12)]


def test_a_damaged_image_leaves_a_gap_and_is_named(tmp_path):
    for number in range(3):
        save(tmp_path / f"{number}.png", np.full((8, 8), number, np.uint8))
    (tmp_path / "1.png").write_bytes(b"")
    with pytest.warns(SourceWarning, match=r"frame 1: .*1\.png"):
        assert levels(tmp_path) == [(0, 0), (2, 2)]


def test_16_bit_images_and_stacks_keep_their_levels(tmp_path):
    pages = [np.full((8, 8), 3000 + number, np.uint16) for number in range(4)]
    for number, page in enumerate(pages):
        save(tmp_path / "folder" / f"{number}.png", page)
    cv2.imwritemulti(str(tmp_path / "stack.tif"), pages)
    assert levels(tmp_path / "folder") == levels(tmp_path / "stack.tif") == [(n, 3000 + n) for n in range(4)]


def test_time_comes_from_the_given_rate(tmp_path):
    for number in range(3):
        save(tmp_path / f"{number}.png", np.zeros((8, 8), np.uint8))
    assert open_source(str(tmp_path)).source.frame(2).time == 2 / 30
    assert open_source(str(tmp_path), fps=4).source.frame(2).time == 0.5


def test_a_photograph_is_turned_upright(tmp_path):
    image_library = pytest.importorskip("PIL.Image")
    exif = image_library.Exif()
    exif[0x0112] = 6  # orientation: a quarter turn
    image_library.new("RGB", (32, 16)).save(tmp_path / "1.jpg", exif=exif)
    source = open_source(str(tmp_path)).source
    assert (source.width, source.height) == (16, 32)


@pytest.mark.parametrize("size", [b"40000 1", b"40000 40000"])
def test_an_oversized_image_is_refused_not_skipped(tmp_path, size):
    (tmp_path / "1.pgm").write_bytes(b"P5 " + size + b" 255\n" + bytes(40_000))
    with pytest.raises(ValueError, match="past the limit of 32768"):
        open_source(str(tmp_path))


def test_half_a_jpeg_is_not_passed_off_as_a_frame(tmp_path):
    for number in range(2):
        save(tmp_path / f"{number}.jpg", np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8))
    (tmp_path / "1.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:2000])
    with pytest.warns(SourceWarning, match=r"1\.jpg"):
        assert len(levels(tmp_path)) == 1


@pytest.mark.parametrize(
    "names",
    [
        ["1700000000.033412", "1700000000.1334", "1700000000.2", "1700000000.233412", "1700000001.0"],
        ["t0.25", "t0.5", "t0.75", "t1.0", "t10.125"],
        ["1.1", "1.2", "1.10", "1.11", "2.1"],
        ["2024.1.9", "2024.1.15", "2024.2.1", "2024.11.1"],
    ],
)
def test_a_fraction_in_a_name_sorts_as_a_fraction_and_a_counter_as_a_counter(tmp_path, names):
    for number, name in enumerate(names):
        save(tmp_path / f"{name}.png", np.full((8, 8), number, np.uint8))
    assert levels(tmp_path) == [(number, number) for number in range(len(names))]


def test_an_open_recording_is_a_sequence_of_images(tmp_path):
    for number in range(4):
        save(tmp_path / f"{number}.png", np.full((8, 8), number, np.uint8))
    (tmp_path / "2.png").write_bytes(b"junk")
    with pytest.warns(SourceWarning), open_source(tmp_path) as recording:
        assert [image[0, 0] for image in recording] == [0, 1, 3]
        assert [recording[index][0, 0] for index in (*range(len(recording)), -1)] == [0, 1, 1, 3, 3]
