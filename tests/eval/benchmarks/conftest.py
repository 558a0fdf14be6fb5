import cv2
import numpy as np
import pytest

from sketchtrack.cli.main import run_command
from sketchtrack.sequences.synthetic.clips import plain_clip


@pytest.fixture(scope="session")
def root(tmp_path_factory):
    """A beetle in the woods, and a still of noise to cut to."""
    root, clip = tmp_path_factory.mktemp("clips"), plain_clip(frames=70)
    noise = np.random.default_rng(0).integers(256, size=(240, 320, 3), dtype=np.uint8)
    for name, images in (("Beetle", [frame.image for frame in clip.frames()]), ("Noise", [noise] * 3)):
        (root / name / "img").mkdir(parents=True)
        for number, image in enumerate(images, 1):
            cv2.imwrite(str(root / name / f"img/{number:04}.jpg"), np.roll(image, -60, 1))
        np.savetxt(root / name / "groundtruth_rect.txt", clip.truth[: len(images), 0] + (-59, 1, 0, 0), "%.2f", ",")
    return root


@pytest.fixture
def table(capsys):
    """Run a benchmark, and give the cells of each line that it prints."""

    def run(*arguments):
        status = run_command(["benchmark", *map(str, arguments)])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return [[cell.strip() for cell in line.split("  ") if cell.strip()] for line in printed.out.splitlines()]

    return run
