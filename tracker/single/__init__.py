"""Trackers for one target."""
