"""The four online update rules, as kernels over a batch of constraints.

A constraint is a difference z = x − p, and D(z) = zᵀMz is its squared distance. Every rule changes the symmetric
matrix M in place and works in M's own precision.
"""

import math

import numpy as np

from sketchtrack.compiled import kernel, subroutine

_LANCZOS_CHECK_EVERY = 4
_ROOT_STEPS = 100
# ITML's safeguard lets M creep to within rounding of I. Steps that would take it nearer than 1 / this are skipped.
ITML_CEILING = 1e4


@kernel
def pola(matrix: np.ndarray, threshold: float, differences: np.ndarray, similar: np.ndarray, tolerance: float) -> float:
    """Project (M, b) onto each constraint s(b − D(z)) ≥ 1, then onto M ⪰ 0 and b ≥ 1. Gives the new threshold b."""
    dims = matrix.shape[0]
    work = np.empty(dims, matrix.dtype)
    basis = np.empty((dims, dims), matrix.dtype)
    for row in range(differences.shape[0]):
        z = differences[row]
        sign = 1.0 if similar[row] else -1.0
        loss = sign * (_apply(matrix, z, work) - threshold) + 1
        if loss <= 0:
            continue
        length = _dot(z, z)
        alpha = loss / (1 + length * length)
        _add_outer(matrix, -sign * alpha, z)
        threshold = max(threshold + sign * alpha, 1.0)
        if similar[row] and length > 0:
            lowest = _negative_eigenpair(matrix, z, alpha * length, tolerance, basis, work)
            if lowest < 0:
                _add_outer(matrix, -lowest, work)
    return threshold


@kernel
def lego(
    matrix: np.ndarray, differences: np.ndarray, similar: np.ndarray, near: float, far: float, step: float
) -> None:
    """Minimise LogDet(M′, M) + (η/2)(D′(z) − target)² exactly, for each pair on the wrong side of its target."""
    image = np.empty(matrix.shape[0], matrix.dtype)
    for row in range(differences.shape[0]):
        distance = _apply(matrix, differences[row], image)
        target = near if similar[row] else far
        if distance <= 0 or (distance <= target if similar[row] else distance >= target):
            continue
        a = step * target * distance - 1
        root = math.sqrt(a * a + 4 * step * distance * distance)
        # Two forms of the same root, each free of cancellation on its own side.
        growth = (a + root) / (2 * step * distance * distance) if a > 0 else 2 / (root - a)
        _add_outer(matrix, (growth - 1) / distance, image)


@kernel
def itml(
    matrix: np.ndarray,
    odds: np.ndarray,
    differences: np.ndarray,
    similar: np.ndarray,
    near: float,
    far: float,
    step: float,
) -> None:
    """M⁻¹ += 2η(D(z) − target) zzᵀ for each pair on the wrong side of its target, with η capped to keep 0 ≺ M ≺ I.

    The cap needs `odds` = (M⁻¹ − I)⁻¹, which follows the same rank-one steps, so no step costs more than O(d²).
    """
    image = np.empty(matrix.shape[0], matrix.dtype)
    odds_image = np.empty(matrix.shape[0], matrix.dtype)
    for row in range(differences.shape[0]):
        z = differences[row]
        distance = _apply(matrix, z, image)
        target = near if similar[row] else far
        if distance <= 0 or (distance <= target if similar[row] else distance >= target):
            continue
        odds_distance = _apply(odds, z, odds_image)
        gradient = max(2 * step * (distance - target), -1 / (_dot(z, z) + odds_distance))
        odds_weight = -gradient / (1 + gradient * odds_distance)
        if odds_distance > 0 and odds_weight * _dot(odds_image, odds_image) < ITML_CEILING:
            _add_outer(matrix, -gradient / (1 + gradient * distance), image)
            _add_outer(odds, odds_weight, odds_image)


@kernel
def triplet(matrix: np.ndarray, differences: np.ndarray, similar: np.ndarray, step: float) -> None:
    """Passive-aggressive steps, of at most `step`, towards D(v) ≥ D(u) + 1.

    `differences` is (n, partners, d). Each of a sample's similar partners u is set against each dissimilar one v.
    """
    work = np.empty(matrix.shape[0], matrix.dtype)
    for row in range(differences.shape[0]):
        for same in range(differences.shape[1]):
            if not similar[row, same]:
                continue
            for other in range(differences.shape[1]):
                if similar[row, other]:
                    continue
                u, v = differences[row, same], differences[row, other]
                loss = 1 + _apply(matrix, u, work) - _apply(matrix, v, work)
                uu, vv, uv = _dot(u, u), _dot(v, v), _dot(u, v)
                gradient_energy = uu * uu + vv * vv - 2 * uv * uv
                if loss > 0 and gradient_energy > 1e-6 * uu * vv:  # no step can part u from ±u
                    tau = min(step, loss / gradient_energy)
                    _add_outer(matrix, tau, v)
                    _add_outer(matrix, -tau, u)


