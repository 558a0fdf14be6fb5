import numpy as np
import pytest

from sketchtrack.metric import ITML, LEGO, POLA, RCA, SML, TRI, BiGL, FrequentDirections

pytest.importorskip("sklearn")

from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer
from sklearn.utils.estimator_checks import check_estimator


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("build", [SML, POLA, LEGO, ITML, TRI, RCA, FrequentDirections])
def test_scikit_learns_own_checks(build):
    check_estimator(build())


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
