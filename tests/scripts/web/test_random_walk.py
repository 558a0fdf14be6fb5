"""A seeded random walk over the page's actions."""

import random

import numpy as np
import pytest
from playwright.sync_api import expect

from sketchtrack.sequences.tracks.sidecar import read_info
from sketchtrack.sequences.tracks.track_file import read_tracks

KEYS = [
    *"afdnpwqrkobxjshltczgy0123[]",
    *("Space", "Enter", "Escape", "Delete", "Backspace", "Home", "End", "Tab", "ArrowLeft", "ArrowRight", "Shift+F"),
    *("Shift+ArrowUp", "Alt+ArrowDown", "Shift+C", "Control+z", "Control+Shift+Z", "+"),
]
TEXTS = ["cat", "20 mm", "3,5", "7", "", "猫 <b>", "=1+1"]
# These would leave the page, need a model, or replace all targets by those of a long job.
PASSED_OVER = (
    "Open",
    "One click",
    "Refine",
    "Find animals",
    "Annotated MP4",
    "All, as ZIP",
    "Trajectory",
    "Heat map",
    "Speed",
)
CONTROLS = """(passedOver) =>
  [...(document.querySelector("dialog") ?? document).querySelectorAll("button:enabled, input[type=text]")]
  .filter((control) => !passedOver.includes(control.textContent))
  .map((control) => control.getBoundingClientRect())
  .filter(({ width, top, bottom }) => width > 0 && top >= 0 && bottom < innerHeight)
  .map(({ left, top, width, height }) => [left + width / 2, top + height / 2])"""


def act(user, rng):
    def point():
        return user.at(rng.uniform(5, 315), rng.uniform(5, 235))

    page = user.page
    kind = rng.choices(["key", "drag", "click", "control", "lane"], [10, 2, 2, 5, 2])[0]
    if page.evaluate("document.activeElement.matches('input[type=text]')") and rng.random() < 0.8:
        page.keyboard.insert_text(rng.choice(TEXTS))
        user.press(rng.choice(["Enter", "Enter", "Tab", "Escape"]))
    elif kind == "control" or page.locator("dialog").count():
        page.mouse.click(*rng.choice(page.evaluate(CONTROLS, PASSED_OVER)), click_count=rng.choice([1, 1, 2]))
    elif kind == "key":
        if page.evaluate("(passedOver) => passedOver.includes(document.activeElement.textContent)", PASSED_OVER):
            page.evaluate("document.activeElement.blur()")
        key = rng.choice(KEYS)
        user.press(*["2"] * (key == "c"), key)
    elif kind == "drag":
        x, y = point()
        user.stroke((x, y), (x + rng.uniform(-90, 90), y + rng.uniform(-90, 90)))
    elif kind == "click":
        page.mouse.click(*point())
    else:
        lanes = page.locator("#lanes").bounding_box()
        y, is_absence = lanes["y"] + rng.uniform(25, 80), rng.random() < 0.3
        page.keyboard.down("Shift") if is_absence else None
        user.stroke(*((lanes["x"] + rng.uniform(140, lanes["width"] - 20), y) for _ in range(2)))
        page.keyboard.up("Shift") if is_absence else None


def come_to_rest(user):
    """On frame 20 of the Track step, with nothing half done and nothing left to track."""
    user.settle()
    user.page.wait_for_timeout(1000)  # an answer that is still on its way may go to its own frame
    user.press("Escape")
    user.page.locator(".brand").click()
    user.button("Track").click()
    user.go_to(20)
    if user.settle()["tracking"]["state"] == "stopped":
        with user.edit():
            user.press("t")
    return user.settle()


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "delay"), [(0, 0), (1, 0.4), (2, 0.05)])
def test_the_page_agrees_with_the_file_and_undoing_everything_restores_the_start(
    visit, true_tracks, server, folder, seed, delay
):
    before, user, rng = true_tracks({(8, 1): 0.4, (30, 2): 0.6}), visit().open("clip.avi"), random.Random(seed)
    server.delay = delay
    for _ in range(150):
        act(user, rng)
    server.delay = 0
    state, path = come_to_rest(user), folder / "run-edit1.csv"
    rows, labels = read_tracks(path), read_info(path).labels
    assert state["edition"] >= 10
    expect(user.page.locator(".targets .id")).to_have_text([f"#{target}" for target in rows.ids])
    here = {row.id: row for row in rows.on_frame(20)}
    for index, target in enumerate(rows.ids):
        row = here.get(target)
        word = "absent" if not row else "lost" if row.lost else "key" if row.keyframe else None
        expect(user.page.locator(".targets .state").nth(index)).to_have_text(
            word or f"{int(row.confidence * 100 + 1e-9)}%"
        )
        expect(user.field(f"Label of #{target}")).to_have_value(labels.get(target, ""))
    sent = server.http.get("/api/recordings/recording-1/rows/0").json()["targets"]
    np.testing.assert_allclose([sent[str(row.id)][row.frame][1:5] for row in rows], rows.box, atol=1e-3)
    while user.state()["undo"]:
        with user.edit():
            user.press("Control+z")
    state = user.settle()
    assert list(read_tracks(path)) == before and read_info(path).labels == {}
    assert state["arena"] == {"scale": None, "zones": [], "point": "centre"}
    assert not any(target["hidden"] or target["locked"] for target in state["targets"])
