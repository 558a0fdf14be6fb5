"""`track` with a detector's file, with commands, and with saved targets."""

import json
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import sketchtrack
from sketchtrack.box import overlap
from sketchtrack.cli.tracking import remote
from sketchtrack.sequences import read_tracks
from sketchtrack.sequences.tracks.detections import read_detections
from sketchtrack.sequences.tracks.sidecar import read_info


@pytest.fixture
def commanded(run, footage):
    """Run on these lines, and give the answers and the rows."""

    def track(*lines, options=("--out", "-")):
        texts = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
        Path("commands.jsonl").write_bytes(b"\n".join(texts))
        printed = list(
            map(json.loads, run("track", footage.path, "--commands", "commands.jsonl", *options).splitlines())
        )
        answers = [line for line in printed if "answer" in line]
        assert not any({"frame", "x"} & answer.keys() for answer in answers)
        return answers, pd.DataFrame([line for line in printed if "answer" not in line])

    return track


def true_box(footage, frame, target=0):
    return footage.clip.truth[frame, target].tolist()


def detected(footage, frame):
    return [[*true_box(footage, frame, target), 0.9] for target in range(2)]


def write_detections(footage, frames):
    rows = [(n + 1, -1, x + 1, y + 1, *rest, -1, -1, -1) for n in frames for x, y, *rest in detected(footage, n)]
    np.savetxt("det.txt", rows, "%g", ",")


def best_overlaps(footage, frames, boxes):
    return overlap(np.asarray(boxes)[:, None], footage.clip.truth[frames]).max(1)


def test_targets_are_added_corrected_and_removed(commanded, footage):
    answers, rows = commanded(
        {"add": true_box(footage, 0)},
        {"remove": 1, "frame": 30},
        {"add": true_box(footage, 10, 1), "frame": 10},
        {"correct": 2, "box": true_box(footage, 20, 1), "frame": 20},
        {"remove": 2, "frame": 99},
    )
    assert [tuple(answer.values()) for answer in answers] == [
        ("add", 1, 1, 0),
        ("add", 3, 2, 10),
        ("correct", 4, 2, 20),
        ("remove", 2, 1, 30),
        ("error", 5, "the run ended first"),
    ]
    assert rows.groupby("id").frame.agg(list).to_dict() == {1: list(range(30)), 2: list(range(10, 40))}
    assert rows[rows.keyframe == 1].frame.tolist() == [0, 10, 20]
    assert overlap(rows[["x", "y", "w", "h"]], footage.clip.truth[rows.frame, rows.id - 1]).min() > 0.5


def test_a_bad_line_is_answered_and_stops_nothing(commanded, footage):
    bad = {
        b"add 1,2,3,4": "not JSON",
        b"\xff\xfe\xfd": "not JSON",
        b"[" * 99_999: "not JSON",
        b" " * 2**21 + b"1": "limit",
        b"[1, 2]": "one of the keys",
        b'{"add": [1, 2, 3]}': "[1, 2, 3]",
        b'{"add": [1, 2, NaN, 4]}': "nan",
        b'{"add": [1, 2, 30, 30], "fram": 3}': "'fram'",
        b'{"add": [1, 2, 30, 30], "frame": -3}': "-3",
        b'{"add": [900, 2, 30, 30]}': "outside",
        b'{"correct": 1}': "x, y, w, h",
        b'{"remove": 7}': "no target 7",
        b'{"remove": true}': "True",
        b'{"detections": [[1, 2, 3, 4]]}': "score",
    }
    answers, rows = commanded(*bad, options=("--out", "-", "--box", footage.box(), "--frames", 3))
    errors = {answer["line"]: answer["error"] for answer in answers}
    assert [cause in errors[line] for line, cause in enumerate(bad.values(), 1)] == [True] * len(bad)
    assert len(answers) == len(bad) and rows.frame.tolist() == [0, 1, 2]


