import csv
import json
from importlib import resources

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.sequences.datasets.box_files import read_boxes
from sketchtrack.sequences.datasets.discovery import find_annotated, find_sequences, read_annotated
from sketchtrack.sequences.datasets.layouts import PLAIN, VOT
from sketchtrack.sequences.datasets.otb import ATTRIBUTES, name_key, otb_targets
from sketchtrack.sequences.datasets.uav import PART_STARTS
from sketchtrack.sequences.sources.source import SourceWarning

IMAGE = cv2.imencode(".jpg", np.zeros((24, 32, 3), np.uint8))[1].tobytes()


def images(folder, numbers, digits=4):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        (folder / f"{number:0{digits}}.jpg").write_bytes(IMAGE)


def boxes(path, count, line="3,4,10,12\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(line * count)


def otb(folder, numbers, count, file="groundtruth_rect.txt"):
    images(folder / "img", numbers)
    boxes(folder / file, count)
    return folder


def video(path, count):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 25, (32, 24))
    for _ in range(count):
        writer.write(np.zeros((24, 32, 3), np.uint8))
    writer.release()
    return path


def test_the_table_has_all_hundred_targets():
    targets = otb_targets().values()
    assert len(targets) == 100
    assert {name for target in targets for name in target.attributes} == set(ATTRIBUTES)


@pytest.mark.parametrize(
    ("name", "numbers", "count", "first_frame", "start"),
    [
        ("David", range(1, 771), 471, 299, 0),
        ("David", range(300, 771), 471, 0, 0),
        ("BlurCar3", range(3, 360), 357, 0, 0),
        ("Football1", range(1, 82), 74, 0, 0),
        ("Tiger1", range(1, 355), 354, 0, 5),
        ("Tiger1", range(1, 355), 349, 5, 0),
        ("tiger1", range(6, 355), 349, 0, 0),
    ],
)
def test_otb_ranges(tmp_path, name, numbers, count, first_frame, start):
    (target,) = read_annotated(otb(tmp_path / name, numbers, count)).targets
    assert (target.first_frame, target.start) == (first_frame, start)
    assert target.attributes
    assert target.box(0) == (2, 3, 10, 12)


def test_otb_ranges_hold_for_a_video_file_too(tmp_path):
    boxes(video(tmp_path / "David" / "video.avi", 770).with_name("groundtruth_rect.txt"), 471)
    assert find_sequences(tmp_path)[0].first_frame == 299


def test_videos_with_two_targets(tmp_path):
    boxes(otb(tmp_path / "Jogging", range(1, 308), 307, "groundtruth_rect.1.txt") / "groundtruth_rect.2.txt", 307)
    boxes(otb(tmp_path / "Human4", range(1, 668), 0, "groundtruth_rect.1.txt") / "groundtruth_rect.2.txt", 667)
    found = {target.name: target for target in find_sequences(tmp_path)}
    assert list(found) == ["Human4-2", "Jogging-1", "Jogging-2"]
    assert found["Jogging-2"].excluded_starts == (range(39, 63),)


def test_a_clip_that_only_shares_an_otb_name_gets_no_facts(tmp_path):
    (target,) = find_sequences(otb(tmp_path / "Dog", range(1, 6), 5))
    assert target.attributes == ()


@pytest.mark.parametrize(("name", "numbers", "count"), [("mine", range(1, 7), 5), ("David", range(1, 700), 471)])
def test_an_unexplained_length_is_an_error(tmp_path, name, numbers, count):
    with pytest.raises(ValueError, match=f"has {count} boxes, but .* has {len(numbers)} frames"):
        read_annotated(otb(tmp_path / name, numbers, count))


def test_vot_regions_count_from_zero(tmp_path):
    images(tmp_path / "color", range(1, 6), 8)
    (tmp_path / "sequence").write_text("fps=20\n")
    (tmp_path / "groundtruth.txt").write_text("5,1,9,5,5,9,1,5\n1,2,3,4\n0\nnan,nan,nan,nan\nm2,3,4,5,1,6,2\n")
    found = read_annotated(tmp_path)
    expected = [[1, 1, 8, 8], [1, 2, 3, 4], [np.nan] * 4, [np.nan] * 4, [2, 3, 4, 2]]
    np.testing.assert_array_equal(found.targets[0].truth, expected)
    assert found.fps == 20
    assert found.targets[0].box_on(2) is None


