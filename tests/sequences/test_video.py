import shutil
import struct
import subprocess
import warnings

import numpy as np
import pytest

from sketchtrack.sequences.sources.source import SourceWarning
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.sources.video_writer import CODECS, VideoWriter

PATTERN = ("-f", "lavfi", "-i", "testsrc2=s=96x64:r=30:d=6")


def ffmpeg(*arguments):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is needed to make this video")
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)
    return arguments[-1]


@pytest.fixture(scope="module")
def uneven(tmp_path_factory):
    """H.264 with B-frames: 30 fps up to frame 60, then 10 fps."""
    timing = ("-vf", "setpts='round((N+2*max(N-60,0))/30/TB)'", "-vsync", "vfr")
    path = tmp_path_factory.mktemp("video") / "uneven.mp4"
    return ffmpeg(*PATTERN, *timing, "-c:v", "libx264", "-g", 25, "-movflags", "faststart", path)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".h264"])
def test_random_access_gives_the_frames_of_reading_in_order(uneven, tmp_path, suffix):
    path = ffmpeg("-i", uneven, "-c", "copy", tmp_path / f"take:1 Öl{suffix}")
    with warnings.catch_warnings(), VideoFile(path) as in_order, VideoFile(path) as jumping:
        warnings.simplefilter("error")
        frames = list(in_order.frames())
        assert len(frames) == in_order.count == 180
        for number in (150, 149, 3, 179, 180, 61, 0, 120, 75, 74, 178):
            frame = jumping.frame(number)
            if number == 180:
                assert frame is None
            else:
                assert frame.time == frames[number].time
                np.testing.assert_array_equal(frame.image, frames[number].image)


def test_times_are_the_timestamps(uneven):
    times = [frame.time for frame in VideoFile(uneven).frames()]
    np.testing.assert_allclose(times, [(n + 2 * max(n - 60, 0)) / 30 for n in range(180)], atol=1e-3)


def test_time_runs_on_where_recordings_were_joined(tmp_path):
    part = ffmpeg(*PATTERN, "-t", 1, "-c:v", "libx264", tmp_path / "part.ts").read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    times = [frame.time for frame in VideoFile(tmp_path / "joined.ts").frames()]
    np.testing.assert_allclose(times, np.arange(60) / 30, atol=1e-3)


def test_a_phone_video_is_upright(uneven, tmp_path):
    content, one = uneven.read_bytes(), 1 << 16
    identity = struct.pack(">9i", one, 0, 0, 0, one, 0, 0, 0, 1 << 30)
    at = content.index(identity, content.index(b"tkhd"))
    clockwise = struct.pack(">9i", 0, one, 0, -one, 0, 0, 0, 0, 1 << 30)
    (tmp_path / "phone.mp4").write_bytes(content[:at] + clockwise + content[at + 36 :])
    video = VideoFile(tmp_path / "phone.mp4")
    assert (video.width, video.height) == (64, 96)
    np.testing.assert_array_equal(video.frame(5).image, np.rot90(VideoFile(uneven).frame(5).image, -1))


def test_a_truncated_video_gives_what_it_has_and_says_where_it_ends(uneven, tmp_path):
    content = uneven.read_bytes()
    (tmp_path / "cut.mp4").write_bytes(content[: len(content) // 2])
    with pytest.warns(SourceWarning) as caught:
        count = len(list(VideoFile(tmp_path / "cut.mp4").frames()))
    assert 40 < count < 140
    assert f"cut.mp4 ends after frame {count - 1}" in str(caught[-1].message)


def test_reading_goes_on_past_damage(uneven, tmp_path):
    content = bytearray(uneven.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 3000] = bytes(3000)
    (tmp_path / "hole.mp4").write_bytes(content)
    with pytest.warns(SourceWarning, match="damaged before frame"):
        frames = list(VideoFile(tmp_path / "hole.mp4").frames())
    assert frames[-1].time == pytest.approx((179 + 2 * 119) / 30, abs=1e-3)


def test_a_trimmed_video_is_not_called_truncated(tmp_path):
    whole = ffmpeg(*PATTERN, "-c:v", "libx264", tmp_path / "whole.mp4")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(list(VideoFile(ffmpeg("-ss", 1, "-i", whole, "-c", "copy", tmp_path / "a.mp4")).frames())) == 150


def test_thermal_video_keeps_16_bits(tmp_path):
    frames = np.random.default_rng(0).integers(3000, 3256, (3, 32, 48)).astype("<u2")
    frames.tofile(tmp_path / "raw")
    raw = ("-f", "rawvideo", "-pix_fmt", "gray16le", "-s", "48x32", "-i", tmp_path / "raw")
    video = VideoFile(ffmpeg(*raw, "-c:v", "ffv1", tmp_path / "thermal.mkv"))
    np.testing.assert_array_equal([frame.image for frame in video.frames()], frames)


@pytest.mark.parametrize(("name", "content"), [("a.mp4", b""), ("a.mp4", b"junk" * 99), ("a.txt", b"1,2,3,4\n" * 999)])
def test_what_is_not_a_video_is_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=name):
        VideoFile(tmp_path / name)


@pytest.mark.parametrize("suffix", CODECS)
def test_an_odd_sized_video_plays_back_with_every_frame(tmp_path, suffix, capfd):
    path = tmp_path / f"odd{suffix}"
    writer = VideoWriter(path, 65, 49, 30000 / 1001)
    assert capfd.readouterr().err == ""
    for level in range(0, 200, 20):
        writer.write(np.full((49, 65, 3), level, np.uint8))
    with pytest.raises(ValueError, match="shape"):
        writer.write(np.zeros((48, 64, 3), np.uint8))
    writer.close()
    images = np.array([frame.image for frame in VideoFile(path).frames()])
    assert images.shape == (10, 50, 66, 3)
    np.testing.assert_allclose(images.mean((1, 2, 3)), range(0, 200, 20), atol=6)