def test_answers_alone_go_to_standard_output_beside_a_track_file_and_labels_are_kept(commanded, footage):
    lines = (
        {"add": true_box(footage, 0), "label": "beetle"},
        {"add": true_box(footage, 2, 1), "frame": 2, "label": "bug"},
    )
    answers, rows = commanded(*lines, options=("--frames", 4))
    assert len(answers) == 2 and rows.empty and len(read_tracks("tracks.csv")) == 6
    assert read_info(Path("tracks.csv")).labels == {1: "beetle", 2: "bug"}


@pytest.fixture
def late(monkeypatch):
    """Hold each line back until the frame that its "sent" key names."""
    receive, take, now, held = remote.RemoteControl._receive, remote.LineReader.take, [0], []

    def take_due(reader, wait=0):
        held.extend((number, json.loads(line)) for number, line in take(reader))
        due = [(number, line) for number, line in held if line.get("sent") == now[-1]]
        return [(number, json.dumps(line).encode()) for number, line in due if line.pop("sent") >= 0]

    monkeypatch.setattr(remote.LineReader, "take", take_due)
    monkeypatch.setattr(remote.LineReader, "is_open", True)
    monkeypatch.setattr(remote.RemoteControl, "wait_for_command", lambda _: None)
    monkeypatch.setattr(remote.RemoteControl, "_receive", lambda self, at: now.append(at) or receive(self, at))


def test_a_box_seen_on_an_earlier_frame_catches_up(commanded, footage, late, monkeypatch):
    monkeypatch.setattr(remote, "_KEPT_FRAMES", 30)
    assert overlap(true_box(footage, 2), true_box(footage, 28)) < 0.1
    box = true_box(footage, 2)
    answers, rows = commanded({"add": box, "frame": 2, "sent": 28}, {"add": box, "frame": 2, "sent": 35})
    assert answers[0] == {"answer": "add", "line": 1, "id": 1, "at": 28} and "too long ago" in answers[1]["error"]
    assert rows.frame.tolist() == list(range(28, 40)) and not rows.lost.any()
    assert overlap(rows[["x", "y", "w", "h"]], footage.clip.truth[28:, 0]).min() > 0.6


def test_late_detections_start_targets_where_they_are_now(commanded, footage, late):
    answers, rows = commanded(
        *({"detections": detected(footage, n), "frame": n, "sent": n + 6} for n in range(0, 30, 4))
    )
    assert [answer["answer"] for answer in answers] == ["detections"] * 8
    last = rows[rows.frame >= 30]
    assert len(last) == 20 and best_overlaps(footage, last.frame, last[["x", "y", "w", "h"]]).min() > 0.6


@pytest.mark.slow
def test_another_process_steers_a_stream(serve, launch):
    server = serve()
    process = launch("track", server.url(), "--commands", "-", "--out", "-", stdin=subprocess.PIPE)

    def ask(line):
        print(line, file=process.stdin, flush=True)
        return next(filter(lambda line: "answer" in line, map(json.loads, process.stdout)))

    assert "error" in ask("hello")
    assert ask('{"add": [60, 40, 30, 30]}')["id"] == 1
    assert [json.loads(process.stdout.readline())["keyframe"] for _ in range(3)] == [1, 0, 0]
    assert ask('{"remove": 1}')["id"] == 1
    process.stdin.close()
    assert process.wait(30) == 0 and process.stdout.read() == ""


def test_a_detectors_file_needs_no_box_and_a_resumed_run_keeps_its_ids(run, footage):
    write_detections(footage, range(0, 40, 5))
    run("track", footage.path, "--detections", "det.txt", "--frames", 18)
    run("track", footage.path, "--resume")
    tracks = read_tracks("tracks.csv")
    later = tracks[tracks.frame >= 10]
    assert tracks.ids == [1, 2] and not tracks.keyframe.any() and len(later) == 60
    seen = later[~later.lost]
    assert len(seen) > 50 and best_overlaps(footage, seen.frame, seen.box).min() > 0.6


