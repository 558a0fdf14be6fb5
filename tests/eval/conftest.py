import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from sketchtrack.eval.running.workers import LocalWorkers
from sketchtrack.sequences.synthetic.clips import plain_clip


@pytest.fixture(scope="session")
def write_clip():
    """Writes a drawn clip as an OTB folder."""

    def write(folder, frames=24, seed=0):
        clip = plain_clip(frames=frames, size=(160, 120), seed=seed)
        (folder / "img").mkdir(parents=True)
        for frame in clip.frames():
            cv2.imwrite(str(folder / "img" / f"{frame.number + 1:04}.jpg"), frame.image)
        np.savetxt(folder / "groundtruth_rect.txt", clip.truth[:, 0].round() + np.array([1, 1, 0, 0]), "%d", ",")
        return folder

    return write


@pytest.fixture(scope="session")
def clips(tmp_path_factory, write_clip):
    """Two clips that share an attribute. Not to be changed."""
    root = tmp_path_factory.mktemp("clips")
    for seed, (name, frames) in enumerate({"first": 24, "second": 40}.items()):
        (write_clip(root / name, frames, seed) / "attributes.txt").write_text("OCC")
    return root


@pytest.fixture(scope="module")
def workers_in_this_process():
    """For tests that are not about the workers, each of which takes seconds to start."""
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
        patch.setattr(LocalWorkers, "_pool", lambda *_: pool)
        yield


@pytest.fixture
def user_module(tmp_path, monkeypatch):
    """Writes a module into the working folder. `Still`, which never moves its box, is there to build on."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    names = []

    def write(name, text=""):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(text))
        names.append(name)

    write(
        "still",
        """
        from types import SimpleNamespace
        class Still:
            def init(self, frame, box):
                self.box = box
            def update(self, frame):
                return SimpleNamespace(box=self.box, confidence=1.0, lost=False)
        """,
    )
    yield write
    for name in names:
        sys.modules.pop(name, None)


@pytest.fixture
def vot_workspace(monkeypatch):
    """Makes a VOT workspace of a folder that has sequences/. The toolkit's command would look online for updates."""
    pytest.importorskip("vot")
    from vot.analysis.longterm import PrecisionRecall
    from vot.analysis.processor import AnalysisProcessor
    from vot.region import raster
    from vot.workspace import Workspace

    for name in ("_calculate_overlap", "_region_raster", "_region_bounds"):  # they would take half a minute to compile
        monkeypatch.setattr(raster, name, getattr(raster, name).py_func)

    class LocalWorkspace:
        def __init__(self, folder, experiment="{type: unsupervised, repetitions: 1}"):
            names = sorted(path.name for path in (folder / "sequences").iterdir())
            (folder / "sequences/list.txt").write_text("\n".join(names))
            (folder / "stack.yaml").write_text(f"title: local\nexperiments:\n  longterm: {experiment}\n")
            (folder / "config.yaml").write_text("registry: [./trackers.ini]\nstack: stack.yaml\n")
            command = f"{sys.executable} -m sketchtrack.cli trax --tracker sml-lego"
            (folder / "trackers.ini").write_text(f"[ours]\nprotocol = trax\ncommand = {command}\ntimeout = 300\n")
            workspace = Workspace.load(str(folder))
            (self.tracker,), (self.experiment,) = workspace.registry.resolve("ours"), workspace.stack
            self.sequences = list(workspace.dataset)

        def run(self):
            for sequence in self.sequences:
                self.experiment.execute(self.tracker, sequence)

        def long_term_scores(self):
            with ThreadPoolExecutor(1) as pool, AnalysisProcessor(pool, None):
                return PrecisionRecall().run(self.experiment, [self.tracker], self.sequences)[0, 0]

    return LocalWorkspace
