"""The page, end to end in a browser."""

import json
import re
import time
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import yaml
from playwright.sync_api import expect

from sketchtrack.box import Box, overlap
from sketchtrack.cli.web.folder import DEMOS
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.track_file import read_tracks, write_tracks


def of(rows, target):
    return rows[rows.id == target]


def test_labelling_a_video_into_a_training_set(visit, footage, saved):
    truth, user = footage.clip.truth, visit().open("clip.avi")
    user.reads("#hint", "Drag a box")
    for target, label in ((1, "red"), (2, "=yellow, <b>big</b>")):
        user.add(truth[0, target - 1], target)
        user.press("Enter")
        with user.edit():
            user.page.keyboard.type(f"{label}\n")
    rows = saved(lambda rows: len(rows) == 80, "clip-tracks.csv")
    assert overlap(rows.box, truth.reshape(-1, 4)).min() > 0.6
    user.go_to(30)
    user.press("o")
    user.reads(".targets li >> nth=1", "absent")
    user.button("Export").click()
    user.type("Take one frame in", 10)
    user.page.get_by_label("Keep images with a target in doubt").check()
    archive = user.download("YOLO")
    names = yaml.safe_load(archive.read("data.yaml"))["names"]
    labels = [np.loadtxt(archive.open(name), ndmin=2) for name in archive.namelist() if name.endswith(".txt")]
    assert [len(each) for each in labels] == [2, 2, 2, 1]
    assert [names[int(index)] for index in labels[2][:, 0]] == ["red", "=yellow, <b>big</b>"]
    np.testing.assert_allclose(labels[2][:, 1:3] * (320, 240), truth[20, :, :2] + truth[20, :, 2:] / 2, atol=4)


def test_measuring_an_animal(visit, footage, true_tracks, wait_until):
    true_tracks()
    user = visit().open("clip.avi")
    user.press("2", "Shift+C")
    for corner in ((40, 40), (280, 40), (310, 220), (10, 220)):
        user.page.mouse.click(*user.at(*corner))
    expect(user.page.get_by_label("Length of the first side")).to_be_focused()
    user.press("Escape", "c")
    user.draw((40, 220, 200, 0))
    expect(user.page.get_by_label("Length of the line")).to_be_focused()
    with user.edit():
        user.page.keyboard.type("50\n")
    user.press("z")
    for corner in ((5, 5), (160, 5), (160, 200), (5, 200), (5, 5)):
        user.page.mouse.click(*user.at(*corner))
    user.type("Name of zone 1", "left")
    user.reads(".results caption >> nth=2", "left")
    walked = np.hypot(*np.diff(footage.clip.truth[:, 0, :2], axis=0).T).sum() / 4
    assert float(user.page.locator(".results td").nth(0).inner_text()) == pytest.approx(walked, rel=0.03)
    plain = user.page.locator("#picture").evaluate("(canvas) => canvas.toDataURL()")
    user.page.get_by_label("Heat map").check()
    wait_until(lambda: user.page.locator("#picture").evaluate("(canvas) => canvas.toDataURL()") != plain)
    user.button("Export").click()
    archive = user.download("All, as ZIP")
    assert pd.read_csv(archive.open("summary.csv")).distance[0] == pytest.approx(walked, rel=0.03)
    assert json.load(archive.open("zones.json"))[0]["name"] == "left" and "heatmap.pdf" in archive.namelist()


@pytest.mark.slow
def test_handles_and_arrows_make_a_keyframe_and_undo_takes_it_back(visit, true_tracks, saved):
    before, user = true_tracks(), visit().open("clip.avi")
    x, y, w, h = before[40].box
    user.go_to(20)
    user.drag((x + w / 2, y + h / 2, 3, 0))
    user.drag((x + 3 + w, y + h, -4, 2))
    with user.edit():
        user.press("Shift+ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowUp", "Alt+ArrowRight")
    wanted = (x + 1, y - 1, w - 3, h + 2)
    rows = saved(lambda rows: np.allclose(rows[40].box, wanted, atol=0.6) and rows.confidence.min() > 0.5)
    assert of(rows, 1).keyframe.nonzero()[0].tolist() == [0, 20] and list(of(rows, 2)) == before[1::2]
    assert overlap(rows.box, [row.box for row in before]).min() > 0.6
    user.press(*["Control+z"] * 6)  # the arrows made one edit, or up to four if they came slowly
    saved(lambda rows: list(rows) == before)


@pytest.mark.slow
def test_a_lost_target_is_drawn_over_another_or_marked_absent(visit, true_tracks, saved, folder):
    before = [row._replace(lost=row.id == 1 and row.frame in (9, 10, 11, 30)) for row in true_tracks()]
    write_tracks(folder / "run.csv", before)
    user = visit().open("clip.avi")
    user.go_to(10)
    user.button("Select #1").click()
    with user.edit():
        user.press("o")
    user.go_to(30)
    user.drag(drawn := (*before[61].box.centre, 30, 30))
    rows = saved(lambda rows: of(rows, 1).keyframe.sum() == 2)
    assert {*range(40)} - {*of(rows, 1).frame} == {9, 10, 11} and list(of(rows, 2)) == before[1::2]
    np.testing.assert_allclose(of(rows, 1)[27].box, drawn, atol=1)


