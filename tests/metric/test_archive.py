import contextlib
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchtrack.metric import ITML, LEGO, POLA, RCA, SML, TRI, BiGL, FrequentDirections, load

X, Y = np.random.default_rng(0).normal(size=(40, 16)), np.arange(40) % 2
MODELS = [
    *(SML("lego", sketch_length=np.int64(6)), POLA(seed=None), LEGO(), ITML(step=0.2), TRI(), RCA(3)),
    *(BiGL(2, 2, 3, image_shape=(4, 4)), FrequentDirections(6, forgetting=0.1)),
]


def saved(model):
    file = io.BytesIO()
    model.fit(X, Y).save(file)
    return file.getvalue()


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_round_trip_without_pickle(model, tmp_path):
    path = tmp_path / "metric.npz"
    model.fit(X, Y).save(path)
    with np.load(path, allow_pickle=False) as archive:
        assert dict(archive)["format_version"] == 1
    loaded = load(path)
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))
    assert list(tmp_path.iterdir()) == [path]


def test_a_loaded_sketch_streams_on_but_a_loaded_metric_says_that_it_cannot():
    sketch = FrequentDirections(6)
    loaded = load(io.BytesIO(saved(sketch)))
    np.testing.assert_array_equal(loaded.partial_fit(X).sketch_, sketch.partial_fit(X).sketch_)
    with pytest.raises(ValueError, match="cannot go on learning"):
        load(io.BytesIO(saved(SML()))).partial_fit(X, Y)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "format version 2"),
        ({"estimator": "Other"}, "Other"),
        ({"params": '{"depth": 3}'}, "depth"),
        ({"params": "{"}, "not a saved metric"),
        ({"components": np.full((2, 2), np.nan)}, "damaged"),
        ({"components": np.array([{}], object)}, "plain arrays"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, change, cause):
    np.savez(tmp_path / "bad.npz", **dict(np.load(io.BytesIO(saved(RCA())))) | change)
    with pytest.raises(ValueError, match=f"bad.npz.*{cause}"):
        load(tmp_path / "bad.npz")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.floats(0, 0.999), st.binary(min_size=1, max_size=4), st.booleans())
def test_a_damaged_file_loads_intact_or_is_a_value_error(share, noise, is_cut):
    model = RCA(1)
    content = saved(model)
    at = int(share * len(content))
    with contextlib.suppress(ValueError):
        loaded = load(io.BytesIO(content[:at] + (b"" if is_cut else noise + content[at + len(noise) :])))
        np.testing.assert_array_equal(loaded.components_, model.components_)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def fill_disk(file, **_):
        file.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "metric.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(np, "savez", fill_disk)
    with pytest.raises(OSError, match=r"metric\.npz"):
        RCA().fit(X, Y).save(path)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]
