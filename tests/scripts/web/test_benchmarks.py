"""The editor's benchmarks."""

from types import SimpleNamespace

import numpy as np
import pytest

from sketchtrack.cli.web.benchmark import find_chromium, time_editor
from sketchtrack.cli.web.labeller import LabellerStep, actions_to_reach, label, labeller_curve, straight_line_curve
from sketchtrack.eval.running.subjects import mot_sequences


@pytest.mark.slow
@pytest.mark.skipif(not find_chromium(), reason="needs Chromium on the PATH (apt install chromium)")
def test_the_benchmark_times_every_move():
    printout = time_editor(0.05, 0.1, 3, lambda *_: None, size=(320, 180))
    assert [row[0] for row in printout.rows] == ["step on", "step back", "jump"]
    assert all(float(cell) > 0 for row in printout.rows for cell in row[1:]) and "opened in" in printout.notes[1]


def test_the_curves_count_each_look_and_straight_lines_need_more_keyframes_on_a_bend():
    videos = [
        [LabellerStep(np.inf, 2, 50), LabellerStep(9, 1, 20), LabellerStep(1, 0, 0)],
        [LabellerStep(np.inf, 1, 10), LabellerStep(5, 2, 17)],
    ]
    np.testing.assert_allclose(labeller_curve(videos, 100), [[3, 0.6], [5, 0.8], [8, 0.97], [9, 0.97]])
    along, needed = np.arange(41.0), []
    for lefts in (5 * along, 5 * np.abs(along - 20)):
        truth = SimpleNamespace(truth=np.c_[lefts, np.full((41, 3), 10)])
        needed.append(actions_to_reach(straight_line_curve([SimpleNamespace(targets={1: truth})], 41), 1 - 1e-9))
    assert needed == [2, 3]


@pytest.mark.slow
def test_the_labeller_gains_by_following_the_list_to_its_end(data):
    (sequence,) = mot_sequences(data / "mot", ["TUD-Campus"])
    curve = labeller_curve([label(sequence)], 359)
    assert curve[0, 0] == 8 and curve[-1, 1] > max(curve[0, 1], 0.9)
