"""Protocols, runs, workers, and the store of finished runs."""
