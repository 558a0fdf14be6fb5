"""Tighter boxes and outlines for finished tracks, from SAM 2 on crops."""
