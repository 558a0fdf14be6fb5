"""Results made elsewhere: stored boxes, and published scores.

otb2013_scores.csv holds the scores that the OTB toolkit's stored runs give five trackers of 2013 on 22 of its
targets (Wu, Lim and Yang, CVPR 2013).
"""

import csv
import warnings
from pathlib import Path

import numpy as np

from sketchtrack.eval.running.following import Outcome
from sketchtrack.eval.running.subjects import Subject
from sketchtrack.eval.scoring.scores import Rules, Score, score_boxes
from sketchtrack.sequences.datasets.box_files import read_boxes
from sketchtrack.sequences.datasets.layouts import OTB_ORIGIN
from sketchtrack.sequences.datasets.otb import name_key
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.number_text import parse_number
from sketchtrack.sequences.text_table import find_separator, read_table, read_text

SCORE_COLUMNS = ("protocol", "tracker", "sequence", "success_auc", "precision_20px")
BUILT_IN_SCORES = {"otb2013": Path(__file__).with_name("otb2013_scores.csv")}
_SAME_BOX = 0.01  # pixels


def box_files(label: str, folder: Path, sequences: list[Sequence]) -> dict[Sequence, Path]:
    """Each sequence's file in the folder. Sequences without one are named in a warning."""
    if not folder.is_dir():
        raise ValueError(f"the boxes of {label} should be in {folder}, which is not a folder")
    spelled = {name_key(file.stem): file for file in folder.iterdir() if file.suffix.lower() == ".txt"}
    files = {}
    for sequence in sequences:
        exact = (folder / f"{sequence.name}.txt", folder / sequence.name / f"{sequence.name}_001.txt")  # and got10k's
        if file := next((file for file in exact if file.is_file()), spelled.get(name_key(sequence.name))):
            files[sequence] = file
    if not files:
        raise ValueError(f"{folder} has no boxes for any of the sequences, such as {sequences[0].name}.txt")
    if missing := [sequence.name for sequence in sequences if sequence not in files]:
        warnings.warn(f"{label} has no boxes for {', '.join(missing)}: left out of its means", stacklevel=1)
    return files


def confidence_file(boxes: Path) -> Path:
    """Named as the VOT toolkit names it."""
    return boxes.with_name(f"{boxes.stem}_confidence.value")


def score_box_file(label: str, sequence: Sequence, file: Path, rules: Rules) -> Score:
    """Without a file of confidences, every box is a sure one."""
    boxes = read_boxes(file)
    confidences = np.isfinite(boxes).all(1).astype(float)
    if (beside := confidence_file(file)).is_file():
        confidences = np.nan_to_num(read_table(beside).numbers().ravel())
        if len(confidences) == len(boxes) - 1:  # the toolkit leaves the first line blank
            confidences = np.r_[0, confidences]
        if len(confidences) != len(boxes):
            raise ValueError(f"{beside} has {len(confidences)} values, but {file} has {len(boxes)} boxes")
    wanted = sequence.length - sequence.start
    if sequence.start and len(boxes) == sequence.length:
        warnings.warn(f"{file} begins {sequence.start} frames before OPE does; those are not scored", stacklevel=1)
        boxes, confidences = boxes[sequence.start :], confidences[sequence.start :]
    if len(boxes) != wanted:
        raise ValueError(f"{file} has {len(boxes)} boxes, but one pass of {sequence.name} has {wanted} frames")
    # A pass begins with the true box, which shows if the file counts from 0 as its benchmark does.
    if sequence.layout.first_pixel == 0 and np.allclose(
        boxes[0] + OTB_ORIGIN, sequence.box(sequence.start), 0, _SAME_BOX
    ):
        boxes += OTB_ORIGIN
    return score_boxes(label, sequence, Outcome(boxes, confidences=confidences), rules)


def published_scores(file: Path, sequences: list[Subject], protocols: list[str]) -> list[Score]:
    """The file's rows for these sequences and protocols. What a tracker lacks is named in a warning."""
    names = {name_key(sequence.name): sequence.name for sequence in sequences}
    found: dict[tuple[str, str, str], Score] = {}
    for line, (protocol, tracker, sequence, *texts) in _score_rows(file):
        if not any(texts):  # a sequence whose truth is withheld
            continue
        try:
            auc, precision = (parse_number(text, "," if "," in text else ".") for text in texts)
        except ValueError as fault:
            raise ValueError(f"{file}, line {line}: {fault}") from None
        if not (0 <= auc <= 1 and 0 <= precision <= 1):
            raise ValueError(f"{file}, line {line}: scores lie in 0..1, not {' and '.join(map(repr, texts))}")
        if protocol.upper() in protocols and name_key(sequence) in names:
            row = protocol.upper(), tracker, names[name_key(sequence)]
            if row in found:
                raise ValueError(f"{file}, line {line}: a second row for {', '.join(row)}")
            found[row] = Score(*row, auc, precision, "published")
    if not found:
        raise ValueError(f"{file} has no {' or '.join(protocols)} scores for any of these sequences")

    lacking: dict[str, dict[str, None]] = {}
    for protocol, tracker in dict.fromkeys(row[:2] for row in found):
        if missing := [name for name in names.values() if (protocol, tracker, name) not in found]:
            lacking.setdefault(", ".join(missing), {})[tracker] = None
    for missing_names, trackers in lacking.items():
        warnings.warn(f"no published score of {', '.join(trackers)} for {missing_names}: left out", stacklevel=1)
    return list(found.values())


def _score_rows(file: Path) -> list[tuple[int, list[str]]]:
    """Each row's line number and its SCORE_COLUMNS. Most cells are names, which `read_table` would take for titles."""
    lines = read_text(file).splitlines()
    for index, text in enumerate(lines):
        if "sequence" not in text.lower():
            continue
        rows = csv.reader(lines[index:], delimiter=find_separator([text.replace(" ", "")]))
        try:
            header = [cell.strip().lower().replace(" ", "_") for cell in next(rows)]
            body = list(enumerate(rows, index + 2)) if set(SCORE_COLUMNS) <= set(header) else None
        except csv.Error as fault:
            raise ValueError(f"{file}: {fault}") from None
        if body is not None:
            return [(line, _chosen(file, line, row, header)) for line, row in body if "".join(row).strip()]
    raise ValueError(f"{file} needs a header with the columns {', '.join(SCORE_COLUMNS)}")


def _chosen(file: Path, line: int, row: list[str], header: list[str]) -> list[str]:
    columns = [header.index(name) for name in SCORE_COLUMNS]
    if len(row) <= max(columns) or any(row[len(header) :]):
        raise ValueError(f"{file}, line {line}: {len(row)} values, but the header has {len(header)}")
    return [row[column].strip() for column in columns]
