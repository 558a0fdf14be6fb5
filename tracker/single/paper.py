"""Sketch Metric Learning's trackers and their baselines."""

from typing import Any

PAPER_PRESETS: dict[str, Any] = {}
