"""Outlines beside a track file, and refining that file."""