@pytest.mark.slow
def test_the_list_of_targets(visit, true_tracks, saved, folder):
    before, user = true_tracks(), visit().open("clip.avi")
    user.go_to(15)
    user.button("Select #1").click()
    user.button("Split").click()
    user.reads(".targets li[aria-current=true]", "#3")
    assert of(saved(lambda rows: rows.ids == [1, 2, 3]), 3).frame[0] == 15
    user.button("Select #1").click()
    user.button("Merge").click()
    user.page.get_by_role("dialog").get_by_role("button", name="#3").click()
    expect(user.page.locator(".targets li")).to_have_count(2)
    user.go_to(25)
    user.button("Swap").click()
    saved(lambda rows: rows.ids == [1, 2] and rows[-2].box == before[-1].box)
    user.button("Lock #1").click()
    expect(user.button("Delete")).to_be_disabled()
    user.button("Hide #1").click()
    user.page.get_by_label("Colour of #1").fill("#123456")
    user.button("Select #2").click()
    user.press("Delete")
    saved(lambda rows: rows.ids == [1])
    user.page.get_by_role("button", name="Undo").click()
    saved(lambda rows: rows.ids == [1, 2])
    user.page.get_by_role("button", name="Redo").click()
    saved(lambda rows: rows.ids == [1])
    user.settle()
    kept = json.loads((folder / "run-edit1.edits.json").read_text())["targets"]["1"]
    assert (kept["locked"], kept["hidden"], kept["colour"]) == (True, True, "#123456")


def test_review_the_timeline_and_reopening(visit, true_tracks, saved, server, wait_until):
    true_tracks({(8, 1): 0.4} | {(frame, 2): 0.1 for frame in range(22, 33)})
    user = visit().open("clip.avi")
    user.reads(".doubts", "#2 is in doubt")
    for frames, target in (("22–32", 2), ("frame 8", 1)):
        user.press("n")
        user.reads("#hint", frames)
        user.reads(".targets li[aria-current=true]", f"#{target}")
    lanes = user.page.locator("#timeline canvas").bounding_box()

    def on_lane(frame):
        return lanes["x"] + 132 + (lanes["width"] - 146) * (frame + 0.5) / 40, lanes["y"] + 35

    user.page.keyboard.down("Shift")
    user.stroke(on_lane(10), on_lane(14))
    user.page.keyboard.up("Shift")
    assert {*range(40)} - {*of(saved(lambda rows: len(rows) < 80), 1).frame} == {10, 11, 12, 13, 14}
    user.stroke(on_lane(20), on_lane(33))
    user.sees(33)
    user.press("m")
    user.reads("#legend", "positives")
    expect(user.page.locator("#legend img").first).to_be_visible()
    wait_until(lambda: server.http.get("/api/recordings/recording-1").json()["position"] == 33)
    user.page.close()
    again = visit().open("clip.avi")
    again.sees(33)
    again.reads("#toast", "Reopened your work in run-edit1.csv")


@pytest.mark.slow
def test_each_box_is_drawn_on_its_own_frame(visit, folder, server):
    """A white square jumps about, so a box that is a frame early or late is on black."""
    boxes = [Box(20.0 + 70 * (n % 4), 30.0 + 70 * (n % 3), 40.0, 40.0) for n in range(140)]
    with closing(VideoWriter(folder / "jumps.mp4", 320, 240, 60)) as writer:
        for x, y, w, h in np.array(boxes, int):
            (image := np.zeros((240, 320, 3), np.uint8))[y : y + h, x : x + w] = 255
            writer.write(image)
    write_tracks(folder / "jumps.csv", [TrackRow.given(n, n / 60, 1, box) for n, box in enumerate(boxes)])
    server.sources.first = server.sources.add(folder / "jumps.mp4", folder / "jumps.csv")
    user = visit()
    user.sees(0)
    user.page.evaluate("""() => {
      const [rect, canvas] = [CanvasRenderingContext2D.prototype.rect, document.getElementById("picture")];
      window.shades = [];
      CanvasRenderingContext2D.prototype.rect = function (x, y, w, h) {
        if (this.canvas === canvas) shades.push(this.getImageData(x + w / 2, y + h / 2, 1, 1).data[0]);
        rect.call(this, x, y, w, h);
      };
    }""")
    user.press("y", "End", "d", "d", "f", "Shift+D")
    user.sees(78)
    began = time.monotonic()
    user.press("Space")
    user.sees(139)
    assert time.monotonic() - began > 1  # no faster than the source
    shades = user.page.evaluate("shades")
    assert len(shades) > 5 and min(shades) > 200


