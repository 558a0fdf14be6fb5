"""How animals show in a recording: its background, their polarity, a threshold and their size, from a few frames."""

from dataclasses import replace

import cv2
import numpy as np

from sketchtrack.animals.camera import CameraWatch, largest_shift
from sketchtrack.animals.detector import AnimalSetting, BlobFinder, Body, Lighting
from sketchtrack.animals.floor import floor_of, without_still_animals, without_stirring_animals
from sketchtrack.animals.grey import halved
from sketchtrack.foreground.background import sort_levels
from sketchtrack.foreground.blobs import AREA, BLOB_COLUMNS, MASS, PEAK, XX, YY, X, Y, ellipse_of
from sketchtrack.foreground.contrast import DARKER, EITHER, LIGHTER, UNIT_WEIGHT, measure_contrast

_LEVELS = (0.15, 0.2, 0.26, 0.33, 0.41, 0.5, 0.6, 0.7)  # thresholds that are tried, as shares of the usual peak
_USUAL_LEVEL = 0.33
_FAINT = 0.35  # of the threshold
_TRIALS = 16  # frames on which they are tried
_LEAST_LENGTH, _LEAST_WIDTH = 36, 8  # in pixels, that an animal keeps when the picture is halved
_SAME_LIGHT = np.ones((1, 1), np.float32)
STILL_CAMERA = "animals are found by their number only under a still camera; give a box for each instead"


def calibrate(samples: np.ndarray, arena: np.ndarray, count: int, is_known: bool = True) -> tuple[AnimalSetting, int]:
    """The setting, and how often the picture is halved for it. `samples` (n, height, width) is overwritten.

    Unless the count `is_known`, the threshold is not fitted to it, and no still animal makes it up.
    """
    _check_camera(samples)
    _even_light(samples, arena)
    setting, halvings = _SampleFit(samples, arena, count, is_known).setting(), 0
    while setting.body.length >= 2 * _LEAST_LENGTH and setting.body.width >= 2 * _LEAST_WIDTH:
        # A large animal is a cleaner blob in a smaller picture, which blurs its fur, legs and tail away.
        samples, arena = np.stack([halved(each, 1) for each in samples]), halved(arena, 1)
        setting, halvings = _SampleFit(samples, arena, count, is_known).setting(), halvings + 1
    return setting, halvings


def _check_camera(samples: np.ndarray) -> None:
    watch, shape = CameraWatch(samples[0]), samples.shape[1:]
    later = samples[np.unique(np.linspace(1, len(samples) - 1, 8).astype(int))] if len(samples) > 1 else []
    shift = max((largest_shift(watch.pose(each), shape) for each in later), default=0.0)
    if shift > max(0.01 * max(shape), 4):
        raise ValueError(f"the camera moves (the picture shifts by {shift:.0f} pixels): {STILL_CAMERA}")


