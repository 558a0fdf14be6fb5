"""The trials of a fit: real footage from many starts, and with covers, twins and cuts drawn in."""

from collections.abc import Callable, Iterator
from collections.abc import Sequence as Indexable
from functools import partial

import cv2
import numpy as np

from sketchtrack.box import overlap
from sketchtrack.eval.benchmarks.yardstick.footage import LabelledVideo
from sketchtrack.eval.benchmarks.yardstick.trials import Exercise, Shot, crowd_spans

MOST_FRAMES = 900  # of a video that are used
_FRAMES, _STAGED_FRAMES = 260, 70  # of a trial
_TARGET_FRAMES = 1300  # likewise in a crowd, summed over its targets
_VIEW = 640, 480  # the most that is kept of a frame that is drawn on
Images = Indexable[np.ndarray]


def lessons_of(
    footage: LabelledVideo, images: Images, other_scene: np.ndarray, random: np.random.Generator
) -> list[Exercise]:
    if footage.is_crowd:
        trials = [_crowd(footage, images, share, random) for share in (1, 1, 1, 1, 0.5, 0.5, 0.2)]
        detections = footage.detections()
        return trials + [_detected(footage, images, detections, every, random) for every in (1, 3, 6) if detections]
    truth, trials = footage.truth[: len(images)], []
    for step in (random.choice((1, -1)), random.choice((1, -1, 2, -2))):
        order = _stretch(truth, step, _FRAMES, random)
        shots = partial(_plain, images, truth, order, images[0].shape[1] <= _VIEW[0] and random.random() < 0.5)
        trials.append(Exercise(shots, {0: (0, -1)}, 0.03, random.random() < 0.2))
    for stage in random.permutation(len(_STAGES))[:2]:
        order = _stretch(truth, random.choice((1, -1)), _STAGED_FRAMES, random)
        shots = partial(_staged, images, truth, order, _STAGES[stage], other_scene, int(random.integers(1 << 30)))
        trials.append(Exercise(shots, {0: (0, -1)}, 0.02, random.random() < 0.2, staged=True))
    return trials


