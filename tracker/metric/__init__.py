"""Metric learners. They know nothing about tracking."""
