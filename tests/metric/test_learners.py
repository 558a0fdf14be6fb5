import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

from sketchtrack.metric.online.learners import LEARNERS, Itml, Lego, Pola, Triplet, create_learner, target_distances

seeds = st.integers(0, 2**32)


def pair(learner, z, similar):
    learner.learn(np.array([[z]], float), np.array([[similar]]))
    return learner.matrix


def triplet(learner, u, v):
    learner.learn(np.array([[u, v]], float), np.array([[True, False]]))
    return learner.matrix


def two_by_two(diagonal, off):
    return pytest.approx(np.array([[diagonal, off], [off, diagonal]]), abs=1e-6)


def problem(seed):
    random = np.random.default_rng(seed)
    root = random.normal(size=(3, 3))
    matrix = root @ root.T + np.eye(3)
    return matrix / (1.5 * np.linalg.norm(matrix, 2)), *random.normal(size=(2, 3))


def log_det(new, old):
    ratio = new @ np.linalg.inv(old)
    return np.trace(ratio) - np.linalg.slogdet(ratio)[1] - len(old)


def best_positive_matrix(objective, start):
    def square(flat):
        return flat.reshape(3, 3) @ flat.reshape(3, 3).T

    return square(minimize(lambda flat: objective(square(flat)), np.linalg.cholesky(start).ravel(), tol=1e-9).x)


def stream(seed, dims, count=60, dtype=np.float64):
    random = np.random.default_rng(seed)
    differences = random.normal(size=(count, 2, dims)) * random.uniform(0.05, 1, dims) / np.sqrt(dims) * 2
    return differences.astype(dtype), np.tile([True, False], (count, 1))


def test_pola_worked_example():
    pola = Pola(2)
    assert pair(pola, (1, 0), False) == pytest.approx(np.diag([1.25, 0])) and pola.threshold == 1
    expected = np.array([[1.010662, -0.194636], [-0.194636, 0.037483]])
    assert pair(pola, (1, 1), True) == pytest.approx(expected, abs=1e-6) and pola.threshold == 1.25


def test_lego_worked_examples():
    assert pair(Lego(2, 0.5, 6), (1, 1), False) == two_by_two(1.5, 0.5)
    assert pair(Lego(2, 0.5, 6), (1, 1), True) == two_by_two(0.894008, -0.105992)


def test_itml_worked_examples():
    assert pair(Itml(2, 0.5, 6), (1, 1), True) == two_by_two(0.472222, -0.027778)
    assert pair(Itml(2, 0.5, 6), (1, 1), False) == two_by_two(0.583333, 0.083333)


def test_triplet_worked_example():
    assert triplet(Triplet(2), (2, 0), (0, 1)) == pytest.approx(np.diag([1 / 17, 21 / 17]))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("similar", [True, False])
def test_pola_is_two_projections(seed, similar):
    matrix, z, _ = problem(seed)
    sign, start = (1 if similar else -1), np.r_[matrix.ravel(), 1.5]
    margin = {"type": "ineq", "fun": lambda x: sign * (x[9] - z @ x[:9].reshape(3, 3) @ z) - 1}
    nearest = minimize(lambda x: ((x - start) ** 2).sum(), start, constraints=margin, tol=1e-12).x
    values, vectors = np.linalg.eigh(nearest[:9].reshape(3, 3))
    pola = Pola(3)
    pola.matrix[:] = matrix
    assert pair(pola, z, similar) == pytest.approx(vectors * values.clip(0) @ vectors.T, abs=1e-5)
    assert pola.threshold == pytest.approx(max(nearest[9], 1), abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("similar", "target"), [(True, 0.001), (False, 9)])
def test_lego_minimises_its_objective(seed, similar, target):
    matrix, z, _ = problem(seed)
    expected = best_positive_matrix(lambda new: log_det(new, matrix) + (z @ new @ z - target) ** 2 / 16, matrix)
    lego = Lego(3, target, target)
    lego.matrix[:] = matrix
    assert pair(lego, z, similar) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(("similar", "target"), [(True, 0.001), (False, 9)])
def test_itml_minimises_its_linearised_objective(seed, similar, target):
    matrix, z, _ = problem(seed)
    error = z @ matrix @ z - target
    step = 1 / 8 if similar else min(1 / 8, -1 / (2 * error * (z @ np.linalg.solve(np.eye(3) - matrix, z))))
    expected = best_positive_matrix(lambda new: log_det(new, matrix) + 2 * step * error * (z @ new @ z), matrix)
    itml = Itml(3, target, target)
    itml.matrix[:], itml.odds[:] = matrix, np.linalg.inv(np.linalg.inv(matrix) - np.eye(3))
    assert pair(itml, z, similar) == pytest.approx(expected, abs=1e-4)
    assert itml.odds == pytest.approx(np.linalg.inv(np.linalg.inv(itml.matrix) - np.eye(3)))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("step", [0.01, 0.5])
