"""What the engine measures: identity, outlines, the scene and its background, against NumPy or a drawn shape."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from sketchtrack import create_multi
from sketchtrack.appearance.identity import DIMS, TARGET, Identity, distance, learn_sample
from sketchtrack.appearance.sketches import Sketches
from sketchtrack.box import Box, iou, overlap, share_inside
from sketchtrack.clock import Clock
from sketchtrack.features.window import picture_of
from sketchtrack.frames import FrameFormat
from sketchtrack.kernels.records import as_record
from sketchtrack.outline.blobs import BlobModel, BlobSettings, BlobWindow, blobs_near, fit_blob_model
from sketchtrack.outline.silhouette import Outlining, measure_silhouette
from sketchtrack.pose import box_of, get_pose, overlap_of, pose_of, set_pose
from sketchtrack.scene.background import forget_background, keep_background, sameness
from sketchtrack.scene.camera import Camera
from sketchtrack.scene.presence import Presence, carried_share, contact, covered_share
from sketchtrack.scene.scene import SceneSettings
from sketchtrack.sequences.synthetic.clips import plain_clip

CLIP = plain_clip(frames=1)
SMOOTH = cv2.GaussianBlur(CLIP.frame(0).image, (0, 0), 2)
boxes = st.builds(Box, *[st.floats(0, 40)] * 2, *[st.floats(1, 40)] * 2)


def read(image):
    return FrameFormat.of(image).read(image)


def after(*images):
    camera = Camera(read(images[0]), SceneSettings())
    for image in images[1:]:
        camera.advance(read(image), Clock())
    return camera.scene


@pytest.mark.parametrize("learner", ["euclidean", "lego"])
def test_identity_distances_are_whitened_by_the_sketch_and_measured_by_the_metric(learner):
    rng, identity, sketches = np.random.default_rng(0), Identity.one(), Sketches(learner, "sketched", 16)
    axes, means = rng.normal(size=(3, DIMS)) / 40, rng.normal(size=(2, DIMS)) / 16
    sketches.bind(identity)
    for _ in range(10):
        for kind in (0, 1) * 6:
            learn_sample(identity, kind, (means[kind] + rng.normal(size=3) @ axes).astype(np.float32).reshape(16, 16))
        sketches.take_queue(identity)
    sample, rows = (means[0] + rng.normal(size=DIMS) / 50).astype(np.float32), identity.axes[TARGET].reshape(-1, DIMS)
    residual = (np.eye(DIMS) - rows.T @ rows) @ (sample - identity.means[TARGET].ravel())
    metric = sketches.learner.matrix if sketches.learner else np.eye(DIMS)
    found = distance(identity, TARGET, sample.reshape(16, 16), identity.means[TARGET], np.empty((16, 16), np.float32))
    assert found == pytest.approx(residual @ metric @ residual, rel=1e-3)
    assert np.array_equal(metric, np.eye(DIMS)) == (learner == "euclidean")
    assert np.degrees(linalg.subspace_angles(rows[:3].T, axes.T)).max() < 5


def test_a_silhouette_takes_in_the_whole_of_a_shape():
    image = cv2.ellipse(CLIP.ground[:200, :200].copy(), (100, 100), (30, 20), 0, 0, 360, (230, 40, 220), -1)
    whole, tracker = Box(70, 80, 61, 41), create_multi()
    target = tracker.add(image, whole) and tracker.tracks[1].target
    own, part = target.appearance, pose_of(Box(80, 84, 46, 30))
    colours = own.recent_colours.histograms[0], own.extractor.quantiser
    measure_silhouette(target.silhouette, picture_of(read(image)), part, *colours, Presence.many(0), 0, Outlining.one())
    assert overlap(box_of(get_pose(target.silhouette.box)), whole) > 0.85 and target.silhouette.clarity > 0.7


@pytest.mark.parametrize("degrees", [0, 30, 80, -55])
def test_a_blob_has_the_centre_and_axis_of_the_shape_drawn(degrees):
    first, second = (
        cv2.ellipse(np.full((200, 200), 150, np.uint8), centre, (30, 7), angle, 0, 360, 20, -1)
        for centre, angle in (((100, 100), 0), ((108, 95), degrees))
    )
    model, work, settings = BlobModel.one(), BlobWindow.one(), as_record(BlobSettings())
    assert fit_blob_model(model, picture_of(read(first)), pose_of(Box(70, 93, 61, 15)), 0.0, settings, work) > 0.9
    assert blobs_near(model, picture_of(read(second)), 100.0, 100.0, False, settings, work) == 1
    assert (work.blobs[0].box.x, work.blobs[0].box.y) == pytest.approx((108.5, 95.5), abs=1.5)
    assert np.degrees(work.blobs[0].axis) == pytest.approx(degrees, abs=3)


def test_a_busy_background_has_no_blob_model():
    image, box = np.random.default_rng(0).integers(256, size=(200, 200), dtype=np.uint8), pose_of(Box(80, 80, 40, 40))
    settings = as_record(BlobSettings())
    assert not fit_blob_model(BlobModel.one(), picture_of(read(image)), box, 0.0, settings, BlobWindow.one())


@pytest.mark.parametrize("factor", [0.9, 1.08])
def test_the_scene_measures_a_zoom(factor):
    warp = cv2.getRotationMatrix2D((140, 110), 0, factor)
    scene = after(SMOOTH, cv2.warpAffine(SMOOTH, warp, SMOOTH.shape[1::-1], borderMode=cv2.BORDER_REFLECT))
    assert scene.zoom == pytest.approx(factor, abs=0.015) and not scene.relit
    assert (scene.zoom * 140 + scene.shift_x, scene.zoom * 110 + scene.shift_y) == pytest.approx((140, 110), abs=2)


@given(st.integers(-60, 60), st.integers(-40, 40))
def test_the_scene_measures_a_shift(across, down):
    scene = after(SMOOTH, np.roll(SMOOTH, (down, across), (0, 1)))
    assert (scene.shift_x, scene.shift_y) == pytest.approx((across, down), abs=2) and not scene.cut


def test_the_scene_tells_stillness_new_light_and_a_cut_apart():
    later = SMOOTH.copy(), SMOOTH // 2, 255 - SMOOTH // 2
    flags = [(scene.still, scene.relit, scene.cut) for scene in (after(SMOOTH, image) for image in later)]
    assert np.array_equal(flags, np.eye(3))


def test_the_background_knows_what_has_always_been_there_but_not_under_a_box(draw):
    image, box = draw((100, 100)), pose_of(Box(80, 80, 40, 40))
    background, elsewhere, moved = after(image).background, pose_of(Box(280, 80, 40, 40)), draw((300, 100))
    for _ in range(20):
        keep_background(background, picture_of(read(image)), np.array([[80, 80, 40, 40]]) / background.step)
    assert sameness(background, picture_of(read(image)), elsewhere, 40.0) > 0.95
    assert sameness(background, picture_of(read(image)), box, 40.0) < 0.1
    assert sameness(background, picture_of(read(moved)), elsewhere, 40.0) < 0.4
    forget_background(background, elsewhere)
    assert sameness(background, picture_of(read(image)), elsewhere, 40.0) < 0.01


@given(boxes, boxes, st.floats(0, 1))
def test_cover_and_contact_are_the_boxes_overlaps(own, other, sureness):
    presences = Presence.many(2)
    for presence, box, nearness in zip(presences, (own, other), (0, 1), strict=True):
        set_pose(presence.box, pose_of(box))
        presence.sureness, presence.nearness = sureness, nearness
    assert overlap_of(pose_of(own), pose_of(other)) == pytest.approx(iou(own, other), abs=1e-9)
    assert contact(pose_of(own), presences, 0) == pytest.approx(sureness * iou(own, other), abs=1e-9)
    assert covered_share(pose_of(own), presences, 0) == pytest.approx(sureness * share_inside(own, other), abs=1e-9)
    assert covered_share(pose_of(other), presences, 1) == 0


@given(boxes, boxes, *[st.floats(-9, 9)] * 4)
def test_a_box_is_carried_as_far_as_it_lies_on_another_and_makes_its_step(own, other, x, y, other_x, other_y):
    presences, step, other_step = Presence.many(2), np.array((x, y)), np.array((other_x, other_y))
    set_pose(presences[1].box, pose_of(other))
    presences[1].sureness, presences[1].step_x, presences[1].step_y = 1.0, other_x, other_y
    noise = 0.02**2 * own.w * own.h
    alike = 1 - (np.sum((step - other_step) ** 2) + noise) / (step @ step + other_step @ other_step + noise)
    expected = share_inside(own, other) * max(alike, 0)
    assert carried_share(pose_of(own), x, y, presences, 0) == pytest.approx(expected, abs=1e-9)
