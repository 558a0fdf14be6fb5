"""`discover` on drawn clips, whose truth is exact, and on real ones."""

import pickle
from functools import cache

import cv2
import numpy as np
import pytest

import sketchtrack
from sketchtrack.animals.appearance import METHODS
from sketchtrack.animals.discover import survey_animals
from sketchtrack.animals.suitability import suggested_count
from sketchtrack.eval.benchmarks.animals import drawn_footage, matched, real_footage, score_identity, survey_of
from sketchtrack.sequences.sources.source import FrameImages
from sketchtrack.sequences.synthetic.animals import CONDITIONS, AnimalClip
from sketchtrack.sequences.synthetic.artwork import clouds
from sketchtrack.sequences.synthetic.clips import daylight_clip


@cache
def drawn(animals=4, frames=240, *conditions, **options):
    clip = AnimalClip(animals, frames, conditions=conditions, **options)
    return [frame.image[..., 0] for frame in clip.frames()], np.where(clip.hidden[..., None], np.nan, clip.truth), clip


def on_own(frames, truth, **options):
    return score_identity(sketchtrack.discover(frames, truth.shape[1], **options), truth).on_own


def check(frames, truth, looks_tell):
    """Every animal has a track on it. That is its own, or where so short a clip cannot show that, there is doubt."""
    tracks = sketchtrack.discover(frames, truth.shape[1])
    centroids = np.stack([track.centroid for track in tracks.values()], 1)
    nearest = np.linalg.norm(centroids[:, None] - (truth[..., :2] + truth[..., 2:] / 2)[:, :, None], axis=-1).min(2)
    assert np.nanquantile(nearest, 0.97) < 10
    score = score_identity(tracks, truth)
    assert score.on_own > 0.99 or (not looks_tell and score.on_own > 0.8 and score.warned)


def test_every_frame_has_an_estimate_with_a_centroid_a_heading_and_on_every_tenth_an_outline():
    frames, truth, clip = drawn()
    tracks = sketchtrack.discover(frames, count=4)
    assert list(tracks) == [1, 2, 3, 4] and all(list(track) == list(range(240)) for track in tracks.values())
    assert tracks == sketchtrack.discover(frames, count=4) == pickle.loads(pickle.dumps(tracks))
    assert 240 not in tracks[1] and -1 not in tracks[1]
    for animal, (track, inside) in enumerate(matched(tracks, truth)):
        estimates = list(track.values())
        assert inside.all() and max(estimate.confidence for estimate in estimates) < 1
        assert np.median(np.hypot(*([e.centroid for e in estimates] - clip.centres[:, animal]).T)) < 1
        assert np.mean(np.cos(np.radians([e.heading for e in estimates]) - clip.headings[:, animal]) > 0.95) > 0.95
        outlined = {frame: e.outline[0] for frame, e in track.items() if e.outline}
        assert len(outlined) > 15 and all(frame % 10 == 0 for frame in outlined)
        for frame, polygon in outlined.items():
            assert cv2.contourArea(polygon.astype(np.float32)) == pytest.approx(np.pi / 4 * 36 * 10, rel=0.3)
            assert cv2.pointPolygonTest(polygon.astype(np.float32), clip.centres[frame, animal].tolist(), False) > 0


@pytest.mark.parametrize("condition", CONDITIONS)
def test_conditions(condition):
    check(*drawn(4, 240, condition)[:2], looks_tell=condition not in ("identical", "shelter"))


def with_clock(frames):
    return [cv2.putText(f.copy(), f"09:41:{n // 10:02}", (4, 18), 0, 0.5, 0, 1) for n, f in enumerate(frames)]


def with_hand(frames):
    return [cv2.circle(f.copy(), (0, 140), 110, 70, -1) if 100 <= n < 104 else f for n, f in enumerate(frames)]


def on_bedding(frames):
    grain = 1 + 0.1 * clouds(np.random.default_rng(0), *frames[0].shape[::-1], 3)
    return [np.where(frame > 130, frame * grain, frame).clip(0, 255).astype(np.uint8) for frame in frames]


def behind_bars(frames):
    return [np.where(np.arange(frame.shape[1]) % 50 < 3, 200, frame).astype(np.uint8) for frame in frames]


