"""Targets that a detector starts, corrects and ends."""

import numpy as np
import pytest

from sketchtrack import create_multi, load
from sketchtrack.box import overlap


def detected(x, y, score=0.9):
    return [x - 20, y - 20, 40, 40, score]


def shown(estimates):
    return [target for target, estimate in estimates.items() if not estimate.lost]


@pytest.mark.parametrize("score", [0.4, 0.7, 0.99])
def test_a_target_is_started_on_any_scale_of_scores_and_followed_between_detections(draw, score):
    tracker = create_multi()
    for n in range(30):
        found = tracker.update(
            draw((60 + 4 * n, 100)), detections=None if n % 5 else [detected(60 + 4 * n, 100, score)]
        )
        assert shown(found) == [1] and overlap(found[1].box, detected(60 + 4 * n, 100)[:4]) > 0.7


def test_one_false_detection_starts_nothing_lasting(draw):
    tracker = create_multi()
    for n in range(6):
        false = [detected(300, 180)] * (n == 2)
        found = tracker.update(draw((60, 100)), detections=[detected(60, 100), *false])
    assert list(found) == [1]


def test_a_weak_detection_beside_strong_ones_is_reported_once_it_has_lasted(draw):
    tracker, image = create_multi(), draw((60, 100), (300, 100))
    found = [tracker.update(image, detections=[detected(60, 100, 0.95), detected(300, 100, 0.6)]) for _ in range(14)]
    assert shown(found[3]) == [1] and shown(found[-1]) == [1, 2]


def test_a_missed_target_is_ended_and_gets_its_id_back_when_it_returns(draw):
    tracker = create_multi()
    for n in range(70):
        here = not 15 <= n < 55
        boxes = [detected(300, 60), *[detected(100, 150)] * here]
        found = tracker.update(draw((100, 150) if here else None, (300, 60)), detections=boxes)
        if n == 54:
            assert list(found) == [1]
    assert shown(found) == [1, 2]


def test_a_persons_target_is_corrected_but_never_ended(draw):
    tracker, image = create_multi(), draw((100, 100))
    tracker.add(image, (86, 86, 40, 40))
    for _ in range(4):
        found = tracker.update(image, detections=[detected(100, 100)])
    assert overlap(found[1].box, (80, 80, 40, 40)) > 0.85
    assert all(shown(tracker.update(image, detections=np.empty((0, 5)))) == [1] for _ in range(40))


def test_late_detections_apply_to_the_frame_that_they_were_seen_on(draw):
    tracker = create_multi()
    for n in range(20):
        late = {"detections": [detected(60 + 7 * (n - 6), 100)], "detections_time": n - 6} if n in (7, 14) else {}
        found = tracker.update(draw((60 + 7 * n, 100)), time=n, **late)
    assert shown(found) == [1] and overlap(found[1].box, detected(60 + 7 * 19, 100)[:4]) > 0.7


@pytest.mark.parametrize(
    "bad", [[[1, 2, 3, 4]], [[1, 2, 3, 4, np.nan]], [[1, 2, -3, 4, 1]], [[1, 2, 3, 4, 1, 0.5]], "boxes"]
)
def test_bad_detections_are_refused_and_change_nothing(draw, bad):
    tracker = create_multi()
    with pytest.raises(ValueError, match="detection"):
        tracker.update(draw(), detections=bad)
    assert tracker.update(draw()) == {}


def test_ids_outlast_a_change_of_light(draw):
    tracker, image = create_multi(), draw((100, 100), (300, 100))
    for n in range(20):
        lit = image if n < 10 else image.mean(2, keepdims=True).repeat(3, 2).astype(np.uint8) // 2
        found = tracker.update(lit, detections=[detected(100, 100), detected(300, 100)])
    assert list(found) == shown(found) == [1, 2]


def test_two_that_change_places_while_hidden_keep_their_ids(draw):
    tracker = create_multi()
    for centres in [[(170, 100), (230, 100)]] * 10 + [[]] * 40 + [[(230, 100), (170, 100)]] * 5:
        found = tracker.update(draw(*centres), detections=np.reshape([detected(*c) for c in centres], (-1, 5)))
    assert shown(found) == [1, 2] and found[1].box.x > found[2].box.x


def test_a_persons_target_that_is_held_does_not_jump_to_a_detected_look_alike(draw):
    tracker, image = create_multi(), draw((100, 100))
    image[80:120, 115:155] = image[80:120, 80:120].copy()
    tracker.add(image, (80, 80, 40, 40))
    for _ in range(10):
        found = tracker.update(image, detections=[detected(135, 100)])
    assert shown(found) == [1, 2] and overlap(found[1].box, (80, 80, 40, 40)) > 0.7


def test_a_track_keeps_its_class_and_never_takes_another(draw):
    tracker, image = create_multi(), draw((100, 100))
    for kind in [3] * 5 + [7] * 5:
        found = tracker.update(image, detections=[[*detected(100, 100), kind]])
    assert {target: each.category for target, each in found.items()} == {1: 3, 2: 7} and shown(found) == [2]


def test_a_persons_target_takes_the_class_of_its_detections_and_is_saved_with_it(draw, tmp_path):
    tracker, image = create_multi(), draw((100, 100))
    tracker.add(image, (80, 80, 40, 40))
    assert tracker.update(draw((101, 100)))[1].category is None
    assert tracker.update(image, detections=[[*detected(100, 100), 0]])[1].category == 0
    tracker.save(tmp_path / "one.npz")
    assert load(tmp_path / "one.npz").update(image)[1].category == 0


def test_a_detection_on_the_frame_of_a_given_box_starts_no_second_target(draw):
    tracker, image = create_multi(), draw((100, 100))
    tracker.add(image, (80, 80, 40, 40))
    assert list(tracker.update(image, detections=[detected(101, 100)])) == [1]