@kernel
def _negative_eigenpair(
    matrix: np.ndarray, start: np.ndarray, depth: float, tolerance: float, basis: np.ndarray, out: np.ndarray
) -> float:
    """Lanczos. The one negative eigenvalue, with its vector in `out`, or 0 if there is none.

    The matrix was positive semidefinite before a step of norm `depth` along `start`, so the eigenvalue is at least
    −depth, and its vector lies in the Krylov space of `start`. Both are found to within `tolerance` × depth.
    """
    dims = matrix.shape[0]
    diagonal, beside, ritz = np.empty(dims), np.empty(dims), np.empty(dims)
    overlaps = np.empty(dims, matrix.dtype)
    slack = tolerance * depth
    norm = math.sqrt(_dot(start, start))
    for i in range(dims):
        out[i] = start[i]
    size, lowest = 0, 0.0
    while True:
        for i in range(dims):
            basis[size, i] = out[i] / norm
        diagonal[size] = _apply(matrix, basis[size], out)
        for i in range(dims):
            out[i] -= diagonal[size] * basis[size, i] + (norm * basis[size - 1, i] if size else 0.0)
        _multiply(basis, size + 1, out, overlaps)  # against the whole basis, or rounding undoes the recurrence
        _subtract_rows(out, overlaps, basis, size + 1)
        norm = beside[size] = math.sqrt(_dot(out, out))
        size += 1
        exhausted = size == dims or not norm > slack
        if size % _LANCZOS_CHECK_EVERY and not exhausted:
            continue
        if lowest == 0:
            pivot, _ = _eliminate(diagonal, beside, size, -slack, ritz)
            if pivot > 0:
                # The rest of the space can take at most residual² / slack off the pivot.
                if exhausted or (norm * ritz[size - 1]) ** 2 < pivot * slack:
                    return 0.0
                continue
        lowest, energy = _lowest_ritz_pair(diagonal, beside, size, -2 * depth, min(lowest, -slack), slack / 64, ritz)
        if lowest == 0:
            return 0.0  # the step is smaller than the matrix's own rounding error
        if exhausted or (norm * ritz[size - 1]) ** 2 < slack * slack * energy:
            break
    for i in range(dims):
        out[i] = 0
    for j in range(size):
        overlaps[j] = -ritz[j] / math.sqrt(energy)
    _subtract_rows(out, overlaps, basis, size)
    return lowest


@kernel
def _lowest_ritz_pair(
    diagonal: np.ndarray, beside: np.ndarray, size: int, low: float, high: float, accuracy: float, out: np.ndarray
) -> tuple[float, float]:
    """T's lowest eigenvalue, or 0 if it is not found between the bounds, and the squared length of its vector `out`.

    Newton's method on the top pivot, whose slope is minus that squared length. It bisects where a step would stray.
    """
    shift = high
    for _ in range(_ROOT_STEPS):
        pivot, energy = _eliminate(diagonal, beside, size, shift, out)
        residual = abs(pivot) / math.sqrt(energy)
        if residual < accuracy or (pivot > 0 and high - shift < accuracy):
            return shift, energy
        step = pivot / energy
        low, high = (shift, high) if pivot > 0 else (low, shift)
        shift = shift + step if low < shift + step < high else (low + high) / 2
    return 0.0, 1.0


@kernel
def _eliminate(
    diagonal: np.ndarray, beside: np.ndarray, size: int, shift: float, out: np.ndarray
) -> tuple[float, float]:
    """Eliminate the tridiagonal T − shift·I from the bottom up. Gives the top pivot p, and ‖out‖².

    p is positive just when T ≻ shift·I, and −∞ if a lower pivot is not positive. Otherwise `out` solves
    (T − shift·I)s = p·e₁, which near an eigenvalue is its eigenvector.
    """
    pivot = diagonal[size - 1] - shift
    for j in range(size - 1, 0, -1):
        if not pivot > 0:
            return -math.inf, 1.0
        out[j] = -beside[j - 1] / pivot
        pivot = diagonal[j - 1] - shift + beside[j - 1] * out[j]
    out[0] = energy = 1.0
    for j in range(1, size):
        out[j] *= out[j - 1]
        energy += out[j] * out[j]
    return pivot, energy


@subroutine
def _apply(matrix: np.ndarray, z: np.ndarray, out: np.ndarray) -> float:
    """Put Mz in out and give zᵀMz."""
    _multiply(matrix, z.shape[0], z, out)
    return _dot(z, out)


@subroutine
def _multiply(matrix: np.ndarray, rows: int, z: np.ndarray, out: np.ndarray) -> None:
    """out[:rows] = M[:rows] z. Four rows at a time share each load of z."""
    whole = rows - rows % 4
    for i in range(0, whole, 4):
        first = second = third = fourth = matrix.dtype.type(0)
        for j in range(z.shape[0]):
            first += matrix[i, j] * z[j]
            second += matrix[i + 1, j] * z[j]
            third += matrix[i + 2, j] * z[j]
            fourth += matrix[i + 3, j] * z[j]
        out[i], out[i + 1], out[i + 2], out[i + 3] = first, second, third, fourth
    for i in range(whole, rows):
        out[i] = _dot(matrix[i], z)


@subroutine
def _subtract_rows(total: np.ndarray, weights: np.ndarray, matrix: np.ndarray, rows: int) -> None:
    """total −= weights[:rows] M[:rows]"""
    whole = rows - rows % 4
    for i in range(0, whole, 4):
        a, b, c, d = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for j in range(total.shape[0]):
            total[j] -= a * matrix[i, j] + b * matrix[i + 1, j] + c * matrix[i + 2, j] + d * matrix[i + 3, j]
    for i in range(whole, rows):
        for j in range(total.shape[0]):
            total[j] -= weights[i] * matrix[i, j]


@subroutine
def _add_outer(matrix: np.ndarray, weight: float, z: np.ndarray) -> None:
    """M += weight·zzᵀ"""
    for i in range(z.shape[0]):
        factor = matrix.dtype.type(weight * z[i])
        for j in range(z.shape[0]):
            matrix[i, j] += factor * z[j]


@subroutine
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = first.dtype.type(0)
    for i in range(first.shape[0]):
        total += first[i] * second[i]
    return np.float64(total)
