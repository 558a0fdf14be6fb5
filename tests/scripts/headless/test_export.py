import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from sketchtrack.box import Box
from sketchtrack.cli.main import run_command
from sketchtrack.sequences import open_source
from sketchtrack.sequences.drawing.trajectory_plot import trajectory_figure
from sketchtrack.sequences.outlines.outline_file import Outlines, write_outlines
from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.stored import StoredTracks
from sketchtrack.sequences.tracks.track_file import TrackRow, write_tracks

# Target 1 is lost on frame 2, and target 5 is there on frames 1 and 3 only.
ROWS = [
    TrackRow(frame, frame / 30, target, Box(10 * target + frame, 20.5, 30, 40), 0.5, frame == 2, frame == 0)
    for frame, target in ((0, 1), (1, 1), (1, 5), (2, 1), (3, 1), (3, 5), (4, 1))
]
SEEN = {(row.frame, row.id): list(row.box) for row in ROWS if not row.lost}
INFO = TrackInfo("clip.mp4", 320, 240, 30, frame_count=5)


@pytest.fixture(autouse=True)
def _track_file(_in_an_empty_folder):
    write_tracks(Path("t.csv"), ROWS, INFO)


def test_otb_counts_pixels_from_1_and_keeps_lines_in_step(run):
    printed = run("export", "t.csv", "--format", "otb", "--out", "Jogging.txt", "--keep-lost")
    assert Path("Jogging-1.txt").read_text() == "".join(f"{11 + frame},21.5,30,40\n" for frame in range(5))
    assert Path("Jogging-5.txt").read_text() == "52,21.5,30,40\nNaN,NaN,NaN,NaN\n54,21.5,30,40\n"
    assert "Jogging-5.txt. Its first line is frame 1" in printed


def test_mot_counts_from_1_and_leaves_out_lost_rows(run):
    run("export", "t.csv", "--format", "mot", "--out", "mot.txt")
    lines = Path("mot.txt").read_text().splitlines()
    assert lines[0] == "1,1,11,21.5,30,40,0.5,-1,-1,-1"
    assert [line[:3] for line in lines] == ["1,1", "2,1", "2,5", "4,1", "4,5", "5,1"]


def test_cvat_ends_each_visible_span_and_keeps_the_label_as_text(run):
    run("export", "t.csv", "--format", "cvat", "--out", "cvat.xml", "--label", '<a "b"> & é')
    root = ElementTree.parse("cvat.xml").getroot()
    assert {track.get("label") for track in root.iter("track")} == {root.findtext(".//label/name")} == {'<a "b"> & é'}
    spans = [" ".join(f"{box.get('frame')}:{box.get('outside')}" for box in track) for track in root.iter("track")]
    assert spans == ["0:0 1:0 2:1 3:0 4:0", "1:0 2:1 3:0 4:1"]
    assert [root.find("track/box").get(name) for name in ("xtl", "ytl", "xbr", "ybr")] == ["10", "20.5", "40", "60.5"]


def test_got10k_reads_the_otb_file(run):
    datasets = pytest.importorskip("got10k.datasets", reason="got10k is not installed")
    Path("otb/Boy/img").mkdir(parents=True)
    for number in range(5):
        Path(f"otb/Boy/img/{number:04}.jpg").touch()
    run("export", "t.csv", "--format", "otb", "--id", 1, "--out", "otb/Boy/groundtruth_rect.txt")
    _, boxes = datasets.OTB("otb", download=False)[0]
    np.testing.assert_array_equal(
        boxes - (1, 1, 0, 0), [[np.nan] * 4 if row.lost else row.box for row in ROWS if row.id == 1]
    )


def test_motmetrics_reads_the_mot_file(run):
    motmetrics = pytest.importorskip("motmetrics", reason="motmetrics is not installed")
    run("export", "t.csv", "--format", "mot", "--out", "mot.txt")
    table = motmetrics.io.loadtxt("mot.txt", fmt="mot15-2D")[["X", "Y", "Width", "Height"]]  # counts pixels from 0
    assert {(frame - 1, target): box.tolist() for (frame, target), box in table.iterrows()} == SEEN


