"""GOT-10k's average overlap and success rate, as its toolkit computes them (Huang, Zhao and Huang, 2021)."""

import numpy as np

from sketchtrack.box import overlap

SUCCESS_OVERLAPS = {"sr50": 0.5, "sr75": 0.75}


def counted_overlaps(boxes: np.ndarray, truth: np.ndarray, known: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The overlaps on the frames after the first that have truth (`known`), within a frame of this width and height."""
    with np.errstate(invalid="ignore"):
        overlaps = overlap(_bounded(boxes, size), _bounded(truth, size))
    return np.nan_to_num(overlaps).clip(0, 1)[1:][known[1:]]


def overlap_measures(overlaps: np.ndarray) -> dict[str, float]:
    if not len(overlaps):
        return {}
    return {"ao": float(overlaps.mean())} | {name: float((overlaps > t).mean()) for name, t in SUCCESS_OVERLAPS.items()}


def _bounded(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The toolkit moves a box in over the left and top edges, and cuts it only at the other two."""
    corners = boxes[:, :2].clip(0, size)
    return np.hstack([corners, boxes[:, 2:].clip(0, size - corners)])
