import pickle
import subprocess
import sys

import numpy as np
import pytest

from sketchtrack.metric import ITML, LEGO, POLA, RCA, SML, TRI, BiGL, FrequentDirections, NotFittedError, load

pytest.importorskip("sklearn")

from sklearn import exceptions
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import check_estimator


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("build", [SML, POLA, LEGO, ITML, TRI, RCA, FrequentDirections])
def test_scikit_learns_own_checks(build):
    check_estimator(build())


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("build", [SML, LEGO, RCA, FrequentDirections])
@pytest.mark.parametrize(
    "check",
    [
        "dataframe_column_names_consistency",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
        "set_output_transform_pandas",
        "global_output_transform_pandas",
    ],
)
def test_scikit_learns_checks_on_data_frames(build, check):
    getattr(estimator_checks, f"check_{check}")(build.__name__, build())


def test_names_are_saved_and_frames_come_out_of_a_cloned_pipeline(tmp_path):
    X, y = load_digits(n_class=3, return_X_y=True, as_frame=True)
    pipeline = clone(make_pipeline(BiGL(2, 1, 2, image_shape=(8, 8))).set_output(transform="pandas"))
    assert list(pipeline.fit_transform(X, y).columns) == ["bigl0", "bigl1"]
    pipeline[0].save(tmp_path / "metric.npz")
    with pytest.raises(ValueError, match="same order"):
        load(tmp_path / "metric.npz").transform(X[X.columns[::-1]])
    assert not hasattr(pipeline[0].fit(X.to_numpy(), y), "feature_names_in_")


def test_either_not_fitted_error_catches_ours_which_needs_no_scikit_learn():
    with pytest.raises(exceptions.NotFittedError) as caught:
        SML().transform([[1.0]])
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), NotFittedError)
    program = (
        "import sys, sketchtrack.metric as m; assert not hasattr(m.SML(), 'metric_'); print('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.parametrize("kept", [None, 2])
def test_the_manuals_recipe_beats_plain_neighbours_on_unscaled_data(kept):
    X, y = load_wine(return_X_y=True)
    plain = make_pipeline(StandardScaler(), KNeighborsClassifier(1))
    learned = make_pipeline(StandardScaler(), Normalizer(), SML(n_components=kept), KNeighborsClassifier(1))
    assert cross_val_score(learned, X, y).mean() > cross_val_score(plain, X, y).mean()


def test_n_components_gives_the_nearest_metric_of_that_rank(tmp_path):
    X, y = load_iris(return_X_y=True)
    SML("lego", n_components=2).fit(X / 8, y).save(tmp_path / "metric.npz")
    u, values, v = np.linalg.svd(SML("lego").fit(X / 8, y).metric_)
    np.testing.assert_allclose(load(tmp_path / "metric.npz").metric_, u[:, :2] * values[:2] @ v[:2], atol=1e-12)
    assert load(tmp_path / "metric.npz").transform(X).shape == (150, 2)
    with pytest.raises(ValueError, match="n_components"):
        SML(n_components=5).partial_fit(X, y)


def test_a_grid_search_over_a_pipeline():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(Normalizer(), SML(), KNeighborsClassifier(1))
    grid = {"sml__learner": ["pola", "lego", "itml", "tri"], "sml__centres": ["sketched", "mean"]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, np.array(["a", "b", "c"])[y])
    scores = search.cv_results_["mean_test_score"]
    assert scores.min() > 0.9 and len(set(scores)) > 1
    assert search.predict(X[:1]) == ["a"]


def test_bigl_in_a_grid_search_on_flattened_images():
    X, y = load_digits(n_class=3, return_X_y=True)
    pipeline = make_pipeline(BiGL(2, 2, image_shape=(8, 8)), KNeighborsClassifier(1))
    search = GridSearchCV(pipeline, {"bigl__global_dims": [1, 12]}, cv=3, error_score="raise").fit(X, y)
    assert search.best_params_ == {"bigl__global_dims": 12} and search.best_score_ > 0.9
