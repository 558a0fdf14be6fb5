import json
import re
import shutil
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from sketchtrack.box import Box
from sketchtrack.refining.polygons import polygons_of
from sketchtrack.sequences import export_training_set, open_source, read_tracks, write_tracks
from sketchtrack.sequences.outlines.outline_file import Outlines, write_outlines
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


def frame_of(path):
    return int(Path(path).stem[-6:])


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
    written = export_training_set("t.csv", kind, "set", every=2, keep_doubtful=True)
    if kind == "yolo":
        dataset = datasets.from_yolo("set/images", "set/labels", "set/data.yaml")
    else:
        dataset = datasets.from_coco("set/images", "set/annotations.json")
    assert len(dataset) == written.images == 10 and written.images_with_lost_targets == 2
    for path, image, found in dataset:
        frame = frame_of(path)
        assert frame % 2 == 0 and abs(image.mean() - 10 * frame) < 4
        boxes = {dataset.classes[number]: box for number, box in zip(found.class_id, found.xyxy, strict=True)}
        assert boxes == {label: pytest.approx(box, abs=0.01) for label, box in expected_on(frame).items()}


def test_pycocotools_scores_the_set_against_itself_as_perfect():
    coco = pytest.importorskip("pycocotools.coco", reason="pycocotools is not installed")
    from pycocotools.cocoeval import COCOeval

    written = export_training_set("t.csv", "coco", "set", validation=0.25, keep_doubtful=True)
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
    export_training_set("t.csv", "yolo", "set", validation=0.2, image_format="png")
    content = yaml.safe_load(Path("set/data.yaml").read_text("utf-8"))
    assert content["names"] == sorted(LABELS.values()) and '"yes"' in Path("set/data.yaml").read_text("utf-8")
    for part, frames in (("train", [*range(6), *range(10, 17)]), ("val", [17, 18, 19])):
        assert sorted(map(frame_of, Path("set", content[part]).glob("my_clip_*.png"))) == frames
        assert len(list(Path("set/labels", part).iterdir())) == len(frames)


def test_deep_grey_images_keep_one_range_of_levels():
    Path("deep").mkdir()
    for frame in range(20):
        cv2.imwrite(f"deep/{frame}.png", np.tile(np.linspace(0, 4000 - 100 * frame, 96).astype(np.uint16), (64, 1)))
    Path("t.json").unlink()
    export_training_set("t.csv", "coco", "set", source="deep", ids=[3], labels="cell")
    first, last = (cv2.imread(path).mean() for path in sorted(Path("set/images").iterdir())[::11])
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
        ({"masks": True}, "sketchtrack refine"),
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
    left = {path.name for path in Path("set").glob("[!.]*")}
    assert left == {"annotations.json", "contact-sheet.jpg", "images", "notes.txt"}
    assert list(map(frame_of, Path("set/images").iterdir())) == [0]


def test_force_never_removes_the_source():
    export_training_set("t.csv", "yolo", "set")
    write_tracks("u.csv", rows_on(0))
    with pytest.raises(ValueError, match="is an input"):
        export_training_set("u.csv", "yolo", "set", source="set/images", force=True)


def test_force_keeps_a_persons_photos_a_merged_set_and_a_mended_label():
    Path("day2").mkdir()
    write_video("day2/my clip.avi", 30)
    with open_source("day2/my clip.avi") as opened:
        write_tracks("u.csv", rows_on(0), TrackInfo.of(opened.source))
    export_training_set("t.csv", "yolo", "set", every=10)
    export_training_set("u.csv", "yolo", "second")
    for part in ("images", "labels"):
        shutil.copytree(f"second/{part}", f"set/{part}", dirs_exist_ok=True)
    assert len(list(Path("set/images").iterdir())) == 3  # both videos have one name, and both gave frame 0
    theirs = [f"set/{path.relative_to('second')}" for path in Path("second").glob("*/*")]
    theirs += ["set/images/IMG_20240612_101500.jpg", "set/labels/IMG_20240612_101500.txt"]
    for name in theirs[2:]:
        Path(name).write_text("mine")
    before = files("set")
    export_training_set("t.csv", "yolo", "set", every=19, force=True)
    assert all(Path(name).read_bytes() == before[name] for name in theirs)
    assert not list(Path("set").glob("*/*_000010.*"))
    next(Path("set/labels").glob("*_000019.txt")).write_text("mended")
    with pytest.raises(ValueError, match="would be lost"):
        export_training_set("t.csv", "yolo", "set", every=19, force=True)


@pytest.mark.parametrize(
    ("options", "gone"),
    [
        ({}, {3, 6, 7, 8, 9}),
        ({"ids": [2]}, {3}),
        ({"keep_doubtful": True, "skip_lost": True}, {6, 7, 8, 9}),
        ({"keep_doubtful": True}, set()),
    ],
)
def test_images_on_which_a_target_is_in_doubt_are_left_out(options, gone):
    rows = read_tracks("t.csv")
    rows.confidence[(rows.frame == 3) & (rows.id == 2)] = 0.79
    rows.confidence[rows.frame == 4] = 0.8
    write_tracks("t.csv", rows)
    written = export_training_set("t.csv", "coco", "set", **options)
    assert set(range(20)) - set(map(frame_of, Path("set/images").iterdir())) == gone and written.in_doubt == len(gone)


