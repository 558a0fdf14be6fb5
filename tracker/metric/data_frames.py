"""scikit-learn's conventions for data frames: named features in, and frames out on request."""

import importlib
import sys
import warnings
from typing import Any

import numpy as np

OUTPUTS = ("default", "pandas", "polars")
_NAMES_SHOWN = 5


def feature_names(X: Any) -> np.ndarray | None:
    """A data frame's column names, if they are all text."""
    names = list(getattr(X, "columns", ()))
    return np.array(names, object) if names and all(isinstance(name, str) for name in names) else None


def check_feature_names(X: Any, fitted: np.ndarray | None, owner: str) -> None:
    """The wording is scikit-learn's, since its checks, and its users' warning filters, match it."""
    given = feature_names(X)
    if given is None and fitted is not None:
        warnings.warn(f"X does not have valid feature names, but {owner} was fitted with feature names", stacklevel=4)
    elif given is not None and fitted is None:
        warnings.warn(f"X has feature names, but {owner} was fitted without feature names", stacklevel=4)
    elif given is not None and fitted is not None and list(given) != list(fitted):
        lines = []
        for title, names in (
            ("unseen at fit time", set(given) - set(fitted)),
            ("seen at fit time, yet now missing", set(fitted) - set(given)),
        ):
            if names:
                shown = [*sorted(names)[:_NAMES_SHOWN], *["..."] * (len(names) > _NAMES_SHOWN)]
                lines += [f"Feature names {title}:", *(f"- {name}" for name in shown)]
        lines = lines or ["Feature names must be in the same order as they were in fit."]
        raise ValueError("\n".join(["The feature names should match those that were passed during fit.", *lines, ""]))


def configured_output() -> str:
    """What `sklearn.set_config(transform_output=...)` asks for."""
    sklearn = sys.modules.get("sklearn")
    return sklearn.get_config()["transform_output"] if sklearn else "default"


def as_data_frame(rows: np.ndarray, names: np.ndarray, library: str, X: Any) -> Any:
    """A pandas frame keeps the index of X."""
    frames = importlib.import_module(library)
    if library == "polars":
        return frames.DataFrame(rows, schema=list(names), orient="row")
    return frames.DataFrame(rows, index=X.index if isinstance(X, frames.DataFrame) else None, columns=names)
