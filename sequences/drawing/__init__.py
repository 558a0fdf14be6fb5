"""Tracks drawn on frames and as figures."""
