import cv2
import numpy as np
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from sketchtrack import Box, Estimate, create, create_multi
from sketchtrack.cli.commands.tree import app
from sketchtrack.eval.benchmarks.footage.honesty import Reliability
from sketchtrack.eval.benchmarks.footage.recovery import try_recovery
from sketchtrack.eval.benchmarks.footage.side_by_side import Paired, Tally
from sketchtrack.eval.running.following import Outcome
from sketchtrack.eval.running.subjects import single_targets
from sketchtrack.sequences.synthetic.clips import plain_clip


class Stubborn:
    def init(self, frame, box):
        self.box = Box(*box)

    def update(self, frame):
        return Estimate(self.box, 1.0, False)


def test_honesty_figures_match_scikit_learn_and_skip_the_frames_between():
    rng = np.random.default_rng(0)
    boxes = np.tile([-5.0, 10, 20, 20], (201, 1))
    shifts = np.r_[0, rng.choice([0, 10, 50, np.nan], 200)]  # on target, between, off it, and no truth
    confidences = (rng.random(201) + (shifts == 0) / 3).round(1)
    tally = Tally()
    made = Outcome(boxes, confidences=confidences, lost=confidences < 0.4, times=np.ones(201))
    tally.add(made, boxes + np.outer(shifts, (1, 0, 0, 0)))
    assert tally.success_auc == pytest.approx((20 * sum(shifts == 0) + 7 * sum(shifts == 10)) / 21 / sum(shifts >= 0))
    shifts, confidences = np.nan_to_num(shifts[1:], nan=50), confidences[1:]
    auroc = roc_auc_score(shifts[shifts != 10] == 0, confidences[shifts != 10])
    on, off = confidences[shifts == 0], confidences[shifts == 50]
    assert tally.honesty == pytest.approx((auroc, (off < 0.4).mean(), (on < 0.4).mean(), (off > 0.9).mean()))


def test_reliability_matches_scikit_learn():
    rng = np.random.default_rng(0)
    confidences = rng.uniform(0.2, 1, 500)
    overlaps = np.where(rng.random(500) < confidences**2, 0.8, rng.choice([0, 0.3], 500))
    found = Reliability.of(overlaps, confidences)
    on_target, confidence = calibration_curve(overlaps > 0.5, confidences, n_bins=10)
    np.testing.assert_allclose([found.on_target, found.confidence], [on_target, confidence])
    assert Reliability.of(np.array([1, 1, 1, 0]), np.array([0.9, 0.9, 0.9, 0.5])).error == pytest.approx(0.2)


def test_the_second_box_of_a_pair_is_in_the_farthest_corner():
    frame, paired = next(iter(plain_clip().frames())).image, Paired(lambda: create_multi("euclidean"))
    paired.init(frame, (20, 200, 30, 30))
    boxes = [each.box for each in paired.multi.update(frame).values()]
    np.testing.assert_allclose(boxes, [(20, 200, 30, 30), (292, 4, 24, 24)], atol=3)


def test_recovery_passes_a_tracker_that_searches_and_fails_one_that_does_not(root):
    beetle, noise = single_targets(root)
    assert try_recovery(create(), beetle, noise) == (True, True)
    assert try_recovery(Stubborn(), beetle, noise) == (False, False)
    assert try_recovery(Stubborn(), noise, beetle) is None


def test_the_benchmark_prints_its_table_and_draws_the_plots(root, tmp_path):
    arguments = [
        "benchmark",
        "single",
        str(root),
        "--tracker",
        "default,fast,paired",
        "--peer",
        "euclidean",
        "--plot",
        str(tmp_path / "plot.png"),
        "--reliability",
        str(tmp_path / "reliability.png"),
    ]
    result = CliRunner().invoke(app, arguments)
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if line.strip()}
    assert float(rows["default"][0]) > 0.8 and rows["default"][-2:] == ["1/1", "1/1"]
    assert rows["euclidean"][3] == "1.00" and "fast" in rows and float(rows["paired"][0]) > 0.7
    assert all(cv2.imread(str(tmp_path / name)).std() > 5 for name in ("plot.png", "reliability.png"))
    assert "exists already" in str(CliRunner().invoke(app, arguments).exception)
