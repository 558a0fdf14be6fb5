"""A track's boxes, moved towards those of its masks as far as each look deserves."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sketchtrack.box import overlap
from sketchtrack.refining.looks import SAME_OBJECT, UNSURE, Look


class TrackColumns(NamedTuple):
    """One target's rows, in order of frame."""

    frame: np.ndarray
    box: np.ndarray
    confidence: np.ndarray
    lost: np.ndarray
    keyframe: np.ndarray


class MergingWeights(NamedTuple):
    """The log-odds of moving an edge of a box to its mask's are the sum of these times their cues."""

    bias: float = -1.2
    quality: float = 1.4  # the log-odds of the look's, less 1
    size: float = 1.0  # the logarithm of the mask's mean side over 50 pixels
    discord: float = 4.0  # 0.7 less the median overlap of masks and boxes: a track that has drifted needs more
    outwards: float = 0.9  # 1 if the mask passes the edge, else -1: cover takes parts from a mask, and adds none
    slack: float = 0.6  # no cue: how much of the room that a person left round the anchor's mask is kept


_FITTED = MergingWeights()
_OUTWARDS = np.array([-1, -1, 1, 1])  # of left, top, right and bottom
_LEAST_FIT = 0.5  # the overlap of an anchor's mask with its box, under which the model has the wrong object
_LEAST_QUALITY = 0.4  # of a look that moves a box or gives an outline
_SURE = 0.75  # of one that may lead a track that has strayed
_DISPUTED = 0.4  # the overlap under which a mask contradicts the track
_DISPUTED_CONFIDENCE = 0.5
_MOST_RESIZE = 3.0  # the factor between sides past which a mask is of something else, however clean the model finds it


def merged(
    track: TrackColumns, looks: Mapping[int, Look], weights: MergingWeights = _FITTED
) -> tuple[TrackColumns, dict[int, list[np.ndarray]]]:
    """The track with tighter boxes and with its disputed stretches in doubt, and by frame the outlines that hold."""
    if not looks:
        return track, {}
    numbers, seen = zip(*sorted(looks.items()), strict=True)
    at = np.searchsorted(track.frame, np.array(numbers))
    masks = np.array([look.box or box for look, box in zip(seen, track.box[at], strict=True)], float)
    quality = np.array([look.quality if look.box else 0 for look in seen])
    anchor = np.maximum.accumulate([place * look.is_anchor for place, look in enumerate(seen)])
    agreement = overlap(masks, track.box[at])
    knows = ((agreement >= _LEAST_FIT) & (quality > 0))[anchor]
    is_adrift = (track.lost | (track.confidence < UNSURE)) & ~track.keyframe
    is_apart = agreement < SAME_OBJECT
    is_plausible = knows & (_has_size_of(masks, track.box[at]) | _has_size_of(masks, masks[anchor]))
    is_usable = is_plausible & (quality >= _LEAST_QUALITY) & ~is_apart
    leads = is_plausible & (quality >= _SURE) & is_apart & is_adrift[at]

    edges, mask_edges = _edges(track.box), _edges(masks)
    room = np.where(track.keyframe[at, None], (edges[at] - mask_edges) / _sides(masks), 0)
    # What the anchor's mask took in beyond a person's box, such as a shadow, later masks will take in too.
    mask_edges += (np.where(room * _OUTWARDS > 0, weights.slack, 1) * room)[anchor] * _sides(masks)
    discord = np.zeros(len(at))
    for stretch in np.split(np.arange(len(at)), np.flatnonzero(np.diff(anchor)) + 1):
        discord[stretch] = 0.7 - np.median(agreement[stretch])
    odds = weights.bias + weights.quality * (logit(quality.clip(0.03, 0.97)) - 1) + weights.discord * discord
    odds += weights.size * np.log(np.sqrt(masks[:, 2:].prod(1)) / 50)
    moves = mask_edges - edges[at]
    shares = expit(odds[:, None] + weights.outwards * np.sign(moves * _OUTWARDS)) * is_usable[:, None]

    # Between looks a box moves as the tracker saw it, so it is the correction that is interpolated.
    corrections = np.zeros_like(edges)
    corrections[at] = shares * moves / _sides(track.box[at])
    corrections[track.keyframe] = 0
    known = np.union1d(at, np.flatnonzero(track.keyframe))
    edges += _between(track.frame, track.frame[known], corrections[known]) * _sides(track.box)
    # Where the tracker has strayed and the model has not, there are only the masks to go by.
    is_seen = (quality >= _SURE) & (is_usable | leads)
    is_led = (np.interp(track.frame, numbers, leads) > 0) & (np.interp(track.frame, numbers, is_seen) == 1) & is_adrift
    edges[is_led] = _between(track.frame[is_led], np.array(numbers), mask_edges)

    boxes = np.c_[edges[:, :2], edges[:, 2:] - edges[:, :2]]
    is_kept = track.keyframe | (boxes[:, 2:] <= 0).any(1)
    disputes = knows & ((quality == 0) | (agreement < _DISPUTED)) & ~track.keyframe[at]
    is_disputed = (np.interp(track.frame, numbers, disputes) >= 0.5) & ~track.keyframe
    refined = track._replace(
        box=np.where(is_kept[:, None], track.box, boxes),
        confidence=np.where(is_disputed, np.minimum(track.confidence, _DISPUTED_CONFIDENCE), track.confidence),
    )
    holds = is_seen | (is_usable & ~track.lost[at])
    return refined, {numbers[place]: seen[place].outline for place in np.flatnonzero(holds) if seen[place].outline}


def _has_size_of(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (np.abs(np.log(boxes[:, 2:] / others[:, 2:])) <= np.log(_MOST_RESIZE)).all(1)


def _edges(boxes: np.ndarray) -> np.ndarray:
    return np.c_[boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]


def _sides(boxes: np.ndarray) -> np.ndarray:
    return np.tile(boxes[:, 2:], 2)


def _between(frames: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(frames, known, column) for column in values.T])
