"""Sketches and online learners, without checks on their input."""
