import numpy as np
import pytest
from scipy.stats import bootstrap, ttest_1samp

from sketchtrack.eval import Curves, Mean, Score, TrackerSpec, find_sequences
from sketchtrack.eval.running.following import Outcome
from sketchtrack.eval.running.protocols import Initialisation
from sketchtrack.eval.running.runner import Trial, plan_trials
from sketchtrack.eval.running.runs import PlannedRun
from sketchtrack.eval.running.store import Store
from sketchtrack.eval.scoring.scores import Rules, score_boxes, score_trial
from sketchtrack.eval.scoring.summaries import mean_over_seeds, summarise


def test_runs_are_pooled_by_frame_and_a_failed_run_is_all_misses(clips, tmp_path):
    sequence, store = find_sequences(clips)[1], Store(tmp_path)
    runs = tuple(
        PlannedRun(TrackerSpec("tri"), "", 0, Initialisation(row, sequence.box(row)), f"run{row}") for row in (10, 30)
    )
    store.save(runs[0], Outcome(sequence.truth[10:], seconds=0.5, updates=29, confidences=np.ones(30)))
    score = score_trial(
        Trial("TRE", runs[0].tracker, sequence, runs, (160, 120)), store, {"run30": "it broke"}, Rules()
    )
    assert (score.precision_20px, score.success_auc) == (0.75, pytest.approx(0.75 * 20 / 21))
    assert (score.failures, score.fps) == (("from frame 30: it broke",), 58)


def test_frames_without_truth(clips):
    sequence = find_sequences(clips)[1]
    boxes = sequence.truth.copy()
    boxes[10:20] += 500
    sequence.truth[20:] = np.nan
    as_otb, skipped = (score_boxes("a", sequence, Outcome(boxes), Rules(skip)) for skip in (False, True))
    assert (as_otb.curves.success[0], as_otb.precision_20px) == (0.25, 0.75)
    assert (skipped.curves.success[0], skipped.precision_20px) == (0.5, 0.5)


def test_sre_rescaling_lifts_a_fixed_size_tracker(clips, tmp_path):
    sequence, store = find_sequences(clips)[0], Store(tmp_path)
    sequence.truth[:] = 50, 40, 40, 30
    (trial,) = plan_trials([sequence], [TrackerSpec("tri")], ["SRE"], [0])
    for run in trial.runs:
        store.save(run, Outcome(np.tile(run.start.box, (24, 1)), confidences=np.ones(24)))
    scales = Trial("SRE", trial.tracker, sequence, trial.runs[8:], trial.frame_size)
    assert score_trial(scales, store, {}, Rules()).success_auc < 0.8
    assert score_trial(scales, store, {}, Rules(sre_rescale=True)).success_auc > 0.9


def test_intervals_agree_with_scipy():
    values = np.random.default_rng(1).uniform(size=25)
    mean = Mean.of(values)
    theirs = bootstrap((values,), np.mean, method="percentile", random_state=0).confidence_interval
    assert (mean.low, mean.high) == pytest.approx(tuple(theirs), abs=0.006)
    seeds = mean_over_seeds(values[:3])
    assert (seeds.low, seeds.high) == pytest.approx(ttest_1samp(values[:3], 0).confidence_interval())


def test_fewer_than_ten_sequences_give_no_interval():
    assert [Mean.of(np.linspace(0, 1, count)).low is None for count in (1, 2, 9, 10)] == [True, True, True, False]


def test_gains_are_paired_and_zero_curves_stay_in_the_mean():
    def score(tracker, sequence, auc):
        return Score("OPE", tracker, sequence, auc, auc, curves=Curves(np.full(21, auc), np.full(51, auc)))

    first = [score("a", name, auc) for name, auc in zip("opqrstuvwxyz", (0, 0.3, 0.8, 0.9) * 3, strict=True)]
    a, b = summarise(first + [score("b", s.sequence, s.success_auc + 0.02) for s in first[:11]])
    assert [a.success_auc.value, a.curves.success_auc] == pytest.approx([0.5, 0.5])
    assert b.success_auc.value < a.success_auc.value
    assert (b.auc_gain.low, b.auc_gain.high) == pytest.approx((0.02, 0.02))
