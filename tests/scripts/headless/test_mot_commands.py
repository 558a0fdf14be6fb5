"""`eval` on MOTChallenge folders, and the benchmarks for several targets."""

import csv
import sys
from pathlib import Path

import cv2
import pytest

from sketchtrack.cli.main import run_command
from sketchtrack.eval import evaluate
from sketchtrack.eval.benchmarks import multi_speed
from sketchtrack.sequences.synthetic.clips import plain_clip


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("mot")
    for seed, name in enumerate(["first", "=second"]):
        clip = plain_clip(targets=2, frames=10, size=(192, 144), seed=seed)
        for folder in ("img1", "gt"):
            (root / name / folder).mkdir(parents=True)
        rows = []
        for number, _, image in clip.frames():
            cv2.imwrite(str(root / name / "img1" / f"{number + 1:06}.jpg"), image)
            for identity, (x, y, w, h) in zip((4, 9), clip.truth[number], strict=True):
                if identity == 4 or number >= 3:
                    rows.append(f"{number + 1},{identity},{x + 1},{y + 1},{w},{h},1,-1,-1,-1")
        (root / name / "gt" / "gt.txt").write_text("\n".join(rows))
    return root


def scores():
    return list(csv.DictReader(Path("out/scores.csv").read_text().splitlines()))


@pytest.mark.slow
def test_eval_scores_each_tracker_on_each_sequence(root, run, refused):
    pytest.importorskip("trackeval")
    assert "detector-based" in run("eval", root, "--tracker", "default,particles", "--out", "out", "--workers", 2)
    rows = scores()
    assert list(rows[0])[:5] == ["protocol", "tracker", "sequence", "success_auc", "precision_20px"]
    assert [row["tracker"] for row in rows] == ["default"] * 2 + ["particles"] * 2
    assert {row["sequence"] for row in rows} == {"first", "'=second"}
    for row in rows:
        assert [float(row[key]) for key in ("held", "idf1", "mota", "id_switches")] == [1, 1, 1, 0]
        assert 0.7 < float(row["hota"]) <= 1
    assert "--force" in refused("eval", root, "--out", "out")
    assert scores() == rows
    assert Path("out/report.html").read_text(encoding="utf-8").count("<path ") == 4
    assert Path("out/boxes/default/first.txt").read_text().startswith("2,4,")
    results = evaluate(root, "particles", runs="out/runs", only="first")
    assert results.reused_runs == 1 and f"{results.summaries[0].measures['hota'].value:.6f}" == rows[3]["hota"]


@pytest.mark.slow
def test_eval_without_trackeval_still_gives_the_share_held(root, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "trackeval", None)
    assert run_command(["eval", str(root / "first"), "--out", "out", "--no-plots"]) == 0
    assert ".[mot]" in capsys.readouterr().err
    assert [(row["held"], row["hota"]) for row in scores()] == [("1.000000", "")]


def test_mistakes_are_named_before_anything_runs(root, refused):
    assert "'sort'" in refused("eval", root, "--tracker", "default,sort", "--out", "out")
    assert "--protocol" in refused("eval", root, "--protocol", "tre", "--out", "out")
    assert "foggy" in refused("benchmark", "mot", root, "--light", "foggy")
    assert "'sort'" in refused("benchmark", "multi", "--peer", "sort")
    assert not Path("out").exists()


@pytest.mark.slow
def test_the_side_by_side_table_has_both_lights(root, run):
    lines = run("benchmark", "mot", root, "--tracker", "default,particles-euclidean", "--seeds", "1").splitlines()
    assert [line.strip() for line in lines if line.strip() in ("clean", "dimmed")] == ["clean", "dimmed"]
    rows = [line.split() for line in lines if line.split()[:1] in (["default"], ["particles-euclidean"])]
    assert len(rows) == 4 and all(float(held) > 0.8 for row in rows for held in row[1:4])


@pytest.mark.slow
def test_the_speed_benchmark_gives_a_ratio_and_memory_that_is_at_most_linear(run, monkeypatch):
    monkeypatch.setattr(multi_speed, "SIZE", (320, 180))
    monkeypatch.setattr(multi_speed, "COUNTS", (5, 50))
    printed = run("benchmark", "multi", "--peer", "particles-euclidean", "--frames", "2")
    assert "times as fast as particles-euclidean" in printed and "default, all lost" in printed
    megabytes = {
        cells[0]: float(cells[3]) for cells in map(str.split, printed.splitlines()) if cells[:1] in (["5"], ["50"])
    }
    assert megabytes["5"] < megabytes["50"] <= 10 * megabytes["5"]


def test_the_threads_benchmark_compares_the_boxes_too(run, monkeypatch):
    monkeypatch.setattr(multi_speed, "SIZE", (320, 180))
    printed = run("benchmark", "threads", "--targets", 3, "--threads", 3, "--frames", 2, "--repeats", 1)
    assert [line.split()[0] for line in printed.splitlines() if line[1:2].isdigit()] == ["1", "3"]
    assert "The boxes are identical." in printed