def test_a_file_that_is_all_in_doubt_says_how_to_go_on():
    write_tracks("t.csv", [row._replace(confidence=0.5) for row in rows_on(1)])
    with pytest.raises(ValueError, match="--keep-doubtful"):
        export_training_set("t.csv", "yolo", "set")
    write_tracks("t.csv", [*rows_on(0), *read_tracks("t.csv")])
    with pytest.raises(ValueError, match="in doubt on 1 more"):
        export_training_set("t.csv", "yolo", "set", validation=0.2)


def test_the_contact_sheet_has_a_labelled_tile_for_each_image():
    export_training_set("t.csv", "yolo", "set", every=2, ids=[1])
    tiles = (
        cv2.imread("set/contact-sheet.jpg").reshape(2, 242, 6, 322, 3).transpose(0, 2, 1, 3, 4).reshape(12, 242, 322, 3)
    )
    shown = [round(np.median(tile[:100, :200]) / 10) for tile in tiles[:8]]
    assert shown == [0, 2, 4, 10, 12, 14, 16, 18] and not (tiles[8:] > 30).any()
    assert all((np.abs(tile.astype(int) - (255, 168, 31)).max(2) < 50).sum() > 200 for tile in tiles[:8])


def test_the_line_for_yolov5_points_it_at_the_images():
    export_training_set("t.csv", "yolo", "set", validation=0.2)
    text = Path("set/data.yaml").read_text("utf-8")
    line = re.search("path: .*", text)[0].replace("/the/whole/path/of/this/folder", str(Path("set").resolve()))
    content = yaml.safe_load(f"{text}{line}\n")
    assert len(list(Path("/its/own/root", content["path"], content["val"]).iterdir())) == 3


def true_mask(row):
    """A ring that fills the box, and for target 1 a second part, as if a pole stood in front."""
    y, x = np.indices(SIZE[::-1]) + 0.5
    radius = np.hypot((x - row.box.centre[0]) / row.box.w, (y - row.box.centre[1]) / row.box.h)
    return (radius < 0.5) & (np.abs(x - row.box.centre[0]) > 2 if row.id == 1 else radius > 0.25)


@pytest.fixture
def outlined():
    """Outlines on every fifth frame, but that target 2 has none on frame 5."""
    boxes = {1: Box(4, 8, 40, 48), 2: Box(60, -6, 40, 60)}
    rows = [
        TrackRow(frame, frame / 30, target, box, 0.9, False, False)
        for frame in range(20)
        for target, box in boxes.items()
    ]
    write_tracks("t.csv", rows)
    wanted = [row for row in rows if row.frame % 5 == 0 and (row.id, row.frame) != (2, 5)]
    write_outlines(
        Path("t.csv"), Outlines.of((row.id, row.frame, row.box, polygons_of(true_mask(row))) for row in wanted)
    )
    return {LABELS[row.id]: true_mask(row) for row in rows[:2]}


def mask_overlap(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_supervision_reads_the_masks_with_their_holes_and_parts(kind, outlined):
    datasets = pytest.importorskip("supervision", reason="supervision is not installed").DetectionDataset
    written = export_training_set("t.csv", kind, "set", masks=True)
    if kind == "yolo":
        dataset = datasets.from_yolo("set/images", "set/labels", "set/data.yaml", force_masks=True)
    else:
        dataset = datasets.from_coco("set/images", "set/annotations.json", force_masks=True)
    assert sorted(map(frame_of, dataset.image_paths)) == [0, 10, 15] and written.without_outline == 1
    for _, _, found in dataset:
        masks = {dataset.classes[number]: mask for number, mask in zip(found.class_id, found.mask, strict=True)}
        assert masks.keys() == outlined.keys()
        # supervision fills every pixel that a polygon touches.
        assert all(mask_overlap(masks[label], outlined[label]) > 0.85 for label in masks)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_reads_the_masks_and_agrees_on_their_areas(outlined):
    coco = pytest.importorskip("pycocotools.coco", reason="pycocotools is not installed")
    export_training_set("t.csv", "coco", "set", masks=True, every=10)
    truth = coco.COCO("set/annotations.json")
    assert len(truth.anns) == 4
    for shape in truth.anns.values():
        mask = truth.annToMask(shape) > 0
        assert mask_overlap(mask, outlined[truth.cats[shape["category_id"]]["name"]]) > 0.95
        assert shape["area"] == pytest.approx(mask.sum(), rel=0.02)


@pytest.mark.usefixtures("outlined")
def test_an_outline_whose_box_was_corrected_since_is_not_exported():
    rows = read_tracks("t.csv")
    rows.box[(rows.frame == 10) & (rows.id == 1), 0] += 3
    write_tracks("t.csv", rows)
    export_training_set("t.csv", "yolo", "set", masks=True)
    assert sorted(map(frame_of, Path("set/images").iterdir())) == [0, 15]
