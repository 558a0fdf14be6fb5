"""The two papers' classification experiments."""
