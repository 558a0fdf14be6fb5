import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.special import expit

import sketchtrack
from sketchtrack.box import Box, iou, overlap
from sketchtrack.cli.main import run_command
from sketchtrack.eval.benchmarks.refining import compare_refining, session_masks
from sketchtrack.eval.running.subjects import single_targets
from sketchtrack.refining import model
from sketchtrack.refining.clicking import box_at
from sketchtrack.refining.crops import corners
from sketchtrack.refining.network import network
from sketchtrack.sequences import open_source, read_tracks, write_tracks
from sketchtrack.sequences.outlines.outline_file import read_outlines
from sketchtrack.sequences.outlines.refining import refine_tracks
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info


def mask_overlap(outline, mask):
    polygons = [np.round((polygon - 0.5) * 16).astype(np.int32) for polygon in outline or []]
    ours = cv2.fillPoly(np.zeros(mask.shape, np.uint8), polygons, 1, shift=4) > 0
    return (ours & mask).sum() / (ours | mask).sum()


@pytest.fixture
def _track_file(swelling, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("frames").mkdir()
    for number, frame in enumerate(swelling.frames):
        cv2.imwrite(f"frames/{number}.png", frame)
    rows = [TrackRow.estimated(n, n / 30, 7, each)._replace(keyframe=n == 0) for n, each in swelling.track.items()]
    with open_source("frames") as opened:
        write_tracks("t.csv", rows, TrackInfo.of(opened.source, labels={7: "orange"}))


@pytest.mark.usefixtures("sam")
@pytest.mark.slow
def test_boxes_grow_with_the_object_and_every_tenth_frame_is_outlined(swelling):
    tracks = sketchtrack.refine(swelling.frames, {3: swelling.track, 4: {}})
    refined = tracks[3]
    assert tracks[4] == {} and list(refined) == list(swelling.track) and refined[0] == swelling.track[0]
    assert [number for number, each in refined.items() if each.outline is not None] == [0, 10, 20]
    assert all(mask_overlap(refined[number].outline, swelling.masks[number]) > 0.9 for number in (0, 10, 20))
    assert iou(swelling.track[20].box, swelling.truth[20]) < 0.7 and iou(refined[20].box, swelling.truth[20]) > 0.85
    assert not any(each.in_doubt for each in refined.values()) and swelling.track[10].outline is None


@pytest.mark.slow
@pytest.mark.usefixtures("sam")
def test_a_track_that_slips_off_is_put_in_doubt_beside_one_that_has_no_keyframe(swelling):
    slipped = {n: replace(each, box=Box(5, 5, 41, 41)) if n > 14 else each for n, each in swelling.track.items()}
    late = {number: each for number, each in swelling.track.items() if number > 2}
    tracks = sketchtrack.refine(swelling.frames, {1: slipped, 2: late})
    assert [number for number, each in tracks[1].items() if each.in_doubt] == [*range(15, 25)]
    assert tracks[1][20].box == slipped[20].box and tracks[1][20].outline is None
    assert mask_overlap(tracks[2][20].outline, swelling.masks[20]) > 0.9


@pytest.mark.usefixtures("sam", "_track_file")
@pytest.mark.slow
def test_a_stopped_command_goes_on_to_the_same_result(capsys):
    def stop(done, total):
        if done == 2:
            raise KeyboardInterrupt

    refine_tracks("t.csv", "whole.csv")
    with pytest.raises(KeyboardInterrupt):
        refine_tracks("t.csv", "r.csv", progress=stop)
    assert [path.name for path in Path().glob("r.*")] == ["r.refining.npz"]
    assert run_command(["refine", "t.csv", "--out", "r.csv"]) == 0
    printed = capsys.readouterr()
    assert printed.err == "Going on from look 2 of 3.\n" and "25 rows, 3 with an outline" in printed.out
    assert sorted(path.name for path in Path().glob("r.*")) == ["r.csv", "r.json", "r.outlines.npz"]
    rows, outlines = read_tracks("r.csv"), read_outlines(Path("r.csv"))
    assert rows == read_tracks("whole.csv") != read_tracks("t.csv") and read_info(Path("r.csv")).labels == {7: "orange"}
    np.testing.assert_array_equal(outlines.points, read_outlines(Path("whole.csv")).points)
    assert run_command(["export", "r.csv", "--format", "coco", "--out", "set", "--masks"]) == 0
    assert len(json.loads(Path("set/annotations.json").read_text())["annotations"]) == 3


@pytest.mark.usefixtures("sam")
def test_the_parts_as_we_drive_them_agree_with_the_session_of_transformers(swelling):
    sam = network(model.DEFAULT_MODEL, "cpu", 224)
    images, box = [cv2.resize(swelling.frames[n], (224, 224)) for n in (0, 10, 20)], Box(55, 86, 40, 52)
    features = sam.encode(images)
    choices, masks, pointers = sam.prompted(features[0], corners(box), several=False), [], []
    for place, theirs in enumerate(session_masks(sam._model, images, box)):
        choices = sam.recalled(features[place], masks, np.array(pointers)) if place else choices
        logits = choices.logits[best := choices.quality.argmax()]
        np.testing.assert_allclose(logits, theirs, atol=0.15)  # it keeps its memory in 16 bits
        coverage = cv2.resize(logits, (224, 224))
        masks.insert(1, sam.memory(features[place], expit(coverage) if place else coverage > 0))
        pointers.insert(1, choices.pointers[best])


@pytest.mark.slow
@pytest.mark.usefixtures("sam", "_track_file")
def test_the_benchmark_scores_boxes_and_masks(swelling):
    shutil.copytree("frames", "set/swelling/img")
    np.savetxt("set/swelling/groundtruth_rect.txt", np.add(swelling.truth, (1, 1, 0, 0)), "%d", ",")
    np.savez("set/swelling/masks.npz", **{"10": swelling.masks[10], "20": ~swelling.masks[20]})
    printout = compare_refining(single_targets(Path("set"), []), 10, model.DEFAULT_MODEL, False, lambda *_: None)
    figures = dict(zip(printout.heads, printout.rows[0], strict=True))
    assert 0.45 < float(figures["masks"]) < 0.51 and float(figures["after"]) > 0.85


@pytest.mark.usefixtures("sam")
def test_a_click_gives_the_objects_box(swelling):
    assert iou(box_at(swelling.frames[20], (135, 95)), swelling.truth[20]) > 0.85
    with pytest.raises(ValueError, match="within the 240x180 frame"):
        box_at(swelling.frames[0], (241, 0))


@pytest.mark.slow
@pytest.mark.usefixtures("sam")
def test_a_model_is_taken_from_a_folder_and_a_damaged_one_is_named(swelling, tmp_path):
    shutil.copytree(model.model_folder(model.DEFAULT_MODEL), tmp_path / "good")
    assert model.download_notice(tmp_path / "good") is None
    assert sketchtrack.refine(swelling.frames, {1: {0: swelling.track[0]}}, model=tmp_path / "good")[1][0].outline
    (tmp_path / "good").rename(tmp_path / "cut")
    (tmp_path / "cut/model.safetensors").unlink()
    (tmp_path / "cut/model.safetensors").write_bytes(b"version https://git-lfs")
    with pytest.raises(ValueError, match="cut does not hold a sound SAM 2 model"):
        sketchtrack.refine(swelling.frames, {1: swelling.track}, model=tmp_path / "cut")


@pytest.mark.usefixtures("sam", "_track_file")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--out t.csv --force", "is an input"),
        ("--out t.tsv", "is an input"),
        ("--out r.csv --every 0", "--every"),
        ("--out r.csv --model frames", "config.json"),
        ("--out r.csv --model ./no/such", "neither a folder"),
        ("--out r.csv --device abacus", "cannot use the device 'abacus'"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(arguments, cause, capsys):
    model.model_folder(model.DEFAULT_MODEL)
    capsys.readouterr()
    before = sorted(Path().iterdir())
    assert run_command(["refine", "t.csv", *arguments.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and sorted(Path().iterdir()) == before


@pytest.mark.usefixtures("sam", "_track_file")
def test_with_no_network_and_no_copy_the_error_says_what_to_do(tmp_path):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        settings = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        settings |= {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{unanswered.getsockname()[1]}"}
        command = [sys.executable, "-m", "sketchtrack.cli", "refine", "t.csv", "--out", "r.csv"]
        result = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert result.returncode == 1 and "is not on this machine" in result.stderr and "as --model" in result.stderr


@pytest.mark.slow
@pytest.mark.usefixtures("sam")
def test_a_download_is_announced_with_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert "(156 MB) will be downloaded" in model.download_notice() and not list(tmp_path.iterdir())


@pytest.mark.usefixtures("_track_file")
def test_without_the_extra_the_advice_names_the_cpu_build_first(swelling, monkeypatch, capsys):
    monkeypatch.setattr(model, "find_spec", lambda name: None)
    assert run_command(["refine", "t.csv", "--out", "r.csv"]) == 1
    advice = capsys.readouterr().err
    assert 0 < advice.find("whl/cpu") < advice.find("[sam]")
    with pytest.raises(ValueError, match="sam extra"):
        sketchtrack.refine(swelling.frames, {1: swelling.track})


def test_importing_loads_no_pytorch():
    names = "sketchtrack.refining.refine, sketchtrack.refining.clicking, sketchtrack.sequences.outlines.refining"
    subprocess.run([sys.executable, "-c", f"import sys, {names}; assert 'torch' not in sys.modules"], check=True)


def test_bad_arguments_are_named(swelling):
    frames, track = swelling.frames, swelling.track
    for arguments, cause in [
        ((iter(frames), {1: track}), "length"),
        ((frames, track), "tracks are a dict"),
        ((frames[:9], {1: track}), "a frame of target 1"),
        ((frames, {1: {0: (1, 2, 3, 4)}}), "needs an Estimate"),
        ((frames, {1: track}, 0), "every"),
    ]:
        with pytest.raises(ValueError, match=cause):
            sketchtrack.refine(*arguments)


@pytest.mark.slow
@pytest.mark.usefixtures("sam")
def test_a_real_camel_is_outlined_and_its_boxes_improve(data):
    folder = data / "wild/davis-camel"
    frames = [cv2.imread(path) for path in sorted(folder.glob("img/*"))]
    truth = np.loadtxt(folder / "groundtruth_rect.txt", delimiter=",") - (1, 1, 0, 0)
    tracks = sketchtrack.annotate(frames, {1: {0: truth[0]}})
    refined = sketchtrack.refine(frames, tracks)
    before, after = (overlap([each.box for each in run[1].values()], truth).mean() for run in (tracks, refined))
    masks = [mask_overlap(refined[1][int(n)].outline, mask) for n, mask in np.load(folder / "masks.npz").items()]
    assert after > max(before, 0.86) and np.mean(masks) > 0.85
