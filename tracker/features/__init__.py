"""From pixels to the vectors and maps that trackers compare."""
