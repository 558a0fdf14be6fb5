import cv2
import numpy as np
import pytest

from sketchtrack.box import overlap
from sketchtrack.eval import evaluate
from sketchtrack.sequences.synthetic.clips import plain_clip


def write_sequence(folder, targets):
    clip = plain_clip(targets, frames=12, size=(192, 144))
    (folder / "color").mkdir(parents=True)
    (folder / "sequence").write_text("channels.color=color/%08d.jpg\nfps=30\n")
    for frame in clip.frames():
        cv2.imwrite(str(folder / f"color/{frame.number + 1:08}.jpg"), frame.image)
    for index in range(targets):
        name = f"groundtruth_{index + 1}.txt" if targets > 1 else "groundtruth.txt"
        np.savetxt(folder / name, clip.truth[:, index], "%.0f", ",")
    return clip.truth


def stored_boxes(workspace, name):
    from vot.tracker import Trajectory

    regions = Trajectory.read(workspace.experiment.results(workspace.tracker, workspace.sequences[0]), name).regions()
    return [(region.x, region.y, region.width, region.height) for region in regions[1:]]


@pytest.mark.usefixtures("workers_in_this_process")
@pytest.mark.slow
def test_the_toolkit_runs_our_tracker_and_scores_it_as_we_do(tmp_path, vot_workspace):
    write_sequence(tmp_path / "sequences/beetle", 1)
    workspace = vot_workspace(tmp_path)
    workspace.run()
    (ours,) = evaluate(tmp_path / "sequences", "sml-lego", workers=1).scores
    np.testing.assert_allclose(stored_boxes(workspace, "beetle_001"), ours.boxes[1:], atol=1e-3)
    assert ours.measures["f_score"] == pytest.approx(workspace.long_term_scores()[2]) and ours.measures["f_score"] > 0.7


@pytest.mark.slow
def test_several_targets(tmp_path, vot_workspace):
    truth = write_sequence(tmp_path / "sequences/beetles", 2)
    workspace = vot_workspace(tmp_path, "{type: unsupervised, repetitions: 1, multiobject: true}")
    workspace.run()
    for index in range(2):
        assert overlap(stored_boxes(workspace, f"beetles_{index + 1}_001"), truth[1:, index]).min() > 0.5


@pytest.mark.slow
def test_a_second_initialisation_starts_afresh(tmp_path, vot_workspace):
    from vot.region import Rectangle
    from vot.tracker import ObjectStatus

    truth = write_sequence(tmp_path / "sequences/beetles", 2)
    workspace = vot_workspace(tmp_path)
    (sequence,) = workspace.sequences
    with workspace.tracker.runtime() as runtime:
        for index in range(2):
            runtime.initialize(sequence.frame(0), [ObjectStatus(Rectangle(*truth[0, index]), {})])
            ((region, _),), _ = runtime.update(sequence.frame(1), [])
            assert overlap((region.x, region.y, region.width, region.height), truth[1, index]) > 0.5