def test_datumaro_reads_the_cvat_file(run):
    datumaro = pytest.importorskip("datumaro", reason="Datumaro is not installed")
    run("export", "t.csv", "--format", "cvat", "--out", "cvat/annotations.xml")
    boxes = {
        (int(item.attributes["frame"]), int(shape.attributes["track_id"])): list(shape.get_bbox())
        for item in datumaro.Dataset.import_from("cvat", "cvat")
        for shape in item.annotations
        if not shape.attributes["outside"]
    }
    assert boxes == SEEN


def test_a_foreign_json_file_beside_the_tracks_is_passed_over(run):
    Path("t.json").write_text("[]")
    with pytest.warns(UserWarning, match="t.json|length"):
        run("export", "t.csv", "--format", "cvat", "--out", "cvat.xml")
    assert ElementTree.parse("cvat.xml").findtext(".//size") == "5"


def test_a_source_that_is_named_is_checked_and_never_replaced(run, refused, footage):
    content = footage.path.read_bytes()
    Path("moved.avi").write_bytes(content)
    Path("other.avi").write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with open_source(footage.path) as opened:
        write_tracks("t.csv", ROWS, TrackInfo.of(opened.source))
    export = "export", "t.csv", "--format", "cvat", "--force", "--out"
    assert "other content" in refused(*export, "t.xml", "--source", "other.avi") and not Path("t.xml").exists()
    assert "is an input" in refused(*export, "moved.avi", "--source", "moved.avi")
    run(*export, "t.xml", "--source", "moved.avi")


def test_mistakes(refused):
    Path("clip.mp4").touch()
    Path("mine.txt").touch()
    for name in ("t.csv", "t.json", "clip.mp4"):
        assert "is an input" in refused("export", "t.csv", "--format", "mot", "--out", name, "--force")
    assert "--force" in refused("export", "t.csv", "--format", "mot", "--out", "mine.txt")
    assert "otb, mot, cvat" in refused("export", "t.csv", "--format", "voc", "--out", "a")
    assert "one of 1, 5" in refused("export", "t.csv", "--format", "otb", "--out", "a", "--id", 2)
    assert "XML forbids" in refused("export", "t.csv", "--format", "cvat", "--out", "a", "--label", "\x01")
    assert "only boxes" in refused("export", "t.csv", "--format", "mot", "--out", "a", "--masks")
    assert "sketchtrack refine" in refused("export", "t.csv", "--format", "cvat", "--out", "a", "--masks")
    assert "for otb" in refused("export", "t.csv", "--format", "yolo", "--out", "a", "--keep-lost")
    assert "holds no rows" in refused("plot", "mine.txt")
    assert not Path("a").exists()


def test_the_plot_shows_centres_as_in_the_image_and_breaks_where_lost(run):
    write_tracks("$a_^b$.csv", ROWS)
    run("plot", "$a_^b$.csv")
    assert cv2.imread("$a_^b$.png").std() > 10
    path = trajectory_figure(StoredTracks.of("t.csv")).axes[0]
    assert path.get_ylim() == (240, 0)
    solid, dotted = (line.get_xydata().T for line in path.lines[:2])
    np.testing.assert_array_equal(solid, [[25, 26, np.nan, 28, 29], [40.5, 40.5, np.nan, 40.5, 40.5]])
    np.testing.assert_array_equal(dotted[0], [np.nan, 26, 27, 28, np.nan])


def last_marks():
    root = ElementTree.parse("cvat.xml").getroot()
    return [f"{track[-1].get('frame')}:{track[-1].get('outside')}" for track in root.iter("track")]


@pytest.mark.parametrize("info", [None, replace(INFO, frame_count=None)])
def test_cvat_never_marks_a_frame_that_the_video_may_lack(run, info):
    write_tracks("open.csv", ROWS, info)
    with pytest.warns(UserWarning, match="--source"):
        run("export", "open.csv", "--format", "cvat", "--out", "cvat.xml")
    assert last_marks() == ["4:0", "4:1"]


