"""Benchmarks and experiments.

results = evaluate("data/OTB", ["default", "csrt"], ["OPE", "TRE"], out="report")
results.summaries[0].success_auc.value
"""

from sketchtrack.eval.curves import Curves, score_run
from sketchtrack.eval.evaluation import evaluate
from sketchtrack.eval.got10k_adapter import Got10kTracker
from sketchtrack.eval.scores import Mean, Results, Score, Summary
from sketchtrack.eval.trackers import TrackerSpec
from sketchtrack.sequences.benchmarks import find_sequences

__all__ = [
    "Curves",
    "Got10kTracker",
    "Mean",
    "Results",
    "Score",
    "Summary",
    "TrackerSpec",
    "evaluate",
    "find_sequences",
    "score_run",
]
