"""Sketch Metric Learning over cell features: a sketch of the target, one of the background, and a learned metric."""

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.lanes import LANES, load, splat, store, total
from sketchtrack.metric.online.learners import Euclidean, Learner, Lego, Pola
from sketchtrack.metric.online.sketch_metric import SketchMetric
from sketchtrack.single.lens import Lens, View
from sketchtrack.single.settings import Settings

_BLOCKS = 4  # a descriptor pools the box into _BLOCKS x _BLOCKS parts
_DIMS = _BLOCKS * _BLOCKS * LANES
_TARGET, _BACKGROUND = 0, 1
_POSITIVES, _NEGATIVES, _RIVALS = 2, 4, 3
_JITTER = 0.05  # of positives, in target sizes
_RING = 0.6, 1.6  # of negatives, in target sizes
_CLEARANCE = 0.4  # the least offset of a negative, in target sizes
_SAY = 0.1
_FORGETTING = 0.005
_NEAR, _FAR, _STEP = 0.3, 2.0, 2.0
_FIRST_ROUNDS = 6


class Judge:
    def __init__(self, lens: Lens, view: View, settings: Settings, seed: int) -> None:
        self._size = np.array([lens.columns, lens.rows])
        self._reach = (lens.side - self._size) / 2
        self._random = np.random.default_rng(seed)
        learner = _create_learner(settings.learner)
        self._metric = SketchMetric(learner, settings.sketch_length, settings.centres, _FORGETTING, seed)
        self.insist(view)

    @property
    def centres(self) -> np.ndarray:
        """(2, _BLOCKS, _BLOCKS, LANES): the target's and the background's."""
        return np.array([centre.vector for centre in self._metric.centres]).reshape(2, _BLOCKS, _BLOCKS, LANES)

    def describe(self, cells: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """A descriptor of the box at each (x, y) shift from the middle of a map of cells."""
        return _pool_boxes(cells, np.ascontiguousarray(shifts), self._size[0], self._size[1])

    def choose(self, view: View, candidates: np.ndarray) -> np.ndarray:
        """The shift of the best of the rows (shift x, shift y, proposer's score), once the metric has had its say.

        Its say is the paper's score, D(x − background) − D(x − target), scaled to be ±1 at the two centres.
        """
        margins = self.describe(view.cells, candidates[:, :2]) @ self._normal - self._offset
        return candidates[(candidates[:, 2] * (1 + _SAY * margins)).argmax(), :2]

    def distance(self, descriptor: np.ndarray) -> float:
        """D(x − target), as a share of the distance between the centres."""
        difference = descriptor - self._metric.centres[_TARGET].vector
        return float(difference @ _times(self._metric.learner.matrix, difference)) / self._apart

    def insist(self, view: View) -> None:
        """Learn at length from a view centred on a box that a person gave."""
        for _ in range(_FIRST_ROUNDS):
            self.learn(view, np.zeros(2), np.empty((0, 2)))

    def learn(self, view: View, shift: np.ndarray, rivals: np.ndarray) -> None:
        """Learn from boxes at the target's shift, on a ring round it, and at rival shifts that are clear of it."""
        turns, radii = self._random.uniform(0, 2 * np.pi, _NEGATIVES), self._random.uniform(*_RING, _NEGATIVES)
        ring = shift + (radii * (np.cos(turns), np.sin(turns))).T * self._size
        others = np.concatenate((ring.clip(-self._reach, self._reach), rivals[:_RIVALS])) - shift
        # Both are offsets from the target.
        self.negatives = others[(np.abs(others) > _CLEARANCE * self._size).any(1)]
        self.positives = self._random.normal(0, _JITTER, (_POSITIVES, 2)) * self._size
        samples = self.describe(view.cells, shift + np.concatenate((self.negatives, self.positives)))
        self._metric.learn(samples, np.repeat((_BACKGROUND, _TARGET), (len(self.negatives), _POSITIVES)))
        self._refresh()

    def reject(self, view: View, shift: np.ndarray) -> None:
        """Learn from a look-alike."""
        self._metric.learn(self.describe(view.cells, shift[None]), np.array([_BACKGROUND]))
        self._refresh()

    def _refresh(self) -> None:
        target, background = self._metric.centres[_TARGET].vector, self._metric.centres[-1].vector
        normal = _times(self._metric.learner.matrix, target - background)
        self._apart = max(float(normal @ (target - background)), 1e-6)
        self._normal, self._offset = normal * (2 / self._apart), float(normal @ (target + background)) / self._apart


def _create_learner(name: str) -> Learner:
    if name == "lego":
        return Lego(_DIMS, _NEAR, _FAR, np.float32, _STEP)
    return (Pola if name == "pola" else Euclidean)(_DIMS, np.float32)


@kernel
def _times(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """matrix @ vector. BLAS would spread this over every core."""
    out = np.empty(len(matrix), np.float32)
    for row in range(len(matrix)):
        summed = np.float32(0)
        for column in range(len(vector)):
            summed += matrix[row, column] * vector[column]
        out[row] = summed
    return out


@kernel
def _pool_boxes(cells: np.ndarray, shifts: np.ndarray, columns: float, rows: float) -> np.ndarray:
    """For a box of columns x rows cells at each shift, the mean cell of each of its parts, scaled to unit length."""
    out = np.empty((len(shifts), _BLOCKS * _BLOCKS, LANES), np.float32)
    width, height = columns / _BLOCKS, rows / _BLOCKS
    for box in range(len(shifts)):
        energy = splat(0)
        for part in range(_BLOCKS * _BLOCKS):
            left = shifts[box, 0] + (cells.shape[1] - columns) / 2 + part % _BLOCKS * width
            top = shifts[box, 1] + (cells.shape[0] - rows) / 2 + part // _BLOCKS * height
            mean = splat(0)
            for y in range(max(int(top), 0), min(int(top + height) + 1, cells.shape[0])):
                tall = max(min(y + 1.0, top + height) - max(float(y), top), 0.0) / (width * height)
                for x in range(max(int(left), 0), min(int(left + width) + 1, cells.shape[1])):
                    mean += load(cells, (y, x)) * (tall * max(min(x + 1.0, left + width) - max(float(x), left), 0.0))
            store(out, (box, part), mean)
            energy += mean * mean
        scale = 1 / np.sqrt(total(energy) + 1e-6)
        for part in range(_BLOCKS * _BLOCKS):
            store(out, (box, part), load(out, (box, part)) * scale)
    return out.reshape(len(shifts), _DIMS)
