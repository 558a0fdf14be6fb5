import re
import shutil
import struct
import subprocess
import sys
import threading
import warnings
from contextlib import closing
from fractions import Fraction

import cv2
import numpy as np
import pytest

from sketchtrack.sequences.sources import video_index
from sketchtrack.sequences.sources.decoding import Demuxer
from sketchtrack.sequences.sources.libav import av
from sketchtrack.sequences.sources.source import SourceWarning
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.sources.video_writer import CODECS, VideoWriter

ONE = 1 << 16  # in a display matrix


def remux(source, path, earlier=0):
    """The same packets in another container. `earlier` seconds come before its start, as after a cut."""
    with av.open(str(source)) as old, av.open(str(path), "w") as new:
        video = old.streams.video[0]
        stream, packets = new.add_stream_from_template(video), [each for each in old.demux(video) if each.size]
        if path.suffix == ".avi":  # it stores H.264 as a raw stream does
            annex_b = av.bitstream.BitStreamFilterContext("h264_mp4toannexb", video, stream)
            packets = [each for packet in packets for each in annex_b.filter(packet)]
            stream.time_base = 1 / video.guessed_rate
        for packet in packets:
            shift = round(earlier / video.time_base)
            packet.pts, packet.dts, packet.time_base = packet.pts - shift, packet.dts - shift, video.time_base
            packet.stream = stream
            new.mux(packet)
    return path


@pytest.fixture(scope="module")
def uneven(tmp_path_factory, film):
    """H.264 with B-frames: 30 fps up to frame 60, then 10 fps."""
    return film(tmp_path_factory.mktemp("video") / "uneven.mp4", [n + 2 * max(n - 60, 0) for n in range(180)], g=25)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".h264", ".flv", ".avi"])
def test_random_access_gives_the_frames_of_reading_in_order(uneven, tmp_path, suffix):
    path = remux(uneven, tmp_path / f"take:1 Öl{suffix}")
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


