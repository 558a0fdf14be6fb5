import json
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from sketchtrack.box import Box
from sketchtrack.sequences import export_training_set, open_source, write_tracks
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo

LABELS = {1: "yes", 2: "=1+1", 3: "1e3: [é], #'\"🐞"}
SIZE = (96, 64)


def rows_on(frame):
    """Target 1 is lost on frames 6-9. Target 2 leaves by the right edge. Target 3 is absent on frames 4-11."""
    boxes = {1: Box(frame + 0.25, 10, 20, 12.5), 2: Box(60 + 3 * frame, -5, 20, 30), 3: Box(30, 40, 10, 10)}
    return [
        TrackRow(frame, frame / 30, target, box, 0.9, target == 1 and 6 <= frame <= 9, frame == 0)
        for target, box in boxes.items()
        if target != 3 or not 4 <= frame <= 11
    ]


def expected_on(frame):
    corners = {1: [frame + 0.25, 10, frame + 20.25, 22.5], 2: [60 + 3 * frame, 0, min(80 + 3 * frame, 96), 25]}
    shown = {1: not 6 <= frame <= 9, 2: frame < 12, 3: not 4 <= frame <= 11}
    return {LABELS[target]: corners.get(target, [30, 40, 40, 50]) for target in LABELS if shown[target]}


def write_video(path, first_level=0):
    with closing(VideoWriter(Path(path), *SIZE, 30)) as writer:
        for frame in range(20):
            writer.write(np.full((*SIZE[::-1], 3), first_level + 10 * frame, np.uint8))


def files(folder="."):
    return {path.as_posix(): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


@pytest.fixture(autouse=True)
def _recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video("my clip.avi")
    with open_source("my clip.avi") as opened:
        write_tracks(
            "t.csv", [row for frame in range(20) for row in rows_on(frame)], TrackInfo.of(opened.source, labels=LABELS)
        )


@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_supervision_reads_each_frames_picture_boxes_and_labels(kind):
    datasets = pytest.importorskip("supervision", reason="supervision is not installed").DetectionDataset
    written = export_training_set("t.csv", kind, "set", every=2)
    if kind == "yolo":
        dataset = datasets.from_yolo("set/images", "set/labels", "set/data.yaml")
    else:
        dataset = datasets.from_coco("set/images", "set/annotations.json")
    assert len(dataset) == written.images == 10 and written.images_with_lost_targets == 2
    for path, image, found in dataset:
        frame = int(Path(path).stem.removeprefix("my_clip_"))
        assert frame % 2 == 0 and abs(image.mean() - 10 * frame) < 4
        boxes = {dataset.classes[number]: box for number, box in zip(found.class_id, found.xyxy, strict=True)}
        assert boxes == {label: pytest.approx(box, abs=0.01) for label, box in expected_on(frame).items()}


def test_pycocotools_scores_the_set_against_itself_as_perfect():
    coco = pytest.importorskip("pycocotools.coco", reason="pycocotools is not installed")
    from pycocotools.cocoeval import COCOeval

    written = export_training_set("t.csv", "coco", "set", validation=0.25)
    truth, train, val = (coco.COCO(f"set/annotations{part}.json") for part in ("", "_train", "_val"))
    assert [[image["frame"] for image in part.imgs.values()] for part in (train, val)] == [
        [*range(15)],
        [*range(15, 20)],
    ]
    assert len(truth.anns) == written.boxes == sum(len(expected_on(frame)) for frame in range(20))
    found = [
        {key: box[key] for key in ("image_id", "category_id", "bbox")} | {"score": 1} for box in truth.anns.values()
    ]
    scoring = COCOeval(truth, truth.loadRes(found), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_yolos_validation_images_are_one_block_where_data_yaml_says():
    export_training_set("t.csv", "yolo", "set", validation=0.2, skip_lost=True, image_format="png")
    content = yaml.safe_load(Path("set/data.yaml").read_text("utf-8"))
    assert content["names"] == sorted(LABELS.values()) and '"yes"' in Path("set/data.yaml").read_text("utf-8")
    for part, frames in (("train", [*range(6), *range(10, 17)]), ("val", [17, 18, 19])):
        assert sorted(path.name for path in Path("set", content[part]).iterdir()) == [
            f"my_clip_{n:06}.png" for n in frames
        ]
        assert len(list(Path("set/labels", part).iterdir())) == len(frames)


def test_deep_grey_images_keep_one_range_of_levels():
    Path("deep").mkdir()
    for frame in range(20):
        cv2.imwrite(f"deep/{frame}.png", np.tile(np.linspace(0, 4000 - 100 * frame, 96).astype(np.uint16), (64, 1)))
    Path("t.json").unlink()
    export_training_set("t.csv", "coco", "set", source="deep", ids=[3], labels="cell")
    first, last = (cv2.imread(f"set/images/deep_{frame:06}.jpg").mean() for frame in (0, 19))
    assert last / first == pytest.approx(2100 / 4000, abs=0.05)
    content = json.loads(Path("set/annotations.json").read_text())
    assert len(content["images"]) == len(content["annotations"]) == 12 and content["categories"][0]["name"] == "cell"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "other.avi"}, "other content"),
        ({"source": "missing.avi"}, "does not exist"),
        ({"every": 0}, "--every"),
        ({"validation": 20}, "--val"),
        ({"validation": 0.2, "every": 99}, "two images"),
        ({"labels": " "}, "empty"),
        ({"labels": {1: "a\nb"}}, "control character"),
        ({"ids": [7]}, "one of 1, 2, 3"),
    ],
)
def test_bad_input_writes_nothing(options, cause):
    write_video("other.avi", 30)
    with pytest.raises(ValueError, match=cause):
        export_training_set("t.csv", "yolo", "new/set", **options)
    assert not Path("new").exists()


def test_a_stopped_export_leaves_the_earlier_set_and_a_finished_one_replaces_it_whole():
    def stop(done, total):
        if done == 3:
            raise KeyboardInterrupt

    export_training_set("t.csv", "yolo", "set")
    Path("set/notes.txt").write_text("mine")
    before = files()
    with pytest.raises(ValueError, match="--force"):
        export_training_set("t.csv", "coco", "set")
    for out in ("set", "new/set"):
        with pytest.raises(KeyboardInterrupt):
            export_training_set("t.csv", "coco", out, force=True, progress=stop)
    assert files() == before
    export_training_set("t.csv", "coco", "set", every=20, force=True)
    assert set(files("set")) == {"set/annotations.json", "set/images", "set/images/my_clip_000000.jpg", "set/notes.txt"}


def test_force_never_removes_a_persons_own_pictures_or_the_source():
    export_training_set("t.csv", "yolo", "set")
    write_tracks("u.csv", rows_on(0))
    with pytest.raises(ValueError, match="is an input"):
        export_training_set("u.csv", "yolo", "set", source="set/images", force=True)
    Path("set/images/holiday.jpg").touch()
    with pytest.raises(ValueError, match=r"holiday\.jpg"):
        export_training_set("t.csv", "yolo", "set", force=True)
