"""Whether a window can be opened. Qt aborts the whole process if it cannot, so ask before any `cv2.imshow`."""

import os
import re
import subprocess
import sys

import cv2

_PROBE = "import cv2; cv2.namedWindow('sketchtrack'); cv2.destroyAllWindows()"


def display_problem() -> str | None:
    """Why no window can be opened, or None if one can."""
    if re.search(r"GUI:\s+NONE", cv2.getBuildInformation()):
        return "this OpenCV is a headless build (opencv-python has windows)"
    if sys.platform in ("win32", "darwin"):
        return None
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if not display:
        return "there is no display"
    try:
        opened = subprocess.run([sys.executable, "-c", _PROBE], capture_output=True, timeout=30).returncode == 0
    except subprocess.TimeoutExpired:
        opened = False
    return None if opened else f"OpenCV cannot open a window on the display {display}"


def require_display(command: str) -> None:
    if problem := display_problem():
        raise OSError(f"`{command}` needs a window, but {problem}; `sketchtrack track` works without one")
