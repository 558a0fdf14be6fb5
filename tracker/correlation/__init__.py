"""Locating a target with a correlation filter, and fitting its size and turn."""
