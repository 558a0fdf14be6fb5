"""Kernels that read glocal matrices from a view and score particles against a template. States are in cells."""

from typing import Any

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.lanes import LANES, load, splat, store, swap_halves, total

CHANNELS = LANES // 2


@kernel
def _locate(centre: float, side: float, place: float, size: int) -> tuple[np.uint64, np.float32]:
    """Along one axis of a map of blocks: the block before a place in a box, and the distance past it."""
    at = min(max(centre + side * place - 1, 0.0), size - 1.001)
    return np.uint64(np.int64(at)), np.float32(at - np.int64(at))


@kernel
def _between(blocks: np.ndarray, top: np.uint64, left: np.uint64, down: np.float32, across: np.float32) -> Any:
    bottom, right = top + np.uint64(1), left + np.uint64(1)
    upper, lower = load(blocks, (top, left)), load(blocks, (bottom, left))
    upper += (load(blocks, (top, right)) - upper) * across
    lower += (load(blocks, (bottom, right)) - lower) * across
    return upper + (lower - upper) * down


@kernel
def read_blocks(
    blocks: np.ndarray, visible: np.ndarray, states: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The states' glocal matrices (n, channels, blocks), and how visible each block is (n, blocks)."""
    matrices = np.empty((len(states), CHANNELS, len(places)), np.float32)
    seen, lanes = np.empty((len(states), len(places)), np.float32), np.empty((1, LANES), np.float32)
    for i in range(len(states)):
        for block in range(len(places)):
            left, across = _locate(states[i, 0], states[i, 2], places[block, 0], blocks.shape[1])
            top, down = _locate(states[i, 1], states[i, 3], places[block, 1], blocks.shape[0])
            seen[i, block] = visible[top + np.uint64(1), left + np.uint64(1)]
            store(lanes, (0,), _between(blocks, top, left, down, across))
            for channel in range(CHANNELS):
                matrices[i, channel, block] = lanes[0, channel]
    return matrices, seen


@kernel
def similarities(
    blocks: np.ndarray,
    visible: np.ndarray,
    states: np.ndarray,
    places: np.ndarray,
    taper: np.ndarray,
    template: np.ndarray,
    centre: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The cosine of Uᵀ(A − centre)WV and Uᵀ(template − centre)WV for each state's matrix A, and its visible share.

    W weighs each block by its taper and visibility. `v` is Vᵀ with a multiple of four rows, or none for the identity.
    The state rides in a vector's first eight lanes and the template in its last, so one pass multiplies both by V.
    """
    rows, columns = blocks.shape[:2]
    halves = np.zeros((1, LANES), np.float32)
    for lane in range(CHANNELS):
        halves[0, lane] = 1
    first = load(halves, (0,))
    origin = splat(0.0)
    for channel in range(CHANNELS):
        origin += load(u, (channel,)) * centre[channel]
    filtered = np.empty((rows, columns, LANES), np.float32)
    for row in range(rows):
        for column in range(columns):
            value = 0.0 - origin
            for channel in range(CHANNELS):
                value += load(u, (channel,)) * blocks[row, column, channel]
            store(filtered, (row, column), value)
    wanted, both = np.empty((len(places), LANES), np.float32), np.empty((len(places), LANES), np.float32)
    whole = np.float32(0)
    for block in range(len(places)):
        value = 0.0 - origin
        for channel in range(CHANNELS):
            value += load(u, (channel,)) * template[channel, block]
        store(wanted, (block,), swap_halves(value))
        whole += taper[block] * taper[block]

    cosines, shares = np.empty(len(states)), np.empty(len(states))
    for i in range(len(states)):
        share = np.float32(0)
        for block in range(len(places)):
            left, across = _locate(states[i, 0], states[i, 2], places[block, 0], columns)
            top, down = _locate(states[i, 1], states[i, 3], places[block, 1], rows)
            weight = visible[top + np.uint64(1), left + np.uint64(1)] * taper[block]
            share += weight * taper[block]
            store(both, (block,), (_between(filtered, top, left, down, across) + load(wanted, (block,))) * weight)
        squares = products = splat(0.0)
        for k in range(len(v) // 4):
            a = b = c = d = splat(0.0)
            for block in range(len(places)):
                value = load(both, (block,))
                a, b = a + value * v[4 * k, block], b + value * v[4 * k + 1, block]
                c, d = c + value * v[4 * k + 2, block], d + value * v[4 * k + 3, block]
            squares += a * a + b * b + c * c + d * d
            products += a * swap_halves(a) + b * swap_halves(b) + c * swap_halves(c) + d * swap_halves(d)
        for block in range(0 if len(v) else len(places)):
            value = load(both, (block,))
            squares, products = squares + value * value, products + value * swap_halves(value)
        lengths = np.sqrt(total(squares * first) * total(swap_halves(squares) * first))
        cosines[i], shares[i] = total(products * first) / (lengths + 1e-4), share / whole
    return cosines, shares
