import os
import shutil
import subprocess
import sys

import pytest

from sketchtrack.sequences import outputs
from sketchtrack.sequences.output_folders import RECORD_NAME, filling
from sketchtrack.sequences.outputs import check_outputs, replacing, text_cell, write_atomically


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "old.csv"
    path.write_text("old")
    return path


def test_an_existing_output_needs_force(file):
    with pytest.raises(ValueError, match="--force"):
        check_outputs([file])
    check_outputs([file, None], force=True)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_protected_under_any_name_even_from_force(file, link):
    link(file, file.with_name("alias.csv"))
    with pytest.raises(ValueError, match="is an input"):
        check_outputs([file.with_name("alias.csv")], [file], force=True)


def test_impossible_outputs_are_refused(file):
    folder = file.parent
    for paths, cause in (
        ([folder], "is a folder"),
        ([file / "a"], "not a folder"),
        ([folder / "a"] * 2, "two outputs"),
    ):
        with pytest.raises(ValueError, match=cause):
            check_outputs(paths, force=True)


def test_an_interrupted_write_leaves_the_old_file_and_no_litter(file):
    with pytest.raises(KeyboardInterrupt), replacing(file) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert file.read_text() == "old"
    assert list(file.parent.iterdir()) == [file]


def test_a_write_goes_through_a_link_and_keeps_permissions(file):
    file.chmod(0o600)
    mode = file.stat().st_mode
    link = file.with_name("link.csv")
    link.symlink_to(file)
    write_atomically(link, "new")
    assert link.is_symlink() and file.read_text() == "new" and file.stat().st_mode == mode


def test_formulas_become_text_and_numbers_stay_numbers():
    assert [text_cell(text) for text in ("=1+1", "@a", " -x", "-1.5", "Boy")] == ["'=1+1", "'@a", "' -x", "-1.5", "Boy"]


def fill(folder, files, force=True, kind="set"):
    with filling(folder, ["images/"], [], force, kind) as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(exist_ok=True)
            (draft / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD_NAME)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_only_what_the_record_shows_is_replaced_or_deleted(tmp_path):
    fill(tmp_path, {"images/a_000001.jpg": "1", "images/a_000002.jpg": "2", "old/b.txt": "3", "list.txt": "4"})
    fill(tmp_path, {"table.csv": "5"}, kind="measurements")
    (tmp_path / "images/IMG_20240612_101500.jpg").write_text("mine")
    (tmp_path / "images/a_000002.jpg").write_text("edited")
    with pytest.raises(ValueError, match="--force"):
        fill(tmp_path, {"list.txt": "new"}, force=False)
    fill(tmp_path, {"list.txt": "new"})
    kept = {"images/IMG_20240612_101500.jpg": "mine", "images/a_000002.jpg": "edited", "table.csv": "5"}
    assert contents(tmp_path) == kept | {"list.txt": "new"} and not (tmp_path / "old").exists()
    for name in kept:
        with pytest.raises(ValueError, match="would be lost"):
            fill(tmp_path, {name: "new", "other.txt": "new"})
    assert contents(tmp_path) == kept | {"list.txt": "new"}


def test_a_record_follows_a_renamed_folder_but_not_files_merged_into_another(tmp_path):
    fill(tmp_path / "a", {"images/a.jpg": "a", "list.txt": "same"})
    fill(tmp_path / "b", {"images/b.jpg": "b", "list.txt": "same"})
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    fill(tmp_path / "a", {"list.txt": "new"})
    assert set(contents(tmp_path / "a")) == {"images/a.jpg", "images/b.jpg", "list.txt"}
    fill((tmp_path / "b").rename(tmp_path / "c"), {"list.txt": "new"})
    assert set(contents(tmp_path / "c")) == {"list.txt"}


def test_the_drafts_of_a_live_writer_stay_and_those_of_a_killed_one_are_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "_SWEEP_SECONDS", 0)
    script = f"""if True:
        from pathlib import Path
        from sketchtrack.sequences.output_folders import filling
        from sketchtrack.sequences.outputs import replacing
        folder = Path({str(tmp_path)!r})
        with filling(folder, [], [], False, "set") as draft, replacing(folder / "a.npz") as file:
            for path in (draft / "image.jpg", file, file.with_name(".its-own-draft")):
                path.write_text("half")
            input("writing\\n")
    """
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline().strip() == b"writing"
        write_atomically(tmp_path / "b.txt", "b")
        with pytest.raises(ValueError, match="another run"):
            fill(tmp_path, {"list.txt": "new"})
        assert list(contents(tmp_path).values()).count("half") == 3
        first.kill()
    fill(tmp_path, {"list.txt": "new"})
    assert sorted(path.name for path in tmp_path.iterdir()) == [RECORD_NAME, "b.txt", "list.txt"]