@pytest.mark.parametrize(("name", "second", "fps"), [("UAV123", 577, 30), ("UAV123_10fps", 193, 10)])
def test_uav123_as_published(tmp_path, name, second, fps):
    frames = tmp_path / "data_seq" / name
    images(frames / "truck4", range(1, second + 10), 6)
    images(frames / "car1_s", range(1, 4), 6)
    for target, count in {"truck4_1": second, "truck4_2": 10, "car1_s": 3}.items():
        boxes(tmp_path / "anno" / name / f"{target}.txt", count)
    boxes(tmp_path / "anno" / name / "att" / "truck4_2.txt", 1, "1,0,0,0,0,1,0,0,0,0,0,1")
    for root in (tmp_path, frames, tmp_path / "anno" / name):
        found = find_sequences(root)
        assert [(t.name, t.first_frame) for t in found] == [("car1_s", 0), ("truck4_1", 0), ("truck4_2", second - 1)]
    assert found[2].attributes == ("SV", "POC", "SOB")
    assert read_annotated(frames / "truck4").fps == fps
    (frames / "truck4" / f"{second + 3:06}.jpg").unlink()
    with pytest.raises(ValueError, match=f"image {second + 3} is missing"):
        find_sequences(tmp_path)


def test_uav20l_is_chosen_by_its_annotation_folder(tmp_path):
    images(tmp_path / "data_seq/UAV123/car1", range(1, 9), 6)
    boxes(tmp_path / "anno/UAV123/car1_1.txt", 4)
    boxes(tmp_path / "anno/UAV20L/car1.txt", 8)
    assert [target.name for target in find_sequences(tmp_path)] == ["car1_1"]
    assert [target.name for target in find_sequences(tmp_path / "anno/UAV20L")] == ["car1"]


def test_uav123_parts_agree_with_got10k():
    pytest.importorskip("got10k")
    theirs = json.loads(resources.files("got10k").joinpath("datasets/uav123.json").read_text())["UAV123"]
    ours = {f"{name}_{part}": image for name, parts in PART_STARTS.items() for part, image in enumerate(parts, 1)}
    assert ours == {name: facts["start_frame"] for name, facts in theirs.items() if facts["folder_name"] != name}


def test_own_clips_as_videos_and_folders(tmp_path):
    boxes(video(tmp_path / "a.avi", 6).with_suffix(".txt"), 6)
    boxes(video(tmp_path / "b" / "film.avi", 4).with_name("groundtruth.csv"), 4)
    (tmp_path / "b" / "attributes.txt").write_text("night, rain")
    images(tmp_path / "deep" / "Öl 图片", range(3))
    boxes(tmp_path / "deep" / "Öl 图片" / "gt.txt", 3)
    (tmp_path / "deep" / "loop").symlink_to(tmp_path)
    video(tmp_path / "plain.avi", 2)
    found = find_sequences(tmp_path)
    assert [(target.name, len(target.truth)) for target in found] == [("a", 6), ("b", 4), ("Öl 图片", 3)]
    assert found[1].attributes == ("night", "rain")
    assert read_annotated(tmp_path / "b" / "film.avi").name == "b"
    assert read_annotated(tmp_path / "plain.avi") is None
    assert read_annotated(tmp_path / "deep") is None


def test_notes_beside_a_video_do_not_stop_tracking(tmp_path):
    video(tmp_path / "a.avi", 3).with_suffix(".txt").write_text("filmed at noon\n")
    with pytest.warns(SourceWarning, match="no ground truth was read"):
        assert read_annotated(tmp_path / "a.avi") is None


