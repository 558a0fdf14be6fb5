"""Metric learners. They know nothing about tracking.

The names here follow scikit-learn's conventions, and run on the same kernels as the trackers.
"""

from sketchtrack.metric.bigl import BiGL
from sketchtrack.metric.estimator import NotFittedError
from sketchtrack.metric.frequent_directions import FrequentDirections
from sketchtrack.metric.loading import load
from sketchtrack.metric.plain import ITML, LEGO, POLA, TRI
from sketchtrack.metric.rca import RCA
from sketchtrack.metric.sml import SML

__all__ = ["ITML", "LEGO", "POLA", "RCA", "SML", "TRI", "BiGL", "FrequentDirections", "NotFittedError", "load"]
