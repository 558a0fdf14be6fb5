"""Records what the installed release offers and stores, for test_promises.py to hold later ones to.

Run it once for each release, with that release installed and checked out: python tests/promises/record.py NAME
Then open the recorded clip in the editor, and do what `test_the_editors_work_opens_whole` looks for.
"""

import contextlib
import importlib
import inspect
import io
import json
import re
import sys
from pathlib import Path

import cv2
import numpy as np

from sketchtrack import metric
from sketchtrack.cli.main import run_command

PUBLIC_MODULES = ("sketchtrack", "sketchtrack.eval", "sketchtrack.metric", "sketchtrack.sequences")
PUBLIC_MODULES += ("sketchtrack.sequences.measurements",)
FRAMES, TRACKED = 24, 14


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert run_command(list(map(str, arguments))) == 0, arguments
    return printed.getvalue()


def flags(*words):
    """By command line, for a command and all those under it."""
    options, _, below = command(*words, "--help").partition("\nOptions:\n")[2].partition("\nCommands:\n")
    spellings = re.findall(r"(?m)^  (-[\w-]+(?:(?:,| /) -[\w-]+)*)", options)
    found = {" ".join(("sketchtrack", *words)): re.findall(r"-[\w-]+", " ".join(spellings))}
    for name in re.findall(r"(?m)^  (\S+)", below):
        found |= flags(*words, name)
    return found


def parameters(value):
    """Each one's name, kind and whether it must be given. None for what is not a function or class of ours."""
    if not (callable(value) and (getattr(value, "__module__", None) or "").startswith("sketchtrack")):
        return None
    if inspect.isclass(value) and issubclass(value, Exception):
        return None
    return [
        [each.name, each.kind.name, each.default is each.empty and not each.kind.name.startswith("VAR_")]
        for each in inspect.signature(value).parameters.values()
    ]


def signatures():
    """By dotted name, for every exported name and the public members of exported classes."""
    found = {}
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            found[f"{module.__name__}.{name}"] = parameters(value)
            members = inspect.getmembers(value) if inspect.isclass(value) else []
            found |= {f"{module.__name__}.{name}.{key}": parameters(own) for key, own in members if key[0] != "_"}
    return found


def write_clip():
    """A square and a disc that drift apart. The square has truth."""
    ground = cv2.resize(np.random.default_rng(5).integers(60, 110, (6, 8, 3), np.uint8), (128, 96))
    video = cv2.VideoWriter("clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 25, (128, 96))
    for number in range(FRAMES):
        image = cv2.circle(ground.copy(), (100 - number, 72), 9, (40, 220, 240), -1)
        image[12:32, 10 + 2 * number : 30 + 2 * number] = (230, 120, 30)
        image[18:26, 16 + 2 * number : 24 + 2 * number] = 255
        video.write(image)
    video.release()
    Path("clip.txt").write_text("".join(f"{11 + 2 * number},13,20,20\n" for number in range(FRAMES)))


def write_metrics():
    images, labels = np.random.default_rng(5).random((24, 6, 6)) / 3, np.arange(24) % 3
    outputs = {}
    for name in ("SML", "POLA", "LEGO", "ITML", "TRI", "RCA", "FrequentDirections", "BiGL"):
        model, X = (metric.BiGL(3, 2, 2), images) if name == "BiGL" else (getattr(metric, name)(), images[:, 0])
        model.fit(X, labels).save(Path("metrics", f"{name}.npz"))
        outputs[name] = {"params": model.get_params(), "X": X[:1].tolist(), "out": model.transform(X[:1]).tolist()}
    write_json("metrics/expected.json", outputs)


def write_json(file, entries):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
    Path(file).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def last_word(name):
    return re.findall(r"[\w-]+", name)[-1]


def record(manual):
    """Only what the manual names is promised."""
    words = set(re.findall(r"[\w-]+", manual))
    lines = {line: [flag for flag in own if flag in words] for line, own in flags().items()}
    write_json("flags.json", {line: own for line, own in lines.items() if not line.startswith("sketchtrack benchmark")})
    write_json("signatures.json", {name: own for name, own in signatures().items() if last_word(name) in words})
    write_metrics()
    write_clip()
    Path("starts.csv").write_text("frame,id,x,y,w,h\n0,1,10,12,20,20\n18,2,73,63,18,18\n")
    settings = "--frames", TRACKED, "--seed", 3, "--save-targets", "targets.npz"
    command("track", "clip.mp4", "--starts", "starts.csv", *settings, "--out", "tracks.csv")
    write_json("tracks.json", json.loads(Path("tracks.json").read_text()) | {"source_path": "/videos/clip.mp4"})
    command("export", "tracks.csv", "--format", "mot", "--out", "tracks.mot")
    command("eval", "clip.mp4", "--no-plots", "--workers", 1, "--out", "report")


if __name__ == "__main__":
    pages = [Path("README.md"), *(page for page in Path("docs").glob("*.md") if page.name != "contributing.md")]
    text, folder = "".join(page.read_text("utf-8") for page in pages), Path(__file__).parent / "releases" / sys.argv[1]
    (folder / "metrics").mkdir(parents=True)
    with contextlib.chdir(folder):
        record(text)