def with_droppings(frames):
    spots = np.random.default_rng(0).integers(50, 290, (12, 2)).tolist()
    marks = np.full_like(frames[0], 255)
    return [np.minimum(f, cv2.circle(marks, spots[n // 20], 3, 60, -1)) for n, f in enumerate(frames)]


CHANGES = {
    "16 bits": lambda frames: [frame.astype(np.uint16) * 4 + 7000 for frame in frames],
    "float": lambda frames: [frame / 255 for frame in frames],
    "BGRA": lambda frames: [cv2.cvtColor(frame, cv2.COLOR_GRAY2BGRA) for frame in frames],
    "hue alone": lambda frames: [np.dstack([0 * f + 90, 60 + f // 2, 250 - f]) for f in frames],
    "faint": lambda frames: [frame // 8 + 100 for frame in frames],
    "noisy": lambda frames: [
        (f + np.random.default_rng(n).normal(0, 14, f.shape)).clip(0, 255).astype(np.uint8)
        for n, f in enumerate(frames)
    ],
    "a black first frame": lambda frames: [0 * frames[0], *frames[1:]],
    "a clock": with_clock,
    "a hand": with_hand,
    "bedding": on_bedding,
    "bars": behind_bars,
    "droppings": with_droppings,
}


@pytest.mark.parametrize("change", CHANGES)
def test_footage_of_other_kinds(change):
    frames, truth, _ = drawn()
    check(CHANGES[change](frames), truth, looks_tell=change not in ("bars", "bedding"))


@pytest.mark.parametrize(
    ("animals", "options"),
    [
        (1, {}),
        (2, {"length": 120, "slenderness": 2}),
        (6, {"length": 9, "slenderness": 2}),
        (3, {"length": 70, "slenderness": 14}),
    ],
)
def test_animals_of_other_shapes(animals, options):
    assert on_own(*drawn(animals, 150, **options)[:2]) > 0.98


def test_a_dark_and_a_light_animal():
    dark, light = drawn(1, 200, seed=1), drawn(1, 200, "light", seed=2)
    frames = [
        np.where(b > 110, 230, np.where(a < 110, 20, 125)).astype(np.uint8)
        for a, b in zip(dark[0], light[0], strict=True)
    ]
    assert on_own(frames, np.hstack([dark[1], light[1]])) > 0.98


def test_one_that_only_stirs_and_several_that_never_move():
    ground = np.full((160, 200), 180, np.uint8)
    stirring = [
        cv2.ellipse(ground.copy(), (100, 80), (25, 10), 30 + 15 * np.sin(n / 6), 0, 360, 40, -1) for n in range(90)
    ]
    assert np.abs(sketchtrack.discover(stirring, 1)[1].centroid - (100.5, 80.5)).max() < 1
    still = cv2.ellipse(stirring[0].copy(), (40, 40), (23, 10), 100, 0, 360, 40, -1)
    assert [track[7].centroid for track in sketchtrack.discover([still] * 30, 2).values()] == [
        pytest.approx(centre, abs=1) for centre in [(40.5, 40.5), (100.5, 80.5)]
    ]


def test_an_animal_out_of_sight_is_lost():
    frames, truth, clip = drawn(4, 240, "leaving")
    track, _ = matched(sketchtrack.discover(frames, 4), truth)[1]
    gone = clip.centres[:, 1, 0] < -20
    assert gone.sum() > 10 and track.lost[gone].all() and not track.lost[clip.centres[:, 1, 0] > 20].any()


def test_an_arena_leaves_the_rest_out():
    frames, truth, _ = drawn()
    both = [np.hstack(pair) for pair in zip(frames, drawn(4, 240, "shadows", seed=5)[0], strict=True)]
    side = frames[0].shape[0]
    assert on_own(both, truth, arena=[[(0, 0), (side, 0), (side, side), (0, side)]]) > 0.99
    with pytest.raises(ValueError, match="about 8 animals"):
        sketchtrack.discover(both, 4)


@pytest.mark.parametrize(
    ("count", "cause"), [(1, "about 4"), (3, "about 4"), (5, "no more than 4"), (40, "no more than 4")]
)
def test_a_count_that_does_not_fit(count, cause):
    with pytest.raises(ValueError, match=cause):
        sketchtrack.discover(drawn()[0], count)


def test_a_moving_camera_and_an_empty_arena():
    with pytest.raises(ValueError, match="camera"):
        sketchtrack.discover(FrameImages(daylight_clip()), 1)
    with pytest.raises(ValueError, match="camera moves"):
        sketchtrack.discover([f[n // 12 :][:300] for n, f in enumerate(drawn()[0])], 4)
    empty = np.median(drawn()[0], 0)
    with pytest.raises(ValueError, match="no animal"):
        sketchtrack.discover(
            [(empty + np.random.default_rng(n).normal(0, 3, empty.shape)).astype(np.uint8) for n in range(40)], 3
        )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": 0}, "count"),
        ({"count": 1001}, "1000"),
        ({"count": 2.5}, "count"),
        ({"frames": []}, "no frames"),
        ({"frames": iter([])}, "length"),
        ({"frames": [np.zeros((1, 1), np.uint8)] * 3}, "no animal"),
        ({"frames": [np.zeros((40, 40), np.uint8)]}, "no animal"),
        ({"frames": [np.zeros((40, 40), np.uint8), np.zeros((50, 40), np.uint8)]}, "size changed"),
        ({"keyframes": {5: {0: (1, 1, 9, 9)}}}, "id"),
        ({"keyframes": {1: {240: (1, 1, 9, 9)}}}, "239"),
        ({"keyframes": {1: {0: (1, 1, 9)}}}, "four"),
        ({"arena": [(0, 0), (9, 0), (9, 9)]}, "list of polygons"),
        ({"arena": [[(900, 0), (990, 0), (990, 90)]]}, "almost none"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        sketchtrack.discover(**{"frames": drawn()[0], "count": 4} | arguments)


def test_progress_reaches_its_total_and_may_stop_the_work():
    seen = []
    sketchtrack.discover(drawn()[0], 4, progress=lambda *shown: seen.append(shown))
    assert seen == sorted(seen) and len(seen) > 20 and seen[-1][0] == seen[-1][1]
    with pytest.raises(ZeroDivisionError):
        sketchtrack.discover(drawn()[0], 4, progress=lambda done, total: 1 / 0)


def meeting(number):
    """Two discs meet, lie on each other for a while, and leave at right angles: nothing says which went where."""
    frame, apart = np.full((200, 200), 190, np.uint8), 2 * max(abs(number - 50) - 6, 0)
    for side in (-1, 1):
        cv2.circle(frame, (100 + side * apart, 100) if number < 50 else (100, 100 + side * apart), 8, 40, -1)
    return frame


@pytest.mark.parametrize("goes", [-1, 1])
def test_a_crossing_that_could_go_either_way_is_in_doubt_until_keyframes_settle_it(goes):
    survey = survey_animals([meeting(number) for number in range(100)], 2)
    for track in survey.solve().values():
        assert track[50].in_doubt and not track[20].in_doubt and not track[80].in_doubt
    given = {2: {10: (24.0, 92.0, 17.0, 17.0), 90: (92.0, 92.0 + 68 * goes, 17.0, 17.0)}}
    tracks = survey.solve(given)
    assert {frame: tracks[2][frame].box for frame in (10, 90)} == given[2] and tracks[2][90].confidence == 1
    assert tracks[2][0].centroid[0] < 20 and goes * (tracks[2][70].centroid[1] - 100) > 20
    assert goes * (tracks[1][70].centroid[1] - 100) < -20


def test_a_keyframe_names_an_animal_for_the_whole_clip_and_is_obeyed_against_all_evidence():
    frames, truth, _ = drawn(4, 240, "wells")
    survey = survey_animals(frames, 4)
    for animal in range(4):
        tracks = survey.solve({2: {150: truth[150, animal]}})
        assert matched(tracks, truth)[animal][0] is tracks[2]
    track = survey.solve({1: {20: truth[20, 0], 200: truth[200, 3]}})[1]
    wells = np.linalg.norm(track.centroid[:, None] - truth[..., :2], axis=2).argmin(1)
    assert set(wells[:21]) == {0} and set(wells[200:]) == {3} and (track.confidence[21:201] < 0.8).any()


def test_keyframes_mend_identical_animals():
    frames, truth, _ = drawn(8, 600, "identical", size=(260, 260))
    survey = survey_animals(frames, 8)
    keyframes = {animal + 1: {frame: truth[frame, animal] for frame in range(0, 600, 60)} for animal in range(8)}
    before, after = (score_identity(survey.solve(given), truth).on_own for given in (None, keyframes))
    assert after > 0.95 and after > before + 0.05


def test_boxes_on_animals_suggest_their_count_and_others_do_not():
    frames, truth, _ = drawn()
    assert suggested_count(frames, truth[0]) == suggested_count(frames, truth[0, :1]) == 4
    assert suggested_count(frames, [(0, 0, 30, 30)]) is None
    clip = daylight_clip()
    assert suggested_count(FrameImages(clip), clip.truth[0]) is None


@pytest.mark.slow
def test_looks_keep_twenty_animals_apart_through_hundreds_of_crossings():
    footage = drawn_footage(20, 2000, ["uneven", "shadows", "resting"])
    survey, scores = survey_of(footage), {}
    for method in METHODS:
        survey.learn(method)
        scores[method] = score_identity(survey.solve(), footage.truth).on_own
    assert len(survey.crossings.cost) > 200 and scores.pop("motion") < 0.95 and min(scores.values()) > 0.97


@pytest.mark.parametrize("frames", [900, 1050, 1150])
def test_real_flies_that_rest_for_all_or_nearly_all_of_a_clip(data, frames):
    clip = next(real_footage(data / "animals", (5,)))
    assert on_own([clip.frames[number] for number in range(frames // 5)], clip.truth[: frames // 5]) > 0.99


@pytest.mark.slow
def test_real_animals(data):
    scores = [score_identity(survey_of(each).solve(), each.truth) for each in real_footage(data / "animals", (2,))]
    assert np.mean([score.on_own for score in scores]) >= 0.99 and max(score.false_doubt for score in scores) < 0.1