def test_equal_names_are_told_apart(tmp_path):
    otb(tmp_path / "day" / "clip", range(3), 3)
    otb(tmp_path / "night" / "clip", range(3), 3)
    assert [target.name for target in find_sequences(tmp_path)] == ["day/clip", "night/clip"]


def test_a_folder_without_truth_is_named(tmp_path):
    images(tmp_path / "bare" / "img", range(3))
    assert read_annotated(tmp_path / "bare").targets == ()
    with pytest.warns(SourceWarning, match="bare"), pytest.raises(ValueError, match="no annotated sequence"):
        find_annotated(tmp_path)


def test_motchallenge(tmp_path):
    images(tmp_path / "img1", range(1, 5), 6)
    (tmp_path / "seqinfo.ini").write_text("[Sequence]\nframeRate=7\n")
    rows = "2,7,3,4,5,6,1,1,1\n4,7,4,4,5,6,1,1,1\n1,9,1,1,5,6,1,1,1\n1,3,1,1,5,6,0,7,1\n"
    boxes(tmp_path / "gt" / "gt.txt", 1, rows)
    found = read_annotated(tmp_path)
    assert (found.is_multi, found.identities, found.fps) == (True, (7, 9), 7)
    assert [found.targets[0].box_on(frame) for frame in range(4)] == [None, (2, 3, 5, 6), None, (3, 3, 5, 6)]
    boxes(tmp_path / "gt" / "gt.txt", 1, rows + "5,7,4,4,5,6,1,1,1\n")
    with pytest.raises(ValueError, match=r"line 5: frame 5, but .* has 4 frames"):
        read_annotated(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "3\t4\t10.5\t12\r\n\r\n3,4,10.5,12",
        "\ufeffX;Y;W;H\n3;4;10,5;12\n3;4;10,5;12\n",
        "frame,height,width,left,top\n1,12,10.5,3,4\n2,12,10.5,3,4\n",
        "xmin,ymin,xmax,ymax\n3,4,13.5,16\n3,4,13.5,16\n",
    ],
)
def test_spellings_of_a_box_file(tmp_path, text):
    (tmp_path / "gt.txt").write_text(text, encoding="utf-8")
    assert read_boxes(tmp_path / "gt.txt").tolist() == [[2, 3, 10.5, 12]] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,4\n1,2,3\n1,2,3,4\n", "line 2: 3 values"),
        ("1,2,3,4\n1,2,x,4\n", "line 2: 'x' is not a number"),
        ("frame,x,y,w,h\n1,1,2,3,4\n5,1,2,3,4\n", "line 3: the frame number"),
        ("cx,cy,w,h\n1,2,3,4\n", "centres"),
        ("frame,time,id,x,y,w,h,confidence,lost,keyframe\n0,0,1,1,2,3,4,1,0,1\n", "track file"),
    ],
)
def test_a_bad_box_file_is_explained(tmp_path, text, cause):
    (tmp_path / "gt.txt").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_boxes(tmp_path / "gt.txt")


@given(st.text("0123456789,,,;\t .-\n\nmxywhnae", max_size=60), st.sampled_from([PLAIN, VOT]))
def test_any_text_gives_boxes_or_a_value_error(tmp_path_factory, text, layout):
    file = tmp_path_factory.getbasetemp() / "fuzzed_boxes.txt"
    file.write_text(text)
    try:
        assert read_boxes(file, layout).shape[1:] == (4,)
    except ValueError as fault:
        assert file.name in str(fault)


def test_the_table_agrees_with_the_published_catalogue(data):
    for row in csv.DictReader((data / "published/otb100_catalogue.tsv").read_text().splitlines(), delimiter="\t"):
        target = otb_targets()[name_key(row["name"])]
        assert (target.images[0], target.images[-1]) == (int(row["first_image"]), int(row["last_image"]))
        assert set(target.attributes) == set(row["attributes_2015"].split(","))


def test_real_folders(data):
    assert all(target.attributes for target in find_sequences(data / "otb"))
    assert all(video.is_multi for video in find_annotated(data / "mot"))
    assert all(np.isfinite(target.truth).all() for target in find_sequences(data / "vot"))
