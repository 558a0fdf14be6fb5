import cv2
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

from sketchtrack import Box, Estimate, create
from sketchtrack.cli.commands.tree import app
from sketchtrack.eval.benchmarks.recovery import try_recovery
from sketchtrack.eval.benchmarks.side_by_side import Pass, Tally, make_pass
from sketchtrack.eval.benchmarks.stages import WHOLE, stage_seconds
from sketchtrack.eval.evaluation import single_targets
from sketchtrack.sequences.datasets.discovery import find_annotated
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.single.tracker import SketchTracker


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """A beetle in the woods, and a still of noise to cut to."""
    root, clip = tmp_path_factory.mktemp("clips"), plain_clip(frames=70)
    noise = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
    for name, images in (("Beetle", [frame.image for frame in clip.frames()]), ("Noise", [noise] * 3)):
        (root / name / "img").mkdir(parents=True)
        for number, image in enumerate(images, 1):
            cv2.imwrite(str(root / name / f"img/{number:04}.jpg"), np.roll(image, -60, 1))
        np.savetxt(root / name / "groundtruth_rect.txt", clip.truth[: len(images), 0] + (-59, 1, 0, 0), "%.2f", ",")
    return root


class Stubborn:
    def init(self, frame, box):
        self.box = Box(*box)

    def update(self, frame):
        return Estimate(self.box, 1.0, False)


def test_honesty_figures_match_scikit_learn_and_skip_the_frames_between():
    rng = np.random.default_rng(0)
    truth = np.tile([10.0, 10, 20, 20], (201, 1))
    shifts = rng.choice([0, 10, 50], 200)  # on target, between, off it
    confidences = (rng.random(200) - shifts / 100).round(1)
    tally = Tally()
    tally.add(Pass(truth[1:] + np.outer(shifts, (1, 0, 0, 0)), confidences, confidences < 0.2, np.ones(200)), truth)
    assert tally.auroc == pytest.approx(roc_auc_score(shifts[shifts != 10] == 0, confidences[shifts != 10]))
    assert tally.caught == (confidences[shifts == 50] < 0.2).mean()
    assert tally.false_lost == (confidences[shifts == 0] < 0.2).mean()


def test_recovery_passes_a_tracker_that_searches_and_fails_one_that_does_not(root):
    beetle, noise = single_targets(find_annotated(root))
    assert try_recovery(create(), beetle, noise) == (True, True)
    assert try_recovery(Stubborn(), beetle, noise) == (False, False)
    assert try_recovery(Stubborn(), noise, beetle) is None


def test_every_stage_is_counted_within_the_whole_and_the_timers_are_taken_off():
    clip, update = plain_clip(frames=20), SketchTracker.update
    with stage_seconds() as seconds:
        make_pass(create(), (frame.image for frame in clip.frames()), clip.truth[0, 0])
    whole = seconds.pop(WHOLE)
    assert min(seconds.values()) > 0 and sum(seconds.values()) < whole
    assert SketchTracker.update is update


def test_the_benchmark_prints_both_tables_and_draws_the_plot(root, tmp_path):
    arguments = ["benchmark", "single", str(root), "--peer", "euclidean", "--plot", str(tmp_path / "plot.png")]
    result = CliRunner().invoke(app, arguments)
    rows = {line.split()[0]: line.split()[1:] for line in result.stdout.splitlines() if line.strip()}
    assert float(rows["default"][0]) > 0.8 and rows["default"][-2:] == ["1/1", "1/1"]
    assert rows["euclidean"][3] == "1.00" and "fast" in rows and "propose" in rows
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 5
    assert "exists already" in str(CliRunner().invoke(app, arguments).exception)
