"""Distances between targets, and their contacts."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.measurements.kinematics import Kinematics

_MOST_PAIRED = 200  # targets, past which only pairs that had a contact are measured
_FRAMES_APART = 1e9  # as a third coordinate, so that one tree finds neighbours within each frame
_NEAR_LENGTHS = 1.5  # two targets in doubt that are this near may have been confused, though they do not touch
_FLICKER = 3  # frames apart that do not end a contact


class Contact(NamedTuple):
    other_id: int
    first_frame: int
    last_frame: int
    start: float
    end: float
    min_distance: float
    min_confidence: float
    in_doubt: int  # 1 if either target is, so that a person should check who is who


class Pair(NamedTuple):
    other_id: int
    mean_distance: float
    min_distance: float
    contacts: int
    time_in_contact: float


class Neighbours:
    """Of the targets of one recording. Two are in contact while their boxes overlap and they are within a body length.

    Attributes:
        nearest_id, nearest_distance: By id, for each of a target's entries; -1 and NaN where it is alone.
        contacts, pairs: By the lower id of the two.
    """

    def __init__(self, targets: list[Kinematics]) -> None:
        self.nearest_id, self.nearest_distance = dict[int, np.ndarray](), dict[int, np.ndarray]()
        self.contacts: dict[int, list[Contact]] = {target.id: [] for target in targets}
        self.pairs: dict[int, list[Pair]] = {target.id: [] for target in targets}
        owners = np.concatenate([np.full(len(target.frame), target.id) for target in targets] + [[-1]])
        places = [np.c_[target.position, target.frame * _FRAMES_APART] for target in targets]
        tree = KDTree(np.nan_to_num(np.vstack(places)), balanced_tree=False, compact_nodes=False)
        met = set()
        for target, own in zip(targets, places, strict=True):
            distances, rows = tree.query(np.nan_to_num(own), 2, distance_upper_bound=_FRAMES_APART / 2)
            ids = np.where(owners[rows[:, 1]] == target.id, owners[rows[:, 0]], owners[rows[:, 1]])
            self.nearest_id[target.id] = ids
            self.nearest_distance[target.id] = np.where(ids < 0, np.nan, distances[:, 1])
            met |= {frozenset((target.id, other)) for other in np.unique(ids).tolist()}
        for one, other in combinations(targets, 2):
            if len(targets) <= _MOST_PAIRED or frozenset((one.id, other.id)) in met:
                self._compare(one, other)

    def _compare(self, one: Kinematics, other: Kinematics) -> None:
        places = np.searchsorted(other.frame, one.frame)
        ours = np.flatnonzero(np.r_[other.frame, -1][places] == one.frame)
        if not len(ours):
            return
        theirs = places[ours]
        distance = np.hypot(*(one.position[ours] - other.position[theirs]).T)
        apart, length = np.abs(one.pixels[ours] - other.pixels[theirs]), (one.body_length + other.body_length) / 2
        lengths = np.hypot(*apart.T) / length
        touching = (apart < (one.sides[ours] + other.sides[theirs]) / 2).all(1) & (lengths < 1)
        confidences = np.c_[one.confidence[ours], other.confidence[theirs]]
        close = np.flatnonzero(touching | ((lengths < _NEAR_LENGTHS) & (confidences < DOUBT).all(1)))
        contacts = []
        for run in _runs(close, one.frame[ours[close]]):
            ends, least = ours[run[[0, -1]]], float(confidences[run].min())
            span = *one.frame[ends].tolist(), *one.time[ends].tolist()
            contacts.append(Contact._make((other.id, *span, float(distance[run].min()), least, int(least < DOUBT))))
        self.contacts[one.id] += contacts
        together = float(one.dwell[ours[close]].sum())
        self.pairs[one.id].append(
            Pair(other.id, float(distance.mean()), float(distance.min()), len(contacts), together)
        )


def _runs(places: np.ndarray, frames: np.ndarray) -> Iterator[np.ndarray]:
    return filter(len, np.split(places, np.flatnonzero(np.diff(frames) > _FLICKER + 1) + 1))
