"""The Frequent Directions sketch as an estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.metric.estimator import Estimator, signed
from sketchtrack.metric.inputs import checked_rows
from sketchtrack.metric.online.sketch import Sketch
from sketchtrack.options import check_integer


class FrequentDirections(Estimator):
    """Keeps `sketch_length` rows B for a stream A, with BᵀB close to AᵀA (Liberty 2013). Rows are not centred.

    n_components: how many of the strongest directions `transform` projects on; by default all that survive a shrink.
    forgetting: each new row multiplies the weight of earlier ones by 1 − forgetting.
    """

    _needs_labels = False

    def __init__(self, sketch_length: int = 20, *, n_components: int | None = None, forgetting: float = 0.0) -> None:
        self.sketch_length = sketch_length
        self.n_components = n_components
        self.forgetting = forgetting

    @property
    def sketch_(self) -> np.ndarray:
        """B, (sketch_length, features). Rows not yet in use are zero."""
        self._check_fitted()
        return self._sketch.buffer.copy()

    @property
    def error_(self) -> float:
        """A bound on ‖AᵀA − BᵀB‖₂, itself at most ‖A‖²_F / ⌊sketch_length / 2⌋."""
        self._check_fitted()
        return self._sketch.error

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Start afresh on rows (n, d)."""
        rows = checked_rows(X)
        self._start(rows.shape[1])
        self._sketch.add(rows)
        return self._named_after(X)

    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Add rows (n, d) to the stream."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        self._sketch.add(self._matching_rows(X))
        return self

    def _start(self, dims: int) -> None:
        sketch = Sketch(self.sketch_length, dims, self.forgetting)
        if self.n_components is not None:
            check_integer("n_components", self.n_components, 1, min(self.sketch_length, dims))
        self._sketch, self.n_features_in_ = sketch, dims

    def _components(self) -> np.ndarray:
        buffer = self._sketch.buffer
        return signed(np.linalg.svd(buffer, full_matrices=False)[2][: self.n_components or len(buffer) // 2 - 1])

    def _stored(self) -> dict[str, np.ndarray]:
        sketch = self._sketch
        return {"components": self.components_, "sketch": sketch.rows, "error": np.array(sketch.error)}

    def _restore(self, arrays: dict[str, np.ndarray]) -> None:
        rows = checked_rows(arrays["sketch"])
        self._start(rows.shape[1])
        if len(rows) >= self.sketch_length:
            raise ValueError(f"a sketch of length {self.sketch_length} cannot hold {len(rows)} rows")
        self._sketch.buffer[: len(rows)] = rows
        self._sketch.filled, self._sketch.error = len(rows), float(arrays["error"])
