"""Run the demo or the tests from a fresh clone, with nothing installed but Python.

    python scripts/bootstrap.py demo [options of `sketchtrack demo`]
    python scripts/bootstrap.py test [options of pytest]

Both install the project into `.venv` first, unless it is there already.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
_OLDEST_PYTHON = (3, 11)


def main(arguments: list[str]) -> int:
    if arguments[:1] not in (["demo"], ["test"]):
        sys.exit(__doc__)
    if sys.version_info < _OLDEST_PYTHON:
        sys.exit(f"sketchtrack needs Python 3.11 or later, not {sys.version.split()[0]}")
    if arguments[0] == "demo":
        install("")
        return subprocess.call([PYTHON, "-m", "sketchtrack.cli", *arguments])
    install("[test,lint]")
    if "--version" not in arguments:  # once, and not in each of pytest's processes
        subprocess.call([PYTHON, "-c", "import sketchtrack; sketchtrack.warm_up()"], cwd=ROOT)
    return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *arguments[1:]], cwd=ROOT)


def install(extras: str) -> None:
    """An editable install, repeated only when pyproject.toml or the checkout's place changes."""
    recipe = (ROOT / "pyproject.toml").read_bytes() + f"{ROOT}{extras}".encode()
    stamp = VENV / f"installed-{hashlib.sha256(recipe).hexdigest()[:16]}"
    if stamp.exists():
        return
    print(f"Installing sketchtrack into {VENV}. This happens once.", file=sys.stderr, flush=True)
    if not _succeeds("-m", "pip", "--version") and subprocess.call([sys.executable, "-m", "venv", VENV]):
        sys.exit("Python could not make a virtual environment. On Debian and Ubuntu, install python3-venv.")
    # For some machines, such as Intel Macs, the newest llvmlite and OpenCV have no wheel, but older ones do.
    _pip("install", "--prefer-binary", "--editable", f"{ROOT}{extras}")
    if not _succeeds("-c", "import cv2; cv2.VideoCapture"):
        print("OpenCV's desktop build does not load here, so its headless build takes its place.", file=sys.stderr)
        _pip("uninstall", "--yes", "opencv-python", "opencv-python-headless")
        _pip("install", "--prefer-binary", "opencv-python-headless")
    stamp.touch()


def _succeeds(*arguments: str) -> bool:
    return PYTHON.exists() and subprocess.run([PYTHON, *arguments], capture_output=True).returncode == 0


def _pip(*arguments: str) -> None:
    if subprocess.call([PYTHON, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]):
        sys.exit(f"pip {' '.join(arguments)} failed; its own message is above.")


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