def _stretch(truth: np.ndarray, step: int, length: int, random: np.random.Generator) -> np.ndarray:
    """Frame numbers, from one that has a true box."""
    order = np.arange(len(truth))[::step]
    starts = np.flatnonzero(np.isfinite(truth[order, :, 0]).any(1))
    early = starts[starts <= max(len(order) - length, len(order) // 4, starts[0])]
    return order[random.choice(early) :][:length]


def _plain(images: Images, truth: np.ndarray, order: np.ndarray, mirrored: bool = False) -> Iterator[Shot]:
    for number in order:
        image, boxes = images[number], truth[number].copy()
        if mirrored:
            image, boxes[:, 0] = cv2.flip(image, 1), image.shape[1] - boxes[:, 0] - boxes[:, 2]
        yield Shot(image, boxes)


def _crowd(footage: LabelledVideo, images: Images, share: float, random: np.random.Generator) -> Exercise:
    """Only a share of the look-alikes is boxed."""
    truth, size = footage.truth[: len(images)], images[0].shape[1::-1]
    boxed = np.flatnonzero(random.random(truth.shape[1]) <= max(share, 1.5 / truth.shape[1]))
    at_once = np.isfinite(truth[:, boxed, 0]).sum(1).mean() + 1
    order = _stretch(
        truth, random.choice((1, -1, 1, -1, 2, -2)), int(np.clip(_TARGET_FRAMES / at_once, 25, _FRAMES)), random
    )
    spans = crowd_spans(truth[order], footage.in_full_view[order], size, boxed.tolist())
    return Exercise(partial(_plain, images, truth, order), spans, 0.02, random.random() < 0.1)


def _detected(
    footage: LabelledVideo, images: Images, detections: dict[int, np.ndarray], every: int, random: np.random.Generator
) -> Exercise:
    truth = footage.truth[: len(images)]
    order = _stretch(truth, random.choice((1, -1)), _FRAMES, random)

    def shots() -> Iterator[Shot]:
        for index, number in enumerate(order):
            yield Shot(
                images[number],
                truth[number],
                detections=None if index % every else detections.get(number, np.empty((0, 5))),
            )

    return Exercise(shots, {})


Stage = Callable[[list[Shot], np.ndarray, np.random.Generator], Iterator[Shot]]


def _staged(
    images: Images, truth: np.ndarray, order: np.ndarray, stage: Stage, other_scene: np.ndarray, seed: int
) -> Iterator[Shot]:
    """The view is cut down round the first box, and may hold a twin of the target, before the stage has its way."""
    random, first, size = np.random.default_rng(seed), truth[order[0], 0], np.array(images[0].shape[1::-1])
    view = np.minimum(np.maximum(_VIEW, 2 * first[2:]), size).astype(int)
    left, top = np.clip(first[:2] + first[2:] / 2 - view / 2, 0, size - view).astype(int)
    shots = [_cropped(shot, left, top, *view) for shot in _plain(images, truth, order)]
    shots = [shot._replace(image=shot.image.copy()) for shot in shots]
    if stage in (_cover, _exit) and random.random() < 0.6:
        _add_twin(shots, random)
    return stage(shots, cv2.resize(other_scene, tuple(view)), random)


def _cropped(shot: Shot, left: int, top: int, width: int, height: int) -> Shot:
    boxes = shot.truth - (left, top, 0, 0)
    shown = np.minimum(boxes[:, :2] + boxes[:, 2:], (width, height)) - np.maximum(boxes[:, :2], 0)
    boxes[shown.clip(0).prod(1) < 0.25 * boxes[:, 2:].prod(1)] = np.nan
    return shot._replace(
        image=shot.image[top : top + height, left : left + width],
        truth=boxes,
    )


def _add_twin(shots: list[Shot], random: np.random.Generator) -> None:
    """A view of the target from another moment drifts by, some sizes away."""
    boxed = [shot for shot in shots if np.isfinite(shot.truth).all()]
    source = boxed[random.integers(len(boxed))]
    x, y, w, h = source.truth[0].round().astype(int)
    sprite = source.image[max(y, 0) : y + h, max(x, 0) : x + w].copy()
    if min(sprite.shape[:2]) < 4:
        return
    (h, w), (height, width) = sprite.shape[:2], source.image.shape[:2]
    across, down = np.linspace(-1, 1, w, dtype=np.float32), np.linspace(-1, 1, h, dtype=np.float32)
    alpha = (6 * (1.15 - np.hypot(across, down[:, None]))).clip(0, 1)[..., None]
    turn, size = random.uniform(0, 2 * np.pi), np.sqrt(w * h)
    place = shots[0].truth[0, :2] + random.uniform(1.5, 4) * size * np.array((np.cos(turn), np.sin(turn)))
    velocity = random.normal(0, 0.03 * size, 2)
    for number, shot in enumerate(shots):
        x, y = np.clip(place + number * velocity, 0, (width - w, height - h)).astype(int)
        if not overlap((x, y, w, h), np.nan_to_num(shot.truth[0])) > 0.05:
            part = shot.image[y : y + h, x : x + w]
            part[:] = part + alpha * (sprite.astype(np.float32) - part)


def _cover(shots: list[Shot], other: np.ndarray, random: np.random.Generator) -> Iterator[Shot]:
    """A piece of another scene slides over the target, or stands in its way."""
    middle = next((shot for shot in shots[len(shots) // 2 :] if np.isfinite(shot.truth).all()), shots[0]).truth[0]
    sides, turn = middle[2:] * random.uniform(1.5, 3.5, 2), random.integers(4) * np.pi / 2
    velocity = sides * random.uniform(0.02, 0.06) * np.array((np.cos(turn), np.sin(turn)))
    stands = not overlap(shots[0].truth[0], (*(middle[:2] + middle[2:] / 2 - sides / 2), *sides)) > 0
    for number, shot in enumerate(shots):
        travel = (velocity * (number - len(shots) // 2) * (not stands)).round().astype(int)
        corner = middle[:2] + middle[2:] / 2 - sides / 2 + travel
        (left, top), (right, bottom) = corner.clip(0).astype(int), (corner + sides).clip(0).astype(int)
        if number > 5 or stands:
            part = shot.image[top:bottom, left:right]
            rows, columns = np.arange(part.shape[0]) + top - travel[1], np.arange(part.shape[1]) + left - travel[0]
            part[:] = other.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
        box = shot.truth[0]
        covered = (np.minimum(box[:2] + box[2:], corner + sides) - np.maximum(box[:2], corner)).clip(0).prod()
        yield shot._replace(hidden=bool(number > 5 and covered > 0.7 * box[2:].prod()))


def _exit(shots: list[Shot], other: np.ndarray, random: np.random.Generator) -> Iterator[Shot]:
    """The view pans until the target has left it, and comes back."""
    height, width = other.shape[:2]
    x, _, w, _ = shots[0].truth[0]
    rightwards = x + w / 2 < width / 2  # the view goes to the side that has more room
    kept = int(max(width - x - 2 * w if rightwards else x - w, 0))
    if kept < 2 * w:
        yield from _cover(shots, other, random)
        return
    far, near = (
        (width - kept, int(np.clip(x - w, 0, width - kept)))
        if rightwards
        else (0, int(np.clip(x + 2 * w - kept, 0, width - kept)))
    )
    for number, shot in enumerate(shots):
        left = np.interp(number / len(shots), (0.15, 0.4, 0.65, 0.9), (near, far, far, near))
        yield _cropped(shot, int(left), 0, kept, height)


def _cut(shots: list[Shot], other: np.ndarray, random: np.random.Generator) -> Iterator[Shot]:
    """Another scene, or none, and then this one with the picture rolled."""
    half = len(shots) // 2
    yield from shots[:half]
    yield from [Shot(other if random.random() < 0.8 else 0 * other, shots[0].truth * np.nan)] * int(
        random.integers(0, 20)
    )
    width, roll = other.shape[1], int(random.uniform(0.2, 0.5) * other.shape[1])
    for shot in shots[half:]:
        boxes = shot.truth.copy()
        boxes[:, 0] = (boxes[:, 0] + boxes[:, 2] / 2 + roll) % width - boxes[:, 2] / 2
        yield Shot(np.roll(shot.image, roll, 1), boxes)


def _reload(shots: list[Shot], other: np.ndarray, random: np.random.Generator) -> Iterator[Shot]:
    """It is saved, and loaded at another size, where another scene comes first."""
    half, scale = len(shots) * 2 // 3, random.uniform(0.7, 1.2)
    yield from shots[:half]
    later = [Shot(np.roll(other, 3 * number, 1), shots[0].truth * np.nan) for number in range(12)] + shots[half:]
    for number, shot in enumerate(later):
        yield Shot(cv2.resize(shot.image, None, fx=scale, fy=scale), shot.truth * scale, reloaded=not number)


_STAGES: tuple[Stage, ...] = (_cover, _cover, _exit, _cut, _reload)
