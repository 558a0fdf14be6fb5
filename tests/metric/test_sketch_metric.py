import numpy as np
import pytest

from sketchtrack.metric.online.centres import CENTRES, SketchedCentre
from sketchtrack.metric.online.learners import LEARNERS, create_learner
from sketchtrack.metric.online.sketch_metric import SketchMetric

RANDOM = np.random.default_rng(0)
CLASSES = np.r_[RANDOM.choice([0, 2], 30), RANDOM.integers(3, size=90)]
SAMPLES = RANDOM.normal(size=(3, 6))[CLASSES] + RANDOM.normal(size=(120, 6))


@pytest.mark.parametrize("name", LEARNERS)
def test_a_batch_is_algorithm_2_sample_by_sample(name):
    expected, centres = create_learner(name, SAMPLES), {}
    for sample, label in zip(SAMPLES, CLASSES, strict=True):
        centres.setdefault(label, SketchedCentre(6, 6)).add(sample[None])
        known = sorted(centres)
        expected.learn(np.array([[sample - centres[other].vector for other in known]]), np.array([known]) == label)
    metric = SketchMetric(create_learner(name, SAMPLES), 6)
    metric.learn(SAMPLES, CLASSES)
    assert metric.learner.matrix == pytest.approx(expected.matrix, abs=1e-7)


@pytest.mark.parametrize("centres", CENTRES)
def test_how_the_stream_is_cut_does_not_matter(centres):
    whole, cut = (SketchMetric(create_learner("lego", SAMPLES), 6, centres, forgetting=0.02) for _ in range(2))
    whole.learn(SAMPLES, CLASSES)
    for rows in np.split(np.arange(120), [1, 1, 8, 50]):
        cut.learn(SAMPLES[rows], CLASSES[rows])
    assert cut.learner.matrix == pytest.approx(whole.learner.matrix, abs=1e-9)


def test_margins_are_differences_of_distances():
    metric = SketchMetric(create_learner("pola", SAMPLES), 6)
    metric.learn(SAMPLES, CLASSES)
    distances = metric.distances(SAMPLES)
    assert metric.margins(SAMPLES, 2, 0) == pytest.approx(distances[:, 0] - distances[:, 2])
