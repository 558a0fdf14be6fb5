from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.box import Box
from sketchtrack.sequences.measurements import Calibration, Zone, measure, read_zones
from sketchtrack.sequences.measurements.smoothing import moving_steps
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.stored import StoredTracks

SQUARE = [[100, 0], [200, 0], [200, 100], [100, 100]]
PIXELS, PLACES = [(100, 400), (500, 400), (400, 200), (200, 200)], [(0, 0), (4, 0), (4, 6), (0, 6)]


def rows_of(centres, fps=30, lost=(), absent=(), target=1):
    return [
        TrackRow(frame, frame / fps, target, Box.around(x, y, 30, 30), 0.9, frame in lost, frame == 0)
        for frame, (x, y) in enumerate(centres)
        if frame not in absent
    ]


def measured(rows, *calibration, **options):
    return measure(StoredTracks(Path("t.csv"), Tracks.of(rows), None), *calibration, **options)[1]


def circle(walked, radius=80):
    return 200 + radius * np.stack([np.cos(walked / radius), np.sin(walked / radius)], 1)


def line(frames, step=2):
    return np.stack([step * np.arange(frames), np.full(frames, 50)], 1)


def noise(frames, deviation):
    return np.random.default_rng(0).normal(0, deviation, (frames, 2))


@pytest.mark.parametrize("fps", [1 / 600, 10, 240])
@pytest.mark.parametrize(("step", "jitter"), [(0.1, 0.1), (0.5, 0.5), (2, 0.65), (3, 1), (10, 1), (25, 0.2)])
def test_jitter_adds_no_distance(fps, step, jitter):
    walker = measured(rows_of(circle(step * np.arange(600)) + noise(600, jitter), fps))
    rester = measured(rows_of(200 + noise(600, jitter), fps))
    assert walker.distance == pytest.approx(599 * step, rel=0.02)
    assert walker.time_moving > 0.98 * walker.duration
    assert rester.distance < 0.01 * walker.distance and rester.time_moving < 0.01 * rester.duration


@pytest.mark.parametrize("step", [0.1, 0.3, 1.3])
def test_whole_pixels_add_no_distance(step):
    assert measured(rows_of(circle(step * np.arange(900)).round())).distance == pytest.approx(899 * step, rel=0.02)


def test_creeping_resting_and_darting_are_each_measured():
    walked = np.cumsum(np.repeat([0, 0.4, 0, 8, 0], [100, 300, 100, 30, 100]))
    target = measured(rows_of(circle(walked) + noise(630, 0.3)))
    assert [target.step[:450].sum(), target.step[450:].sum()] == pytest.approx([120, 240], rel=0.02)
    assert target.time_moving == pytest.approx(11, rel=0.05) and target.max_speed == pytest.approx(240, rel=0.05)
    assert np.isnan(target.heading[:70]).all() and not target.speed[:70].any()
    assert measured(rows_of(circle(walked)), min_speed=50).distance == pytest.approx(240, rel=0.02)


def test_a_dart_counts_whole_though_the_box_sticks_for_a_frame():
    dart, twitch = np.r_[0.5, 0.6, 0, [0.5] * 8, 0, 0.6, 0.5], [0.5, 0.6, 0, 0.6, 0.5]
    steps = np.r_[np.zeros(9), dart, np.zeros(9), twitch, np.zeros(9)]
    path = circle(np.r_[0, np.cumsum(steps)])
    moving = moving_steps(path, np.full(len(path), 0.04), jitter=0.03, size=14)
    assert steps[moving].sum() == pytest.approx(dart.sum())


def test_a_shuttle_run_counts_both_ways_but_an_overshoot_does_not():
    shuttle = 50 + 20 * np.cos(np.arange(601) * np.pi / 30)
    assert measured(rows_of(np.c_[shuttle, shuttle])).distance == pytest.approx(800 * 2**0.5, rel=0.005)
    overshoots = np.cumsum(np.tile(np.repeat([1, -0.05, 0], [10, 10, 20]), 10))
    assert measured(rows_of(np.c_[overshoots, 0 * overshoots])).distance == pytest.approx(94, rel=0.02)


def test_speed_acceleration_and_heading_are_in_real_units():
    time = np.arange(150) / 50
    along = 40 * time + 15 * time**2
    target = measured(rows_of(np.stack([along * 0.6, 300 - along * 0.8], 1), fps=50), Calibration.from_scale(10, "cm"))
    inner = slice(12, -12)
    np.testing.assert_allclose(target.position[:, 0], along * 0.06, atol=0.01)
    np.testing.assert_allclose(target.speed[inner], 4 + 3 * time[inner], rtol=0.005)
    np.testing.assert_allclose(target.acceleration[inner], 3, rtol=0.03)
    np.testing.assert_allclose(target.heading, 360 - np.degrees(np.arctan2(4, 3)), atol=0.1)


def test_a_fixed_cutoff_passes_slower_motion_and_removes_faster():
    path = line(300) + np.outer(6 * np.sin(np.arange(300) * 2 * np.pi / 15), (0, 1))  # a wag of 2 Hz
    assert measured(rows_of(path), cutoff=0.4).distance == pytest.approx(598, rel=0.01)
    assert measured(rows_of(path), cutoff=10).distance == pytest.approx(
        np.hypot(*np.diff(path, axis=0).T).sum(), rel=0.01
    )


def test_lost_and_absent_spans_are_left_out_and_reported():
    path = line(200).astype(float)
    path[50:60] = 900  # best guesses, which must not count
    target = measured(rows_of(path, lost=[*range(50, 60), 198, 199], absent=range(100, 130)))
    assert [(gap.first_frame, gap.last_frame, gap.cause) for gap in target.gaps] == [
        (49, 60, "lost"),
        (99, 130, "absent"),
        (197, 199, "lost"),
    ]
    assert target.distance == pytest.approx(2 * (199 - 44)) and target.mean_speed == pytest.approx(60)
    assert target.time_left_out == pytest.approx(44 / 30) and np.isnan(target.broken(target.speed)).sum() == 2


