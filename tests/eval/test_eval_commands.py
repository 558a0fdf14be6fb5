import csv

import pytest
import typer
from typer.testing import CliRunner

from sketchtrack.cli.commands import evaluate as evaluate_commands
from sketchtrack.cli.commands.benchmark import workers as benchmark_workers
from sketchtrack.cli.commands.evaluate import parse_tracker, split_names
from sketchtrack.cli.commands.reproduce import tracking as paper_tracking
from sketchtrack.eval import TrackerSpec, evaluate

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*of the paper's twelve"),
    pytest.mark.usefixtures("workers_in_this_process"),
]


def run(app: typer.Typer, *arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def root(tmp_path_factory, write_clip):
    root = tmp_path_factory.mktemp("paper")
    for name in ("Boy", "Fish", "Other"):
        write_clip(root / name, 6)
    return root


def test_trackers_with_their_own_options():
    names = split_names(["tri, sml-pola(centres=mean,sketch_length=8)", "a.b:C"])
    assert [parse_tracker(name, {"sketch_length": 6}) for name in names] == [
        TrackerSpec("tri", {"sketch_length": 6}, "tri"),
        TrackerSpec("sml-pola", {"sketch_length": 8, "centres": "mean"}, "sml-pola(centres=mean,sketch_length=8)"),
        TrackerSpec("a.b:C", {"sketch_length": 6}, "a.b:C"),
    ]


def test_display_names():
    names = split_names(["Ours (v2, small)=sml-pola(sketch_length=8),Plain = tri"])
    assert [parse_tracker(name, {}) for name in names] == [
        TrackerSpec("sml-pola", {"sketch_length": 8}, "Ours (v2, small)"),
        TrackerSpec("tri", {}, "Plain"),
    ]


def test_several_seeds_give_their_mean_and_its_interval(root, tmp_path):
    (tmp_path / "chosen.txt").write_text("Boy\r\nFish\r\n")
    options = ["--tracker", "tri", "--only", tmp_path / "chosen.txt", "--seed", 4, "--seeds", 3, "--no-plots"]
    assert "AUC over seeds" in run(evaluate_commands.app, "eval", root, *options, "--workers", 1, "--out", tmp_path)
    alone = [evaluate(root, "tri", only=["Boy", "Fish"], seed=seed, runs=tmp_path / "runs") for seed in (4, 5, 6)]
    assert [results.reused_runs for results in alone] == [2, 2, 2]
    aucs = [results.summaries[0].success_auc.value for results in alone]
    (row,) = csv.DictReader((tmp_path / "summary.csv").read_text().splitlines())
    assert float(row["success_auc"]) == float(row["auc_over_seeds"]) == pytest.approx(sum(aucs) / 3, abs=1e-6)
    assert float(row["auc_over_seeds_low"]) < min(aucs) < max(aucs) < float(row["auc_over_seeds_high"])


@pytest.mark.parametrize(
    ("experiment", "options", "trackers", "says"),
    [
        ("sketch-length", ["--lengths", "20,300"], 8, "300"),
        ("centres", [], 12, "sketched - random"),
        ("sketching", ["--protocol", "ope"], 9, "sml-tri - tri"),
        ("sketching", ["--protocol", "sre", "--tracker", "sml-lego,lego,tri"], 3, "sml-lego - lego"),
        ("comparison", ["--protocol", "ope", "--tracker", "sml-tri"], 6, "sml-tri - Struck"),
        ("comparison", ["--protocol", "ope"], 9, "STC and FCT"),
    ],
)
@pytest.mark.slow
def test_each_paper_experiment(root, tmp_path, experiment, options, trackers, says):
    assert says in run(paper_tracking.app, experiment, root, "--out", tmp_path, "--workers", 1, *options)
    rows = list(csv.DictReader((tmp_path / experiment / "scores.csv").read_text().splitlines()))
    assert {row["sequence"] for row in rows} == {"Boy", "Fish"}
    assert len({row["tracker"] for row in rows}) == trackers
    assert (tmp_path / experiment / "figure.png").stat().st_size > 5000


def test_a_tracker_outside_the_figure_is_refused(root, tmp_path):
    with pytest.raises(ValueError, match="'default'"):
        run(paper_tracking.app, "sketching", root, "--out", tmp_path, "--tracker", "pola,default")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
def test_the_workers_benchmark(root):
    assert "identical" in run(benchmark_workers.app, root, "--tracker", "euclidean", "--only", "Boy")
