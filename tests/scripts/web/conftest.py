import shutil
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx
import pytest

from sketchtrack.box import Box
from sketchtrack.cli.web.folder import Folder
from sketchtrack.cli.web.server import build_server, listening
from sketchtrack.cli.web.sources import Sources
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, write_info
from sketchtrack.sequences.tracks.track_file import read_tracks, write_tracks


@pytest.fixture
def folder(tmp_path, footage):
    """What the server is given. It holds clip.avi."""
    (path := tmp_path / "given").mkdir()
    shutil.copy(footage.path, path)
    return path


@pytest.fixture
def true_tracks(folder, footage):
    """Write clip.avi's true boxes as earlier work, with these rows' confidences lowered."""

    def write(confidences=None):
        rows = [
            TrackRow(
                frame, frame / 30, target, Box(*box), (confidences or {}).get((frame, target), 0.9), False, not frame
            )
            for frame, boxes in enumerate(footage.clip.truth.round(2).tolist())
            for target, box in enumerate(boxes, 1)
        ]
        write_tracks(folder / "run.csv", rows)
        with VideoFile(folder / "clip.avi") as video:
            write_info(folder / "run.csv", TrackInfo.of(video))
        return list(read_tracks(folder / "run.csv"))

    return write


@pytest.fixture
def server(folder):
    """A real server in a thread: its page's `url`, and an `http` client that sends the token."""
    with ExitStack() as stack:
        listener, sources = stack.enter_context(listening(0)), stack.enter_context(closing(Sources(Folder(folder))))
        running, url = build_server(sources, listener)
        (thread := threading.Thread(target=running.run, args=([listener],))).start()
        stack.callback(thread.join)
        stack.callback(setattr, running, "should_exit", True)
        address = httpx.URL(url)
        client = httpx.Client(base_url=url.split("?")[0], timeout=240, trust_env=False)
        stack.enter_context(client).event_hooks["request"] = [
            lambda request: setattr(request, "url", request.url.copy_merge_params(address.params))
        ]
        yield SimpleNamespace(url=url, http=client, port=address.port, sources=sources)
