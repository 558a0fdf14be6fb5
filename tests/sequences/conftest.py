from fractions import Fraction

import numpy as np
import pytest

from sketchtrack.sequences.sources.libav import av


@pytest.fixture(scope="session")
def film():
    """Writes a video with PyAV: these BGR or grey `images`, or else FFmpeg's test pattern at these `stamps`.

    Stamps count frames of `rate`. `sound` is in seconds, `tags` are the container's, and other keywords the codec's.
    """

    def write(path, stamps=range(180), codec="libx264", *, images=None, rate=30, sound=0, tags=None, **settings):
        flags = "+faststart" + "+use_metadata_tags" * bool(tags)
        pix_fmt = settings.pop("pix_fmt", {"mjpeg": "yuvj420p", "gif": "rgb8"}.get(codec, "yuv420p"))
        frames = _pattern(len(stamps)) if images is None else map(_frame, images)
        with av.open(str(path), "w", options={"movflags": flags}) as out:
            out.metadata.update(tags or {})
            stream = out.add_stream(codec, rate, {key: str(value) for key, value in settings.items()})
            voice = out.add_stream("aac", 8000, layout="mono") if sound else None
            stream.height, stream.width = (64, 96) if images is None else images[0].shape[:2]
            stream.pix_fmt = pix_fmt
            for stamp, frame in zip(stamps, frames, strict=False):
                frame.pts, frame.time_base, frame.pict_type = stamp, 1 / Fraction(rate), 0
                out.mux(stream.encode(frame))
            out.mux(stream.encode())
            if voice:
                tone = np.sin(np.arange(round(8000 * sound), dtype=np.float32))[None]
                samples = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
                samples.sample_rate, samples.pts = 8000, 0
                out.mux([*voice.encode(samples), *voice.encode()])
        return path

    return write


def _frame(image):
    return av.VideoFrame.from_ndarray(image, "bgr24" if image.ndim == 3 else "gray" + "16le" * (image.itemsize == 2))


def _pattern(count):
    graph = av.filter.Graph()
    graph.link_nodes(graph.add("testsrc2", "s=96x64:r=30"), graph.add("buffersink")).configure()
    return (graph.pull() for _ in range(count))
