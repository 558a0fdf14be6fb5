"""Tracks drawn on frames and as plots."""
