"""The fit of the engine's weights, and the yardstick that cross-validates them."""

import cv2
import numpy as np
import pytest
from scipy.optimize import check_grad
from scipy.special import expit

from sketchtrack.engine.settings import DEFAULT
from sketchtrack.eval.benchmarks.yardstick import fitting
from sketchtrack.eval.benchmarks.yardstick.cross_validation import Fit, cross_validate, fit, scores_printout
from sketchtrack.eval.benchmarks.yardstick.footage import find_footage
from sketchtrack.eval.benchmarks.yardstick.samples import Choices
from sketchtrack.eval.benchmarks.yardstick.scores import Scored, _warnings, figures_of
from sketchtrack.scoring.cues import Against, Context, For
from sketchtrack.scoring.network import CUE_NAMES
from sketchtrack.sequences.synthetic.clips import plain_clip


class ThreeCues:
    constant: Context
    good: For
    bad: Against
    misnamed: For


def quietly(*_):
    pass


def test_a_fit_finds_the_odds_and_keeps_each_cue_to_its_direction():
    rng = np.random.default_rng(0)
    cues = np.c_[np.ones(2000), rng.normal(size=(2000, 3))].astype(np.float32)
    wanted = cues @ (0.5, 2, -1, 0)
    chances = expit(wanted - 0.2 * cues[:, 3])

    def loss(odds):
        return np.mean(np.logaddexp(0, odds) - chances * odds), (expit(odds) - chances) / len(odds)

    table = fitting.fit_network(ThreeCues, cues, loss, 1e-4)
    assert np.abs(expit(fitting.odds_of(table, cues)) - expit(wanted)).max() < 0.05 and min(table["misnamed"]) >= 0
    assert not any(fitting.fit_network(ThreeCues, cues, loss, 1e-4, ("bad",))["bad"])


def test_the_loss_of_a_choice_has_the_gradient_that_it_gives():
    rng, counts = np.random.default_rng(0), np.array([1, 3, 2, 4, 2])
    frames = np.c_[
        counts, rng.uniform(1, 3, 5), rng.integers(9, size=5), [1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 1, 0, 1, 0]
    ]
    overlaps = np.r_[0.05, rng.random(11)]
    loss = fitting._choice_loss(Choices(np.zeros((12, len(CUE_NAMES["score"]))), overlaps, frames))
    assert check_grad(lambda odds: loss(odds)[0], lambda odds: loss(odds)[1], rng.normal(size=12)) < 1e-5


def test_a_slip_is_warned_of_by_a_doubt_near_its_start():
    overlaps = np.r_[[0.9] * 20, [0] * 10, [0.9] * 20, [0] * 10, [0.9] * 5, [0] * 4]
    rows = np.c_[overlaps, np.where(np.isin(np.arange(69), (12, 57)), 0.5, 0.9), 0 * overlaps]
    figures = figures_of([Scored(None, [0.4, 0.6], rows, _warnings(rows))])
    wanted = {"accuracy": 0.5, "warned": 0.5, "sure but off": 23 / 24, "false doubt": 1 / 45}
    assert {name: figures[name] for name in wanted} == pytest.approx(wanted)


@pytest.mark.slow
def test_each_video_is_scored_by_weights_that_were_fitted_without_it(tmp_path, monkeypatch):
    monkeypatch.setattr("sketchtrack.eval.benchmarks.yardstick.cross_validation._DRAWN", 3)
    for seed, name in enumerate(("ant", "bee", "fly", "gnat")):
        clip, images = plain_clip(frames=36, size=(160, 120), seed=seed), tmp_path / "drawn" / name / "img"
        images.mkdir(parents=True)
        for frame in clip.frames():
            cv2.imwrite(str(images / f"{frame.number + 1:04}.jpg"), frame.image)
        np.savetxt(images.with_name("groundtruth_rect.txt"), clip.truth[:, 0] + (1, 1, 0, 0), delimiter=",")
    videos = find_footage([tmp_path / "drawn"])
    for name, text in fit(videos, DEFAULT, 1, ("bands",), quietly).texts().items():
        (tmp_path / name).write_text(text)
    fitted = Fit.read(tmp_path)
    assert not any(fitted.weights["score"]["bands"]) and sorted(fitted.videos.values()) == [0, 0, 1, 2]
    assert all(fitted.unseen_by(video) != fitted.weights for video in videos)
    assert all(Fit.read().unseen_by(video) == Fit.read().weights for video in videos)
    scored = cross_validate(videos, DEFAULT, fitted, 2, quietly)
    assert figures_of(scored)["accuracy"] > 0.7 and scores_printout(scored).heads == ["", "drawn"]