@pytest.mark.slow
def test_a_box_drawn_after_zooming_and_panning_is_in_the_sources_pixels(visit, saved):
    user = visit().open("clip.avi")
    (x, y), scale = user.at(100, 100), user.at(1, 0)[0] - user.at(0, 0)[0]
    user.page.mouse.move(x, y)
    user.page.mouse.wheel(0, -700)
    user.reads(".zoom", re.compile(r"^8\d\d%"))
    user.stroke((x, y), (x + 80, y - 40), "right")
    user.stroke((x + 80, y - 40), (x + 80 + 80 * scale, y - 40 + 60 * scale))
    np.testing.assert_allclose(saved(len, "clip-tracks.csv")[0].box, (100, 100, 20, 15), atol=1)


@pytest.mark.slow
def test_names_stay_text_and_every_control_has_a_name(visit, folder, true_tracks):
    true_tracks()
    (folder / "clip.avi").rename(folder / (name := "<i>&amp;é#?%41.avi"))
    user = visit().open(name)
    user.reads("#source", name)
    user.type("Label of #1", "<i>x</i>")
    user.press("2")
    user.reads(".results", "#1 <i>x</i>")
    for step in "123":
        user.press(step)
        assert not user.page.locator("i").count()
        tree = user.page.locator("body").aria_snapshot()
        assert not re.findall(r"- (?:button|textbox|combobox|checkbox|spinbutton)(?! \")", tree)
    user.press("Tab")
    assert user.page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"


@pytest.mark.slow
def test_a_second_tab_shows_the_firsts_edit_and_a_failed_save_is_plain(visit, true_tracks, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    true_tracks()
    first, second = visit().open("clip.avi"), visit().open("clip.avi")
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full_disk)
        first.type("Label of #1", "beetle")
        expect(second.page.get_by_label("Label of #1")).to_have_value("beetle")
        first.reads("#alarm", "No space left on device")
        first.reads("#saving", "Not saved")
    first.reads("#saving", "Saved in run-edit1.csv")
    expect(first.page.locator("#alarm")).to_be_hidden()


@pytest.mark.slow
def test_closing_a_tab_loses_nothing_and_a_lost_server_is_plain(visit, true_tracks, saved, server):
    before, user = true_tracks(), visit().open("clip.avi")
    user.type("Label of #2", "beetle")
    user.button("Select #1").click()
    user.press("Shift+ArrowRight")
    user.page.goto("about:blank")
    saved(lambda rows: rows[0].box.x == pytest.approx(before[0].box.x + 1))
    user = visit().open("clip.avi")
    server.is_down = True
    user.reads("#alarm", "The server does not answer")
    user.reads("#saving", "No server")
    user.type("Label of #1", "kept")
    server.is_down = False
    expect(user.page.locator("#alarm")).to_be_hidden()
    assert user.settle()["targets"][0]["label"] == "kept"


@pytest.mark.slow
def test_a_stream_is_watched_and_its_targets_added_corrected_and_removed(visit, serve, folder, wait_until):
    camera, user, box = serve(), visit(size=(160, 120)), plain_clip(size=(160, 120)).truth[0, 0]
    user.type("Camera number or stream address", camera.url())
    user.reads("#hint", "Drag a box")
    user.drag(box)
    user.reads(".targets li", "%")
    user.drag((box[0] + box[2] / 2, box[1] + box[3] / 2, 3, 0))
    user.drag((5, 85, 25, 25))
    user.button("Select #2").click()
    user.press("Delete")
    expect(user.page.locator(".targets li")).to_have_count(1)

    # A page that has stalled for 45 frames does not then work through them.
    first, second = user.page.evaluate("""async () => {
      const next = () => new Promise((done) => new MutationObserver(done).observe(picture, { attributes: true }));
      const first = picture.dataset.frame;
      for (const until = performance.now() + 1500; performance.now() < until; );
      for (const seen = new Set(); seen.size < 4; seen.add(picture.dataset.frame)) await next();
      return [Number(first), Number(picture.dataset.frame)];
    }""")
    assert second - first > 15 and "hunter2" not in user.page.content()
    camera.stalled = True
    user.reads(".signal", "no signal")
    (path,) = folder.glob("live-*.csv")
    wait_until(lambda: len(read_tracks(path)) > 15)
    rows = read_tracks(path)
    assert rows.ids == [1, 2] and of(rows, 1).keyframe.sum() == 2 and overlap(of(rows, 1).box, box).min() > 0.5


@pytest.mark.slow
def test_a_demo_clip_opens_from_the_first_page(visit, folder, monkeypatch):
    monkeypatch.setitem(DEMOS, "dusk", DEMOS["dusk"]._replace(draw=lambda: plain_clip(frames=5)))
    user = visit().open("dusk")
    user.reads("#transport", "/ 4")
    assert (folder / "sketchtrack-demo" / "dusk-clip.mp4").is_file()
