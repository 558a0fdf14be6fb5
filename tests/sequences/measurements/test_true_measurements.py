"""Darts, rest, doubt, dropped frames, drift and neighbours: each against the value that was drawn."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchtrack.sequences import open_source, write_tracks
from sketchtrack.sequences.measurements import Calibration, Zone, analyse, measure, read_zones
from sketchtrack.sequences.measurements.bouts import bouts_of
from sketchtrack.sequences.measurements.neighbours import Neighbours
from sketchtrack.sequences.synthetic.artwork import clouds
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.stored import StoredTracks

INFO = TrackInfo("v.mp4", 640, 480, 30, time_origin="stated")


def rows_along(*paths, sides=(40, 20), jitter=0.0):
    centres = np.stack([np.c_[path, np.full(len(path), 100)] if np.ndim(path) == 1 else path for path in paths], 1)
    centres = centres + np.random.default_rng(0).normal(0, jitter, centres.shape)
    rows = Tracks.blank(centres.size // 2)
    rows.frame[:], rows.id[:] = np.indices(centres.shape[:2]).reshape(2, -1) + np.array([[0], [1]])
    rows.time[:], rows.confidence[:], rows.box[:, 2:] = rows.frame / 30, 0.9, sides
    rows.box[:, :2] = centres.reshape(-1, 2) - rows.box[:, 2:] / 2
    return rows


def stored(rows, **facts):
    return StoredTracks(Path("t.csv"), rows, replace(INFO, **facts))


def tables(folder, tracks, **options):
    analyse(tracks, folder, figures=False, **options)
    return {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}


@pytest.mark.parametrize("fps", [14, 30, 240])
@pytest.mark.parametrize("steps", [[60], [60, 30, 15, 8], [20, 20, 20], [8, 18, 28, 18, 8]])
def test_a_dart_keeps_its_top_speed(steps, fps):
    path = np.cumsum([100, *[0] * 60, *steps, *[0] * 60])
    (target,) = measure(stored(rows_along(path, jitter=0.5)), fps=fps).values()
    assert target.max_speed == pytest.approx(max(steps) * fps, rel=0.1)
    assert target.distance == pytest.approx(sum(steps), rel=0.05)
    assert [bout.state for bout in bouts_of(target)] == ["resting", "moving", "resting"]


@pytest.mark.parametrize("lasting", [1, 4, 45])
def test_a_flickering_box_is_at_rest(lasting):
    rows = rows_along(np.full(360, 200), sides=(100, 40), jitter=0.2)
    rows.box[:, 2] += 55 * np.random.default_rng(1).integers(2, size=360 // lasting).repeat(lasting)
    assert measure(stored(rows))[1].distance == 0


@pytest.mark.parametrize(("reach", "period"), [(2, 8), (4, 15), (4, 60)])
def test_grooming_is_rest_and_the_walks_round_it_count(reach, period):
    turn = 2 * np.pi * np.arange(300) / period
    groom = np.c_[200 + reach * np.sin(turn), 100 + reach / 2 * np.sin(turn / 2)]
    walk = np.c_[2 * np.arange(50), np.zeros(50)]
    alone = measure(stored(rows_along(groom, jitter=0.1)))[1]
    assert alone.distance == alone.time_moving == 0
    target = measure(stored(rows_along(np.vstack([walk + 100, groom, walk + groom[-1]]), jitter=0.1)))[1]
    assert target.distance == pytest.approx(200, abs=2.5 * reach)
    assert sum(bout.state == "moving" for bout in bouts_of(target)) == 2


def test_the_centroid_is_measured_and_a_box_among_centroids_makes_no_jump():
    rows = rows_along(100 + 2.0 * np.arange(90))
    rows.centroid[:], rows.heading[:] = rows.centre + 9, 45
    rows.box[::2, 3] += 30
    rows.centroid[41] = np.nan
    rows.box[40:43, 3] = 20
    target = measure(stored(rows, pixel_aspect=2), Calibration.from_scale(2, "cm"))[1]
    assert target.distance == pytest.approx(89) and target.position[0] == pytest.approx((54.5, 27.25))
    assert target.body_heading == pytest.approx(np.degrees(np.arctan(0.5)))


def test_doubt_is_timed_and_gives_no_top_speed():
    rows = rows_along(np.r_[np.arange(60), 300 + np.arange(60)])
    rows.confidence[58:64], rows.lost[90:105], rows.confidence[20] = 0.79, True, 0.8
    target = measure(stored(rows))[1]
    assert target.time_in_doubt == pytest.approx(21 / 30) and target.max_speed == pytest.approx(30, rel=0.1)


@pytest.mark.parametrize(("left", "right", "unseen"), [(100, 300, 4), (185, 215, 4), (100, 170, 0), (300, 400, 0)])
def test_time_under_a_shelter_is_the_zones(left, right, unseen):
    rows = rows_along(np.r_[np.arange(0, 180, 2), np.full(119, 200), np.arange(222, 400, 2)])
    rows.lost[90:209] = True
    zone = Zone("nest", [(left, 0), (right, 0), (right, 200), (left, 200)])
    assert zone.visits(measure(stored(rows))[1]).time_unseen == pytest.approx(unseen)


def test_with_no_rate_time_is_in_frames_until_one_is_given(tmp_path):
    tracks = stored(rows_along(3.0 * np.arange(61)), time_origin="assumed")
    with pytest.warns(UserWarning, match="in frames"):
        summary = tables(tmp_path / "a", tracks)["summary"].iloc[0]
    assert (summary.duration, summary.mean_speed, summary.time_unit) == (60, 3, "frame")
    summary = tables(tmp_path / "b", tracks, fps=240)["summary"].iloc[0]
    assert (summary.duration, summary.mean_speed, summary.time_unit) == (0.25, 720, "s")
    with pytest.raises(ValueError, match="--fps"):
        measure(tracks, cutoff=2)


def test_repeated_pictures_and_missing_images_are_dropped_frames():
    rows = rows_along(9.0 * (np.arange(121) // 3))
    rows.change[:] = np.where(rows.frame, 50 * (rows.frame % 3 == 0), -1)
    target = measure(stored(rows))[1]
    assert (target.max_speed, target.time_moving, target.dropped_frames) == pytest.approx((90, 4, 80), rel=0.02)
    numbers = np.delete(np.arange(121), [20, 21, *range(60, 75)])
    rows = rows_along(2.0 * numbers)
    rows.time[:] = numbers / 30
    target = measure(stored(rows, missing_before={20: 2, 58: 15}))[1]
    assert target.max_speed == pytest.approx(60) and target.dropped_frames == 17
    assert [gap.cause for gap in target.gaps] == ["dropped"]


def test_an_outage_is_a_gap_but_a_stacks_uneven_times_are_not():
    rows = rows_along(2.0 * np.arange(300))
    rows.time[100:] += 21
    rows.time[200:] += 14
    target = measure(stored(rows))[1]
    assert len(target.gaps) == 2 and target.duration == pytest.approx(9.9)
    assert not measure(stored(rows, source="cells.ome.tif"))[1].gaps


@pytest.mark.parametrize("shifts", [np.linspace(0, 30, 90), 12.0 * (np.arange(90) > 40), np.zeros(90)])
def test_drift_is_taken_out_and_said(tmp_path, recwarn, shifts):
    floor = 150 + 14 * clouds(np.random.default_rng(0), 300, 160, 4)
    for number, shift in enumerate(shifts):
        picture = cv2.warpAffine(floor, np.float32([(1, 0, shift - 40), (0, 1, 0)]), (240, 160))
        cv2.imwrite(str(tmp_path / f"{number:03}.png"), picture.astype(np.uint8))
    with open_source(tmp_path, 30) as opened:
        write_tracks(
            tmp_path / "t.csv", rows_along(100 + shifts, 30 + shifts + np.arange(90)), TrackInfo.of(opened.source)
        )
    summary = tables(tmp_path / "out", tmp_path / "t.csv")["summary"]
    assert summary.distance.tolist() == pytest.approx([0, 89], abs=1)
    assert summary.camera_shift_px[0] == pytest.approx(shifts.max(), abs=0.5)
    assert summary.camera[0] == ("drift taken out" if shifts.any() else "still")
    assert any("taken out" in str(warning.message) for warning in recwarn) == shifts.any()


def test_a_camera_that_cannot_be_followed_is_said(tmp_path):
    for number in range(20):
        floor = 150 + 14 * clouds(np.random.default_rng(number), 240, 160, 4)
        cv2.imwrite(str(tmp_path / f"{number:03}.png"), floor.astype(np.uint8))
    with open_source(tmp_path, 30) as opened:
        write_tracks(tmp_path / "t.csv", rows_along(np.arange(20.0)), TrackInfo.of(opened.source))
    with pytest.warns(UserWarning, match="seems to move"):
        assert tables(tmp_path / "out", tmp_path / "t.csv")["summary"].camera[0] == "moves"


def test_contacts_and_distances_between_targets(tmp_path):
    steps = 2.0 * np.arange(201)
    rows = rows_along(steps, 400 - steps, np.c_[steps, np.full(201, 400)], np.full(201, 40.0))
    rows.confidence[(rows.id == 2) & (rows.frame == 100)] = 0.5
    found = tables(tmp_path, stored(rows), calibration=Calibration.from_scale(10, "cm"))
    contacts = found["contacts"][["id", "other_id", "first_frame", "last_frame", "in_doubt"]].to_numpy().tolist()
    assert contacts == [[1, 4, 1, 39, 0], [1, 2, 91, 109, 1], [2, 4, 161, 199, 0]]
    assert found["pairs"].set_index(["id", "other_id"]).mean_distance[1, 3] == pytest.approx(30)
    frames = found["kinematics"].set_index(["id", "frame"])
    assert frames.loc[(1, 80), ["nearest_id", "nearest_distance"]].tolist() == pytest.approx([2, 8])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 999))
def test_the_nearest_neighbour_is_the_nearest(seed):
    rng = np.random.default_rng(seed)
    rows = rows_along(*rng.uniform(0, 500, (4, 12, 2)))
    rows.lost[:] = rng.random(48) < 0.4
    targets = list(measure(stored(rows)).values())
    found = Neighbours(targets).nearest_distance
    for target in targets:
        for frame, place, distance in zip(target.frame, target.position, found[target.id], strict=True):
            others = np.vstack([other.position[other.frame == frame] for other in targets if other is not target])
            assert distance == pytest.approx(min(np.hypot(*(others - place).T), default=np.nan), nan_ok=True)


@pytest.mark.parametrize("length", [0.37, 2, 60])
def test_bins_and_bouts_add_up_to_the_totals(tmp_path, length):
    rows = rows_along(np.cumsum(np.tile(np.repeat([2.0, 0], 40), 4)), jitter=0.2)
    rows.lost[100:130], rows.confidence[200:222] = True, 0.5
    found = tables(tmp_path, stored(rows), bin=length, zones=[Zone("z", [(50, 0), (200, 0), (200, 200), (50, 200)])])
    for column in ("duration", "distance", "time_moving", "time_in_doubt"):
        assert found["bins"][column].sum() == pytest.approx(found["summary"][column][0], rel=1e-4)
    for column in ("time", "time_unseen"):
        assert found["zone_bins"][column].sum() == pytest.approx(found["zones"][column][0], rel=1e-4)
    bouts = found["bouts"]
    assert (bouts.end - bouts.start).sum() == pytest.approx(found["summary"].duration[0])
    assert found["summary"].bouts[0] == (bouts.state == "moving").sum() == 4


def test_earlier_figures_go(tmp_path, recwarn):
    analyse(stored(rows_along(np.arange(9.0))), tmp_path)
    analyse(stored(rows_along(np.arange(9.0))), tmp_path, figures=False, force=True)
    assert {path.suffix for path in tmp_path.glob("[!.]*")} == {".csv"}


@pytest.mark.parametrize(("shape", "area"), [("rectangle", 1200), ("circle", 2500 * np.pi), ("linestrip", None)])
def test_labelme_shapes(tmp_path, shape, area):
    points = [[90, 70], [50, 40]] + [[0, 90]] * (area is None)
    (tmp_path / "z.json").write_text(f'{{"shapes": [{{"label": "a", "points": {points}, "shape_type": "{shape}"}}]}}')
    if area is None:
        with pytest.raises(ValueError, match="'a' is a linestrip"):
            read_zones(tmp_path / "z.json")
    else:
        assert read_zones(tmp_path / "z.json")[0].polygon.area == pytest.approx(area, rel=0.002)


@pytest.mark.parametrize("name", ["#2 arm", "A; left"])
def test_odd_zone_names(tmp_path, name):
    (tmp_path / "z.csv").write_text("zone,x,y\n" + "".join(f"{name},{x},{y}\n" for x, y in [(0, 0), (9, 0), (0, 9)]))
    assert [zone.name for zone in read_zones(tmp_path / "z.csv")] == [name]
