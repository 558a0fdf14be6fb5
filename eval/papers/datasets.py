"""Labelled data sets: a text table with one sample a row, or an .npz that holds X and y."""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sketchtrack.metric.inputs import check_two_classes, checked_array, number_labels
from sketchtrack.npz import read_npz
from sketchtrack.sequences.text_table import Table, read_table

_TABLE_SUFFIXES = (".csv", ".tsv")
_MIN_SAMPLES = 10


@dataclass(frozen=True)
class Dataset:
    path: Path
    samples: np.ndarray  # (n, features), or (n, H, W) for images
    classes: np.ndarray  # numbers into `labels`
    labels: list[str]

    @property
    def name(self) -> str:
        return self.path.stem


def data_key(path: Path) -> str:
    """A file's name as the papers' figures are keyed: Waveform-Noise.CSV is waveform_noise."""
    return re.sub(r"[\s-]", "_", path.stem.casefold())


def find_data(paths: Sequence[Path], skip: Collection[str] = (), tables: bool = True) -> list[Path]:
    """Files stand for themselves. A folder stands for the data sets in it, or in its `classify` folder."""
    suffixes = (".npz", *_TABLE_SUFFIXES) if tables else (".npz",)
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        folder = path / "classify" if (path / "classify").is_dir() else path
        files = [file for file in sorted(folder.iterdir()) if file.suffix.lower() in suffixes and file.is_file()]
        files = [file for file in files if not file.name.startswith((".", "~$")) and data_key(file) not in skip]
        if not files:
            raise ValueError(f"{folder} holds no data set for this experiment ({', '.join(suffixes)})")
        found += files
    return list(dict.fromkeys(found))


def read_dataset(path: Path, label: str | None = None) -> Dataset:
    """`label` names or numbers (from 1) a table's label column. By default it is `label`, `class` or the last."""
    values, labels = _from_npz(path) if path.suffix.lower() == ".npz" else _from_table(path, label)
    try:
        samples = checked_array(values, "X", np.float32 if values.dtype == np.uint8 else np.float64)
        if samples.ndim not in (2, 3) or not samples.size:
            raise ValueError(f"X must have shape (n, features) or (n, H, W), not {samples.shape}")
        if len(samples) < _MIN_SAMPLES:
            raise ValueError(f"there are {len(samples)} samples, and an experiment needs at least {_MIN_SAMPLES}")
        classes, numbers = number_labels(labels, len(samples), {})
        check_two_classes(numbers)
        if 2 * len(numbers) > len(samples):
            raise ValueError(f"{len(samples)} samples have {len(numbers)} different labels; are these the labels?")
    except ValueError as fault:
        raise ValueError(f"{path}: {fault}") from None
    names = [str(name) for name in numbers]
    if alone := [repr(names[number]) for number in np.flatnonzero(np.bincount(classes) == 1)]:
        warnings.warn(f"{path}: only one sample has the label {', '.join(alone):.200}; is it misspelt?", stacklevel=1)
    return Dataset(path, samples, classes, names)


def unit_length(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)


def _from_npz(path: Path) -> tuple[np.ndarray, np.ndarray]:
    arrays = {name.lower(): array for name, array in read_npz(path).items()}
    if not {"x", "y"} <= arrays.keys():
        raise ValueError(f"{path} must hold arrays named X and y, but has {', '.join(arrays) or 'none'}")
    return arrays["x"], arrays["y"]


def _from_table(path: Path, label: str | None) -> tuple[np.ndarray, list[str]]:
    table = read_table(path)
    if table.width < 2 or not table.rows:
        raise ValueError(f"{path} needs rows of at least one feature and a label")
    column = _label_column(table, label)
    features = [index for index in range(table.width) if index != column]
    if table.header and not table.header[0].strip() and len(features) > 1 and column:
        del features[0]  # the unnamed row numbers that pandas and R write
    serial = table.find_column("id", "Unnamed: 0")
    if serial is not None and serial in features and len(features) > 1:
        features.remove(serial)  # in a sorted file it would give the class away
        warnings.warn(f"{path}: column {serial + 1} only names the rows, so it is left out", stacklevel=1)
    try:
        values, texts = table.numbers(features), table.texts(column)
    except ValueError as fault:
        raise ValueError(f"{fault} (column {column + 1} is the label, and all others are features)") from None
    for row, text, is_whole in zip(table.rows, texts, np.isfinite(values).all(1), strict=True):
        if not text or not is_whole:
            raise table.error(row, "a feature is missing or not finite" if text else "the label is missing")
    return values, [_label(text) for text in texts]


def _label_column(table: Table, label: str | None) -> int:
    if label is None:
        named = table.find_column("label", "class")
        return table.width - 1 if named is None else named
    column = int(label) - 1 if label.isdecimal() else table.column(label)
    if not 0 <= column < table.width:
        raise ValueError(f"{table.path} has columns 1 to {table.width}, so the label cannot be column {label}")
    return column


def _label(text: str) -> str:
    """A spreadsheet may write the same class as 1, 1.0 or 1,00."""
    return re.sub(r"^(-?[0-9]+)[.,]0{1,2}$", r"\1", text)
