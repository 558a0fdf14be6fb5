"""Trackers for several targets at once."""
