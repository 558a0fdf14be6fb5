"""How many animals each tracklet holds, and where they go next: a flow of least cost through the whole recording."""

import heapq
from typing import NamedTuple

import numpy as np

from sketchtrack.animals.scan import PEAK, SIZE, Scan, X, Y
from sketchtrack.animals.tracklets import Tracklets, possible_links
from sketchtrack.compiled import kernel

_HIDING_COST = 8.0  # to go out of sight, or to come back; a frame of an animal in plain view gains 1


class Occupancy(NamedTuple):
    animals: np.ndarray  # in each tracklet
    moves: np.ndarray  # rows of a tracklet and the next, one for each animal that goes that way, in order
    likeness: np.ndarray  # of each tracklet to an animal: 1 or more if it is as large and as clear as one
    travel: np.ndarray  # of each tracklet, in body lengths


def occupy(scan: Scan, tracklets: Tracklets, count: int) -> Occupancy:
    """A unit of flow is an animal. Each tracklet offers seats, of falling gain; a chain of hubs holds the hidden."""
    total, frames = len(tracklets), np.diff(tracklets.bounds)
    size = tracklets.means(scan.table[:, SIZE])
    likeness = size * np.minimum(tracklets.means(scan.table[:, PEAK]) / 0.75, 1) ** 2
    places = (scan.table[tracklets.blobs, axis] for axis in (X, Y))
    spans = [
        np.maximum.reduceat(p, tracklets.bounds[:-1]) - np.minimum.reduceat(p, tracklets.bounds[:-1]) for p in places
    ]
    travel = np.hypot(*spans) / scan.body.length

    seats = np.minimum(np.round(size).astype(int) + 2, count)
    seated = np.repeat(np.arange(total), seats)
    rank = np.arange(len(seated)) - np.repeat(np.cumsum(seats) - seats, seats)
    # A small blob that travels may be a small animal; one that stays is dirt.
    alone = np.clip(2 * (likeness - np.where(travel > 1, 0.22, 0.42)), -0.5, 1) + 0.1 * np.minimum(likeness, 1.5)
    alone[size > 2.5 * count + 1] = -0.5  # a hand, or a change of light
    spare = size[seated] - rank
    further = np.clip(2 * (spare - 0.5), -0.35, 1) + 0.3 * np.minimum(spare, 0)
    gains = np.where(rank == 0, alone[seated], np.minimum(further, alone[seated])) * frames[seated]
    gains += 2 * np.maximum(gains / frames[seated], 0)  # a dart is many short tracklets, which must repay their links

    times = np.unique(np.r_[0, tracklets.first, tracklets.last + 1, scan.length])
    keys = np.r_[3 * tracklets.first + 1, 3 * tracklets.last + 2, 3 * times]
    nodes = np.argsort(np.argsort(keys, kind="stable"))  # numbered in order of time
    ins, outs, hubs = np.split(nodes, [total, 2 * total])
    links = possible_links(scan, tracklets)
    pairs = links[:, :2].astype(int)
    arcs = [
        (ins[seated], outs[seated], -gains),
        (outs[pairs[:, 0]], ins[pairs[:, 1]], links[:, 2]),
        (hubs[np.searchsorted(times, tracklets.first)], ins, _HIDING_COST * (tracklets.first > 0)),
        (outs, hubs[np.searchsorted(times, tracklets.last + 1)], _HIDING_COST * (tracklets.last < scan.length - 1)),
        (hubs[:-1], hubs[1:], np.zeros(len(hubs) - 1)),
    ]
    tails, heads, costs = (np.concatenate(column) for column in zip(*arcs, strict=True))
    capacities = np.where(np.arange(len(tails)) < len(seated), 1, count)
    flow = cheapest_flow(tails, heads, capacities, costs, count)
    moves = np.repeat(pairs, flow[len(seated) : len(seated) + len(pairs)], axis=0)
    return Occupancy(np.bincount(seated, flow[: len(seated)], total).astype(int), moves, likeness, travel)


def cheapest_flow(
    tails: np.ndarray, heads: np.ndarray, capacities: np.ndarray, costs: np.ndarray, units: int
) -> np.ndarray:
    """The flow on each arc that takes `units` from the first node to the last. Arcs go from lower nodes to higher."""
    starts = np.r_[tails, heads].astype(np.int32)  # each arc, then each arc backwards
    order = np.argsort(starts, kind="stable").astype(np.int32)
    bounds = np.searchsorted(starts[order], np.arange(starts.max() + 2))
    room = np.r_[capacities, np.zeros_like(capacities)].astype(np.int32)
    _augment(starts, order, bounds, room, costs.astype(float), units)
    return room[len(tails) :]


@kernel
def _augment(
    starts: np.ndarray, order: np.ndarray, bounds: np.ndarray, room: np.ndarray, costs: np.ndarray, units: int
) -> None:
    """Successive shortest paths, by Dijkstra's search on costs that potentials have made non-negative."""
    arcs, nodes = len(costs), len(bounds) - 1
    potential, came_by = np.full(nodes, np.inf), np.zeros(nodes, np.int64)
    potential[0] = 0
    for arc in order:
        if arc < arcs:
            potential[starts[arc + arcs]] = min(potential[starts[arc + arcs]], potential[starts[arc]] + costs[arc])
    for _ in range(units):
        distance, heap = np.full(nodes, np.inf), [(0.0, 0)]
        distance[0] = 0
        while heap:
            reached, node = heapq.heappop(heap)
            for place in range(bounds[node], bounds[node + 1] if reached == distance[node] else 0):
                arc = order[place]
                if room[arc]:
                    head, cost = starts[arc - arcs] + 0, costs[arc] if arc < arcs else -costs[arc - arcs]
                    further = reached + max(cost + potential[node] - potential[head], 0.0)
                    if further < distance[head]:
                        distance[head], came_by[head] = further, arc
                        heapq.heappush(heap, (further, head))
        for node in range(nodes):
            if distance[node] < np.inf:
                potential[node] += distance[node]
        node = nodes - 1
        while node:
            room[came_by[node]] -= 1
            room[came_by[node] - arcs] += 1  # a negative index wraps round to the arc's other direction
            node = starts[came_by[node]]
