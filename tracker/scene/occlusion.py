"""How targets stand to one another: who is beside whom, and who covers whom."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box, share_inside


@dataclass(frozen=True)
class OcclusionSettings:
    reach: float = 2.0  # targets whose boxes, grown this many times, would touch are neighbours
    unlike_depth: float = 0.3  # heights by which a target that no longer looks like itself is taken to be further off
    narrow_prior: float = 0.35  # the prior's deviation beside a neighbour, in target sizes
    error_prior: float = 2.0  # or this many times the usual error, if that is more
    dent: float = 1.0  # the share of its score that a candidate loses by moving wholly onto a neighbour
    touching: float = 0.05  # past this overlap with a neighbour, a target keeps its aspect
    covered: float = 0.2  # past this covered share, a target is not reshaped or learned from
    hidden: float = 0.6  # and past this, it is carried by particles
    hidden_odds: float = 2.5  # taken from the evidence for a hidden target
    visible_steadiness: float = 0.9  # a target that scores so near its usual is not covered, whatever the boxes say
    same_object: float = 0.6  # an overlap at which two boxes hold one object
    taken: float = 0.3  # a search takes nothing that overlaps a neighbour by more


class Presence(NamedTuple):
    """What the others know of a target."""

    box: Box
    sureness: float  # that it is in that box, in 0..1
    nearness: float  # to the camera; only the order counts


class Neighbour(NamedTuple):
    box: Box
    sureness: float
    in_front: bool


def neighbours_of(presences: list[Presence], count: int, reach: float) -> list[list[Neighbour]]:
    """For each of the first `count` presences, the others that are near it."""
    found: list[list[Neighbour]] = [[] for _ in range(count)]
    if len(presences) > 1:
        boxes = np.array([presence.box for presence in presences])
        centres, halves = boxes[:, :2] + boxes[:, 2:] / 2, reach / 2 * boxes[:, 2:]
        near = (np.abs(centres[:count, None] - centres) < halves[:count, None] + halves).all(2)
        for own, other in np.argwhere(near).tolist():
            box, sureness, nearness = presences[other]
            if own != other and sureness:
                found[own].append(Neighbour(box, sureness, (nearness, own) > (presences[own].nearness, other)))
    return found


def overlapping(boxes: list[Box]) -> list[list[int]]:
    """The pairs of boxes of which one holds the other's centre."""
    if len(boxes) < 2:
        return []
    sides = np.array(boxes)
    centres = sides[:, :2] + sides[:, 2:] / 2
    holds = (np.abs(centres[:, None] - centres) < sides[:, 2:] / 2).all(2)
    return np.argwhere(np.triu(holds | holds.T, 1)).tolist()


def covered_share(box: Box, neighbours: list[Neighbour]) -> float:
    clear = 1.0
    for other in neighbours:
        if other.in_front:
            clear *= 1 - other.sureness * share_inside(box, other.box)
    return 1 - clear
