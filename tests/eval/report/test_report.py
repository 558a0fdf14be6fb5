import csv
import json
import os
import re
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from sketchtrack.eval import TrackerSpec, evaluate
from sketchtrack.eval.report.timelines import lost_spans

pytestmark = pytest.mark.usefixtures("workers_in_this_process")

AWKWARD = "=<b>$\\x$ & co"


@pytest.fixture(scope="module")
def boxes(clips, tmp_path_factory):
    """The truth, but off target from frame 30 on."""
    folder = tmp_path_factory.mktemp("boxes")
    for name in ("first", "second"):
        truth = np.loadtxt(clips / name / "groundtruth_rect.txt", delimiter=",")
        truth[30:, 0] += 40
        np.savetxt(folder / f"{name}.txt", truth, delimiter=",")
    return folder


@pytest.fixture(scope="module")
def report(clips, boxes, tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    evaluate(clips, "euclidean", out=out, boxes={AWKWARD: boxes}, workers=1)
    return out


def test_plots_overall_and_by_attribute(report):
    stems = ["norm_precision_OPE", "precision_OPE", "precision_OPE_OCC", "success_OPE", "success_OPE_OCC"]
    assert sorted(path.name for path in (report / "plots").iterdir()) == [
        f"{stem}.{suffix}" for stem in stems for suffix in ("pdf", "png")
    ]
    pdf = (report / "plots/success_OPE.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert cv2.imread(str(report / "plots/success_OPE.png")).std() > 10


def test_the_page_stands_alone_and_shows_the_loss(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert "from frame 30, for 10" in page and "data:image/jpeg" in page
    assert page.count("<path ") == 4


def test_a_users_text_stays_text(report):
    assert AWKWARD not in (report / "report.html").read_text(encoding="utf-8")
    assert r"=\textless{}b\textgreater{}\$\textbackslash{}x\$ \& co & " in (report / "summary.tex").read_text()
    for name in ("scores.csv", "summary.csv"):
        assert list(csv.DictReader((report / name).read_text().splitlines()))[-1]["tracker"] == f"'{AWKWARD}"


@pytest.mark.slow
def test_the_table_sorts_in_a_browser(report, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs chromium")
    probe = """<script>
        const table = [...document.querySelectorAll("table")].pop(), seen = [];
        for (const column of [3, 3, 0]) {
            table.querySelectorAll("th button")[column].click();
            seen.push(table.tBodies[0].rows[0].cells[0].textContent);
        }
        document.title = JSON.stringify(seen);
    </script>"""
    (tmp_path / "page.html").write_bytes((report / "report.html").read_bytes() + probe.encode())
    flags = ["--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += [f"--disable-{name}" for name in ("gpu", "quic", "sync", "background-networking", "component-update")]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # or it will not start as root
    line = [browser, *flags, "--dump-dom", (tmp_path / "page.html").as_uri()]
    page = subprocess.run(line, capture_output=True, encoding="utf-8", timeout=120).stdout
    assert json.loads(re.search("<title>(.*?)</title>", page)[1]) == ["first", "second", "first"]


def test_lost_spans_ignore_blips_and_bridge_frames_without_truth():
    overlaps = np.array([1, 0, 0, 1, 0, 0, -1, -1, 0, 0, 0.05, 1, -1, -1, -1, -1, -1])
    assert lost_spans(overlaps) == [range(4, 11)]


def test_a_report_is_replaced_only_by_one_that_covers_it_or_by_force(clips, boxes, report, tmp_path):
    out = shutil.copytree(report, tmp_path / "out")
    with pytest.raises(ValueError, match="--force"):
        evaluate(clips, [], out=out, boxes={"other": boxes}, plots=False)
    assert (out / "scores.csv").read_bytes() == (report / "scores.csv").read_bytes()
    evaluate(clips, [], out=out, boxes={"other": boxes}, plots=False, force=True)
    assert not list((out / "plots").iterdir()) and not (out / "report.html").exists()
    evaluate(clips, [], out=out, boxes={"other": boxes, "more": boxes}, plots=False)
    assert "more" in (out / "scores.csv").read_text()


@pytest.mark.parametrize("name", ["scores.csv", "report.html", "evaluation.json"])
def test_someone_elses_file_is_kept_even_with_force(clips, boxes, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="no part of a report"):
        evaluate(clips, [], out=tmp_path, boxes={"a": boxes}, force=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_other_boxes_rules_or_options_under_the_same_name_need_force(clips, boxes, tmp_path):
    other, out = shutil.copytree(boxes, tmp_path / "other"), tmp_path / "out"
    np.savetxt(other / "first.txt", np.loadtxt(other / "first.txt", delimiter=",") + 5, delimiter=",")
    settings = {"trackers": [TrackerSpec("euclidean", label="b")], "boxes": {"a": boxes}, "out": out, "plots": False}
    evaluate(clips, **settings)
    scores = (out / "scores.csv").read_text()
    changes = {"boxes": {"a": other}}, {"seed": 1}, {"skip_unlabelled": True}
    for change in (*changes, {"trackers": [TrackerSpec("euclidean", {"cells": 5}, "b")]}):
        with pytest.raises(ValueError, match="would lack or change"):
            evaluate(clips, **settings | change)
    assert (out / "scores.csv").read_text() == scores
    evaluate(clips, **settings)
    evaluate(clips, **settings | changes[0], force=True)
    assert (out / "scores.csv").read_text() != scores


def test_a_second_evaluation_into_a_folder_is_refused_while_the_first_runs(clips, boxes, tmp_path):
    refusals = []

    def meanwhile(*_):
        with pytest.raises(ValueError, match="another run") as refusal:
            evaluate(clips, [], out=tmp_path, boxes={"a": boxes}, plots=False, force=True)
        refusals.append(refusal)

    evaluate(clips, "euclidean", out=tmp_path, plots=False, progress=meanwhile)
    assert refusals and "euclidean" in (tmp_path / "scores.csv").read_text()


def test_an_input_is_never_replaced(clips, report, tmp_path):
    out = shutil.copytree(report, tmp_path / "out")
    with pytest.raises(ValueError, match="is an input"):
        evaluate(clips, "euclidean", out=out, boxes={"old": out / "boxes/euclidean"}, force=True)
    with pytest.raises(ValueError, match="is an input"):
        evaluate(clips, "tri", out=out, published=out / "scores.csv", force=True)
