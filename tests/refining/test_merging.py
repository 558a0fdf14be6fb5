import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.box import Box
from sketchtrack.protocols import DOUBT
from sketchtrack.refining.looks import Look
from sketchtrack.refining.merging import TrackColumns, merged

BOX, WIDER, ELSEWHERE = Box(100, 100, 80, 80), Box(80, 100, 120, 80), Box(300, 100, 80, 80)
OUTLINE = [np.eye(3, 2)]


def track(keyframes=(0,), lost=()):
    frames = np.arange(41)
    is_keyframe, is_lost = np.isin(frames, keyframes), np.isin(frames, lost)
    return TrackColumns(frames, np.tile(BOX, (41, 1)) * 1.0, np.where(is_keyframe, 1, 0.9), is_lost, is_keyframe)


def looks(*boxes, quality=0.95, first=BOX):
    later = {10 * place: Look(box, quality, OUTLINE) for place, box in enumerate(boxes, 1)}
    return {0: Look(first, 0.9, OUTLINE, is_anchor=True)} | later


def test_sure_masks_move_the_boxes_most_of_the_way_and_smoothly():
    refined, outlines = merged(track(), looks(WIDER, WIDER, WIDER, WIDER))
    assert 110 < refined.box[10, 2] <= 120 and np.allclose(refined.box[5], (refined.box[0] + refined.box[10]) / 2)
    assert list(outlines) == [0, 10, 20, 30, 40] and (refined.confidence >= DOUBT).all()


def test_an_unsure_model_changes_nothing():
    refined, outlines = merged(track(), looks(WIDER, WIDER, quality=0.35))
    assert np.allclose(refined.box, BOX) and list(outlines) == [0] and (refined.confidence >= DOUBT).all()


def test_a_model_that_mistook_the_first_box_changes_nothing():
    refined, outlines = merged(track(), looks(WIDER, ELSEWHERE, first=Box(100, 100, 20, 20)))
    assert np.allclose(refined.box, BOX) and not outlines and (refined.confidence >= DOUBT).all()


def test_a_disputed_stretch_keeps_its_boxes_and_is_in_doubt():
    for disputing in (Look(ELSEWHERE, 0.9, OUTLINE), Look(None, 0, [])):
        refined, outlines = merged(track(), looks(BOX, BOX, BOX, BOX) | {20: disputing})
        assert np.flatnonzero(refined.confidence < DOUBT).tolist() == [*range(15, 26)]
        assert np.allclose(refined.box, BOX) and 20 not in outlines


def test_masks_lead_where_the_tracker_is_lost():
    refined, outlines = merged(track(lost=range(12, 41)), looks(BOX, ELSEWHERE, ELSEWHERE))
    assert list(outlines) == [0, 10, 20, 30]
    assert refined.box[[11, 15, 25], 0].tolist() == [100, 200, 300] and refined.lost[12:].all()


def test_a_mask_of_quite_another_size_moves_nothing_and_outlines_nothing():
    for stray in (Box(0, 100, 400, 80), Box(300, 100, 15, 15)):
        for lost in ((), range(12, 41)):
            refined, outlines = merged(track(lost=lost), looks(BOX, stray, BOX))
            assert np.allclose(refined.box, BOX) and 20 not in outlines and refined.confidence[20] < DOUBT


def test_masks_of_the_first_size_still_mend_a_box_that_has_shrunk():
    shrunk = track()
    shrunk.box[1:, 2] = 20
    refined, outlines = merged(shrunk, looks(BOX, BOX))
    assert refined.box[20, 2] > 70 and 20 in outlines


SIDES, PLACES = st.floats(0.5, 400), st.floats(-50, 400)


@given(
    st.lists(st.builds(Box, PLACES, PLACES, SIDES, SIDES), min_size=4, max_size=4),
    st.floats(0, 1),
    st.sets(st.integers(0, 40)),
)
def test_keyframes_stay_boxes_stay_sound_and_no_confidence_rises(boxes, quality, keyframes):
    before = track([0, *keyframes])
    refined, _ = merged(before, looks(*boxes, quality=quality))
    assert (refined.box[before.keyframe] == BOX).all() and (refined.confidence[before.keyframe] == 1).all()
    assert np.isfinite(refined.box).all() and (refined.box[:, 2:] > 0).all()
    assert (refined.confidence <= before.confidence).all()
