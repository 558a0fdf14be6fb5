import os

import pytest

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
    for outputs, cause in (
        ([folder], "is a folder"),
        ([file / "a"], "not a folder"),
        ([folder / "a"] * 2, "two outputs"),
    ):
        with pytest.raises(ValueError, match=cause):
            check_outputs(outputs, force=True)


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
