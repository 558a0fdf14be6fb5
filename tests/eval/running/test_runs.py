import tracemalloc

import cv2
import numpy as np
import pytest

import sketchtrack
from sketchtrack.eval import TrackerSpec, find_sequences
from sketchtrack.eval.running.runner import group_runs, missing_runs, plan_trials
from sketchtrack.eval.running.runs import SequenceJob, run_job
from sketchtrack.eval.running.store import Store


def job(sequence, trackers, protocol="OPE", seed=0):
    trials = plan_trials([sequence], trackers, [protocol], [seed])
    return SequenceJob(
        sequence.source, sequence.first_frame, len(sequence.truth), tuple(r for t in trials for r in t.runs)
    )


def test_runs_that_share_frames_equal_a_plain_loop(clips):
    sequence = find_sequences(clips)[0]
    shared = job(sequence, [TrackerSpec("sml-lego"), TrackerSpec("tri")], "TRE", seed=3)
    images = [frame.image for frame in sequence.open().frames()]
    assert len(shared.runs) == 10
    for run, outcome in zip(shared.runs, run_job(shared), strict=True):
        tracker = sketchtrack.create(run.tracker.name, seed=3)
        tracker.init(images[run.start.row], run.start.box)
        expected = [run.start.box] + [tracker.update(image).box for image in images[run.start.row + 1 :]]
        np.testing.assert_array_equal(outcome.boxes, expected)


def test_only_our_trackers_share_frames_and_ope_is_not_run_twice(clips, user_module):
    sequence = find_sequences(clips)[1]
    trials = plan_trials([sequence], [TrackerSpec("euclidean"), TrackerSpec("still:Still")], ["OPE", "TRE"], [0])
    jobs = group_runs(missing_runs(trials, None), workers=1)
    assert sum(len(each.runs) for each in jobs) == 2 * 20
    assert {len(each.runs) for each in jobs if not each.runs[0].tracker.is_ours} == {1}
    assert max(len(each.runs) for each in jobs) > 1


def test_memory_does_not_grow_with_length(tmp_path, write_clip):
    def peak(frames):
        work = job(find_sequences(write_clip(tmp_path / str(frames), frames))[0], [TrackerSpec("euclidean")])
        run_job(work)
        tracemalloc.start()
        run_job(work)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(200) - peak(20) < 3 * 160 * 120 * 3  # three frames, for 180 more


def test_a_damaged_image_is_noted_and_a_damaged_start_fails(tmp_path, write_clip):
    folder = write_clip(tmp_path / "clip", 22)
    (folder / "img" / "0002.jpg").write_bytes(b"broken")
    first, second, third = run_job(job(find_sequences(folder)[0], [TrackerSpec("euclidean")], "TRE"))
    assert np.isnan(first.boxes).any(1).nonzero()[0].tolist() == [1]
    assert "0002.jpg" in first.notes[0]
    assert "cannot be read" in second.error
    assert not first.error and not third.error


@pytest.mark.parametrize(
    ("answer", "expected", "confidence"),
    [
        ("[1, 2, 3, 4]", [1, 2, 3, 4], 1),
        ("True, (1, 2, 3, 4)", [1, 2, 3, 4], 1),
        ("np.False_, (0, 0, 0, 0)", np.nan, 0),
        ("np.arange(1, 5), np.float32(0.25)", [1, 2, 3, 4], 0.25),
        ("[[1, 2, 3, 4], 0]", [1, 2, 3, 4], 0),
        ("None", np.nan, 0),
    ],
)
def test_other_shapes_of_answer(clips, answer, expected, confidence):
    class Plain:
        def init(self, frame, box):
            pass

        def update(self, frame):
            return eval(answer)

    (outcome,) = run_job(job(find_sequences(clips)[0], [TrackerSpec(Plain)]))
    np.testing.assert_array_equal(outcome.boxes[-1], expected)
    assert outcome.confidences[-1] == confidence


def test_a_tracker_for_several_targets_follows_one(clips):
    sequence = find_sequences(clips)[0]
    (outcome,) = run_job(job(sequence, [TrackerSpec("particles")]))
    assert np.abs(outcome.boxes[-1] - sequence.truth[-1]).max() < 8


@pytest.mark.parametrize("name", ["csrt", "kcf", "mil"])
def test_opencv_trackers(clips, name):
    tracker = TrackerSpec(name)
    if not hasattr(cv2, f"Tracker{name.upper()}_create"):
        with pytest.raises(ValueError, match="opencv-contrib-python"):
            tracker.check(0)
        return
    sequence = find_sequences(clips)[0]
    (outcome,) = run_job(job(sequence, [tracker]))
    assert np.abs(outcome.boxes[-1] - sequence.truth[-1]).max() < 8
    with pytest.raises(ValueError, match="unknown option 'colour'"):
        TrackerSpec(name, {"colour": 1}).check(0)


def test_a_worker_with_other_code_refuses(clips):
    work = job(find_sequences(clips)[0], [TrackerSpec("euclidean")])
    object.__setattr__(work.runs[0], "code", "other")
    assert "other code" in run_job(work)[0].error


def test_a_damaged_stored_run_counts_as_missing(clips, tmp_path):
    work, store = job(find_sequences(clips)[0], [TrackerSpec("euclidean")]), Store(tmp_path)
    (outcome,) = run_job(work)
    store.save(work.runs[0], outcome)
    for name in ("boxes", "confidences", "lost", "times"):
        np.testing.assert_array_equal(getattr(store.load(work.runs[0]), name), getattr(outcome, name))
    (file,) = tmp_path.iterdir()
    for content in (file.read_bytes()[:-40], b"", b"text"):
        file.write_bytes(content)
        assert store.load(work.runs[0]) is None
