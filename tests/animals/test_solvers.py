"""The kernels behind `discover`, each against a plain solution of the same problem."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.stats import multivariate_normal

from sketchtrack.animals.appearance import Looks
from sketchtrack.animals.crossings import Crossings
from sketchtrack.animals.grey import mix_to_grey
from sketchtrack.animals.identity import TRUST, IdentitySolver
from sketchtrack.animals.occupancy import cheapest_flow
from sketchtrack.animals.paths import _choose_ends
from sketchtrack.animals.tracks import routes_of

seeded = settings(max_examples=20, deadline=None, derandomize=True)


@seeded
@given(st.integers(0, 9999), st.integers(1, 5))
def test_the_flow_is_as_cheap_as_a_linear_programs(seed, units):
    rng = np.random.default_rng(seed)
    pairs = np.array([sorted(rng.choice(12, 2, replace=False)) for _ in range(40)] + [(n, n + 1) for n in range(11)])
    capacities, costs = np.r_[rng.integers(1, 3, 40), [units] * 11], rng.normal(size=51)
    flow = cheapest_flow(*pairs.T, capacities, costs, units)
    balance = (pairs[:, 0] == np.arange(12)[:, None]) * 1 - (pairs[:, 1] == np.arange(12)[:, None])
    supply = np.r_[units, [0] * 10, -units]
    assert (balance @ flow == supply).all() and (flow <= capacities).all()
    assert flow @ costs == pytest.approx(
        linprog(costs, A_eq=balance, b_eq=supply, bounds=np.c_[0 * costs, capacities]).fun
    )


@seeded
@given(st.integers(0, 9999))
def test_headings_are_the_best_of_all_choices(seed):
    axes, evidence = np.random.default_rng(seed).normal(0, 2, (2, 8))

    def worth(turned):
        return 4 * np.cos(np.diff(axes + np.pi * turned)).sum() + evidence @ (1 - 2 * turned)

    chosen = axes.astype(np.float32)
    _choose_ends(chosen, evidence)
    best = max(worth(np.array(each)) for each in itertools.product((0, 1), repeat=8))
    assert worth(((chosen - axes) / np.pi).round()) == pytest.approx(best)


@seeded
@given(st.integers(0, 9999))
def test_identity_is_the_best_of_all_solutions_and_its_margins_are_true(seed):
    rng, frames, variance = np.random.default_rng(seed), np.arange(1, 7) * 10, np.array([9.0, 4.0, 9.0])
    pairs = np.array([rng.choice(3, 2, replace=False) for _ in frames])
    crossings = Crossings(frames, pairs, np.c_[frames, frames], rng.uniform(0, 3, 6), frames < 0)
    starts, paths = np.repeat(np.arange(7) * 10, 3), np.tile(np.arange(3), 7)

    def owners(changes):
        return (routes_of(crossings, np.array(changes), 70, 3)[starts] == paths[:, None]).argmax(1)

    weight = rng.uniform(0.3, 1, 21)
    vectors = 5 * np.eye(3)[owners(rng.random(6) < 0.4)] + rng.normal(size=(21, 3)) / np.sqrt(weight)[:, None]

    def worth(changes):
        own = owners(changes)
        same = own[:, None] == own
        fits = (
            multivariate_normal.logpdf(v, cov=b * same + np.diag(1 / weight))
            for v, b in zip(vectors.T, variance, strict=True)
        )
        return TRUST * sum(fits) - crossings.cost @ changes

    solver = IdentitySolver(crossings, Looks(starts, starts + 9, paths, vectors, weight, variance), 3)
    changes, every = solver.solve(), {each: worth(each) for each in itertools.product((False, True), repeat=6)}
    assert worth(changes) == pytest.approx(max(every.values()))
    for index, margin in enumerate(solver.margins(changes)):
        losses = [worth(changes) - value for each, value in every.items() if each[index] != changes[index]]
        assert np.isclose(losses, margin, atol=1e-3).any()


def test_grey_is_opencvs():
    image, grey = np.random.default_rng(0).integers(0, 256, (20, 70, 3), np.uint8), np.zeros((20, 70), np.uint8)
    mix_to_grey(image.reshape(20, -1), (29, 150, 77, 128), (5, 2, 60, 18), 2, grey)
    assert np.abs(grey.astype(int) - cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))[2:18:2, 5:60].max() <= 1
    assert not grey[1::2].any() and not grey[:, 60:].any()
