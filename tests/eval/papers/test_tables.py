import csv

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from sketchtrack.cli.main import run_command
from sketchtrack.eval.benchmarks.learners import compare
from sketchtrack.eval.papers import bigl, sml
from sketchtrack.eval.papers.datasets import read_dataset
from sketchtrack.eval.papers.neighbours import correct_neighbours, nearest_error
from sketchtrack.metric.online.learners import LEARNERS

ROWS = [(f"{index % 2 * 3 + index / 40}", f"{1 + index % 5 / 4}", "ab"[index % 2]) for index in range(20)]


def text(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


@pytest.fixture(autouse=True)
def _one_blas_thread():
    """Beside other tests' processes, BLAS's threads spend most of their time waiting for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with a table and a set of images."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.csv").write_text("size,weight,kind\n" + text())
    random, y = np.random.default_rng(0), np.arange(24) % 3
    np.savez("faces.npz", X=(random.integers(200, size=(3, 12, 12))[y] + random.integers(30, size=(24, 12, 12))), y=y)
    return tmp_path


def read_rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize(
    ("content", "label"),
    [
        (text().encode(), None),
        (("Survey\r\n\r\nSize;Weight;Kind\r\n" + text(ROWS, ";", "\r\n").replace(".", ",")).encode("utf-16"), None),
        (("KIND\tsize\tweight\n" + text([(c, a, b) for a, b, c in ROWS], "\t")).encode("utf-8-sig"), "kind"),
        (text([(c, a, b) for a, b, c in ROWS]).encode(), "1"),
        (("Label,size,weight\n" + text([(c, a, b) for a, b, c in ROWS])).encode(), None),
        ((",size,weight,kind\n" + text([(str(index), *row) for index, row in enumerate(ROWS)])).encode(), None),
    ],
    ids=["bare", "spreadsheet", "label by name", "label by number", "label by its header", "pandas index"],
)
def test_spellings_of_a_table(tmp_path, content, label):
    (tmp_path / "own.csv").write_bytes(content)
    dataset = read_dataset(tmp_path / "own.csv", label)
    assert dataset.samples.tolist() == [[float(a), float(b)] for a, b, _ in ROWS]
    assert dataset.labels == ["a", "b"] and dataset.classes.tolist() == [0, 1] * 10


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([*ROWS, ("1", "?", "a")], "line 21: a feature is missing"),
        ([*ROWS, ("1", "2", "")], "line 21: the label is missing"),
        ([*ROWS, ("1", "big", "a")], "line 21: 'big'"),
        ([(a, b, "a") for a, b, _ in ROWS], "only 1 class"),
        ([(b, b, a) for a, b, _ in ROWS], "are these the labels"),
        (ROWS[:4], "at least 10"),
    ],
)
def test_a_faulty_table_is_explained(tmp_path, rows, cause):
    (tmp_path / "own.csv").write_text(text(rows))
    with pytest.raises(ValueError, match=f"own.csv.*{cause}"):
        read_dataset(tmp_path / "own.csv")


def test_row_names_and_a_misspelt_label_are_pointed_out(tmp_path):
    rows = [(str(index), *row) for index, row in enumerate([*ROWS, ("1", "1", "A")])]
    (tmp_path / "own.csv").write_text("Id,size,weight,kind\n" + text(rows))
    with pytest.warns(UserWarning) as caught:
        assert read_dataset(tmp_path / "own.csv").samples.shape == (21, 2)
    assert "column 1" in str(caught[0].message) and "label 'A'" in str(caught[1].message)


def test_neighbours_agree_with_scipy(monkeypatch):
    monkeypatch.setattr("sketchtrack.eval.papers.neighbours._BLOCK_VALUES", 300)
    random = np.random.default_rng(0)
    rows, classes = 1e6 + random.normal(size=(50, 4)), random.integers(3, size=50)
    hits = classes[cdist(rows, rows).argsort(1)[:, 1:6]] == classes[:, None]
    np.testing.assert_allclose(correct_neighbours(rows, classes, 5), [100 * hits[:, :k].mean() for k in range(1, 6)])
    wrong = classes[cdist(rows[30:], rows[:30]).argmin(1)] != classes[30:]
    assert nearest_error(rows[:30], classes[:30], rows[30:], classes[30:]) == pytest.approx(100 * wrong.mean())


def test_random_labels_score_at_chance_so_no_test_sample_is_trained_on():
    random = np.random.default_rng(0)
    rows, classes = random.normal(size=(300, 5)), random.integers(2, size=300)
    errors = sml.cross_validate(
        rows, classes, sml.FoldPlan(300, 5, 1), ["SML-LEGO", "Euclidean"], 0, "mean", lambda: None
    )
    assert all(38 < error[0] < 62 for error in errors.values())


@pytest.mark.slow
def test_the_sml_table_on_a_users_csv(folder, capsys):
    line = ["reproduce", "sml-table", "own.csv", "--repeats", "2", "--samples", "15", "--out", "table.csv"]
    assert run_command(line) == 0
    assert "a subset of 15 of 20 samples" in capsys.readouterr().out
    rows = read_rows(folder / "table.csv")
    assert len(rows) == 9 and all(float(row["error"]) < 20 and not row["paper"] for row in rows)
    assert run_command(line) == 1 and "--force" in capsys.readouterr().err
    assert run_command([*line[:-1], "own.csv", "--force"]) == 1


def test_the_bigl_table_on_a_users_images(folder):
    assert run_command(["reproduce", "bigl-table", ".", "--runs", "1", "--out", "table.csv"]) == 0
    rows = read_rows(folder / "table.csv")
    assert len(rows) == 13 and all(float(row["error"]) < 10 for row in rows)


@pytest.mark.parametrize("line", ["sml-digits own.csv", "bigl-neighbours faces.npz --runs 1", "bigl-pictures ."])
def test_each_figure_is_drawn(folder, line):
    assert run_command(["reproduce", *line.split(), "--out", "figure.png"]) == 0
    assert (folder / "figure.png").stat().st_size > 5000


def test_the_wide_run_says_that_its_data_are_made_up(capsys):
    assert run_command(["reproduce", "sml-wide", "--samples", "100", "--dims", "30"]) == 0
    assert "ImageNet features are not available" in capsys.readouterr().out


def test_wide_data_are_learned_from_enough_samples_and_not_from_as_many_as_features():
    rows, classes = sml.wide_data(10_500, 300, 10, 0)

    def error(method, samples):
        return sml.split_error(method, rows, classes, np.arange(samples), np.arange(10_000, 10_500), 0, "sketched")

    assert error("SML-LEGO", 10_000) < 20 < 70 < min(error("SML-LEGO", 300), error("Euclidean", 10_000))


@pytest.mark.parametrize("name", LEARNERS)
def test_the_benchmarks_numpy_loops_learn_the_same_matrix(name):
    assert compare(name, 100, 12, 1).disagreement < 1e-6


@pytest.mark.parametrize("name", ["iris", "diabetes", "climate"])
def test_table_one_is_within_a_point_of_the_paper(data, name):
    dataset = read_dataset(data / "classify" / f"{name}.csv")
    methods = ["Euclidean", "POLA", "SML-POLA", "LEGO", "SML-LEGO"]
    plan = sml.FoldPlan.of(dataset, None, None, None)
    errors = sml.cross_validate(sml.features(dataset), dataset.classes, plan, methods, 0, "sketched", lambda: None)
    for method in methods:
        assert errors[method].mean() <= sml.published_errors(dataset)[method] + 1, method


@pytest.mark.parametrize(("name", "euclidean", "most"), [("yaleb", 13.75, 5.5), ("orl", 2, 3)])
def test_bigl_on_real_faces(data, name, euclidean, most):
    dataset, setting = read_dataset(data / "classify" / f"{name}.npz"), bigl.Setting(20, 3, 50)
    curves = bigl.neighbour_curves(bigl.prepared_images(dataset), dataset.classes, [setting], 5, 0, lambda: None)
    errors = {method: 100 - runs[:, 0].mean() for (method, _), runs in curves.items()}
    assert errors["Euclidean"] == pytest.approx(euclidean)
    assert max(errors["BiGL(1)"], errors["BiGL(2)"]) <= most
