"""The window that `live` and `play` share."""
