"""What all the estimators share: scikit-learn's conventions, without its import, and saving."""

import inspect
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sketchtrack.metric.archive import File, write_archive
from sketchtrack.metric.inputs import checked_rows


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before it had learned anything."""


class Estimator:
    """A linear map of rows, learned by `fit`. Options are stored as given, and checked when fitting."""

    n_features_in_: int
    _needs_labels: ClassVar[bool] = True

    @property
    def components_(self) -> np.ndarray:
        """L (outputs, features): `transform` gives X Lᵀ."""
        self._check_fitted()
        return self._components()

    @property
    def metric_(self) -> np.ndarray:
        """M = LᵀL: the learned squared distance is (a − b)ᵀM(a − b)."""
        return self.components_.T @ self.components_

    def fit(self, X: ArrayLike, y: Any) -> Self:
        raise NotImplementedError

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Rows between which Euclidean distance is the learned distance."""
        components = self.components_
        rows = self._matching_rows(X)
        return rows @ components.T.astype(rows.dtype, copy=False)

    def fit_transform(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        return self.fit(X, y).transform(X)

    def save(self, file: File) -> None:
        """Write the fitted metric as an .npz that `sketchtrack.metric.load` reads."""
        self._check_fitted()
        write_archive(file, type(self).__name__, self.get_params(), self._stored())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        for name in params:
            if name not in known:
                raise ValueError(f"unknown option {name!r}; {type(self).__name__} takes {', '.join(known)}")
        vars(self).update(params)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{index}" for index in range(len(self.components_))], object)

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        shown = {name: repr(value) for name, value in self.get_params().items()}
        changed = [f"{name}={text}" for name, text in shown.items() if text != repr(defaults[name].default)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # only scikit-learn calls this

        return Tags(None, TargetTags(required=self._needs_labels), TransformerTags(["float64", "float32"]))

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _matching_rows(self, X: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
        rows = checked_rows(X, dtype)
        if rows.shape[1] != self.n_features_in_:
            expected = f"{type(self).__name__} is expecting {self.n_features_in_} features as input"
            raise ValueError(f"X has {rows.shape[1]} features, but {expected}")
        return rows

    def _components(self) -> np.ndarray:
        return self._map

    def _set_components(self, components: np.ndarray) -> None:
        self._map, self.n_features_in_ = components, components.shape[1]

    def _stored(self) -> dict[str, np.ndarray]:
        """The arrays of the saved format, from which `_restore` makes a fitted estimator."""
        return {"components": self.components_}

    def _restore(self, arrays: dict[str, np.ndarray]) -> None:
        self._set_components(checked_rows(arrays["components"]))
