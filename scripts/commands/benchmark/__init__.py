"""`sketchtrack benchmark`."""