@pytest.mark.filterwarnings("error")
def test_cvat_closes_the_last_span_where_the_video_is_known_to_go_on(run, footage):
    write_tracks("t.csv", ROWS, replace(INFO, frame_count=9))
    write_tracks("bare.csv", ROWS)
    for arguments in (["t.csv"], ["bare.csv", "--source", footage.path]):
        run("export", *arguments, "--format", "cvat", "--out", "cvat.xml", "--force")
        assert last_marks() == ["5:1", "4:1"]


def test_cvat_keeps_boxes_within_the_picture(run):
    boxes = Box(-10, 220, 30, 40), Box(310, -5, 30, 40), Box(330, 0, 30, 40), Box(1, 2, 3, 4)
    write_tracks("t.csv", [ROWS[0]._replace(frame=frame, box=box) for frame, box in enumerate(boxes)], INFO)
    run("export", "t.csv", "--format", "cvat", "--out", "cvat.xml")
    names = "xtl", "ytl", "xbr", "ybr", "outside"
    shapes = [" ".join(map(box.get, names)) for box in ElementTree.parse("cvat.xml").iter("box")]
    assert shapes == ["0 220 20 240 0", "310 0 320 35 0", "310 0 320 35 1", "1 2 4 6 0", "1 2 4 6 1"]


def test_otb_gives_no_guess_as_truth(run):
    run("export", "t.csv", "--format", "otb", "--out", "truth.txt", "--id", 1)
    assert Path("truth.txt").read_text().splitlines()[1:4] == ["12,21.5,30,40", "NaN,NaN,NaN,NaN", "14,21.5,30,40"]


@pytest.fixture
def triangles():
    """Outlines on even frames, but for 4. The target is lost on 9, and the video ends at 12."""
    rows = [ROWS[0]._replace(frame=frame, box=Box(frame, 20, 30, 40), lost=frame == 9) for frame in range(13)]
    write_tracks("t.csv", rows, replace(INFO, frame_count=13))
    shapes = {frame: [[frame, 20], [frame + 30, 20], [frame, 60.5]] for frame in (0, 2, 6, 8, 10, 12)}
    write_outlines(Path("t.csv"), Outlines.of((1, at, rows[at].box, [np.array(shapes[at])]) for at in shapes))
    return shapes


@pytest.mark.usefixtures("triangles")
def test_cvat_interpolates_polygons_only_between_outlines_that_follow_on(run):
    run("export", "t.csv", "--format", "cvat", "--out", "cvat.xml", "--masks")
    (track,) = ElementTree.parse("cvat.xml").iter("track")
    marks = " ".join(f"{shape.get('frame')}:{shape.get('outside')}" for shape in track)
    assert marks == "0:0 2:0 3:1 6:0 8:0 9:1 10:0 12:0" and {shape.tag for shape in track} == {"polygon"}


def test_datumaro_reads_the_cvat_polygons(run, triangles):
    datumaro = pytest.importorskip("datumaro", reason="Datumaro is not installed")
    run("export", "t.csv", "--format", "cvat", "--out", "cvat/annotations.xml", "--masks")
    shapes = {
        int(item.attributes["frame"]): np.reshape(shape.points, (-1, 2)).tolist()
        for item in datumaro.Dataset.import_from("cvat", "cvat")
        for shape in item.annotations
        if not shape.attributes["outside"]
    }
    assert shapes == triangles


