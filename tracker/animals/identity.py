"""Who is who: at which crossings the animals changed paths, decided over the whole recording.

A solution is one flag for each crossing. Its score is the log likelihood of every tracklet's looks, given that each
animal keeps one look, less the cost of the changes. Animal k is the one that starts on path k.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from sketchtrack.animals.appearance import Looks
from sketchtrack.animals.crossings import Crossings
from sketchtrack.compiled import kernel

TRUST = 0.5  # in looks, whose errors are neither independent nor Gaussian
_MOST_EVIDENCE = 12.0  # that one tracklet gives in a search
_PINNED = 1e4
_MOST_ROUNDS = 200


class Pins(NamedTuple):
    """What keyframes say: on this frame, this path holds this animal."""

    frame: np.ndarray
    path: np.ndarray
    animal: np.ndarray


NO_PINS = Pins(*np.zeros((3, 0), int))


class IdentitySolver:
    def __init__(self, crossings: Crossings, looks: Looks, count: int, pins: Pins = NO_PINS) -> None:
        self._crossings, self._looks, self._count, self._pins = crossings, looks, count, pins
        useful = looks.variance > 0.02
        self._variance, self._vectors = looks.variance[useful], looks.vector[:, useful]
        # Marks are tracklets, then pins. Each has its weighted vector, its weight, and a count of pins.
        self._marks = np.zeros((len(looks.path) + len(pins.path), useful.sum() + 2))
        self._marks[: len(looks.path), :-1] = np.c_[self._vectors, np.ones(len(looks.path))] * looks.weight[:, None]
        self._marks[len(looks.path) :, -1] = 1
        self._mark_paths = np.r_[looks.path, pins.path]
        # Crossings and marks in order of time; a crossing is its own index, and mark m is ~m.
        order = np.argsort(np.r_[2 * crossings.frame, 2 * looks.frame + 1, 2 * pins.frame + 1], kind="stable")
        self._timeline = np.where(order < len(crossings.frame), order, len(crossings.frame) - 1 - order)

    def solve(self) -> np.ndarray:
        """The better of two searches: from motion alone, and outwards from a time when all animals are apart."""
        by_motion, looks = np.zeros(len(self._crossings.frame), bool), self._looks
        if not (len(by_motion) and len(self._variance)):
            return self._improved(by_motion)
        change = np.zeros(looks.last.max() + 2)
        np.add.at(change, looks.frame, looks.weight)
        np.add.at(change, looks.last + 1, -looks.weight)
        distance = np.maximum(looks.frame - (start := np.cumsum(change).argmax()), start - looks.last).clip(0)
        grown, nearest = by_motion, np.sort(distance)
        for known in np.minimum(
            self._count * 2 ** np.arange(np.log2(len(nearest) / self._count + 1) + 3), len(nearest)
        ):
            grown = self._routed(grown, distance <= (nearest[int(known) - 1] if known > self._count else 0))
        best, everything = max(map(self._improved, (by_motion, grown)), key=self._score), np.ones(len(nearest), bool)
        while self._score(other := self._improved(self._routed(best, everything))) > self._score(best) + 1e-3:
            best = other
        return best

    def obeying_pins(self, changes: np.ndarray) -> np.ndarray:
        """A solution near this one that takes each pinned animal through its pins, where crossings allow it."""
        if (self.holders(changes)[0][len(self._looks.path) :] == self._pins.animal).all():
            return changes
        return self._improved(self._routed(changes, np.ones(len(self._looks.path), bool)))

    def margins(self, changes: np.ndarray) -> np.ndarray:
        """For each crossing, how much worse the best solution is that decides it the other way."""
        first, second, gains, _ = self._moves(changes)
        margins = np.full(len(changes) + 1, np.inf)
        np.minimum.at(margins, first, -gains)
        np.minimum.at(margins, second, -gains)
        return margins[:-1]

    def rivals(self, changes: np.ndarray, margin: float) -> Iterator[tuple[float, np.ndarray, int, int | None]]:
        """Solutions within `margin` of this one, best first: that margin, two animals, and the frames from which and
        up to which they are exchanged.
        """
        first, second, gains, animals = self._moves(changes)
        frames = [*self._crossings.frame.tolist(), None]
        for move in np.argsort(-gains)[: (gains > -margin).sum()].tolist():
            yield -gains[move], animals[move], frames[first[move]], frames[second[move]]

    def holders(self, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each mark's animal; each crossing's two; the difference of their sums of marks so far; and all their sums."""
        return _walk(self._timeline, self._crossings.paths, changes, self._mark_paths, self._marks, self._count)

    def _likelihood(self, sums: np.ndarray) -> np.ndarray:
        """Of one animal's tracklets, with its own look integrated out."""
        shrink = 1 + sums[..., -2:-1].clip(0) * self._variance
        return TRUST / 2 * (sums[..., :-2] ** 2 * self._variance / shrink - np.log(shrink)).sum(-1)

    def _score(self, changes: np.ndarray) -> float:
        return float(self._likelihood(self.holders(changes)[3]).sum() - self._crossings.cost[changes].sum())

    def _moves(self, changes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Two animals exchange all that follows a crossing, or all up to their next one. Gives each such move's first
        and second crossing (past the last for none), its gain, and its animals.
        """
        _, animals, lead, sums = self.holders(changes)
        total = len(changes)
        pair = animals[:, 0] * self._count + animals[:, 1]
        order = np.argsort(pair, kind="stable")
        again = pair[order[:-1]] == pair[order[1:]]
        first, second = np.r_[np.arange(total), order[:-1][again]], np.r_[np.full(total, total), order[1:][again]]
        saved = np.r_[np.where(changes, 1, -1) * self._crossings.cost, 0]
        gains = saved[first] + saved[second]
        _add_look_gains(first, second, animals, lead, sums, self._variance, TRUST, gains)
        return first, second, gains, animals[first]

    def _improved(self, changes: np.ndarray) -> np.ndarray:
        changes = np.r_[changes, False]
        for _ in range(_MOST_ROUNDS):
            first, second, gains, animals = self._moves(changes[:-1])
            better, busy = np.flatnonzero(gains > 1e-6), set[int]()
            if not len(better):
                break
            for move in better[np.argsort(-gains[better])].tolist():
                if busy.isdisjoint(pair := animals[move].tolist()):
                    changes[[first[move], second[move]]] ^= True
                    busy.update(pair)
        return changes[:-1]

    def _routed(self, changes: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Take each animal's look from the `known` tracklets, and send it towards the tracklets that have that look."""
        total, weight = len(known), self._looks.weight
        own = self.holders(changes)[0][:total]
        sums = np.zeros((self._count, self._marks.shape[1]))
        np.add.at(sums, own[known], self._marks[:total][known])
        evidence = np.zeros((len(self._marks), self._count), np.float32)
        for animal, (*vector, mass, _) in enumerate(sums):
            posterior = self._variance / (1 + mass * self._variance)
            spread = posterior + 1 / np.median(weight)
            misfit = ((self._vectors - posterior * vector) ** 2 / (posterior + 1 / weight[:, None])).sum(1)
            evidence[:total, animal] = -TRUST / 2 * (misfit + np.log(spread).sum())
        if self._count > 1:  # each counts against its best rival, so that no animal gains by avoiding tracklets
            runner_up, best = np.sort(evidence[:total], 1)[:, -2:].T[..., None]
            evidence[:total] -= (runner_up + best) / 2
        evidence = evidence.clip(-_MOST_EVIDENCE, _MOST_EVIDENCE)
        evidence[total:] = np.where(self._pins.animal[:, None] == np.arange(self._count), _PINNED, 0)
        pairs, costs = self._crossings.paths, self._crossings.cost
        ahead, preference = _look_ahead(self._timeline, pairs, costs, self._mark_paths, evidence)
        return _route(pairs, costs, preference, linear_sum_assignment(ahead, maximize=True)[1])


@kernel
def _walk(
    timeline: np.ndarray, pairs: np.ndarray, changes: np.ndarray, paths: np.ndarray, marks: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    holder, sums = np.arange(count), np.zeros((count, marks.shape[1]))
    own, animals = np.empty(len(marks), np.int64), np.empty((len(pairs), 2), np.int64)
    lead = np.empty((len(pairs), marks.shape[1]), np.float32)
    for item in timeline:
        if item < 0:
            own[~item] = holder[paths[~item]]
            for column in range(marks.shape[1]):
                sums[own[~item], column] += marks[~item, column]
        else:
            a, b = pairs[item, 0], pairs[item, 1]
            low, high = min(holder[a], holder[b]), max(holder[a], holder[b])
            animals[item, 0], animals[item, 1] = low, high
            for column in range(marks.shape[1] - 1):
                lead[item, column] = sums[low, column] - sums[high, column]
            lead[item, -1] = sums[low, -1] + sums[high, -1]  # pins never cancel
            if changes[item]:
                holder[a], holder[b] = holder[b], holder[a]
    return own, animals, lead, sums


@kernel
def _add_look_gains(
    first: np.ndarray,
    second: np.ndarray,
    animals: np.ndarray,
    lead: np.ndarray,
    sums: np.ndarray,
    variance: np.ndarray,
    trust: float,
    gains: np.ndarray,
) -> None:
    """A move that would part two animals from some of their pins, but not from all, is ruled out."""
    for move in range(len(first)):
        low, high = sums[animals[first[move], 0]], sums[animals[first[move], 1]]
        start, endless = lead[first[move]], second[move] == len(lead)
        stop = lead[min(second[move], len(lead) - 1)]
        moved_pins = (low[-1] + high[-1] if endless else stop[-1]) - start[-1]
        if moved_pins > 0 and not (endless and start[-1] == 0):
            gains[move] = -np.inf
            continue
        weight = (low[-2] - high[-2] if endless else stop[-2]) - start[-2]
        gain, ratio = 0.0, 1.0
        for column, between in enumerate(variance):
            moved = (low[column] - high[column] if endless else stop[column]) - start[column]
            old_low, old_high = 1 + low[-2] * between, 1 + high[-2] * between
            new_low, new_high = old_low - weight * between, old_high + weight * between
            gain += between * ((low[column] - moved) ** 2 / new_low + (high[column] + moved) ** 2 / new_high)
            gain -= between * (low[column] ** 2 / old_low + high[column] ** 2 / old_high)
            ratio *= new_low * new_high / (old_low * old_high)
        gains[move] += trust / 2 * (gain - np.log(ratio))


@kernel
def _look_ahead(
    timeline: np.ndarray, pairs: np.ndarray, costs: np.ndarray, paths: np.ndarray, evidence: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The most that each animal could gain from the start of each path, were it alone; and at each crossing, how much
    more it could gain from the first path than from the second.
    """
    count = evidence.shape[1]
    ahead, preference = np.zeros((count, count)), np.empty((len(pairs), count), np.float32)
    for item in timeline[::-1]:
        for animal in range(count):
            if item < 0:
                ahead[paths[~item], animal] += evidence[~item, animal]
            else:
                a, b, toll = pairs[item, 0], pairs[item, 1], max(costs[item], 0.0) / 2
                on_a, on_b = ahead[a, animal], ahead[b, animal]
                preference[item, animal] = on_a - on_b
                ahead[a, animal], ahead[b, animal] = max(on_a, on_b - toll), max(on_b, on_a - toll)
    return ahead, preference


@kernel
def _route(pairs: np.ndarray, costs: np.ndarray, preference: np.ndarray, holder: np.ndarray) -> np.ndarray:
    """Decide each crossing in turn, for the two animals that meet there."""
    changes = np.zeros(len(pairs), np.bool_)
    for item in range(len(pairs)):
        a, b = pairs[item, 0], pairs[item, 1]
        if preference[item, holder[b]] - preference[item, holder[a]] > costs[item]:
            changes[item], holder[a], holder[b] = True, holder[b], holder[a]
    return changes
