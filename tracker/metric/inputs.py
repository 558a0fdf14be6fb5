"""Checks on the samples and labels that users give the estimators. The wording follows scikit-learn's."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

MAX_FEATURES = 16_384  # a metric is a features × features matrix: 2 GB at this limit
# The update rules raise distances to high powers, which must stay within range.
_LARGEST = {np.dtype(np.float32): 1e9, np.dtype(np.float64): 1e30}


class NotNumbersError(ValueError, TypeError):
    """A ValueError like all our bad arguments, and the TypeError that scikit-learn expects."""


def checked_array(values: Any, name: str, dtype: DTypeLike | None = None) -> np.ndarray:
    """Finite floats. Unless `dtype` says otherwise, float32 stays so and all else becomes float64."""
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is sparse, which is not supported; pass {name}.toarray()")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "OSU":
            array = array.astype(float)
    except (ValueError, TypeError) as fault:
        raise NotNumbersError(f"{name} must be an array of numbers: {fault}") from None
    if array.dtype.kind not in "biuf":
        cause = "Complex data not supported" if array.dtype.kind == "c" else f"not {array.dtype}"
        raise ValueError(f"{name} must hold real numbers: {cause}")
    dtype = np.dtype(dtype or (np.float32 if array.dtype == np.float32 else np.float64))
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values; fill them in or drop their rows")
    largest = max(float(array.max()), -float(array.min())) if array.size else 0.0
    if not np.isfinite(largest):
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name} holds NaN or infinity, first at index {place}")
    if largest > _LARGEST[dtype]:
        raise ValueError(f"{name} holds {largest:g}, past the limit of {_LARGEST[dtype]:g} for {dtype}; rescale it")
    return np.ascontiguousarray(array, dtype) if array.ndim else array


def checked_rows(values: Any, dtype: DTypeLike | None = None) -> np.ndarray:
    rows = checked_array(values, "X", dtype)
    if rows.ndim != 2:
        raise ValueError(f"X must have shape (samples, features), not {rows.shape}. Reshape your data")
    if not rows.size:
        missing = "feature(s)" if len(rows) else "sample(s)"
        raise ValueError(f"X has 0 {missing} (shape={rows.shape}) while a minimum of 1 is required.")
    check_feature_count(rows.shape[1])
    return rows


def checked_tuples(values: Any, name: str, size: int, *axes: str) -> np.ndarray:
    """Pairs or triplets: an array (n, size, *axes)."""
    tuples = checked_array(values, name)
    if tuples.ndim != 2 + len(axes) or tuples.shape[1] != size or not tuples.size:
        raise ValueError(f"{name} must have shape (n, {size}, {', '.join(axes)}) and not be empty, not {tuples.shape}")
    if len(axes) == 1:
        check_feature_count(tuples.shape[2])
    return tuples


def check_feature_count(count: int) -> None:
    if count > MAX_FEATURES:
        raise ValueError(f"{count} features are past the limit of {MAX_FEATURES}; reduce them first, with PCA say")


def number_labels(labels: Any, count: int, known: dict[Hashable, int]) -> tuple[np.ndarray, dict[Hashable, int]]:
    """Class numbers for `count` labels, and a copy of `known` with new labels numbered in order of appearance."""
    if labels is None:
        raise ValueError("this estimator requires y to be passed, but the target y is None")
    if not isinstance(labels, list | tuple):  # NumPy would turn a mixed list into strings
        array = np.asarray(labels)
        if array.ndim != 1 and array.shape[1:] != (1,):
            raise ValueError(f"y must have shape (samples,), not {array.shape}")
        labels = array.ravel().tolist()
    if len(labels) != count:
        raise ValueError(f"X has {count} samples, but y has {len(labels)} labels")
    numbers = dict(known)
    try:
        classes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
        is_missing = any(label is None or label != label for label in numbers)
    except TypeError as fault:
        raise ValueError(f"y must hold labels such as numbers or strings, with none missing: {fault}") from None
    if is_missing:
        raise ValueError("y holds a missing label (NaN or None)")
    return classes, numbers


def check_two_classes(numbers: dict[Hashable, int]) -> None:
    if len(numbers) < 2:
        raise ValueError(f"a metric needs at least two classes, but y has only 1 class, {next(iter(numbers))!r}")
