"""Each benchmark's folders, scored by its rules, against its own toolkit where that runs in Python."""

import csv
import shutil
import zipfile

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.eval import TrackerSpec, evaluate, find_sequences
from sketchtrack.eval.report.printout import summary_printouts
from sketchtrack.sequences.datasets.box_files import read_boxes
from sketchtrack.sequences.datasets.layouts import VOT

pytestmark = pytest.mark.usefixtures("workers_in_this_process")

WIDTH, HEIGHT = 64, 48
TRUTH = np.array([[4.0 - n, 3 - n // 2, 20, 16] for n in range(12)])  # counted from 0; it leaves by the top left
ONE = np.array([1, 1, 0, 0])


def images(folder, count, name="{:08}.jpg", first=1):
    """Each image's level is ten times its frame number."""
    folder.mkdir(parents=True)
    for number in range(count):
        cv2.imwrite(str(folder / name.format(number + first)), np.full((HEIGHT, WIDTH, 3), 10 * number % 256, np.uint8))


def save(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, "%.10g", ",")


def lasot(root, truth, absent, name="cat-1"):
    folder = root / "cat" / name
    images(folder / "img", len(truth))
    save(folder / "groundtruth.txt", truth + ONE)
    save(folder / "full_occlusion.txt", [absent & (np.arange(len(truth)) % 2 == 0)])
    save(folder / "out_of_view.txt", [absent & (np.arange(len(truth)) % 2 == 1)])


def got10k(root, truth, absent, name="GOT-10k_Val_000001"):
    folder = root / "val" / name
    images(folder, len(truth))
    save(folder / "groundtruth.txt", truth)
    for label, values in {"absence": absent, "cover": 8 * ~absent, "cut_by_image": 0 * absent}.items():
        save(folder / f"{label}.label", values)
    (folder / "meta_info.ini").write_text(f"[METAINFO]\nroot_class: animal\nresolution: ({WIDTH}, {HEIGHT})\n")
    with (root / "val/list.txt").open("a") as listing:
        listing.write(f"{name}\n")


def trackingnet(root, truth, absent, name="a_b-c_0"):
    images(root / "TRAIN_0/frames" / name, len(truth), "{}.jpg", 0)
    save(root / "TRAIN_0/anno" / f"{name}.txt", truth)


def vot(root, truth, absent, name="ball"):
    images(root / name / "color", len(truth))
    (root / name / "sequence").write_text("channels.color=color/%08d.jpg\nfps=30\n")
    save(root / name / "groundtruth.txt", np.where(absent[:, None], np.nan, truth))


def old_vot(root, truth, absent, name="ball"):
    images(root / name, len(truth))
    save(root / name / "occlusion.label", absent)
    save(root / name / "groundtruth.txt", np.where(absent[:, None], np.nan, truth))


def uav123(root, truth, absent):
    images(root / "data_seq/UAV123/bike1", len(truth), "{:06}.jpg")
    save(root / "anno/UAV123/bike1.txt", truth + ONE)


def plain(root, truth, absent, file="groundtruth.txt"):
    images(root / "clip/img", len(truth), "{:04}.jpg")
    save(root / "clip" / file, truth + ONE)


class Perfect:
    """Needs its starting box to count from 0."""

    def init(self, frame, box):
        self.offset = box - TRUTH[0]

    def update(self, frame):
        return TRUTH[round(frame[0, 0, 0] / 10)] + 100 * self.offset


NEVER, THRICE = np.zeros(12, bool), np.isin(np.arange(12), [5, 6, 9])


@pytest.mark.parametrize("write", [lasot, got10k, trackingnet, vot, old_vot, uav123, plain])
def test_a_perfect_tracker_scores_twenty_in_twenty_one(tmp_path, write):
    write(tmp_path, TRUTH, NEVER)
    (score,) = evaluate(tmp_path, Perfect, workers=1).scores
    assert (score.success_auc, score.precision_20px, score.frames_without_truth) == (pytest.approx(20 / 21), 1, 0)
    assert [score.measures[name] for name in ("norm_precision", "ao", "sr50", "lt_precision")] == [1, 1, 1, 1]


def test_only_otb_takes_a_box_over_the_top_left_for_no_truth(tmp_path):
    plain(tmp_path, TRUTH, NEVER, "groundtruth_rect.txt")
    (score,) = evaluate(tmp_path, Perfect, workers=1).scores
    assert (score.success_auc, score.frames_without_truth) == (pytest.approx(5 / 12 * 20 / 21), 7)


@pytest.mark.parametrize(("write", "share"), [(lasot, 0.75), (got10k, 1), (vot, 1)])
def test_absent_frames_count_as_each_toolkit_has_them(tmp_path, write, share):
    write(tmp_path, TRUTH, THRICE)
    results = evaluate(tmp_path, Perfect, workers=1)
    (score,) = results.scores
    assert score.success_auc == pytest.approx(share * 20 / 21)
    assert score.precision_20px == score.measures["norm_precision"] == share
    assert "3 of 12 frames had no truth" in summary_printouts(results)[-1].notes[-1]
    assert evaluate(tmp_path, Perfect, workers=1, skip_unlabelled=True).scores[0].precision_20px == 1


def test_normalised_precision_is_in_widths_and_heights_of_the_truth(tmp_path):
    lasot(tmp_path / "data", TRUTH, NEVER)
    offsets = np.repeat([[0, 0, 0, 0], [3.9, 0, 0, 0], [0, 3.9, 0, 0]], 4, axis=0)  # 0, 0.195 and 0.244
    save(tmp_path / "boxes/cat-1.txt", TRUTH + ONE + offsets)
    measures = evaluate(tmp_path / "data", [], boxes={"a": tmp_path / "boxes"}).scores[0].measures
    assert measures["norm_precision"] == pytest.approx(2 / 3)
    assert measures["norm_precision_auc"] == pytest.approx((51 + 31 + 26) / 51 / 3)


def noisy_runs(lengths):
    """Truth with absences, and boxes near it that often cross the frame's edges."""
    rng = np.random.default_rng(0)
    for length in lengths:
        truth = np.c_[rng.uniform(-6, 50, length), rng.uniform(-6, 35, length), rng.uniform(12, 24, (length, 2))]
        absent = (rng.random(length) < 0.2) & (np.arange(length) > 0)
        error = rng.uniform(0, 1, length) * (np.arange(length) > 0)
        boxes = truth + error[:, None] * rng.uniform(-9, 9, (length, 4))
        yield truth.round(3), absent, boxes.round(3), (1 - error / 2 - absent / 3 - rng.random(length) / 6).round(3)


def test_ao_and_sr_equal_got10ks(tmp_path, monkeypatch):
    experiments = pytest.importorskip("got10k.experiments")
    for number, (truth, absent, boxes, _) in enumerate(noisy_runs([30, 75]), 1):
        name = f"GOT-10k_Val_{number:06}"
        got10k(tmp_path / "data", truth, absent, name)
        save(tmp_path / "results/GOT-10k/theirs" / name / f"{name}_001.txt", boxes)
        save(tmp_path / "results/GOT-10k/theirs" / name / f"{name}_time.txt", np.ones(len(boxes)))
    monkeypatch.setattr(experiments.ExperimentGOT10k, "plot_curves", lambda *_: None)
    folders = [str(tmp_path / name) for name in ("results", "reports")]
    theirs = experiments.ExperimentGOT10k(str(tmp_path / "data"), "val", *folders).report(["theirs"])["theirs"]
    results = evaluate(tmp_path / "data", [], boxes={"theirs": tmp_path / "results/GOT-10k/theirs"})
    for ours, name in {"ao": "ao", "sr50": "sr"}.items():
        assert results.summaries[0].measures[ours].value == pytest.approx(theirs["overall"][name])
        assert [s.measures[ours] for s in results.scores] == pytest.approx(
            [s[name] for s in theirs["seq_wise"].values()]
        )
    assert list(results.by_attribute) == ["animal"]


def test_the_long_term_measures_equal_the_vot_toolkits(tmp_path, vot_workspace):
    for number, (truth, absent, boxes, confidences) in enumerate(noisy_runs([30, 75, 120, *[20] * 7])):
        name = f"clip{number}"
        vot(tmp_path / "sequences", truth, absent, name)
        save(tmp_path / f"boxes/{name}.txt", boxes + ONE)
        stored = tmp_path / f"results/ours/longterm/{name}/{name}_001"
        save(stored.with_suffix(".txt"), boxes[1:])
        stored.with_suffix(".txt").write_text("1\n" + stored.with_suffix(".txt").read_text())
        for file in (f"{stored}_confidence.value", f"boxes/{name}_confidence.value"):
            (tmp_path / file).write_text("\n" + "".join(f"{value}\n" for value in confidences[1:]))
    theirs = vot_workspace(tmp_path).long_term_scores()
    (ours,) = evaluate(tmp_path / "sequences", [], boxes={"ours": tmp_path / "boxes"}).summaries
    assert [ours.measures[name].value for name in ("lt_precision", "lt_recall", "f_score")] == pytest.approx(theirs)
    assert ours.measures["f_score"].low < theirs[2] < ours.measures["f_score"].high


def test_the_f_score_rewards_a_tracker_that_knows_it_is_lost(tmp_path):
    class Knowing(Perfect):
        def update(self, frame):
            return super().update(frame), 0.1 if THRICE[round(frame[0, 0, 0] / 10)] else 0.8

    vot(tmp_path / "data", TRUTH, THRICE)
    results = evaluate(tmp_path / "data", [Perfect, Knowing], out=tmp_path / "out", workers=1, plots=False)
    assert [score.measures["f_score"] for score in results.scores] == pytest.approx([0.8, 16 / 17])
    again = evaluate(tmp_path / "data", [], boxes={"again": tmp_path / "out/boxes/Knowing"})
    assert again.scores[0].measures == results.scores[1].measures


@given(st.lists(st.lists(st.booleans(), min_size=5, max_size=5), min_size=1, max_size=6))
def test_a_mask_gives_the_box_round_its_pixels(tmp_path_factory, rows):
    mask, file = np.array(rows), tmp_path_factory.getbasetemp() / "mask.txt"
    runs = np.diff(np.flatnonzero(np.diff(np.r_[False, mask.ravel(), not mask[-1, -1]])), prepend=0)
    file.write_text(f"m7,9,5,{len(mask)},{','.join(map(str, runs))}\n" * 2)
    x, y, w, h = cv2.boundingRect(mask.astype(np.uint8))
    np.testing.assert_array_equal(read_boxes(file, VOT), [[7 + x, 9 + y, w, h] if w else [np.nan] * 4] * 2)


def test_a_vot_folder_with_several_targets_and_tags(tmp_path):
    vot(tmp_path, TRUTH, NEVER, "cat-1")
    folder = tmp_path / "cat-1"
    for name, text in {"1": "1,2,3,4\n" * 12, "2": "1,1,9,3,4,8\n" * 12, "3": "0\n5,6,7,8\n", "_ignore": "0\n"}.items():
        (folder / f"groundtruth_{name}.txt").write_text(text)
    (folder / "occlusion.tag").write_text("0\n1\n")
    (folder / "size_change.tag").write_text("0\n0\n")
    found = [(s.name, s.start, s.box(s.start), s.length, s.is_withheld, s.attributes) for s in find_sequences(tmp_path)]
    assert found == [
        ("cat-1-1", 0, (1, 2, 3, 4), 12, False, ("occlusion",)),
        ("cat-1-2", 0, (1, 1, 8, 7), 12, False, ("occlusion",)),
        ("cat-1-3", 1, (5, 6, 7, 8), 12, True, ("occlusion",)),
    ]


def test_lasots_attributes_come_from_its_toolkits_files(tmp_path):
    lasot(tmp_path, TRUTH, NEVER)
    save(tmp_path / "annos/att/cat-1.txt", [np.isin(np.arange(14), [0, 5, 13])])
    assert find_sequences(tmp_path)[0].attributes == ("IV", "ROT", "ARC")


@pytest.mark.parametrize(
    ("frames", "truth", "names"),
    [
        ("test/GOT-10k_Test_000001", "{}/groundtruth.txt", ["{0}/{0}_001.txt", "{0}/{0}_time.txt"]),
        ("TEST/frames/a_0", "TEST/anno/a_0.txt", ["{0}.txt"]),
    ],
)
def test_a_test_set_is_run_and_packed_for_its_server(tmp_path, frames, truth, names):
    class Failing(Perfect):
        def update(self, frame):
            raise RuntimeError

    data, out = tmp_path / "data", tmp_path / "out"
    images(data / frames, 12)
    save(data / truth.format(frames), TRUTH[:1])
    results = evaluate(data, [TrackerSpec(Perfect, label="v1.0"), Failing], out=out, workers=1)
    assert (results.scores, len(results.failures)) == ([], 1)
    names = [name.format((data / frames).name) for name in names]
    with zipfile.ZipFile(out / "submission/v1.0.zip") as archive:
        assert archive.namelist() == names
        np.testing.assert_array_equal(np.loadtxt(archive.open(names[0]), delimiter=","), TRUTH)
        assert len(np.loadtxt(archive.open(names[-1]), delimiter=",")) == 12
    assert not (out / "submission/Failing.zip").exists()
    assert [row["success_auc"] for row in csv.DictReader((out / "scores.csv").read_text().splitlines())] == ["", ""]
    with pytest.raises(ValueError, match="only a first box"):
        evaluate(data, Perfect, "SRE")


@pytest.mark.parametrize(
    ("write", "missing"),
    [
        (lasot, "cat/cat-1/out_of_view.txt"),
        (lasot, "cat/cat-1/groundtruth.txt"),
        (got10k, "val/GOT-10k_Val_000001/absence.label"),
        (got10k, "val/GOT-10k_Val_000001/groundtruth.txt"),
        (vot, "ball/groundtruth.txt"),
        (trackingnet, "TRAIN_0/frames/a_b-c_0"),
        (trackingnet, "TRAIN_0/anno/a_b-c_0.txt"),
    ],
)
def test_a_missing_file_is_named(tmp_path, write, missing):
    write(tmp_path, TRUTH, NEVER)
    write(tmp_path, TRUTH, NEVER, "other")
    shutil.rmtree(tmp_path / missing) if (tmp_path / missing).is_dir() else (tmp_path / missing).unlink()
    with pytest.raises(ValueError, match="missing") as caught:
        find_sequences(tmp_path)
    assert str(tmp_path / missing) in str(caught.value)


def test_short_flags_a_listed_sequence_that_is_missing_and_mixed_layouts_are_named(tmp_path):
    got10k(tmp_path, TRUTH, NEVER)
    lasot(tmp_path, TRUTH, NEVER)
    with pytest.warns(UserWarning, match=r"mixes layouts: GOT-10k \(GOT-10k_Val_000001\), LaSOT \(cat-1\)"):
        evaluate(tmp_path, Perfect, workers=1)
    (tmp_path / "val/list.txt").write_text("GOT-10k_Val_000001\nGOT-10k_Val_000002\n")
    with pytest.warns(UserWarning, match="are missing: GOT-10k_Val_000002"):
        find_sequences(tmp_path)
    (tmp_path / "cat/cat-1/out_of_view.txt").write_text("0,0")
    with pytest.raises(ValueError, match=r"out_of_view.txt has 2 flags, but should have 12"):
        find_sequences(tmp_path)
