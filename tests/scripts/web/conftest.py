import asyncio
import io
import os
import re
import shutil
import threading
import time
import zipfile
from contextlib import ExitStack, closing
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from sketchtrack.box import Box
from sketchtrack.cli.web.benchmark import chromium, find_chromium
from sketchtrack.cli.web.folder import Folder
from sketchtrack.cli.web.guard import Guard
from sketchtrack.cli.web.server import build_server, listening, showing_warnings
from sketchtrack.cli.web.sources import Sources
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, write_info
from sketchtrack.sequences.tracks.track_file import read_tracks, write_tracks

IN_FIREFOX = os.environ.get("SKETCHTRACK_BROWSER") == "firefox"
expect.set_options(timeout=60_000)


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
def server(folder, monkeypatch):
    """A real server in a thread: its page's `url`, and an `http` client that sends the token.

    `delay` holds up each request of the page by so many seconds, and `is_down` breaks each answer off.
    """
    made, answer = SimpleNamespace(delay=0, is_down=False), Guard.__call__

    async def hindered(guard, scope, receive, send):
        if scope["path"].startswith("/api/") and b"Mozilla" in dict(scope["headers"]).get(b"user-agent", b""):
            if made.is_down:
                return send.__self__.transport.abort()
            body = [await receive()]  # read first, as a network would deliver it even if the tab had gone meanwhile
            await asyncio.sleep(made.delay)

            async def received():
                return body.pop() if body else await receive()

            return await answer(guard, scope, received, send)
        return await answer(guard, scope, receive, send)

    monkeypatch.setattr(Guard, "__call__", hindered)
    with ExitStack() as stack:
        listener, sources = stack.enter_context(listening(0)), stack.enter_context(closing(Sources(Folder(folder))))
        stack.enter_context(showing_warnings(sources))
        running, url = build_server(sources, listener)
        (thread := threading.Thread(target=running.run, args=([listener],))).start()
        stack.callback(thread.join)
        stack.callback(setattr, running, "should_exit", True)
        address = httpx.URL(url)
        client = httpx.Client(base_url=url.split("?")[0], timeout=240, trust_env=False)
        stack.enter_context(client).event_hooks["request"] = [
            lambda request: setattr(request, "url", request.url.copy_merge_params(address.params))
        ]
        vars(made).update(url=url, http=client, port=address.port, sources=sources)
        yield made


@pytest.fixture(scope="module")
def browser():
    """Chromium, or with SKETCHTRACK_BROWSER=firefox, the system's Firefox."""
    if not IN_FIREFOX:
        if not find_chromium():
            pytest.skip("needs Chromium on the PATH (apt install chromium)")
        with chromium() as started:
            yield started
        return
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    offline = {"network.proxy.type": 0, "network.dns.forceResolve": "127.0.0.1"}
    with sync_playwright() as driver:
        started = driver.firefox.launch(channel="moz-firefox", executable_path=program, firefox_user_prefs=offline)
        with closing(started):
            yield started


class User:
    def __init__(self, page, size, server):
        self.page, self.size, self.server = page, size, server

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def open(self, name):
        self.page.get_by_role("button", name=name).click()
        self.page.locator("#picture[data-frame]").wait_for()
        return self

    def at(self, x, y):
        """Where a point of the source is, in a picture that is not zoomed."""
        area, (width, height) = self.page.locator("#picture").bounding_box(), self.size
        scale = min(area["width"] / width, area["height"] / height)
        left, top = area["x"] + area["width"] / 2, area["y"] + area["height"] / 2
        return float(left + (x - width / 2) * scale), float(top + (y - height / 2) * scale)

    def stroke(self, start, end, button="left"):
        self.page.mouse.move(*start)
        self.page.mouse.down(button=button)
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up(button=button)

    def edit(self):
        """A block that ends when the server has answered an edit."""
        return self.page.expect_response(lambda response: "/edits" in response.url)

    def draw(self, box):
        """A drag that waits for nothing."""
        x, y, w, h = box
        self.stroke(self.at(x, y), self.at(x + w, y + h))

    def drag(self, box):
        with self.edit():
            self.draw(box)

    def redraw(self, target, frame, box):
        self.go_to(frame)
        self.button(f"Select #{target}").click()
        self.press("r")
        self.drag(box)

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.at(*point))

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def state(self):
        return self.server.http.get("/api/recordings/recording-1").json()

    def settle(self):
        """Wait until all is tracked and the page says that it is saved, and give the server's state."""
        deadline = time.monotonic() + 600
        while time.monotonic() < deadline:
            self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
            said, state = self.page.locator("#saving").text_content(), self.state()
            is_tracking = state["tracking"]["state"] in ("preparing", "running")
            if said != "Saving…" and state["saving"]["state"] != "saving" and not is_tracking:
                return state
            time.sleep(0.05)
        raise TimeoutError(state)

    def add(self, box, target):
        self.drag(box)
        expect(self.page.locator(".targets li[aria-current=true]")).to_contain_text(f"#{target}")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def type(self, label, text):
        field = self.page.get_by_label(label, exact=True)
        field.fill(str(text))
        field.press("Enter")

    def go_to(self, frame):
        self.type("Frame", frame)
        self.sees(frame)

    def sees(self, frame):
        expect(self.page.locator("#picture")).to_have_attribute("data-frame", str(frame))

    def reads(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def download(self, name):
        with self.page.expect_download() as download:
            self.button(name).click()
        return zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes()))


@pytest.fixture
def visit(browser, server):
    """Open a tab. An error in its scripts or its console, or a request to anywhere else, fails the test."""
    faults, contexts = [], ExitStack()
    as_it_is = dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")  # for Firefox

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            faults.append(message.text)

    def new_tab(url=server.url, size=(320, 240), window=(1280, 720), zoom=1):
        viewport = {"width": window[0], "height": window[1]}
        context = browser.new_context(viewport=viewport, device_scale_factor=zoom, **as_it_is)
        contexts.enter_context(closing(context)).set_default_timeout(60_000)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", note)
        context.on("request", lambda sent: re.match(r"http://127\.0\.0\.1:|data:", sent.url) or faults.append(sent.url))
        (page := context.new_page()).goto(url)
        return User(page, size, server)

    with contexts:
        yield new_tab
    assert not faults


@pytest.fixture
def saved(folder, wait_until):
    """The rows of a track file, once they meet a condition."""

    def wait(condition, name="run-edit1.csv"):
        wait_until(lambda: (folder / name).exists() and condition(read_tracks(folder / name)), 240)
        return read_tracks(folder / name)

    return wait
