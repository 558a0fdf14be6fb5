"""The saved-metric format: an .npz of plain arrays, described in docs/metric-learning.md."""

import json
from typing import Any

import numpy as np

from sketchtrack.npz import File, read_npz, write_npz

FORMAT_VERSION = 1


def write_archive(file: File, kind: str, params: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """A path is used as given, and holds either its old content or all of the new."""
    text = json.dumps(params, default=lambda value: np.asarray(value).tolist())
    write_npz(file, {"format_version": FORMAT_VERSION, "estimator": kind, "params": text, **arrays})


def read_archive(file: File) -> tuple[str, dict[str, Any], dict[str, np.ndarray]]:
    """The estimator's name, its options and its arrays."""
    arrays = read_npz(file)
    try:
        version = int(arrays.pop("format_version"))
        if version == FORMAT_VERSION:
            return str(arrays.pop("estimator")), dict(json.loads(str(arrays.pop("params")))), arrays
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{file} is not a saved metric") from None
    raise ValueError(f"{file} has format version {version}, but this release reads {FORMAT_VERSION}; upgrade it")
