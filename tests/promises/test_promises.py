"""The two promises. record.py wrote the folders in releases/.

A program that follows the last release's manual keeps working, unless the changelog gives the upgrade step.
What any release stored opens whole, with no such excuse.
"""

import csv
import json
import re
import runpy
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import sketchtrack
from sketchtrack import metric
from sketchtrack.box import overlap
from sketchtrack.eval import evaluate
from sketchtrack.eval.running.store import read_run
from sketchtrack.presets import multi_names
from sketchtrack.sequences import read_tracks
from sketchtrack.sequences.edits.work_file import read_edits, snapshot_of
from sketchtrack.sequences.tracks.sidecar import read_info

HERE = Path(__file__).parent
TODAY = runpy.run_path(str(HERE / "record.py"))
command, last_word = TODAY["command"], TODAY["last_word"]
LAST = HERE / "releases/9db2784"
CHANGELOG = "".join(page.read_text("utf-8") for page in HERE.parents[1].glob("CHANGELOG.md"))
UPGRADED = set(re.findall(r"`(?:\w+\.)*([\w-]+)`", CHANGELOG))

# Options are keywords that no signature shows. Each value differs from its default.
ENGINE = {"learner": "pola", "centres": "random", "sketch_length": 6, "long_term": False, "turn": False}
ENGINE |= {"window_cells": 36, "learn_every": 3, "reshape_every": 3, "burst_looks": 2}
PAPER = {"sketch_length": 8, "centres": "mean", "forgetting": 0.01, "cells": 5, "positives": 6, "negatives": 9}
PARTICLES = {"particles": 200, "pairs": "others"}
BIGL = {"particles": 300, "metric": "bigl1", "pairs": 8, "period": 2, "local_dims": 2, "global_dims": 20}
BIGL |= {"gamma": 15.0, "step": 0.1}
LEARNERS = ("pola", "lego", "itml", "tri")
SINGLE = dict.fromkeys(("default", "fast"), ENGINE)
SINGLE |= dict.fromkeys(("euclidean", *LEARNERS, *(f"sml-{name}" for name in LEARNERS)), PAPER)
MULTI = SINGLE | {"default": PARTICLES | {"metric": "euclidean"}, "independent": ENGINE, "bigl": BIGL}
MULTI |= dict.fromkeys(("particles", "particles-euclidean"), PARTICLES)


@pytest.fixture(params=sorted((HERE / "releases").iterdir()), ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """A copy of one release's files, as the working folder."""
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "release"))


@pytest.fixture
def last_release(tmp_path, monkeypatch):
    """For the kinds of file that the first release did not have."""
    monkeypatch.chdir(shutil.copytree(LAST, tmp_path / "release"))


@pytest.fixture(scope="module")
def frames():
    video = cv2.VideoCapture(str(LAST / "clip.mp4"))
    return [video.read()[1] for _ in range(24)]


def recorded(file):
    return json.loads(Path(file).read_text())


def rows(file):
    return list(csv.DictReader(Path(file).read_text().splitlines()))


def not_upgraded(options):
    return {name: value for name, value in options.items() if name not in UPGRADED}


def broken_calls(old, new, excused=()):
    """Why a call that suited the old parameters may fail with the new ones."""
    old = [each for each in old if each[0] not in excused or each[0] in keywords(new)]
    placed = [[name for name, kind, _ in each if kind.startswith("POSITIONAL")] for each in (old, new)]
    needed = [[name for name, _, is_needed in each if is_needed] for each in (old, new)]
    faults = ["the order changed"] * (placed[1][: len(placed[0])] != placed[0])
    faults += [f"{name} is gone" for name in keywords(old) if name not in keywords(new)]
    return faults + [f"{name} must now be given" for name in needed[1] if name not in needed[0]]


def keywords(parameters):
    """The names that a call may use, and the kinds of any *args and **kwargs."""
    return [kind if kind.startswith("VAR_") else name for name, kind, _ in parameters if kind != "POSITIONAL_ONLY"]


@pytest.mark.parametrize(
    ("today", "faults"),
    [
        (lambda a, b=1, more=2, *, c=3, **rest: 0, []),
        (lambda a, more=2, b=1, *, c=3, **rest: 0, ["the order changed"]),
        (lambda a, b, **rest: 0, ["c is gone", "b must now be given"]),
        (lambda a, b=1, c=3: 0, ["VAR_KEYWORD is gone"]),
    ],
)
def test_a_broken_call_is_noticed(today, faults):
    def released(a, b=1, *, c=3, **rest):
        pass

    released.__module__ = today.__module__ = "sketchtrack"
    assert broken_calls(TODAY["parameters"](released), TODAY["parameters"](today)) == faults


def test_every_name_takes_the_calls_that_it_took():
    then, now = recorded(LAST / "signatures.json"), TODAY["signatures"]()
    assert [name for name in then if name not in now and UPGRADED.isdisjoint(name.split("."))] == []
    calls = {name: broken_calls(old, now[name], UPGRADED) for name, old in then.items() if old and name in now}
    assert {name: faults for name, faults in calls.items() if faults} == {}


def test_every_command_takes_the_flags_that_it_took():
    then, now = recorded(LAST / "flags.json"), TODAY["flags"]()
    gone = [(line, flag) for line, own in then.items() for flag in own if flag not in now.get(line, ())]
    assert [(line, flag) for line, flag in gone if (flag if line in now else last_word(line)) not in UPGRADED] == []


