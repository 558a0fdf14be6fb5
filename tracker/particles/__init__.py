"""Particle filters, weighed by BiGL."""
