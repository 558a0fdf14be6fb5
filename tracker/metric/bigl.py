"""The bilinear-glocal image metric as an estimator."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.metric.data_frames import check_feature_names
from sketchtrack.metric.estimator import Estimator
from sketchtrack.metric.flipflop import Bilinear, flip_flop
from sketchtrack.metric.glocal import glocal
from sketchtrack.metric.inputs import (
    check_feature_count,
    check_two_classes,
    checked_array,
    checked_rows,
    checked_tuples,
    number_labels,
)
from sketchtrack.metric.pairs import Partners
from sketchtrack.options import check_integer

_TIE = 1e-6


class BiGL(Estimator):
    """Learns ρ(A, B) = ‖Uᵀ(A − B)V‖ between grey images from a few pairs (Chen, Liu and Fuh 2005).

    block: the side of the square blocks into which images are cut.
    local_dims, global_dims: the columns of U, which filters each block, and of V, which mixes the blocks.
    n_pairs: how many similar pairs `fit` draws, and as many dissimilar ones if `use_dissimilar`.
    rounds: how often U and V are solved in turn.
    ridge: added to the scatter of similar pairs, as a share of its mean eigenvalue, when there are dissimilar ones.
    image_shape: (height, width), needed only to fit on images that are flattened to rows.
    """

    u_: np.ndarray
    v_: np.ndarray
    image_shape_: tuple[int, ...]

    def __init__(
        self,
        block: int = 3,
        local_dims: int = 3,
        global_dims: int = 50,
        *,
        n_pairs: int = 20,
        use_dissimilar: bool = True,
        rounds: int = 1,
        ridge: float = 0.001,
        image_shape: tuple[int, int] | None = None,
        seed: int | None = 0,
    ) -> None:
        self.block = block
        self.local_dims = local_dims
        self.global_dims = global_dims
        self.n_pairs = n_pairs
        self.use_dissimilar = use_dissimilar
        self.rounds = rounds
        self.ridge = ridge
        self.image_shape = image_shape
        self.seed = seed

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Learn from pairs drawn at random from images (n, H, W) by their labels."""
        check_integer("n_pairs", self.n_pairs, 1)
        if self.seed is not None:
            check_integer("seed", self.seed, 0)
        images = _checked_images(X, self.image_shape)
        classes, labels = number_labels(y, len(images), {})
        check_two_classes(labels)
        similar, dissimilar = Partners(classes, np.random.default_rng(self.seed)).both_kinds(self.n_pairs)
        return self.fit_pairs(images[similar], images[dissimilar] if self.use_dissimilar else None)._named_after(X)

    def fit_pairs(self, similar: ArrayLike, dissimilar: ArrayLike | None = None) -> Self:
        """The paper's BiGL(1) from similar pairs (n, 2, H, W), or BiGL(2) given dissimilar ones too."""
        check_integer("block", self.block, 1)
        close = checked_tuples(similar, "similar", 2, "height", "width")
        far = None if dissimilar is None else checked_tuples(dissimilar, "dissimilar", 2, "height", "width")
        if far is not None and far.shape[2:] != close.shape[2:]:
            raise ValueError(f"similar has images of shape {close.shape[2:]}, but dissimilar has {far.shape[2:]}")
        matrices = glocal(close, self.block)
        check_feature_count(max(matrices.shape[2:]))
        apart = None if far is None else glocal(far[:, 0] - far[:, 1], self.block)
        differences, sizes = matrices[:, 0] - matrices[:, 1], (self.local_dims, self.global_dims)
        solve = partial(flip_flop, differences, apart, *sizes, rounds=self.rounds, ridge=self.ridge)
        u, v = solve()
        if far is None:
            # The paper gives no start, and equation 2 is as happy with a U that keeps only noise. Solving for U first
            # keeps fine detail, which suits aligned images alone; solving for V first keeps the blocks' brightness.
            other = solve(start=np.eye(len(u)))
            if _share_within_pairs(other.u, matrices) < _share_within_pairs(u, matrices) - _TIE:
                u, v = other
        return self._adopt(u, v, close.shape[2:])._named_after(None)

    def _transform(self, X: ArrayLike) -> np.ndarray:
        """Images (n, H, W) as rows (n, local_dims × global_dims), between which Euclidean distance is ρ."""
        check_feature_names(X, self._names, type(self).__name__)
        images = _checked_images(X, self.image_shape_)
        matrices = glocal(images, math.isqrt(len(self.u_)))
        return Bilinear(self.u_, self.v_).transform(matrices).astype(images.dtype, copy=False)

    def _adopt(self, u: np.ndarray, v: np.ndarray, shape: tuple[int, ...]) -> Self:
        self.u_, self.v_, self.image_shape_, self.n_features_in_ = u, v, shape, math.prod(shape)
        return self

    def _components(self) -> np.ndarray:
        pixels = glocal(np.arange(self.n_features_in_).reshape(self.image_shape_), math.isqrt(len(self.u_)))
        components = np.zeros((self.u_.shape[1] * self.v_.shape[1], self.n_features_in_))
        components[:, pixels.ravel()] = np.kron(self.u_, self.v_).T
        return components

    def _stored(self) -> dict[str, np.ndarray]:
        return {"u": self.u_, "v": self.v_, "image_shape": np.array(self.image_shape_)}

    def _restore(self, arrays: dict[str, np.ndarray]) -> None:
        u, v = checked_rows(arrays["u"]), checked_rows(arrays["v"])
        height, width = map(int, arrays["image_shape"])
        block = math.isqrt(len(u))
        if (len(u), len(v)) != (block * block, (height // block) * (width // block)):
            raise ValueError(f"u {u.shape} and v {v.shape} do not fit a {width}x{height} image")
        if self.image_shape is not None:
            self.image_shape = (self.image_shape[0], self.image_shape[1])  # JSON has no tuples
        self._adopt(u, v, (height, width))


def _share_within_pairs(u: np.ndarray, pairs: np.ndarray) -> float:
    """How much of the images' variance, as U filters them, lies within the pairs (n, 2, d, blocks)."""
    filtered = u.T @ pairs
    total = filtered.var((0, 1)).sum()
    return float(filtered.var(1).mean(0).sum() / total) if total > 0 else 1.0


def _checked_images(X: ArrayLike, shape: Any) -> np.ndarray:
    images = checked_array(X, "X")
    if shape is None:
        if images.ndim != 3 or not images.size:
            raise ValueError(f"X must be grey images (n, H, W), or rows with image_shape set, not {images.shape}")
        return images
    if np.shape(shape) != (2,):
        raise ValueError(f"image_shape must be (height, width), not {shape!r}")
    for side in shape:
        check_integer("each side of image_shape", side, 1)
    height, width = shape
    if images.shape[1:] not in ((height, width), (height * width,)) or not images.size:
        raise ValueError(f"X must have shape (n, {height}, {width}) or (n, {height * width}), not {images.shape}")
    return images.reshape(-1, height, width)
