"""Benchmarks and experiments.

results = evaluate("data/OTB", ["default", "csrt"], ["OPE", "TRE"], out="report")
results.summaries[0].success_auc.value
"""

from sketchtrack.eval.evaluation import evaluate
from sketchtrack.eval.scoring.curves import Curves, score_run
from sketchtrack.eval.scoring.scores import Score
from sketchtrack.eval.scoring.summaries import Mean, Results, Summary
from sketchtrack.eval.trackers.got10k_adapter import Got10kTracker
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.datasets.discovery import find_sequences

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