@pytest.mark.parametrize("name", SINGLE)
def test_every_tracker_of_one_target_takes_its_options(frames, name):
    tracker = sketchtrack.create(name, 1, **not_upgraded(SINGLE[name]))
    tracker.init(frames[0], (10, 12, 20, 20))
    tracker.update(frames[1], (22, 22))
    tracker.correct(frames[1], (12, 12, 20, 20))
    estimate = tracker.update(frames[2])
    assert overlap(estimate.box, (14, 12, 20, 20)) > 0.5 and 0 <= estimate.confidence <= 1
    seen = tracker.inspect()
    assert {boxes.shape[1] for boxes in (seen.positives, seen.negatives, seen.candidates, seen.particles)} == {4}
    assert all(picture.ndim >= 2 for picture in seen.centres.values())


@pytest.mark.parametrize("name", MULTI)
def test_every_tracker_of_several_takes_its_options(frames, name):
    if name in UPGRADED and name not in multi_names():
        pytest.skip("the changelog gives its upgrade step")
    multi = sketchtrack.create_multi(name, 1, **not_upgraded(MULTI[name]))
    assert [multi.add(frames[0], box) for box in ((10, 12, 20, 20), (91, 63, 18, 18))] == [1, 2]
    assert list(multi.update(frames[1])) == [1, 2]
    multi.correct(1, frames[1], (12, 12, 20, 20))
    multi.remove(2)
    ((target, estimate),) = multi.update(frames[2]).items()
    assert target == 1 and overlap(estimate.box, (14, 12, 20, 20)) > 0.5


def test_saved_metrics_transform_as_they_did(release):
    for name, expected in recorded("metrics/expected.json").items():
        model = metric.load(f"metrics/{name}.npz")
        assert type(model).__name__ == name and expected["params"].items() <= model.get_params().items()
        np.testing.assert_allclose(model.transform(expected["X"]), expected["out"], atol=1e-12)


def test_a_track_file_opens_and_exports_as_it_did(release):
    read = [(r.frame, r.time, r.id, *r.box, r.confidence, r.lost, r.keyframe) for r in read_tracks("tracks.csv")]
    np.testing.assert_allclose(read, np.loadtxt("tracks.csv", delimiter=",", skiprows=1, usecols=range(10)))
    command("export", "tracks.csv", "--format", "mot", "--out", "today.mot")
    np.testing.assert_allclose(*(np.loadtxt(name, delimiter=",") for name in ("today.mot", "tracks.mot")))


def test_a_run_resumes_with_its_rows_its_seed_and_the_target_still_to_come(release):
    before = rows("tracks.csv")
    command("track", "clip.mp4", "--out", "tracks.csv", "--resume")
    after = rows("tracks.csv")
    assert all(float(new[key]) == float(old[key]) for old, new in zip(before, after, strict=False) for key in old)
    assert [(row["frame"], row["id"]) for row in after[-2:]] == [("23", "1"), ("23", "2")]
    assert overlap([float(after[-2][key]) for key in "xywh"], (56, 12, 20, 20)) > 0.5
    assert recorded("tracks.json")["seed"] == 3


@pytest.mark.filterwarnings("error")
def test_a_resume_file_is_used_and_then_deleted(last_release):
    command("track", "clip.mp4", "--out", "tracks.csv", "--resume")
    assert not Path("tracks.resume.npz").exists()


def test_saved_targets_are_found_again(last_release, frames):
    tracker = sketchtrack.load("targets.npz")
    found = [tracker.update(frame) for frame in frames][-1][1]
    assert not found.lost and overlap(found.box, (56, 12, 20, 20)) > 0.5
    command("track", "clip.mp4", "--load-targets", "targets.npz", "--out", "again.csv")
    assert overlap(read_tracks("again.csv")[-1].box, (56, 12, 20, 20)) > 0.5


def test_the_editors_work_opens_whole(last_release):
    """It was killed with a last box, on frame 5, that had reached only the edits file."""
    path = Path("work.csv")
    work, frame = read_edits(path, snapshot_of(read_tracks(path), read_info(path)), read_info(path))
    track = work.tracks[1]
    assert (frame, track.label, track.colour, track.locked) == (5, "square", "#123456", True)
    assert (work.arena.scale.unit, [zone.name for zone in work.arena.zones]) == ("mm", ["nest"])
    assert list(track.keyframes) == [0, 5] and track.row(5).box == (20.5, 12, 20, 20) and 12 not in track.present


def test_an_evaluations_runs_boxes_and_scores_open_and_its_folder_resumes(release):
    (stored,), (old,) = Path("report/runs").iterdir(), rows("report/scores.csv")
    boxes = np.loadtxt("report/boxes/default/clip.txt", delimiter=",")
    np.testing.assert_allclose(read_run(stored).boxes + np.array([1, 1, 0, 0]), boxes, atol=0.01)

    again = evaluate("clip.mp4", [], boxes={"boxes": "report/boxes/default"}, published="report/scores.csv")
    assert [score.success_auc for score in again.scores] == pytest.approx([float(old["success_auc"])] * 2, abs=1e-6)

    command("eval", "clip.mp4", "--no-plots", "--workers", 1, "--out", "report")
    assert stored.exists() and list(rows("report/scores.csv")[0])[: len(old)] == list(old)
