"""How the page looks: in small windows, with long names, and in the method's view."""

import io

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from sketchtrack.sequences.sources.libav import av

pytestmark = pytest.mark.slow

# Each control that is wider than its place, past the window's sides, or cannot be scrolled to and clicked.
UNREACHABLE = """() => [...(document.querySelector("dialog") ?? document).querySelectorAll("button, input, select, td")]
  .filter((control) => {
    control.scrollIntoView({ block: "center" });
    const { left, right, top, bottom } = control.getBoundingClientRect();
    const hit = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
    const isCut = control.matches("button, td") && control.scrollWidth > control.clientWidth + 1;
    return left < 0 || right > innerWidth || isCut || !control.contains(hit);
  })
  .map((control) => control.outerHTML.slice(0, 120))"""


@pytest.mark.parametrize(("window", "zoom"), [((680, 720), 1), ((1000, 600), 1), ((680, 384), 2), ((960, 540), 2)])
def test_every_control_and_result_can_be_reached_in_a_small_window(visit, true_tracks, server, window, zoom):
    true_tracks({(8, 1): 0.4})
    user = visit(window=window, zoom=zoom)
    user.reads("#welcome", "clip.avi")
    assert user.page.evaluate(UNREACHABLE) == []
    user.open("clip.avi")
    corners = [[[x, 20], [x + 50, 20], [x + 50, 200]] for x in range(0, 300, 60)]
    zones = [{"name": f"{index} " + "a very long name" * 6, "points": each} for index, each in enumerate(corners)]
    scale = {"points": [[40, 40], [280, 40], [310, 220], [10, 220]], "lengths": [70, 50], "unit": "cm"}
    sent = {"serial": 1, "edition": 0, "edit": {"kind": "arena", "arena": {"scale": scale, "zones": zones}}}
    server.http.post("/api/recordings/recording-1/edits", json={"tab": "other", "edits": [sent]})
    for key, text in (("1", "is in doubt"), ("2", "4 a very long"), ("3", "Annotated MP4")):
        user.press(key)
        user.reads("#panel", text)
        if key == "2":
            expect(user.page.locator(".results caption").nth(6)).to_be_attached()
        assert user.page.evaluate(UNREACHABLE) == []
        assert min(list(user.page.locator("#picture").bounding_box().values())[2:]) > 150
    user.press("?")
    assert user.page.evaluate(UNREACHABLE) == []


def test_a_target_has_one_colour_in_the_page_the_figure_and_the_video(visit, true_tracks):
    true_tracks()
    user = visit().open("clip.avi")
    user.field("Colour of #2").fill("#7a00e6")
    user.settle()
    colours = [list(bytes.fromhex(user.field(f"Colour of #{target}").input_value()[1:]))[::-1] for target in (1, 2)]
    user.press("3")
    for name in ("Trajectory", "Speed", "Annotated MP4"):
        with user.page.expect_download() as download:
            user.button(name).click()
        content = download.value.path().read_bytes()
        if name.endswith("MP4"):
            picture = next(av.open(io.BytesIO(content)).decode(video=0)).to_ndarray(format="bgr24")
        else:
            picture = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
        assert all((np.abs(picture - np.array(colour)).max(-1) < 25).sum() > 30 for colour in colours), name


def test_the_first_page_shows_which_videos_have_work(visit, true_tracks, folder):
    true_tracks()
    (folder / "other.avi").write_bytes(b"another video")
    user = visit()
    user.reads(".files button >> nth=0", "has work")
    assert "has work" not in user.page.locator(".files button").nth(1).text_content()


def test_the_method_is_drawn_during_play(visit, true_tracks, server):
    true_tracks()
    user = visit().open("clip.avi")
    user.press("m")
    user.reads("#legend", "Sketches")
    server.delay = 0.1
    user.page.evaluate("""() => {
      const { strokeRect } = CanvasRenderingContext2D.prototype;
      window.withSamples = new Set();
      CanvasRenderingContext2D.prototype.strokeRect = function (...box) {
        withSamples.add(picture.dataset.frame);
        strokeRect.call(this, ...box);
      };
    }""")
    user.field("Playing speed").select_option("0.5")
    user.press("Space")
    user.sees(39)
    assert user.page.evaluate("withSamples.size") > 10
