import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.metric.online.sketch import Sketch


def scatter(rows):
    return rows.conj().T @ rows


def test_worked_example():
    sketch = Sketch(4, 4)
    sketch.add(np.diag([4.0, 3, 2, 1]))
    assert np.abs(sketch.rows) == pytest.approx(np.array([[np.sqrt(7), 0, 0, 0]]))


@pytest.mark.parametrize(("length", "dims"), [(8, 20), (20, 14), (20, 5), (7, 7)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
def test_matches_the_papers_svd(length, dims, dtype, tolerance):
    rows = np.random.default_rng(0).normal(size=(100, dims))
    expected = np.empty((0, dims))
    for row in rows:
        expected = np.vstack((expected, row))
        if len(expected) == length:
            _, values, directions = np.linalg.svd(np.pad(expected, ((0, 0), (0, length))), full_matrices=False)
            kept = np.sqrt(np.maximum(values**2 - values[length // 2 - 1] ** 2, 0))
            expected = (kept[:, None] * directions)[: length // 2 - 1, :dims]
    sketch = Sketch(length, dims, dtype=dtype)
    sketch.add(rows)
    assert scatter(sketch.rows) == pytest.approx(scatter(expected), abs=100 * tolerance)


@given(
    st.integers(0, 2**32),
    st.integers(4, 24),
    st.integers(1, 30),
    st.integers(1, 30),
    st.sampled_from([0, 0.02, 0.5]),
    st.booleans(),
)
def test_the_error_bound_holds(seed, length, dims, rank, forgetting, is_complex):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(90, rank)) @ random.normal(size=(rank, dims))
    if is_complex:
        rows = rows + 1j * random.permutation(rows)
    sketch = Sketch(length, dims, forgetting, rows.dtype)
    for batch in np.array_split(rows, random.integers(1, 20)):
        sketch.add(batch)
    weighted = rows * (1 - forgetting) ** (np.arange(90)[::-1, None] / 2)
    energy = np.linalg.norm(weighted) ** 2
    missing = np.linalg.eigvalsh(scatter(weighted) - scatter(sketch.rows))
    assert missing[0] >= -1e-9 * energy
    assert missing[-1] <= sketch.error + 1e-9 * energy
    assert sketch.error <= energy / (length // 2) * (1 + 1e-9)


def test_zero_rows_count_as_rows():
    sketch = Sketch(4, 6)
    sketch.add(np.zeros((5, 6)))
    assert sketch.rows.shape == (2, 6) and not sketch.rows.any()
