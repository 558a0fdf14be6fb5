"""One target's masks from look to look: where the model is pointed, and what it remembers."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sketchtrack.box import Box, carried, iou
from sketchtrack.protocols import Estimate
from sketchtrack.refining.crops import Crop, FrameCropper, corners, union
from sketchtrack.refining.network import Features, SamNetwork

SAME_OBJECT = 0.1  # the overlap under which two boxes are on different things
UNSURE = 0.5  # the confidence under which a track's box may be anywhere

_SIZES = ((50, 224), (130, 320), (math.inf, 448))  # up to this mean side of a target, this size of input
_MARGINS = {224: 1.3, 320: 1.0, 448: 0.8}  # in mean sides of the box; a small target is known by its surroundings
_SEARCH_MARGIN = 2.5
_ANCHOR_VIEWS = ((0.4, 224), (1.6, 320), (1.0, 448), (3.0, 448))  # further margins and sizes
_FIT_WEIGHT, _QUALITY_WEIGHT, _MOST_LOGIT = 12, 8, 6  # in the vote among an anchor's masks
_SURE, _ABSENT = 0.7, -3.0  # the quality of a mask to trust, and the presence of one not to
_ANOTHERS = 0.25  # the share of another target's box that a mask may fill outside its own
_CROWDED = 0.3  # the quality of a mask that fills more
_MASKS_KEPT, _POINTERS_KEPT = 2, 15  # besides the anchor's

Networks = Callable[[int], SamNetwork]  # by size of input
# A look yields each crop that it needs and is sent its features, so that all targets' crops can go in one batch.
Looking = Generator[Crop, Features, "Look"]


class Look(NamedTuple):
    """What the model made of one target on one frame."""

    box: Box | None  # of its mask
    quality: float  # the overlap that it expects with the true mask; 0 if it sees no such object
    outline: list[np.ndarray]
    is_anchor: bool = False  # prompted by the track's box, not recalled


class _Answer(NamedTuple):
    crop: Crop
    features: Features
    logits: np.ndarray
    mask: np.ndarray
    box: Box | None
    quality: float
    pointer: np.ndarray


def input_size(boxes: np.ndarray) -> int:
    """The size of input for a target with these (n, 4) boxes."""
    side = np.median(np.sqrt(boxes[:, 2] * boxes[:, 3]))
    return next(size for most, size in _SIZES if side < most)


@dataclass
class MaskMemory:
    """What the model knows of one target, all in plain arrays.

    Attributes:
        size: Of its inputs.
        masks, pointers: The anchor's, then those of sure looks from the newest to the oldest.
        mask_box, track_box: The two boxes of the last sure look.
        was_sure: Whether that was the look before.
    """

    size: int
    masks: list[np.ndarray] = field(default_factory=list)
    pointers: list[np.ndarray] = field(default_factory=list)
    mask_box: Box | None = None
    track_box: Box | None = None
    was_sure: bool = False

    def copy(self) -> "MaskMemory":
        return replace(self, masks=list(self.masks), pointers=list(self.pointers))

    def anchor(self, networks: Networks, picture: FrameCropper, box: Box, is_keyframe: bool) -> Looking:
        """Start afresh from a box that is trusted. Nothing outside a keyframe's box is the object.

        All later masks take after this one, so it is a vote among several crops' masks, by how well each fills the box.
        """
        crop = picture.crop(box, _MARGINS[self.size], self.size)
        views = [crop, *(picture.crop(box, *view) for view in _ANCHOR_VIEWS)]
        votes, weights, qualities, pointers = [], [], [], []
        for view in views:
            features = yield view
            if view is crop:
                own = features
            for several in (False, True):
                choices = networks(len(view.pixels)).prompted(features, view.within(corners(box)), several)
                for logits, quality in zip(choices.logits, choices.quality.tolist(), strict=True):
                    votes.append(crop.taken_from(view, logits).clip(-_MOST_LOGIT, _MOST_LOGIT))
                    found = crop.box(crop.mask(votes[-1]))
                    weights.append(
                        math.exp(_FIT_WEIGHT * (iou(found, box) if found else 0) + _QUALITY_WEIGHT * quality)
                    )
                    qualities.append(quality)
                pointers += list(choices.pointers) if view is crop else []
        whole = crop.mask(np.average(votes, 0, weights).astype(np.float32))
        mask = whole & crop.inside(box) if is_keyframe else whole
        nearest = np.argmin([((vote > 0) != mask).sum() for vote in votes[: len(pointers)]])
        self.masks, self.pointers = [networks(self.size).memory(own, mask.astype(np.float32))], [pointers[nearest]]
        self.mask_box, self.track_box, self.was_sure = box, box, True
        return Look(crop.box(whole), float(np.average(qualities, None, weights)), crop.polygons(mask), is_anchor=True)

    def recall(self, networks: Networks, picture: FrameCropper, estimate: Estimate, others: Sequence[Box]) -> Looking:
        """Find the object near the track's box or, failing that, near where it was last outlined.

        `others` are the other targets' boxes.
        """
        assert self.mask_box and self.track_box
        network, box, usual = networks(self.size), estimate.box, _MARGINS[self.size]
        is_adrift = estimate.lost or estimate.confidence < UNSURE
        is_apart = iou(self.mask_box, self.track_box) < SAME_OBJECT
        expected = box if is_apart else carried(self.mask_box, self.track_box, box)
        places = [(union(expected, box) if is_adrift else expected, usual)]
        if self.was_sure and is_adrift:
            places.insert(0 if is_apart else 1, (self.mask_box, _SEARCH_MARGIN))
        answers = []
        for place, margin in places:
            answer = yield from self._ask(network, picture.crop(place, margin, self.size), box, others)
            if answer.box and answer.quality > UNSURE and (answer.crop.cuts(answer.mask) or margin > usual):
                wider = answer.box if margin > usual else union(answer.box, place)
                answer = yield from self._ask(network, picture.crop(wider, usual, self.size), box, others)
            answers.append(answer)
            if answer.quality > _SURE:
                break
        best = max(answers, key=lambda answer: answer.quality)
        self.was_sure = bool(
            best.box and best.quality > _SURE and (is_adrift or iou(best.box, expected) > 2 * SAME_OBJECT)
        )
        if self.was_sure:
            memory = network.memory(best.features, expit(best.crop.enlarged(best.logits)))
            self.masks[1:] = [memory, *self.masks[1:_MASKS_KEPT]]
            self.pointers[1:] = [best.pointer, *self.pointers[1:_POINTERS_KEPT]]
            self.mask_box, self.track_box = best.box, box
        return Look(best.box, best.quality, best.crop.polygons(best.mask))

    def _ask(
        self, network: SamNetwork, crop: Crop, own: Box, others: Sequence[Box]
    ) -> Generator[Crop, Features, _Answer]:
        features = yield crop
        choices = network.recalled(features, self.masks, np.array(self.pointers))
        beside = [
            (crop.inside(other) & ~crop.inside(own), other.w * other.h) for other in others if iou(other, crop.extent)
        ]
        for best in np.argsort(-choices.quality).tolist():
            mask = crop.mask(choices.logits[best])
            # The model joins look-alikes that touch.
            is_alone = all((mask & theirs).sum() * crop.step.prod() <= _ANOTHERS * area for theirs, area in beside)
            if is_alone:
                break
        box = crop.box(mask)
        is_gone = box is None or choices.presence < _ABSENT
        quality = 0.0 if is_gone else float(choices.quality[best]) if is_alone else _CROWDED
        return _Answer(crop, features, choices.logits[best], mask, box, quality, choices.pointers[best])


def take_looks(networks: Networks, lookings: dict[int, Looking]) -> dict[int, Look]:
    """Run several targets' looks side by side, with their crops of one size encoded in one batch."""
    looks, waiting = {}, {target: next(looking) for target, looking in lookings.items()}
    while waiting:
        size = len(next(iter(waiting.values())).pixels)
        batch = [target for target, crop in waiting.items() if len(crop.pixels) == size]
        for target, features in zip(
            batch, networks(size).encode([waiting.pop(each).pixels for each in batch]), strict=True
        ):
            try:
                waiting[target] = lookings[target].send(features)
            except StopIteration as end:
                looks[target] = end.value
    return looks
