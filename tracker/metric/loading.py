"""From a saved metric back to its estimator."""

from sketchtrack.metric.archive import File, read_archive
from sketchtrack.metric.bigl import BiGL
from sketchtrack.metric.estimator import Estimator
from sketchtrack.metric.frequent_directions import FrequentDirections
from sketchtrack.metric.plain import ITML, LEGO, POLA, TRI
from sketchtrack.metric.rca import RCA
from sketchtrack.metric.sml import SML

_ESTIMATORS = {kind.__name__: kind for kind in (SML, POLA, LEGO, ITML, TRI, BiGL, RCA, FrequentDirections)}


def load(file: File) -> Estimator:
    """The estimator that `save` wrote to `file`, a path or a binary file. Nothing is unpickled."""
    kind, params, arrays = read_archive(file)
    try:
        estimator = _ESTIMATORS[kind]().set_params(**params)
        estimator._restore(arrays)
        if "feature_names" in arrays:
            estimator.feature_names_in_ = arrays["feature_names"].astype(object).reshape(estimator.n_features_in_)
    except KeyError as name:
        raise ValueError(f"{file} is not a saved metric that this release can read: there is no {name}") from None
    except (TypeError, ValueError) as fault:
        raise ValueError(f"{file} is damaged: {fault}") from None
    return estimator
