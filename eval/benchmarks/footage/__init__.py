"""Benchmarks on annotated footage."""
