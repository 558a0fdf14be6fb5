"""Whether a recording for which a person gave boxes could be tracked from the number of its animals instead."""

from collections.abc import Iterable

import numpy as np

from sketchtrack.animals.calibration import animals_in, calibrate
from sketchtrack.animals.detector import AnimalDetector
from sketchtrack.animals.grey import halved, sample_frames
from sketchtrack.box import BoxLike
from sketchtrack.foreground.blobs import BOTTOM, LEFT, X, Y
from sketchtrack.offline.reading import Frames

_SAMPLES = 12
_LEAST_GUESS = 4
_MOST_SEEN = 200
_LARGEST = 0.2  # of the picture's longer side


def suggested_count(frames: Frames, boxes: Iterable[BoxLike]) -> int | None:
    """How many animals there are, if the camera is still, each box on the first frame holds one blob of about its
    size, and the same number of such blobs shows all through the recording. It reads about a dozen frames.
    """
    given = np.array([tuple(box) for box in boxes], float).reshape(-1, 4)
    if not len(given) or len(frames) < 2 * _SAMPLES:
        return None
    try:
        view, samples = sample_frames(frames, _SAMPLES, lambda: None)
        # Only some of the animals may have been given a box.
        setting, halvings = calibrate(samples, np.full_like(samples[0], 255), max(len(given), _LEAST_GUESS), False)
    except ValueError:
        return None
    detect = AnimalDetector(setting, view.mix, max(_MOST_SEEN, 2 * len(given)))
    found = [detect(halved(sample, halvings)[..., None])[0].copy() for sample in samples]
    held = [animals_in(blobs, setting.body) for blobs in found]
    seen, apart = np.array([(each.sum(), np.count_nonzero(each)) for each in held]).T
    # A few animals are often all apart, and one may be much the largest. Of many, some are always merged.
    count, given = int(np.quantile(apart, 0.8, method="higher")), given / 2**halvings
    count = max(count, int(np.median(seen))) if count > 5 else count
    is_small = setting.body.length * 2**halvings < _LARGEST * max(samples.shape[1:])
    if not is_small or count < len(given) or np.mean((apart <= 1.15 * count) & (seen >= 0.85 * count)) < 0.7:
        return None
    first = found[0][animals_in(found[0], setting.body) > 0]
    inside = (np.abs(first[:, [X, Y]] - (given[:, :2] + given[:, 2:] / 2)[:, None]) < given[:, None, 2:] / 2).all(-1)
    bounds = first[:, LEFT : BOTTOM + 1]
    fits = np.abs(np.log(np.hypot(*(bounds[:, 2:] - bounds[:, :2]).T) / np.hypot(*given[:, 2:].T)[:, None])) < 0.65
    return count if (inside & fits).any(1).mean() >= 0.75 else None