KILLED = """
import os, signal
from sketchtrack.sequences import export_training_set, render
def progress(done, total):
    if done > total / 2:
        os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGKILL")
@pytest.mark.parametrize(
    ("call", "command"),
    [
        ("export_training_set('t.csv', 'yolo', 'out', progress=progress)", "export t.csv --format yolo --out out"),
        ("render('t.csv', 'out/v.mp4', progress=progress)", "render t.csv --out out/v.mp4"),
    ],
)
def test_a_rerun_clears_what_a_killed_run_left(run, footage, call, command):
    with open_source(footage.path) as opened:
        write_tracks("t.csv", [ROWS[0]._replace(frame=n, confidence=1) for n in range(40)], TrackInfo.of(opened.source))
    assert subprocess.run([sys.executable, "-c", KILLED + call]).returncode == -signal.SIGKILL
    assert list(Path("out").glob(".*draft*"))
    run(*command.split())
    assert {path.name for path in Path().rglob(".*")} <= {".sketchtrack-written.json"}


def test_a_training_set_says_what_it_left_out_and_how_to_get_it_back(footage, capsys):
    rows = [ROWS[0]._replace(frame=frame, confidence=0.5 if frame < 3 else 0.9) for frame in range(8)]
    write_tracks("bare.csv", rows)
    assert run_command(f"export bare.csv --format coco --out set --source {footage.path}".split()) == 0
    printed = capsys.readouterr()
    assert "5 images" in printed.out and "contact-sheet.jpg" in printed.out
    assert "Left out 3 images" in printed.err and "--keep-doubtful" in printed.err


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", {"1": "dog", "5": "object"}),
        ("--label cat", {"1": "cat", "5": "cat"}),
        ("--id 5 --label person --id 1 --label cyclist", {"1": "cyclist", "5": "person"}),
        ("--id 1", {"1": "dog"}),
    ],
)
def test_each_target_has_its_own_label(run, arguments, expected):
    write_tracks("t.csv", ROWS, replace(INFO, labels={1: "dog"}))
    run("export", "t.csv", "--format", "cvat", "--out", "cvat.xml", *arguments.split())
    root = ElementTree.parse("cvat.xml").getroot()
    assert {track.get("id"): track.get("label") for track in root.iter("track")} == expected
    assert [label.findtext("name") for label in root.iter("label")] == sorted(set(expected.values()))


@pytest.mark.parametrize("ids", ["", "--id 1", "--id 1 --id 1", "--id 1 --id 5 --label c"])
def test_labels_that_do_not_pair_with_ids_are_refused(refused, ids):
    line = refused("export", "t.csv", "--format", "cvat", "--out", "a", "--label", "a", "--label", "b", *ids.split())
    assert "one for each --id" in line


def test_one_otb_file_that_cannot_be_written_leaves_none(refused):
    write_tracks("t.csv", [*ROWS, ROWS[2]._replace(frame=30_000_000)])
    assert "past the limit" in refused("export", "t.csv", "--format", "otb", "--out", "a.txt")
    assert not list(Path().glob("*.txt"))


def test_a_long_file_is_exported_row_for_row(run):
    rng = np.random.default_rng(0)
    frames = np.sort(rng.choice(13_000, 11_000, replace=False)).tolist()
    boxes, lost = rng.uniform(1, 2000, (len(frames), 4)).round(4), rng.random(len(frames)) < 0.2
    rows = [
        TrackRow(f, f / 30, 1, Box(*box), 0.5, gone, False) for f, box, gone in zip(frames, boxes, lost, strict=True)
    ]
    write_tracks("long.csv", rows, replace(INFO, width=4000, height=4000, frame_count=13_001))
    for kind in ("otb", "mot", "cvat"):
        run("export", "long.csv", "--format", kind, "--out", kind)
    seen = np.array(frames)[~lost]
    otb, mot = np.loadtxt("otb", delimiter=","), np.loadtxt("mot", delimiter=",")
    np.testing.assert_allclose(otb[seen - frames[0]] - (1, 1, 0, 0), boxes[~lost])
    assert np.isfinite(otb[:, 0]).sum() == len(seen)
    np.testing.assert_allclose(mot[:, [0, 2, 3, 4, 5]] - (1, 1, 1, 0, 0), np.c_[seen, boxes[~lost]])
    marks = [(int(box.get("frame")), box.get("outside")) for box in ElementTree.parse("cvat").iter("box")]
    assert marks == sorted([(f, "0") for f in seen] + [(f, "1") for f in set(seen + 1) - set(seen)])
