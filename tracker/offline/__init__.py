"""Tracking with the future known: spans between keyframes, filled from both ends."""
