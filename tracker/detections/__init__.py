"""A detector's boxes, which start, correct and end targets."""
