"""Drawn clips with exact ground truth."""
