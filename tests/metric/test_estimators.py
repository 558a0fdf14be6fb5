import pickle
import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from sketchtrack.metric import ITML, LEGO, POLA, RCA, SML, TRI, FrequentDirections, NotFittedError
from sketchtrack.metric.online.learners import LEARNERS

STREAMING = [*(partial(SML, name) for name in LEARNERS), POLA, LEGO, ITML, TRI]
SUPERVISED = [*STREAMING, RCA]


def each(builders):
    return pytest.mark.parametrize("build", builders, ids=lambda build: repr(build()))


def labelled(count=300, seed=0):
    """Three classes that differ along the first feature, which five others drown."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % 3
    return np.c_[0.4 * y + random.normal(1, 0.05, count), random.normal(0, 0.4, (count, 5))], y


def emphasis(model):
    """The weight of the telling feature against that of the others."""
    weights = model.metric_.diagonal()
    return weights[0] / weights[1:].mean()


@each(SUPERVISED)
def test_it_learns_which_feature_tells_and_transform_gives_that_distance(build):
    X, y = labelled()
    given = X.copy()
    model = build().fit(X, y)
    assert emphasis(model) > 2
    np.testing.assert_allclose(pdist(model.transform(X[:20])), pdist(X[:20], "mahalanobis", VI=model.metric_))
    np.testing.assert_array_equal(X, given)


@pytest.mark.parametrize("centres", ["sketched", "mean", "random"])
def test_each_kind_of_centre_learns(centres):
    assert emphasis(SML(centres=centres).fit(*labelled())) > 2


@pytest.mark.parametrize("names", [["b", "a", "c"], [-1, 10**12, 0.5], [("x", 1), "1", 1]])
def test_labels_may_be_anything(names):
    X, y = labelled()
    np.testing.assert_array_equal(SML().fit(X, [names[number] for number in y]).metric_, SML().fit(X, y).metric_)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("batch", [1, 77])
def test_a_stream_in_any_batches_equals_one_fit(learner, batch):
    X, y = labelled(620)
    y[560:] += 3  # classes that turn up late
    model = SML(learner)
    for start in range(0, len(X), batch):
        model.partial_fit(X[start : start + batch], y[start : start + batch])
    np.testing.assert_allclose(model.metric_, SML(learner, shuffle=False).fit(X, y).metric_, atol=1e-7)


@each(STREAMING)
def test_a_pickled_stream_goes_on_alike(build):
    model = build().partial_fit(*labelled(600))
    before, twin = model.metric_, pickle.loads(pickle.dumps(model))
    more = labelled(seed=1)
    np.testing.assert_array_equal(model.partial_fit(*more).metric_, twin.partial_fit(*more).metric_)
    assert not np.array_equal(model.metric_, before)


@each([SML, LEGO, FrequentDirections])
def test_memory_does_not_grow_with_the_stream(build):
    X, y = labelled(600)
    model, held = build().partial_fit(X, y), []
    tracemalloc.start()
    try:
        for batches in (3, 30):
            for _ in range(batches):
                model.partial_fit(X, y)
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[1] - held[0] < 3 * X.nbytes


@pytest.mark.parametrize("build", [POLA, LEGO, ITML, TRI, RCA])
def test_learning_from_given_tuples(build):
    X, _ = labelled()
    triplets = np.stack((X[:-3], X[3:], X[1:-2]), 1)
    similar, dissimilar = triplets[:, :2], triplets[:, ::2]
    if build is TRI:
        model = TRI().fit_triplets(triplets)
    else:
        model = RCA().fit_pairs(similar) if build is RCA else build().fit_pairs(similar, dissimilar)
    assert emphasis(model) > 2


@each(SUPERVISED)
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X, y: (np.where(X[7, 2] == X, np.nan, X), y), r"NaN.*\[7, 2\]"),
        (lambda X, y: (X[:, 0], y), "shape"),
        (lambda X, y: (X, y[1:]), "300 samples, but y has 299"),
        (lambda X, y: (X, 0 * y), "only 1 class"),
        (lambda X, y: (X, np.where(y, y, np.nan)), "missing label"),
        (lambda X, y: (X * 1e200, y), "rescale"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(build, spoil, cause):
    model = build().fit(*labelled())
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=cause):
        model.fit(*spoil(*labelled()))
    assert pickle.dumps(model) == before


@each([SML, LEGO, FrequentDirections])
@pytest.mark.parametrize("count", [100, 600])
def test_a_bad_batch_changes_nothing(build, count):
    X, y = labelled(count)
    model = build().partial_fit(X, y)
    before = pickle.dumps(model)
    for batch, cause in ((X[:, 1:], "5 features, but .* expecting 6"), (np.r_[X[1:], [[np.inf] * 6]], "infinity")):
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(batch, y + 5)
    assert pickle.dumps(model) == before


def test_a_stream_of_one_class_has_no_metric_until_another_comes():
    X, y = labelled()
    model = SML().partial_fit(X[y == 0], y[y == 0])
    with pytest.raises(ValueError, match="only 1 class"):
        model.transform(X)
    assert model.partial_fit(X, y).transform(X).shape == X.shape


@pytest.mark.parametrize(
    "options", [{"learner": "svm"}, {"centres": "median"}, {"sketch_length": 2}, {"step": -1}, {"seed": 0.5}]
)
def test_bad_options_are_quoted(options):
    with pytest.raises(ValueError, match=str(*options.values())):
        SML(**options).fit(*labelled())


@each([SML, POLA, RCA, FrequentDirections])
def test_use_before_fitting(build):
    with pytest.raises(NotFittedError):
        build().transform(np.ones((2, 2)))


def test_rca_is_the_inverse_of_the_covariance_within_classes():
    X, y = labelled()
    within = np.mean([np.cov(X[y == number].T, bias=True) for number in range(3)], 0)
    np.testing.assert_allclose(RCA().fit(X, y).metric_, np.linalg.inv(within), atol=1e-9)
    (kept,) = RCA(1).fit(X, y).components_
    assert abs(kept[0]) > 0.99 * np.linalg.norm(kept)


def test_rca_with_fewer_pairs_than_features_takes_a_ridge():
    pairs = np.random.default_rng(0).normal(size=(3, 2, 8))
    z = pairs[:, 0] - pairs[:, 1]
    within = z.T @ z / 12
    expected = np.linalg.inv(within + 0.1 * np.trace(within) / 8 * np.eye(8))
    np.testing.assert_allclose(RCA().fit_pairs(pairs).metric_, expected, atol=1e-9)
    with pytest.raises(ValueError, match="3 of 8 directions"):
        RCA(ridge=0).fit_pairs(pairs)


def test_frequent_directions_finds_the_strongest_direction_within_its_bound():
    X, _ = labelled()
    model = FrequentDirections(6, n_components=1)
    for batch in np.array_split(X, 7):
        model.partial_fit(batch)
    assert np.linalg.norm(X.T @ X - model.sketch_.T @ model.sketch_, 2) <= model.error_ + 1e-9 <= (X**2).sum() / 3
    assert abs(model.components_[0] @ np.linalg.svd(X)[2][0]) > 0.99


def test_it_works_without_scikit_learn():
    script = """
import sys
sys.modules["sklearn"] = None
from sketchtrack.metric import SML
print(SML("lego").fit_transform([[0, 1], [1, 0], [1, 1]], ["a", "b", "b"]).shape)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "(3, 2)"