def test_a_detectors_targets_take_ids_after_those_that_were_given(run, footage):
    write_detections(footage, range(0, 40, 5))
    Path("starts.csv").write_text(f"0,7,{footage.box()}\n")
    run("track", footage.path, "--detections", "det.txt", "--starts", "starts.csv", "--frames", 20)
    assert read_tracks("tracks.csv").ids == [7, 8]


def test_a_detection_makes_no_twin_of_a_box_that_comes_with_it(commanded, footage):
    lines = {"detections": detected(footage, 0)}, {"add": true_box(footage, 0)}
    _, rows = commanded(*lines, options=("--out", "-", "--frames", 2))
    assert rows[rows.frame == 1].id.tolist() == [1, 2]


def test_detections_count_from_one_and_a_row_of_zeros_says_that_none_were_found():
    Path("det.txt").write_text("6,-1,0,0,0,0,0\n1,-1,11,21,30,40,0.5\n")
    Path("det.csv").write_text("Conf;Frame;Left;Top;Width;Height\n0,5;1;11;21;30;40\n0;6;0;0;0;0\n")
    for name in ("det.txt", "det.csv"):
        assert {n: boxes.tolist() for n, boxes in read_detections(Path(name)).items()} == {
            0: [[10, 20, 30, 40, 0.5]],
            5: [],
        }
    for content, cause in (("0,-1,1,1,5,5,1", "counted from 1"), ("1,1,1,5,5", "5 values"), ("", "no detections")):
        Path("det.txt").write_text(content)
        with pytest.raises(ValueError, match=f"det.txt.*{cause}"):
            read_detections(Path("det.txt"))


def test_scores_that_are_no_probabilities_are_named_and_take_thresholds_of_their_own(run, footage, recwarn):
    Path("det.txt").write_text(f"1,-1,{footage.box()},80\n1,-1,{footage.box(0, 1)},70\n")
    track = "track", footage.path, "--detections", "det.txt", "--frames", 2, "--force"
    run(*track, "--option", "detection.least_score=75")
    assert read_tracks("tracks.csv").ids == [1] and not [each for each in recwarn if "scores" in str(each.message)]
    with pytest.warns(UserWarning, match="from 70 to 80.*detection.least_score"):
        run(*track)
    assert read_tracks("tracks.csv").ids == [1, 2]


def test_saved_targets_are_found_in_other_frames_under_their_ids_and_labels(run, refused, footage):
    Path("starts.csv").write_text(f"id,x,y,w,h,label\n7,{footage.box()},red\n3,{footage.box(0, 1)},yellow\n")
    run("track", footage.path, "--starts", "starts.csv", "--frames", 20, "--save-targets", "pair.npz")
    assert len(sketchtrack.load("pair.npz").targets) == 2
    Path("small").mkdir()
    for number in range(20, 40):
        cv2.imwrite(f"small/{number}.png", cv2.resize(footage.clip.frame(number).image, (240, 180)))
    run("track", "small", "--load-targets", "pair.npz", "--out", "again.csv")
    last = read_tracks("again.csv").on_frame(19)
    assert last.ids == [3, 7] and not last.lost.any()
    assert overlap(last.box, footage.clip.truth[39, ::-1] * 0.75).min() > 0.5
    assert read_info(Path("again.csv")).labels == {7: "red", 3: "yellow"}
    assert "--force" in refused(
        "track", "small", "--load-targets", "pair.npz", "--save-targets", "pair.npz", "--out", "-"
    )
    assert "starts.csv" in refused("track", "small", "--load-targets", "starts.csv", "--out", "-")
    assert "cannot save" in refused(
        "track", "small", "--box", "9,9,30,30", "--tracker", "lego", "--save-targets", "a.npz", "--out", "-"
    )
