from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from sketchtrack.box import Box
from sketchtrack.sequences import open_source, read_tracks, write_tracks
from sketchtrack.sequences.drawing.figures import save_figure
from sketchtrack.sequences.measurements import Calibration, measure
from sketchtrack.sequences.measurements.arena import arena_picture
from sketchtrack.sequences.measurements.drift import measure_drift
from sketchtrack.sequences.measurements.figures import ArenaFigures
from sketchtrack.sequences.synthetic.clips import daylight_clip
from sketchtrack.sequences.synthetic.walks import walk_clip
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info

FLOOR = "--floor 0,0,0,0 --floor 300,0,3,0 --floor 300,200,3,2"


def true_rows(clip):
    return Tracks.of(
        TrackRow(frame, frame / 30, target, Box(*box), 1, False, frame == 0)
        for frame, boxes in enumerate(clip.truth.tolist())
        for target, box in enumerate(boxes, 1)
    )


@pytest.fixture(autouse=True)
def _track_file(_in_an_empty_folder, footage):
    rows = true_rows(footage.clip)
    rows.lost[(rows.id == 2) & (rows.frame > 29)] = True
    with open_source(footage.path) as opened:
        write_tracks("t.csv", rows, TrackInfo.of(opened.source, labels={1: "=1+1", 2: "$a_^b$\n"}))


def test_tables_and_figures(run):
    Path("z.json").write_text('{"@left": [[0, 0], [160, 0], [160, 240], [0, 240]]}')
    printed = run("analyse", "t.csv", "--out", "out", "--scale", 10, "--unit", "cm", "--zones", "z.json")
    assert "Gaps left out: 1, of 0.3 s" in printed
    summary, frames, zones, gaps = (
        pd.read_csv(f"out/{name}.csv") for name in ("summary", "kinematics", "zones", "gaps")
    )
    rows = read_tracks("t.csv")
    lengths = [np.hypot(*np.diff(own.centre[~own.lost], axis=0).T).sum() / 10 for _, own in rows.by_target()]
    assert (
        summary.distance.tolist() == pytest.approx(lengths, rel=0.005) == frames.groupby("id").distance.max().tolist()
    )
    assert (
        summary.duration.tolist()
        == pytest.approx([39 / 30, 29 / 30])
        == (summary.distance / summary.mean_speed).tolist()
    )
    assert (summary.label[0], zones.zone[0]) == ("'=1+1", "'@left")
    assert zones[["time", "entries"]].to_numpy().tolist() == [[1.3, 1], [0, 0]]
    assert gaps[["id", "first_frame", "last_frame", "cause"]].to_numpy().tolist() == [[2, 29, 39, "lost"]]
    for name in ("trajectory", "heatmap", "speed"):
        assert cv2.imread(f"out/{name}.png").std() > 10
        pdf = Path(f"out/{name}.pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf


def test_a_folder_and_files_of_one_name(run, refused):
    for folder in ("day1", "day2"):
        write_tracks(f"{folder}/t.csv", read_tracks("t.csv"))
    Path("day1/weights.csv").write_text("mouse,grams\n1,20\n")
    arguments = "analyse", "day1", "day2/t.csv", "day1/t.csv", "--out", "day1", "--no-figures", "--id", 1
    with pytest.warns(UserWarning, match="weights.csv is not a track file"):
        run(*arguments)
    assert pd.read_csv("day1/summary.csv").file.tolist() == ["day1/t.csv", "day2/t.csv"]
    Path("day1/weights.csv").unlink()
    assert "--force" in refused(*arguments)
    before = Path("day1/summary.csv").read_bytes()
    Path("day2/t.csv").write_text(Path("t.csv").read_text().replace("\n1,", "\nx,", 1))
    assert "line 4" in refused(*arguments, "--force") and Path("day1/summary.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--scale 0 --unit cm", "--scale"),
        ("--scale nan --unit cm", "--scale"),
        ("--unit cm", "needs --scale"),
        (FLOOR, "four times"),
        (f"{FLOOR} --floor 0,200,0", "four numbers"),
        (f"{FLOOR} --floor 0,200,0,2 --scale 3", "not both"),
        ("--zones z.csv", "at least 3"),
        ("--zones none.csv", "none.csv"),
        ("--source other", "320x240"),
        ("--source other --no-figures", "320x240"),
        ("--cutoff 0", "--cutoff"),
        ("empty", "no track files"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(refused, arguments, cause):
    Path("z.csv").write_text("zone,x,y\na,0,0\na,5,5\n")
    Path("empty").mkdir(), Path("other").mkdir()
    cv2.imwrite("other/1.png", np.zeros((20, 20), np.uint8))
    assert cause in refused("analyse", "t.csv", "--out", "new/out", *arguments.split())
    assert not Path("new").exists()


def test_figures_are_drawn_without_a_source_and_with_nothing_seen(run):
    write_tracks(
        "t.csv",
        [TrackRow(0, 0, 1, Box(1, 1, 5, 5), 0, True, False)],
        replace(read_info(Path("t.csv")), source="gone", source_path=None),
    )
    with pytest.warns(UserWarning, match="no picture"):
        run("analyse", "t.csv", "--out", "out", *FLOOR.split(), "--floor", "0,200,0,2", "--unit", "m")
    assert pd.read_csv("out/summary.csv").mean_speed.isna().all() and Path("out/heatmap.pdf").exists()


def test_the_arena_is_shown_without_its_targets_and_a_moving_camera_is_noticed():
    clip, _ = walk_clip(step=4, frames=40, noise=0)
    picture = arena_picture(clip, true_rows(clip))
    clip.targets = []
    difference = np.abs(picture.astype(int) - clip.frame(0).image).max(2)
    assert difference[:, :320].max() == 0 and difference[125:155, 340:370].mean() < 30  # the second is painted over
    clip = daylight_clip()
    assert measure_drift(clip, true_rows(clip)).shift == pytest.approx(np.hypot(*clip.pans.T).max(), rel=0.05)


def test_the_picture_the_path_and_the_scale_bar_agree_in_a_view_from_above():
    floor = Calibration.from_floor([(20, 220), (300, 220), (260, 20), (60, 20)], [(0, 0), (4, 0), (4, 3), (0, 3)], "m")
    picture = np.full((240, 320, 3), 200, np.uint8)
    cv2.circle(picture, (200, 60), 4, (0, 0, 0), -1)
    figure = ArenaFigures(list(measure("t.csv", floor).values()), floor, (), (320, 240), picture).trajectory()
    save_figure(figure, Path("f.png"), int(figure.dpi))
    image, [axes] = cv2.imread("f.png"), figure.axes
    x, y = axes.transData.transform(floor.place([(200.5, 60.5)])[0])
    assert image[round(len(image) - y), round(x)].max() < 150 < image[round(len(image) - y), round(x) + 15].min()
    [bar] = axes.artists
    assert bar.txt_label.get_text() == f"{bar.size_bar.get_children()[0].get_width():g} m"


def test_many_targets_share_one_picture_of_speed():
    rows = [
        TrackRow(f, f / 10, n, Box(n * f, 0, 9, 9), 1, f > 9 and n == 8, False) for f in range(20) for n in range(1, 9)
    ]
    write_tracks("t.csv", rows)
    speeds = ArenaFigures(list(measure("t.csv").values()), Calibration()).speed().axes[0].images[0].get_array()
    assert speeds[:, 0].tolist() == pytest.approx(range(10, 90, 10)) and speeds.mask[:, -1].tolist() == [0] * 7 + [1]