def _even_light(samples: np.ndarray, arena: np.ndarray) -> None:
    few = samples[:: max(len(samples) // 7, 1)].copy()
    sort_levels(few)
    lighting = Lighting(few[len(few) // 2], arena, max(arena.shape) / 4)
    black, unit, lit = np.zeros_like(arena), np.full_like(arena, UNIT_WEIGHT), np.empty_like(arena)
    for sample in samples:
        measure_contrast(sample, black, unit, lighting.of(sample), LIGHTER, (0, 0, arena.shape[1], len(arena)), lit)
        sample[:] = lit


class _SampleFit:
    def __init__(self, samples: np.ndarray, arena: np.ndarray, count: int, is_known: bool) -> None:
        self._count, self._is_counted, self._arena = count, is_known, arena > 0
        self._trials = samples[np.unique(np.linspace(0, len(samples) - 1, _TRIALS).astype(int))]
        self._find = BlobFinder(arena.shape, 3 * self._count + 12)
        ordered, rank = samples.copy(), int(len(samples) >= 12)  # one frame may show a hand, or a flash
        sort_levels(ordered)
        self._low, self._median, self._high = ordered[[rank, len(samples) // 2, -1 - rank]]
        sparse = np.s_[..., :: max(arena.shape[0] // 100, 1), :: max(arena.shape[1] // 100, 1)]
        changes = np.abs(self._trials[sparse].astype(int) - self._median[sparse])[:, self._arena[sparse]]
        if (changes > 24).mean() > 0.3:
            raise ValueError(f"the camera or most of the scene moves: {STILL_CAMERA}")
        self._noise = max(4.0 * float(np.mean(np.minimum(changes, np.quantile(changes, 0.8) + 1))) * 1.4, 6.0)

    def setting(self) -> AnimalSetting:
        weights = self._arena.astype(np.uint8) * np.uint8(UNIT_WEIGHT)
        setting = AnimalSetting(self._median, weights, EITHER, int(self._noise), 0, Body(0, 0, 0, 0, 0))
        rough = self._thresholded(setting, (0.4,))
        if rough is None:
            return self._all_still(setting)
        # What is seen to move may be only the edge of an animal, so the floor is taken at a large scale too.
        near, far = 3 * rough.body.length, max(3 * rough.body.length, min(self._median.shape) / 2.5)
        floors = [floor_of(self._median, window) for window in (near, far)]
        polarity = self._polarity(rough, floors)
        setting = replace(setting, polarity=polarity, background=self._background(polarity, floors, rough.threshold))
        setting = self._thresholded(setting, (_USUAL_LEVEL,)) or rough
        moving = self._heaviest(setting, setting.threshold)
        if whole := without_stirring_animals(setting, moving, self._count):
            setting = self._thresholded(whole, (_USUAL_LEVEL,)) or setting
        if not self._is_counted:
            return setting
        setting = self._completed(setting)
        setting = self._thresholded(replace(setting, weights=self._weights(setting)), _LEVELS) or setting
        return self._completed(setting)  # at the first threshold, a reflection may have stood in for an animal

    def _completed(self, setting: AnimalSetting) -> AnimalSetting:
        seen = [animals_in(blobs, setting.body).sum() for blobs in self._blobs(self._contrasts(setting), setting)]
        missing = self._count - int(np.quantile(seen, 0.8, method="higher"))
        return without_still_animals(setting, missing) if missing > 0 else setting

    def _all_still(self, setting: AnimalSetting) -> AnimalSetting:
        """Nothing moves, so the animals must be the only things of their size that stand out from the floor."""
        floor = floor_of(self._median, min(self._median.shape) / 3)
        found = self._thresholded(replace(setting, background=floor), (0.45,))
        if found:
            sizes = np.sort(self._blobs(self._contrasts(found), found)[0][:, MASS]) / found.body.mass
            alike = (sizes > 0.3).sum() == self._count and sizes[-1] < 2 and sizes[-self._count] > 0.5
            if alike and found.body.area > 0.6 * np.pi / 4 * found.body.length * found.body.width:
                return found
        raise ValueError("no animal is found: nothing moves against the background")

    def _polarity(self, rough: AnimalSetting, floors: list[np.ndarray]) -> int:
        """Of a frame's level and the median, the animal's is the further from the floor: it may rest in the median."""
        votes = np.zeros(2)
        for sample, contrast in zip(self._trials, self._contrasts(rough), strict=True):
            where = np.flatnonzero(contrast > rough.threshold)
            now, usual, *grounds = (image.ravel()[where].astype(float) for image in (sample, self._median, *floors))
            for ground in grounds:
                lighter = (now > usual) == (np.abs(now - ground) > np.abs(usual - ground))
                votes += np.bincount(lighter, (now - usual) ** 2, 2)
        if (
            votes.min() > 0.12 * votes.sum()
        ):  # animals of both kinds, or of two colours; or light ones and their shadows
            major = replace(rough, polarity=LIGHTER if votes[1] > votes[0] else DARKER)
            major = replace(major, background=self._background(major.polarity, floors, rough.threshold))
            both = replace(rough, background=self._background(EITHER, floors, rough.threshold))
            if self._shortfall(both) < self._shortfall(major) - 0.25 / self._count**0.5:
                return EITHER
        return LIGHTER if votes[1] > votes[0] else DARKER

    def _shortfall(self, setting: AnimalSetting) -> float:
        """By what share of the count the animals that are seen differ from it."""
        found = self._blobs(self._contrasts(setting), setting)
        body = _usual_body(found, self._count)
        seen = np.array([animals_in(blobs, body).sum() if body else 0 for blobs in found])
        return float(np.abs(seen / self._count - 1).mean())

    def _background(self, polarity: int, floors: list[np.ndarray], threshold: float) -> np.ndarray:
        """The median; but where an animal may have rested for most of the time, the extreme that is more like floor."""
        background = self._median.copy()
        for extreme in {DARKER: [self._high], LIGHTER: [self._low], EITHER: [self._low, self._high]}[polarity]:
            differs = cv2.absdiff(extreme, self._median) > max(0.35 * threshold, 0.8 * self._noise)
            nearer = [cv2.absdiff(extreme, floor) < cv2.absdiff(background, floor) for floor in floors]
            np.copyto(background, extreme, where=differs & (nearer[0] if polarity == EITHER else np.any(nearer, 0)))
        return background

    def _weights(self, setting: AnimalSetting) -> np.ndarray:
        """Evens out contrast where it depends on the background's level, as it does under uneven light."""
        side = 2 * int(setting.body.length / 2) + 1
        level = cv2.blur(setting.background, (side, side))
        blobs = self._heaviest(setting, max(self._noise, setting.threshold / 2))[:400]
        under, peaks = level[blobs[:, Y].astype(int), blobs[:, X].astype(int)].astype(float), blobs[:, PEAK]
        if len(blobs) < 6 or np.ptp(np.quantile(under, (0.1, 0.9))) < max(0.15 * np.median(under), 8):
            return setting.weights
        apart = under[:, None] - under > 0.5 * under.std()
        slope = np.median((peaks[:, None] - peaks)[apart] / (under[:, None] - under)[apart])
        if np.median(np.abs((rest := peaks - slope * under) - np.median(rest))) > 0.7 * np.median(
            np.abs(peaks - np.median(peaks))
        ):
            return setting.weights  # the background's level explains little
        expected = 1 + slope * (np.arange(256) - np.median(under)) / np.median(peaks)
        most = np.clip(_USUAL_LEVEL * np.median(peaks) / self._noise, 1, 3)
        table = np.clip(1 / np.maximum(expected, 1e-3), 0.5, most) * UNIT_WEIGHT
        return cv2.LUT(level, table.round().astype(np.uint8)) * self._arena

    def _thresholded(self, setting: AnimalSetting, levels: tuple[float, ...]) -> AnimalSetting | None:
        """With the threshold at which blobs are most alike, and fewest are merged or left over; None with no blob."""
        contrasts = self._contrasts(setting)
        faint = _usual_body(self._blobs(contrasts, replace(setting, threshold=int(self._noise))), self._count)
        if faint is None or faint.peak < 1.6 * self._noise:
            return None
        best, least = None, np.inf
        for threshold in sorted({int(max(level * faint.peak, self._noise)) for level in levels}):
            found = self._blobs(contrasts, replace(setting, threshold=threshold))
            if body := _usual_body(found, self._count):
                cost = self._misfit(found, body) + 0.12 * abs(np.log(threshold / faint.peak / _USUAL_LEVEL))
                if cost < least:
                    # A high threshold was chosen to leave out reflections or shadows, which are then no part of a box.
                    lower = threshold if threshold > 0.45 * faint.peak else int(max(_FAINT * threshold, self._noise))
                    best, least = replace(setting, threshold=threshold, faint=lower, body=body), cost
        return best

    def _misfit(self, found: list[np.ndarray], body: Body) -> float:
        areas = [np.sort(blobs[:, AREA])[::-1] / body.area for blobs in found]
        largest = np.concatenate([each[: self._count] for each in areas])
        unlike = np.minimum(np.abs(np.log(largest)), 0.7) @ np.maximum(largest, 1) / np.maximum(largest, 1).sum()
        left_over = np.mean([np.minimum(each[self._count :], 1).sum() for each in areas])
        return float(unlike + min(left_over / self._count, 1))

    def _heaviest(self, setting: AnimalSetting, threshold: float) -> np.ndarray:
        """Each frame's heaviest blobs, one for each animal, without specks."""
        found = self._blobs(self._contrasts(setting), replace(setting, threshold=int(threshold)))
        blobs = np.concatenate([each[np.argsort(-each[:, MASS])[: self._count]] for each in found])
        return blobs[blobs[:, AREA] > 0.4 * setting.body.area]

    def _contrasts(self, setting: AnimalSetting) -> np.ndarray:
        contrasts, window = np.empty_like(self._trials), self._find.window
        for sample, out in zip(self._trials, contrasts, strict=True):
            measure_contrast(sample, setting.background, setting.weights, _SAME_LIGHT, setting.polarity, window, out)
        return contrasts

    def _blobs(self, contrasts: np.ndarray, setting: AnimalSetting) -> list[np.ndarray]:
        return [self._find(contrast, setting.threshold, 3)[0].copy() for contrast in contrasts]


def animals_in(blobs: np.ndarray, body: Body) -> np.ndarray:
    """How many animals each blob seems to hold."""
    size = np.sqrt(blobs[:, AREA] / body.area * blobs[:, MASS] / body.mass)
    return np.where(size < 0.5, 0, np.maximum(np.floor(size + 0.35), 1)).astype(int)


def _usual_body(found: list[np.ndarray], count: int) -> Body | None:
    """From the heaviest blobs of each frame. Specks are outweighed, and a low quantile leaves mergers out."""
    blobs = np.concatenate([np.empty((0, BLOB_COLUMNS)), *(each[np.argsort(-each[:, MASS])[:count]] for each in found)])
    if sum(len(each) > 0 for each in found) < min(2, len(found)):
        return None
    blobs = blobs[np.argsort(blobs[:, MASS])]
    heaviest = np.median([each[:, MASS].max() for each in found if len(each)])
    weight = np.cumsum(np.minimum(blobs[:, MASS], heaviest) * (blobs[:, MASS] > 0.03 * heaviest))
    middle = blobs[np.searchsorted(weight, 0.35 * weight[-1]), MASS]
    alone = blobs[(blobs[:, MASS] >= 0.55 * middle) & (blobs[:, MASS] <= 1.6 * middle)]
    length, width = np.median([ellipse_of(*blob[XX : YY + 1])[1:] for blob in alone[:: len(alone) // 200 + 1]], 0)
    area, mass, peak = np.median(alone[:, [AREA, MASS, PEAK]], 0).tolist()
    return Body(area, mass, peak, float(length), float(width))
