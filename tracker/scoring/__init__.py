"""The two fitted models: the score of a candidate, and the confidence of a box."""
