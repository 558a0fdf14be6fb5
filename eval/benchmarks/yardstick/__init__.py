"""The engine's yardstick, and the fit of its weights, which the yardstick cross-validates."""
