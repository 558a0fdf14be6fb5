"""The README's examples and the manual's links."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


def run(*arguments, folder):
    result = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.slow
def test_the_readmes_examples_run(tmp_path):
    run("-m", "sketchtrack.cli", "demo", "--no-window", folder=tmp_path)
    [example] = blocks("python")
    lines = run("-c", example, folder=tmp_path).splitlines()
    assert len(lines) == 359 and 0 < sum("lost" in line for line in lines) < 60 and "lost" not in lines[-1]

    commands = [shlex.split(line, comments=True) for block in blocks("sh") for line in block.splitlines()]
    windowless = [
        command[1:] for command in commands if command[:2] in (["sketchtrack", "track"], ["sketchtrack", "export"])
    ]
    assert len(windowless) == 2
    for command in windowless:
        run("-m", "sketchtrack.cli", *command, folder=tmp_path)
    assert len((tmp_path / "tracks.csv").read_text().splitlines()) == 361


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.name == "README.md" or f"({page.relative_to(ROOT).as_posix()})" in README
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
