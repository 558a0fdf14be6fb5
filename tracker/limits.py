"""Sizes past which input is refused, all well above real use."""

MAX_FRAME_SIDE = 32_768
MAX_BOX_FRAMES = 8  # a box's side, in multiples of the frame's longer side
MIN_BOX_SIDE = 0.5
MAX_TARGETS = 1_000
MAX_DETECTIONS = 10_000  # on one frame
MAX_THREADS = 256
MAX_PARTICLES = 100_000
