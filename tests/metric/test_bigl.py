import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import pdist

from sketchtrack.eval.papers.neighbours import correct_neighbours
from sketchtrack.metric import BiGL

LABELS = np.arange(60) % 6


def images(fine_detail_tells):
    """Six classes that differ in fine detail under changing light, or in coarse shape under noise."""
    random = np.random.default_rng(0)
    fine = random.normal(size=(60, 33, 33))
    coarse = 20 * gaussian_filter(random.normal(size=fine.shape), (0, 4, 4))
    return fine[LABELS] + 5 * coarse if fine_detail_tells else coarse[LABELS] + fine


def correct(rows):
    return correct_neighbours(rows.reshape(len(rows), -1), LABELS, 1)[0]


@pytest.mark.parametrize("use_dissimilar", [False, True])
@pytest.mark.parametrize("fine_detail_tells", [False, True])
def test_it_keeps_whichever_scale_tells_the_classes_apart(fine_detail_tells, use_dissimilar):
    rows = BiGL(use_dissimilar=use_dissimilar).fit_transform(images(fine_detail_tells), LABELS)
    assert rows.shape == (60, 150)
    assert correct(rows) > 95 and correct(images(True)) < 50


def test_components_are_the_same_map_on_flattened_images():
    stack = images(True)[:, :20, :31]
    model = BiGL(global_dims=9).fit(stack, LABELS)
    rows = stack.reshape(60, -1)
    np.testing.assert_allclose(pdist(model.transform(stack)), pdist(rows @ model.components_.T))
    np.testing.assert_array_equal(model.transform(rows), model.transform(stack))


def test_flat_pairs_give_a_finite_metric():
    assert np.isfinite(BiGL().fit_pairs(np.ones((1, 2, 33, 33))).components_).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.fit_pairs(np.ones((4, 3, 33, 33))), r"\(n, 2, height, width\)"),
        (lambda model: model.fit_pairs(np.full((4, 2, 33, 33), np.nan)), "NaN"),
        (lambda model: model.fit_pairs(np.ones((4, 2, 33, 33)), np.ones((4, 2, 30, 33))), r"\(30, 33\)"),
        (lambda model: model.fit_pairs(np.ones((4, 2, 9, 9))), "global_dims"),
        (lambda model: model.fit(images(True), 0 * LABELS), "only 1 class"),
        (lambda model: model.fit(images(True), np.arange(60)), "no similar pairs"),
        (lambda model: model.transform(np.ones((4, 30, 33))), r"\(n, 33, 33\)"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, cause):
    model = BiGL().fit(images(True), LABELS)
    before = model.components_
    with pytest.raises(ValueError, match=cause):
        call(model)
    np.testing.assert_array_equal(model.components_, before)
