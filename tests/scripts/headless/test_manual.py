"""The manual's walk-throughs, run as they are written."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import supervision as sv

from sketchtrack.box import overlap
from sketchtrack.cli.main import run_command
from sketchtrack.engine.settings import DEFAULT
from sketchtrack.sequences import open_source, read_tracks
from sketchtrack.sequences.synthetic.clips import dusk_clip

DOCS = Path(__file__).parents[3] / "docs"
DEMO = "sketchtrack demo --scene dusk --no-window"
BLOCK = re.compile(r"(?:Save this as `(\S+)`:\s+)?```(\w*)\n(.*?)```", re.DOTALL)
TRUTH = dusk_clip().truth


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert run_command([*DEMO.split()[1:], "--out", str(folder)]) == 0
    return folder


@pytest.fixture
def follow(demo, run):
    """Save a page's files, and run its commands and its Python. Give the page, what was printed, and Python's names."""

    def page(name):
        Path("sketchtrack-demo").symlink_to(demo)
        text, printed, names = (DOCS / name).read_text(encoding="utf-8"), "", {}
        for file, language, content in BLOCK.findall(text):
            if file:
                Path(file).write_text(content)
            elif language == "python":
                exec(content, names)
            for line in content.splitlines() if language == "sh" else ():
                if line != DEMO and not line.startswith(("python", "sketchtrack benchmark")):  # tested elsewhere
                    printed += run(*shlex.split(line, comments=True)[1:])
        return text, printed, names

    return page


@pytest.mark.slow
def test_nine_boxes_become_a_training_set(follow):
    _, _, names = follow("training-sets.md")
    parts = [
        sv.DetectionDataset.from_yolo(f"ladybirds/images/{part}", f"ladybirds/labels/{part}", "ladybirds/data.yaml")
        for part in ("train", "val")
    ]
    assert [len(part) for part in parts] == [24, 6]
    fits = []
    for part in parts:
        for path, _, boxes in part:
            targets = [["red", "yellow", "blue"].index(part.classes[number]) for number in boxes.class_id]
            fits += overlap(sv.xyxy_to_xywh(boxes.xyxy), TRUTH[int(Path(path).stem[-6:]), targets]).tolist()
    assert len(fits) >= 85 and np.mean(np.array(fits) > 0.7) > 0.95
    with open_source("check.mp4") as video:
        assert len(video) == 300
    assert names["written"].classes == ["blue", "red", "yellow"]


@pytest.mark.slow
def test_a_clip_becomes_measurements(follow):
    text, _, names = follow("measurements.md")
    centres = TRUTH[:, 0, :2] + TRUTH[:, 0, 2:] / 2
    length = np.hypot(*np.diff(centres, axis=0).T).sum() / 60
    assert f"{length:.1f} cm long" in text
    summary, zones = pd.read_csv("results/summary.csv"), pd.read_csv("results/zones.csv")
    assert summary.distance[0] == pytest.approx(length, rel=0.02) == names["ladybird"].distance
    assert (zones.zone[0], zones.entries[0]) == ("left", 2)
    assert zones.time[0] == pytest.approx((centres[:, 0] < 200).sum() / 30, abs=0.1)
    assert 2 in pd.read_csv("results/gaps.csv").id.tolist()
    assert len([*Path("results").glob("*.png"), *Path("results").glob("*.pdf")]) == 6
    for table in Path("results").glob("*.csv"):
        [row] = [line for line in text.splitlines() if line.startswith(f"| `{table.name}`")]
        assert [column for column in pd.read_csv(table).columns[3:] if f"`{column}`" not in row] == []


def test_the_robots_page(follow):
    text, printed, names = follow("robots.md")
    assert overlap(read_tracks("detected.csv").on_frame(29).box, TRUTH[29, :2]).min() > 0.7
    shown, answers = (re.findall(r'^{"answer".*', lines, re.MULTILINE) for lines in (text, printed))
    assert answers == shown and len(shown) == 3
    last, estimate = read_tracks("later.csv")[-1], names["estimates"][1]
    assert not (last.lost or estimate.lost) and overlap(np.array([last.box, estimate.box]), TRUTH[129, 0]).min() > 0.5
    defaults = dict(re.findall(r"`detection\.(\w+)` \| (\S+) ", text))
    assert defaults and defaults == {name: json.dumps(getattr(DEFAULT.detection, name)) for name in defaults}
