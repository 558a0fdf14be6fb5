"""What OTB-100's folders do not say about their targets.

otb_targets.csv holds the image ranges, attributes and excluded starts of the OTB toolkit (Wu, Lim and Yang,
CVPR 2013 and PAMI 2015). Its ranges are inclusive, and use the numbers in the images' names.
"""

import csv
import re
from dataclasses import dataclass, replace
from functools import cache
from importlib import resources

from sketchtrack.sequences.datasets.layouts import OTB
from sketchtrack.sequences.datasets.sequence import Sequence

ATTRIBUTES = {
    "IV": "illumination variation",
    "SV": "scale variation",
    "OCC": "occlusion",
    "DEF": "deformation",
    "MB": "motion blur",
    "FM": "fast motion",
    "IPR": "in-plane rotation",
    "OPR": "out-of-plane rotation",
    "OV": "out of view",
    "BC": "background clutter",
    "LR": "low resolution",
}


@dataclass(frozen=True)
class OtbTarget:
    name: str
    images: range
    attributes: tuple[str, ...]
    excluded_starts: tuple[range, ...]


def name_key(name: str) -> str:
    """Equal for the spellings that toolkits give one sequence: Jogging-1, jogging_1, Jogging.1."""
    key = re.sub(r"[_.](?=[0-9]+$)", "-", name.casefold())
    return "human4-2" if key == "human4" else key  # its first target has no boxes


@cache
def otb_targets() -> dict[str, OtbTarget]:
    """All 100 targets, by `name_key`."""
    text = resources.files("sketchtrack.sequences.datasets").joinpath("otb_targets.csv").read_text(encoding="utf-8")
    return {
        name_key(row["target"]): OtbTarget(
            row["target"],
            _span(row["images"]),
            tuple(row["attributes"].split()),
            tuple(map(_span, row["excluded_starts"].split())),
        )
        for row in csv.DictReader(text.splitlines())
    }


def with_otb_facts(sequence: Sequence, numbers: list[int]) -> Sequence | None:
    """The sequence as OTB defines it, or None if its name, boxes and image numbers are not an OTB target's."""
    target = otb_targets().get(name_key(sequence.name))
    if target is None:
        return None
    annotated = target.images
    if target.name == "Tiger1" and len(sequence.truth) == len(annotated) - 5:
        annotated = annotated[5:]  # some copies drop the five boxes before its start
    if len(sequence.truth) != len(annotated):
        return None
    first_frame = 0
    if len(numbers) != len(annotated):
        first_frame = numbers.index(annotated.start) if annotated.start in numbers else 0
        if numbers[first_frame : first_frame + len(annotated)] != list(annotated):
            return None
    excluded = tuple(
        range(max(span.start - annotated.start, 0), span.stop - annotated.start) for span in target.excluded_starts
    )
    attributes = sequence.attributes or target.attributes
    return replace(sequence, first_frame=first_frame, attributes=attributes, excluded_starts=excluded, layout=OTB)


def _span(text: str) -> range:
    first, last = map(int, text.split("-"))
    return range(first, last + 1)
