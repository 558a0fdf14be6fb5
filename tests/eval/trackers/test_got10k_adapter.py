import shutil

import cv2
import numpy as np
import pytest

import sketchtrack
from sketchtrack.eval import Got10kTracker, evaluate, find_sequences

pytest.importorskip("got10k")


def test_the_adapter_converts_colours_and_origin(clips, tmp_path):
    sequence = find_sequences(clips)[0]
    images = [frame.image for frame in sequence.open().frames()][:8]
    files = [str(tmp_path / f"{number}.png") for number in range(8)]
    for file, image in zip(files, images, strict=True):
        cv2.imwrite(file, image)
    tracker = sketchtrack.create("default")
    tracker.init(images[0], sequence.box(0))
    expected = np.add([sequence.box(0)] + [tracker.update(image).box for image in images[1:]], [1, 1, 0, 0])
    adapter = Got10kTracker("default")
    for _ in range(2):
        np.testing.assert_array_equal(adapter.track(files, expected[0])[0], expected)


def test_got10ks_experiment_runs_our_tracker_and_scores_it_as_we_do(clips, tmp_path, monkeypatch):
    from got10k.datasets import OTB
    from got10k.experiments import ExperimentOTB

    for ours, theirs in {"first": "Boy", "second": "Deer"}.items():
        shutil.copytree(clips / ours, tmp_path / "otb" / theirs)
    monkeypatch.setattr(OTB, "_download", lambda *_: None)
    monkeypatch.setattr(ExperimentOTB, "plot_curves", lambda *_: None)
    experiment = ExperimentOTB(str(tmp_path / "otb"), 2015, str(tmp_path / "results"), str(tmp_path / "reports"))
    tracker = Got10kTracker("sml-lego", sketch_length=8)
    experiment.run(tracker)
    theirs = experiment.report([tracker.name])[tracker.name]["overall"]
    (ours,) = evaluate(tmp_path / "otb", [], boxes={"ours": tmp_path / "results/OTB2015" / tracker.name}).summaries
    assert ours.success_auc.value > 0.6
    np.testing.assert_allclose(ours.curves.success, theirs["success_curve"])
    np.testing.assert_allclose(ours.curves.precision, theirs["precision_curve"])
