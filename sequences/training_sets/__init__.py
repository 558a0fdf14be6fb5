"""A recording's frames and boxes, as the files that detectors are trained on."""
