"""Find animals, Refine and One click, in the page."""

from contextlib import closing

import numpy as np
import pytest
from playwright.sync_api import expect

from sketchtrack.box import overlap
from sketchtrack.refining import model
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.animals import AnimalClip
from sketchtrack.sequences.tracks.track_file import read_tracks

pytestmark = pytest.mark.slow


def test_animals_are_suggested_found_told_apart_by_a_box_and_undone(visit, folder):
    clip = AnimalClip(animals=4, frames=150)
    with closing(VideoWriter(folder / "dish.mp4", clip.width, clip.height, clip.fps)) as writer:
        for frame in clip.frames():
            writer.write(frame.image)
    user, path = visit(size=(clip.width, clip.height)).open("dish.mp4"), folder / "dish-tracks.csv"
    user.add(clip.truth[0, 0], 1)
    user.reads(".assists", "looks like 4 animals")
    user.settle()
    drawn = read_tracks(path)
    user.button("Find animals").click()
    user.reads("dialog", "replaces 1 target and 150 boxes")
    user.press("Enter")
    user.reads("#toast", "animals are found")
    assert user.settle()["hasOutlines"]
    found = read_tracks(path)
    last = found.on_frame(149).box
    assert len(found) == 600 and overlap(last[:, None], clip.truth[149]).max(0).min() > 0.4
    user.redraw(1, 149, last[1])
    user.settle()
    assert overlap(read_tracks(path).on_frame(149).box[1], last[1]) < 0.3  # the other has had to give way
    for rows in (found, drawn):
        with user.edit():
            user.press("Control+z")
        user.settle()
        assert read_tracks(path) == rows


def test_without_the_extra_the_page_says_how_to_get_it(visit, true_tracks, monkeypatch):
    monkeypatch.setattr(model, "find_spec", lambda _: None)
    true_tracks()
    user = visit().open("clip.avi")
    for name in ("Refine", "One click"):
        user.button(name).click()
        user.reads("dialog", "pip install torch")
        user.press("Escape")


@pytest.mark.skipif(model.missing_extra() is not None, reason="needs sketchtrack[sam]")
def test_one_click_makes_a_target_and_refining_outlines_it_for_an_export(visit, folder, footage):
    user, true = visit().open("clip.avi"), footage.clip.truth[:, 0]
    needs_download = model.download_notice() is not None
    user.button("One click").click()
    if needs_download:
        user.button("Download it at the first click").click()
    user.reads("#hint", "Click an object")
    user.click(true[0, :2] + true[0, 2:] / 2)
    expect(user.page.locator(".targets li")).to_have_count(1, timeout=300_000)
    user.settle()
    assert overlap(read_tracks(folder / "clip-tracks.csv").box[0], true[0]) > 0.6
    user.press("Escape", "Escape", "g", "y")
    user.page.evaluate("""() => {
      const { fill } = CanvasRenderingContext2D.prototype;
      CanvasRenderingContext2D.prototype.fill = function (...given) {
        window.hasOutline ||= given[1] === "evenodd";
        fill.apply(this, given);
      };
    }""")
    user.button("Refine").click()
    user.type("Look at one frame in", 20)
    expect(user.page.locator("#toast")).to_contain_text("Refined", timeout=300_000)
    user.page.wait_for_function("() => window.hasOutline")
    user.press("3")
    user.type("Take one frame in", 20)
    user.field("Outlines, here and for CVAT").check()
    archive = user.download("YOLO")
    labels = [
        np.loadtxt(archive.open(name)) for name in archive.namelist() if name.startswith("labels/") and "." in name
    ]
    assert len(labels) == 2 and min(map(len, labels)) > 12
    user.press("Control+z")
    assert not user.settle()["hasOutlines"]