def test_dropped_frames_are_counted_and_told_from_a_brief_absence():
    rows = rows_of(line(100), absent=range(1, 99, 3))
    target = measured(rows)
    assert (target.dropped_frames, target.gaps) == (33, []) and target.distance == pytest.approx(198)
    target = measured(rows_of(line(100), absent=[40]) + rows_of(line(100), target=2))
    assert target.dropped_frames == 0 and [gap.cause for gap in target.gaps] == ["absent"]


def test_the_leap_to_a_correction_is_no_distance():
    rows = rows_of(np.vstack([line(50), line(50) + 300]))
    rows[50] = rows[50]._replace(keyframe=True)
    target = measured(rows)
    assert target.distance == pytest.approx(196) and [gap.cause for gap in target.gaps] == ["correction"]


@given(st.lists(st.sampled_from("ssssla"), min_size=1, max_size=40).filter(lambda states: set(states) != {"a"}))
def test_every_second_is_measured_or_reported(states):
    lost, absent = ([frame for frame, state in enumerate(states) if state == kind] for kind in "la")
    rows = rows_of(line(len(states), 7), lost=lost, absent=absent)
    target = measured(rows)
    assert target.duration + target.time_left_out == pytest.approx(rows[-1].time - rows[0].time)
    assert target.distance == pytest.approx(210 * target.duration) and len(target.frame) == states.count("s")
    assert Zone("all", [[-9, 0], [900, 0], [-9, 900]]).visits(target).time == pytest.approx(target.duration)


def test_time_that_runs_backwards_is_refused():
    rows = rows_of(line(10))
    with pytest.raises(ValueError, match="on frame 9"):
        measured([*rows[:9], rows[9]._replace(time=0)])


def test_floor_points_undo_perspective_as_opencv_does():
    floor = Calibration.from_floor(PIXELS, PLACES, "m")
    to_pixels = cv2.getPerspectiveTransform(np.float32(PLACES), np.float32(PIXELS))
    walk = np.linspace((0.5, 0.5), (3.5, 4.5), 200)
    feet = cv2.perspectiveTransform(walk[None], to_pixels)[0]
    target = measured(rows_of(feet - (0, 15)), floor, point="bottom")
    np.testing.assert_allclose(target.position, walk, atol=0.01)
    assert target.distance == pytest.approx(5, rel=0.002) and not floor.y_runs_down
    on_a_map = Calibration.from_floor(PIXELS, np.add(PLACES, (500_000, 5_000_000)), "m")
    np.testing.assert_allclose(on_a_map.place(feet) - (500_000, 5_000_000), walk, atol=1e-3)
    assert [gap.cause for gap in measured(rows_of([(300, 300), (300, -50)]), floor).gaps] == ["off the floor"]


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (PIXELS[:3], "four pairs"),
        ([*PIXELS[:3], (300, 400)], "one line"),
        ([*PIXELS[:2], *PIXELS[:1:-1]], "another order"),
    ],
)
def test_bad_floor_points(pixels, cause):
    with pytest.raises(ValueError, match=cause):
        Calibration.from_floor(pixels, PLACES, "m")


def test_a_zone_counts_visits_but_not_jitter_on_its_edge_or_a_gap_inside():
    zone = Zone("middle", SQUARE)
    visits = zone.visits(measured(rows_of(np.vstack([line(150), line(150)[::-1]]) + 0.5, lost=range(70, 80))))
    assert visits.entries == 2 and visits.first_entry == pytest.approx(50 / 30)
    assert (visits.time, visits.distance) == pytest.approx((89 / 30, 178), abs=0.01)
    assert zone.visits(measured(rows_of(np.add((100, 50), noise(900, 0.7))))).entries == 1


@pytest.mark.parametrize(
    "text",
    [
        f'{{"nest 1": {SQUARE}}}',
        f'\ufeff[{{"name": "nest 1", "points": {SQUARE}}}]',
        f'{{"version": "5", "shapes": [{{"label": "nest 1", "points": {SQUARE}}}]}}',
        "zone,x,y\n" + "".join(f"nest 1,{x},{y}\n" for x, y in SQUARE),
        "Name;X (px);Y (px)\r\nnest 1;100,0;0\r\n;200;0\r\n;200;100\r\n;100;100\r\n",
    ],
)
def test_zone_files(tmp_path, text):
    (tmp_path / "zones").write_text(text, "utf-8")
    [zone] = read_zones(tmp_path / "zones")
    assert zone.name == "nest 1" and zone.corners.tolist() == SQUARE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [[0, 0], [9, 9]]}', "'a' has 2 different points"),
        ('{"a": [[0, 0], [9, 9], [9, 0], [0, 9]]}', "crosses itself"),
        ('{"a": [[0, 0], [1, 1], [2, 2]]}', "no area"),
        ('{"a": [[0, 0], [1, NaN], [2, 0]]}', "not two numbers"),
        (f'{{"a": {SQUARE}, "a": {SQUARE}}}', "2 zones are named 'a'"),
        (f"[{SQUARE}]", "must name each zone"),
        ('{"a": 3}', "list of points"),
        ('{"a": ', "JSON"),
        ("zone,x,y\na,0,0\na,1,\n", "line 3"),
        ("zone,x,y\na,,0\na,1,5\na,5,1\n", "needs a zone, an x and a y, not a,,0"),
        ("", "no zones"),
    ],
)
def test_bad_zone_files(tmp_path, text, cause):
    (tmp_path / "zones").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_zones(tmp_path / "zones")
