"""The engine behind `create` and `create_multi`. Start at `engine.py`, then `target.py`."""
