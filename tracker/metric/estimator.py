"""What all the estimators share: scikit-learn's conventions, without its import, and saving."""

import inspect
import sys
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from sketchtrack.metric.archive import File, write_archive
from sketchtrack.metric.data_frames import OUTPUTS, as_data_frame, check_feature_names, configured_output, feature_names
from sketchtrack.metric.inputs import checked_rows
from sketchtrack.options import check_choice


class NotFittedError(ValueError, AttributeError):
    """The estimator was used before it had learned anything. Where scikit-learn is in use, it is its error too."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _not_fitted, self.args


def _not_fitted(*arguments: object) -> NotFittedError:
    theirs = sys.modules.get("sklearn.exceptions")  # whoever catches theirs has imported it
    return (_also(theirs.NotFittedError) if theirs else NotFittedError)(*arguments)


@cache
def _also(theirs: type) -> type[NotFittedError]:
    return type(NotFittedError.__name__, (NotFittedError, theirs), {"__module__": __name__})


def signed(directions: np.ndarray) -> np.ndarray:
    """Each row with its largest entry positive, since an eigenvector's own sign is arbitrary."""
    return directions * np.sign(np.take_along_axis(directions, np.abs(directions).argmax(1)[:, None], 1))


class Estimator:
    """A linear map of rows, learned by `fit`. Options are stored as given, and checked when fitting."""

    n_features_in_: int
    feature_names_in_: np.ndarray  # only after fitting on a data frame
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

    def transform(self, X: ArrayLike) -> Any:
        """Rows between which Euclidean distance is the learned distance.

        Args:
            X: Samples like those it was fitted on. A data frame must have the same columns, in the same order.
        """
        self._check_fitted()
        rows = self._transform(X)
        output = getattr(self, "_sklearn_output_config", {}).get("transform") or configured_output()
        return rows if output == "default" else as_data_frame(rows, self.get_feature_names_out(), output, X)

    def fit_transform(self, X: ArrayLike, y: Any = None) -> Any:
        """`fit` on samples `X` with labels `y`, then `transform` of the same samples."""
        return self.fit(X, y).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` gives: "default" for an array, "pandas" or "polars". None changes nothing."""
        if transform is not None:
            check_choice("transform", transform, OUTPUTS)
            self._sklearn_output_config = {"transform": transform}  # under this name, `clone` keeps it
        return self

    def save(self, file: File) -> None:
        """Write the fitted metric to `file`, a path or a binary file, as an .npz that `load` reads."""
        self._check_fitted()
        names = {} if self._names is None else {"feature_names": self._names.astype(str)}
        write_archive(file, type(self).__name__, self.get_params(), self._stored() | names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options by name. `deep` is scikit-learn's, and changes nothing here."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change options, for the next `fit`."""
        known = self.get_params()
        for name in params:
            if name not in known:
                raise ValueError(f"unknown option {name!r}; {type(self).__name__} takes {', '.join(known)}")
        vars(self).update(params)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names for the columns of `transform`. `input_features`, if given, must be those that it was fitted on."""
        self._check_fitted()
        if input_features is not None:
            if self._names is not None and list(input_features) != list(self._names):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                expected = f"length equal to number of features ({self.n_features_in_})"
                raise ValueError(f"input_features should have {expected}, got {len(input_features)}")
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
            raise _not_fitted(f"this {type(self).__name__} is not fitted yet; call fit first")

    @property
    def _names(self) -> np.ndarray | None:
        return getattr(self, "feature_names_in_", None)

    def _named_after(self, X: Any) -> Self:
        """The last step of every fresh fit."""
        vars(self).pop("feature_names_in_", None)
        if (names := feature_names(X)) is not None:
            self.feature_names_in_ = names
        return self

    def _transform(self, X: ArrayLike) -> np.ndarray:
        components = self.components_
        rows = self._matching_rows(X)
        return rows @ components.T.astype(rows.dtype, copy=False)

    def _matching_rows(self, X: ArrayLike, dtype: DTypeLike | None = None) -> np.ndarray:
        check_feature_names(X, self._names, type(self).__name__)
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