def test_time_runs_on_where_recordings_were_joined(tmp_path, film):
    part = film(tmp_path / "part.ts", range(30)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    times = [frame.time for frame in VideoFile(tmp_path / "joined.ts").frames()]
    np.testing.assert_allclose(times, np.arange(60) / 30, atol=1e-3)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda image: np.rot90(image, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda image: np.rot90(image, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
        ((0, 1, 1, 0), lambda image: image.swapaxes(0, 1)),
        ((0, -1, -1, 0), lambda image: np.rot90(image, 2).swapaxes(0, 1)),
    ],
)
def test_a_turned_or_mirrored_video_is_as_ffmpeg_shows_it(uneven, tmp_path, matrix, shown):
    content, path, (a, b, c, d) = uneven.read_bytes(), tmp_path / "phone.mp4", (ONE * value for value in matrix)
    at = content.index(struct.pack(">9i", ONE, 0, 0, 0, ONE, 0, 0, 0, 1 << 30), content.index(b"tkhd"))
    path.write_bytes(content[:at] + struct.pack(">9i", a, b, 0, c, d, 0, 0, 0, 1 << 30) + content[at + 36 :])
    video, expected = VideoFile(path), shown(VideoFile(uneven).frame(0).image)
    assert (video.height, video.width) == expected.shape[:2]
    np.testing.assert_array_equal(video.frame(0).image, expected)
    if shutil.which("ffmpeg"):
        command = ["ffmpeg", "-v", "error", "-i", path, "-frames:v", "1", "-f", "rawvideo", "-pix_fmt", "bgr24", "-"]
        theirs = np.frombuffer(subprocess.run(command, capture_output=True, check=True).stdout, np.uint8)
        assert np.abs(theirs.reshape(expected.shape).astype(int) - expected).mean() < 3


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_the_default_stream_is_read_and_not_the_first(tmp_path, suffix):
    with av.open(str(tmp_path / f"two{suffix}"), "w") as out:
        streams = [out.add_stream("mpeg4", 30, width=width, height=32) for width in (64, 48)]
        streams[1].disposition = av.stream.Disposition.default
        for stream in streams:
            frame = av.VideoFrame.from_ndarray(np.zeros((32, stream.width), np.uint8), "gray")
            out.mux([*stream.encode(frame), *stream.encode()])
    assert VideoFile(tmp_path / f"two{suffix}").width == 48


@pytest.mark.parametrize(
    "settings",
    [
        {"colorspace": "bt709"},
        {"pix_fmt": "yuvj420p"},
        {"colorspace": "bt709", "color_range": "pc"},
        {"pix_fmt": "yuv420p10le", "colorspace": "bt2020nc", "color_primaries": "bt2020", "color_trc": "smpte2084"},
        {"pix_fmt": "gray"},
    ],
)
def test_colours_are_those_of_pyavs_own_conversion(tmp_path, film, settings):
    path = film(tmp_path / "a.mkv", range(12), **settings)
    with av.open(str(path)) as container:
        expected = [frame.to_ndarray(format="bgr24", interpolation="BICUBIC") for frame in container.decode(video=0)]
    errors = np.abs(np.array([frame.image for frame in VideoFile(path).frames()], int) - expected)
    assert np.median(errors) <= 2 if "color_trc" in settings else errors.max() <= 1  # it sites deep chroma otherwise


@pytest.mark.parametrize(("curve", "number"), [("arib-std-b67", 18), ("smpte2084", 16)])
@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_hdr_footage_is_written_with_the_tags_that_it_had(tmp_path, film, curve, number, suffix):
    tags = {"colorspace": "bt2020nc", "color_primaries": "bt2020", "color_trc": curve}
    source = VideoFile(film(tmp_path / "hdr.mp4", range(3), pix_fmt="yuv420p10le", **tags))
    with closing(VideoWriter.like(tmp_path / f"out{suffix}", source)) as writer:
        writer.write(source.frame(0).image)
    again = VideoFile(tmp_path / f"out{suffix}")
    assert again.colour_tags == (9, number)
    assert np.median(cv2.absdiff(again.frame(0).image, source.frame(0).image)) <= 4


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.filterwarnings("ignore::sketchtrack.sequences.sources.source.SourceWarning")
def test_a_video_that_is_never_closed_plays_up_to_about_there(tmp_path, suffix, caplog):
    with closing(VideoWriter(tmp_path / f"a{suffix}", 96, 64, 30, survives_kill=True)) as writer:
        for level in range(100):
            writer.write(np.full((64, 96, 3), level, np.uint8))
        shutil.copy(tmp_path / f"a{suffix}", tmp_path / f"killed{suffix}")
    assert len(list(VideoFile(tmp_path / f"killed{suffix}").frames())) >= 80
    assert len(decoded_by_opencv(tmp_path / f"a{suffix}")) == 100 and not caplog.records


def test_a_long_videos_index_is_kept_until_the_file_changes(tmp_path, film, monkeypatch):
    passes, index_packets = [], video_index.index_packets
    monkeypatch.setattr(video_index, "index_packets", lambda *given: passes.append(1) or index_packets(*given))
    monkeypatch.setattr(video_index, "_WORTH_STORING", 100)
    monkeypatch.setenv("SKETCHTRACK_CACHE", str(tmp_path / "cache"))
    path = film(tmp_path / "a.mp4", g=25)
    first, second = VideoFile(path).frame(170), VideoFile(path).frame(170)
    assert len(passes) == 1 and first.time == second.time and (first.image == second.image).all()
    assert VideoFile(path).quick_to_reach(170) == 150
    assert VideoFile(film(path, range(120), g=25)).length() == 120 and len(passes) == 2
    for kept in (tmp_path / "cache/sketchtrack").iterdir():
        kept.write_bytes(b"damaged")
    assert VideoFile(path).length() == 120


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


def test_a_trimmed_video_is_not_called_truncated(tmp_path, film):
    whole = film(tmp_path / "whole.mp4")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert len(list(VideoFile(remux(whole, tmp_path / "a.mp4", earlier=1)).frames())) == 150


def test_thermal_video_keeps_16_bits(tmp_path, film):
    frames = np.random.default_rng(0).integers(3000, 3256, (3, 32, 48)).astype("<u2")
    video = VideoFile(film(tmp_path / "thermal.mkv", codec="ffv1", images=frames, pix_fmt="gray16le"))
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


KINDS = {name: {"g": 25} for name in ("a.mp4", "a.mkv", "a.ts", "a.flv")}
KINDS |= {"a.avi": {"codec": "mjpeg"}, "a.mpg": {"codec": "mpeg2video", "bf": 2}, "a.gif": {"codec": "gif"}}


@pytest.fixture(scope="module")
def sound(tmp_path_factory, film):
    folder = tmp_path_factory.mktemp("sound")
    return {name: film(folder / name, range(120), **settings) for name, settings in KINDS.items()}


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
def test_longer_sound_and_dropped_frames_raise_no_alarm(tmp_path, film, suffix):
    path = film(tmp_path / f"a{suffix}", [*range(50), *range(60, 180)], sound=6.3, g=25)
    assert len(list(VideoFile(path).frames())) == 170


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_jump_to_new_ground_decodes_only_from_the_keyframe_before(sound, name, monkeypatch):
    decoded, pictures = [], Demuxer.pictures
    monkeypatch.setattr(Demuxer, "pictures", lambda *given: (decoded.append(p) or p for p in pictures(*given)))
    video = VideoFile(sound[name])
    assert video.frame(110).time == pytest.approx(110 / 30, abs=1e-3) and video.length() == 120
    assert len(decoded) < 30


def probed(path):
    """The codec, the display aspect and the frames' times, as PyAV itself reads them."""
    with av.open(str(path)) as container:
        stream = container.streams.video[0]
        aspect = Fraction(stream.width, stream.height) * (stream.sample_aspect_ratio or 1)
        return stream.codec_context.codec.canonical_name, aspect, [frame.time for frame in container.decode(stream)]


@pytest.mark.parametrize("suffix", CODECS)
def test_written_video_keeps_the_sources_timing_shape_and_colours(uneven, tmp_path, suffix):
    source = VideoFile(uneven)
    frames = list(source.frames(50))[:25]
    with closing(VideoWriter(tmp_path / f"out{suffix}", 96, 64, 30, 4 / 3)) as writer:
        for frame in frames:
            writer.write(frame.image, frame.time)
    codec, aspect, times = probed(tmp_path / f"out{suffix}")
    assert codec == {".avi": "mjpeg", ".webm": "vp8"}.get(suffix, "h264")
    assert aspect == 2 and VideoFile(tmp_path / f"out{suffix}").pixel_aspect == (1 if suffix == ".webm" else 4 / 3)
    np.testing.assert_allclose(np.array(times) - times[0], [frame.time - frames[0].time for frame in frames], atol=2e-3)
    again = cv2.resize(VideoFile(tmp_path / f"out{suffix}").frame(9).image, (96, 64))
    assert np.median(cv2.absdiff(again, frames[9].image)) <= 4


@pytest.mark.slow
@pytest.mark.parametrize("is_killed", [False, True])
def test_written_video_plays_in_a_browser(tmp_path, is_killed):
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with closing(VideoWriter(tmp_path / "whole.mp4", 96, 64, 10, 4 / 3, survives_kill=True)) as writer:
        for _ in range(5 + 2 * is_killed):
            writer.write(np.full((64, 96, 3), (40, 90, 200), np.uint8))
        shutil.copy(tmp_path / "whole.mp4", tmp_path / "out.mp4")
    if not is_killed:
        shutil.copy(tmp_path / "whole.mp4", tmp_path / "out.mp4")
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
