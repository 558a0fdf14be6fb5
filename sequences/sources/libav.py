"""PyAV, loaded in the one safe order. Import `av` from here.

On Linux, `cv2.imshow` hangs if PyAV's libraries were loaded before OpenCV's.
"""

import cv2  # noqa: F401

# isort: split
import av  # noqa: TID251
from av.video.reformatter import VideoReformatter  # noqa: TID251

__all__ = ["VideoReformatter", "av"]