def test_triplet_minimises_its_objective(seed, step):
    matrix, u, v = problem(seed)
    gap = (np.outer(v, v) - np.outer(u, u)).ravel()
    best = minimize(
        lambda x: ((x[:9] - matrix.ravel()) ** 2).sum() / 2 + step * x[9],
        np.r_[matrix.ravel(), 9],
        constraints={"type": "ineq", "fun": lambda x: [x[:9] @ gap - 1 + x[9], x[9]]},
        tol=1e-12,
    ).x
    learner = Triplet(3, step=step)
    learner.matrix[:] = matrix
    assert triplet(learner, u, v) == pytest.approx(best[:9].reshape(3, 3), abs=1e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 5e-3)])
@pytest.mark.parametrize("dims", [1, 2, 7, 50])
def test_lanczos_agrees_with_a_dense_eigensolver_along_a_stream(dims, dtype, tolerance):
    differences, similar = stream(dims, dims, 200, dtype)
    matrix, threshold = np.zeros((dims, dims)), 1.5
    for z, sign in zip(differences.reshape(-1, dims).astype(float), 2 * similar.ravel() - 1, strict=True):
        alpha = max(0, sign * (z @ matrix @ z - threshold) + 1) / (1 + (z @ z) ** 2)
        values, vectors = np.linalg.eigh(matrix - sign * alpha * np.outer(z, z))
        matrix, threshold = vectors * values.clip(0) @ vectors.T, max(threshold + sign * alpha, 1)
    pola = Pola(dims, dtype)
    pola.learn(differences, similar)
    assert pola.matrix == pytest.approx(matrix, abs=tolerance * np.abs(matrix).max())


@pytest.mark.parametrize("name", ["pola", "lego", "itml"])
@given(seeds, st.integers(1, 24), st.sampled_from([1e-3, 1, 30]))
def test_the_matrix_stays_symmetric_and_positive_semidefinite(name, seed, dims, scale):
    differences, similar = stream(seed, dims)
    learner = create_learner(name, scale * differences[:, 0])
    learner.learn(scale * differences, similar)
    values = np.linalg.eigvalsh(learner.matrix)
    assert values[0] >= -1e-6 * values[-1] - 1e-12
    assert learner.matrix == pytest.approx(learner.matrix.T, abs=1e-9 * values[-1] + 1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_itml_stays_below_the_identity_when_the_far_target_is_out_of_reach(dtype):
    itml = Itml(3, 0.1, 50, dtype)
    itml.learn(*stream(0, 3, 3000, dtype))
    values = np.linalg.eigvalsh(itml.matrix)
    assert values[0] > 0 and 0.5 < values[-1] < 1


@pytest.mark.parametrize("name", LEARNERS)
def test_single_precision_follows_double_and_survives_pickling(name):
    differences, similar = stream(1, 21)
    double = create_learner(name, differences[:, 0])
    single = pickle.loads(pickle.dumps(create_learner(name, differences[:, 0].astype(np.float32))))
    for learner in (double, single):
        learner.learn(differences, similar)
    assert single.matrix.dtype == np.float32
    assert single.matrix == pytest.approx(double.matrix, abs=5e-3 * np.abs(double.matrix).max())


@pytest.mark.parametrize("name", LEARNERS)
def test_identical_samples_leave_the_matrix_alone(name):
    learner = create_learner(name, np.eye(3))
    before = learner.matrix.copy()
    learner.learn(np.zeros((2, 2, 3)), np.array([[True, False]] * 2))
    assert (learner.matrix == before).all()


@pytest.mark.parametrize("build", [Lego, Itml])
def test_targets_are_bounds(build):
    learner = build(2, near=9, far=0.1)
    before = learner.matrix.copy()
    pair(learner, (1, 1), True)
    assert (pair(learner, (1, 1), False) == before).all()


def test_targets_are_percentiles_of_squared_distances():
    samples = np.random.default_rng(0).normal(1e6, 1, (80, 5))
    assert target_distances(samples) == pytest.approx(np.percentile(pdist(samples, "sqeuclidean"), (5, 95)))


def test_a_wrong_shape_never_reaches_a_kernel():
    with pytest.raises(ValueError, match="do not fit"):
        Pola(3).learn(np.zeros((2, 1, 4)), np.ones((2, 1), bool))
