import shutil
from pathlib import Path

import pytest

import sketchtrack
from sketchtrack.eval import TrackerSpec, find_sequences
from sketchtrack.eval.running.runner import plan_trials


def key(root, name="sml-pola", seed=0, **options):
    return plan_trials(find_sequences(root), [TrackerSpec(name, options)], ["OPE"], [seed])[0].runs[0].key


def test_the_key_follows_tracker_options_seed_and_version(clips, monkeypatch):
    keys = [key(clips), key(clips, "pola"), key(clips, seed=1), key(clips, sketch_length=40)]
    assert key(clips) == keys[0]
    monkeypatch.setattr("sketchtrack.eval.running.store.__version__", "99")
    assert len({*keys, key(clips)}) == 5


def test_the_key_follows_frames_and_the_first_box(tmp_path, write_clip):
    folder = write_clip(tmp_path / "clip", 3)
    keys = [key(folder)]
    shutil.copy(folder / "img/0001.jpg", folder / "img/0003.jpg")
    keys.append(key(folder))
    (folder / "groundtruth_rect.txt").write_text("5,5,20,20\n" * 3)
    assert len({*keys, key(folder)}) == 3


@pytest.mark.parametrize("changed", ["box.py", "new/deep/part.py", "new/weights.json"])
def test_the_key_follows_our_source(clips, tmp_path, monkeypatch, changed):
    copy = shutil.copytree(Path(sketchtrack.__file__).parent, tmp_path / "copy", ignore=lambda *_: ["__pycache__"])
    before = key(clips)
    monkeypatch.setattr(sketchtrack, "__file__", str(copy / "__init__.py"))
    assert key(clips) == before
    (copy / changed).parent.mkdir(parents=True, exist_ok=True)
    with (copy / changed).open("a") as file:
        file.write("MIN_SKETCH_LENGTH = 6\n")
    assert key(clips) != before


@pytest.mark.parametrize("changed", ["mine.py", "still.py", "late.py", "weights.bin"])
def test_the_key_follows_a_users_code_and_files(clips, user_module, changed):
    user_module("late", "STEP = 1\n")
    user_module("mine", "from still import Still\nclass Mine(Still):\n    def step(self):\n        import late\n")
    Path("weights.bin").write_text("0")
    before = key(clips, "mine:Mine", weights="weights.bin")
    user_module("unrelated", "STEP = 2\n")
    assert key(clips, "mine:Mine", weights="weights.bin") == before
    with Path(changed).open("a") as file:
        file.write("\nSTEP = 2\n")
    assert key(clips, "mine:Mine", weights="weights.bin") != before
