import json
import re
import shutil
import struct
import subprocess
import sys
import threading
import warnings
from contextlib import closing

import cv2
import numpy as np
import pytest

from sketchtrack.sequences.sources.decoding import Demuxer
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


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".h264", ".flv", ".avi"])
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
    with pytest.warns(SourceWarning, match="damaged near frame"):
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


H264 = ("-c:v", "libx264", "-g", 25)
KINDS = {
    "a.mp4": (*H264, "-movflags", "faststart"),
    "a.mkv": H264,
    "a.ts": H264,
    "a.flv": H264,
    "a.avi": ("-c:v", "mjpeg"),
    "a.mpg": ("-c:v", "mpeg2video", "-bf", 2),
    "a.gif": (),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    return {name: ffmpeg(*PATTERN, "-t", 4, *settings, folder / name) for name, settings in KINDS.items()}


def decoded_by_opencv(path):
    """Frames as OpenCV counts them, on which stored track files depend."""
    capture, images, failures = cv2.VideoCapture(str(path)), [], 0
    while failures < 100:
        decoded, image = capture.read()
        images += [image] * decoded
        failures = 0 if decoded else failures + 1
    return images


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("harm", ["hole", "cut"])
def test_damage_is_named_where_it_is_and_frames_keep_their_numbers(sound, tmp_path, name, harm):
    content, path = bytearray(sound[name].read_bytes()), tmp_path / name
    middle, twelfth = len(content) // 2 + 7, len(content) // 12
    content[middle : middle + twelfth if harm == "hole" else None] = bytes(twelfth * (harm == "hole"))
    path.write_bytes(content)
    with pytest.warns(SourceWarning) as caught:
        frames = list(VideoFile(path).frames())
    whole = list(VideoFile(sound[name]).frames())
    intact = sum((frame.image == other.image).all() for frame, other in zip(frames[:80], whole, strict=False))
    assert abs(int(re.search("frame ([0-9]+)", str(caught[0].message))[1]) - intact) <= 4
    assert len(frames) == len(decoded_by_opencv(path)) < 120
    with warnings.catch_warnings(action="ignore"):
        assert VideoFile(path).frame(len(frames) - 1).time == frames[-1].time
        assert VideoFile(path).length() == len(frames)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", KINDS)
def test_a_sound_video_has_opencvs_frames_and_no_warning(sound, name):
    images = [frame.image for frame in VideoFile(sound[name]).frames()]
    assert np.abs(np.array(images, int) - decoded_by_opencv(sound[name])).mean() < 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", [".mkv", ".ts", ".flv", ".mp4"])
def test_longer_sound_and_dropped_frames_raise_no_alarm(tmp_path, suffix):
    dropping = ("-vf", "select='not(between(n,50,59))'", "-vsync", "vfr")
    path = ffmpeg(*PATTERN, "-f", "lavfi", "-i", "sine=d=6.3", *dropping, *H264, "-c:a", "aac", tmp_path / f"a{suffix}")
    assert len(list(VideoFile(path).frames())) == 170


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_jump_to_new_ground_decodes_only_from_the_keyframe_before(sound, name, monkeypatch):
    decoded, pictures = [], Demuxer.pictures
    monkeypatch.setattr(Demuxer, "pictures", lambda *given: (decoded.append(p) or p for p in pictures(*given)))
    video = VideoFile(sound[name])
    assert video.frame(110).time == pytest.approx(110 / 30, abs=1e-3) and video.length() == 120
    assert len(decoded) < 30


def probed(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_entries", "frame=pts_time", path]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return found["streams"][0], [float(frame["pts_time"]) for frame in found["frames"]]


@pytest.mark.parametrize("suffix", CODECS)
def test_written_video_keeps_the_sources_timing_shape_and_colours(uneven, tmp_path, suffix):
    source = VideoFile(ffmpeg("-i", uneven, "-c", "copy", "-aspect", "2:1", tmp_path / "wide.mkv"))
    frames = list(source.frames(50))[:25]
    with closing(VideoWriter(tmp_path / f"out{suffix}", 96, 64, 30, source.pixel_aspect)) as writer:
        for frame in frames:
            writer.write(frame.image, frame.time)
    stream, times = probed(tmp_path / f"out{suffix}")
    assert stream["codec_name"] == {".avi": "mjpeg", ".webm": "vp8"}.get(suffix, "h264")
    assert stream["display_aspect_ratio"] == "2:1"
    np.testing.assert_allclose(np.array(times) - times[0], [frame.time - frames[0].time for frame in frames], atol=2e-3)
    again = cv2.resize(VideoFile(tmp_path / f"out{suffix}").frame(9).image, (96, 64))
    assert np.median(cv2.absdiff(again, frames[9].image)) <= 4


def test_written_video_plays_in_a_browser(tmp_path):
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with closing(VideoWriter(tmp_path / "out.mp4", 96, 64, 10, 4 / 3)) as writer:
        for _ in range(5):
            writer.write(np.full((64, 96, 3), (40, 90, 200), np.uint8))
    (tmp_path / "page.html").write_text("""<video src=out.mp4 muted autoplay></video><canvas></canvas><script>
        const video = document.querySelector("video"), pen = document.querySelector("canvas").getContext("2d");
        video.onended = video.onerror = () => {
            pen.drawImage(video, 0, 0);
            const colour = pen.getImageData(9, 9, 1, 1).data.slice(0, 3);
            console.log(["played", video.videoWidth, video.videoHeight, video.duration, ...colour].join(" "));
        }</script>""")
    flags = ["--headless", "--no-sandbox", "--allow-file-access-from-files", "--enable-logging=stderr"]
    offline = ["--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, *flags, *offline, f"--user-data-dir={tmp_path}/profile", (tmp_path / "page.html").as_uri()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        (deadline := threading.Timer(90, process.terminate)).start()
        played = next(filter(None, (re.search('"played (.*?)"', line) for line in process.stderr)), None)
        deadline.cancel()
        process.terminate()
    width, height, seconds, *colour = map(float, played[1].split())
    assert (width / height, seconds) == (2, 0.5)
    np.testing.assert_allclose(colour, (200, 90, 40), atol=5)


def test_pyav_loads_after_opencv_and_only_for_video():
    script = """if True:
        import sys, sketchtrack
        from sketchtrack.sequences import read_tracks
        assert "av" not in sys.modules and "cv2" not in sys.modules
        import sketchtrack.sequences.sources.libav
        assert list(sys.modules).index("cv2") < list(sys.modules).index("av._core")
    """
    subprocess.run([sys.executable, "-c", script], check=True)
