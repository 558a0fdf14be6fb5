import re
import sys
from pathlib import Path

import pytest

from sketchtrack.eval.benchmarks import whole_commands


@pytest.fixture(autouse=True)
def _small_frames(monkeypatch):
    monkeypatch.setattr(whole_commands, "USUAL_SIZE", (320, 180))
    monkeypatch.setattr(whole_commands, "LARGE_SIZE", (640, 360))


@pytest.mark.slow
def test_each_case_is_made_and_one_of_each_command_is_measured(run, monkeypatch):
    cases, made = whole_commands._cases, []

    def first_of_each(*given):
        for case in cases(*given):
            made.append(f"{case[0]} {case[1]}")
            yield from [case] * (case[1] in (20, 30))

    monkeypatch.setattr(whole_commands, "_cases", first_of_each)
    printed = run("benchmark", "limits", "--frames", 20, "--rows", 30, "--peer", sys.executable)
    videos = ["track 320x180 20", "track 320x180 200", "track 640x360 2"]
    assert made == [*videos, "export 30", "plot 30", "export 300", "plot 300"]
    rows = re.findall(r"^ (track|export|plot)\b.*? [23]0 +\S+ +\S+ +(\d+) *\S* *(\S*) *$", printed, re.MULTILINE)
    assert [name for name, megabytes, _ in rows if int(megabytes) > 20] == ["track", "export", "plot"]
    assert [float(memory_share) for *_, memory_share in rows[1:]] == pytest.approx([1, 1], abs=0.2)


@pytest.mark.slow
def test_track_and_both_readers_are_timed_on_the_same_clip(run):
    printed = run("benchmark", "decoding", "--frames", 30, "--repeats", 1)
    rows = re.findall(r"^ ([a-zA-Z ,]+?) +\S+ +\S+ +(\d+) +(\S+) *$", printed, re.MULTILINE)
    assert "30 frames" in printed
    assert [name for name, *_ in rows] == ["decoding alone", "decoding alone, in OpenCV", "track"]
    assert rows[2][2] == "1.00" and all(int(megabytes) > 10 for _, megabytes, _ in rows)


def test_each_first_box_starts_from_an_empty_cache_and_is_set_against_the_peers(run, monkeypatch):
    def cost_of(arguments, folder, python, **variables):
        """Compiling for real would take minutes."""
        cache = Path(variables["NUMBA_CACHE_DIR"], "kernels")
        seconds = 1 if cache.exists() else 8 if python == Path(sys.executable) else 32
        cache.touch()
        return whole_commands.ProcessCost(seconds, seconds, 0)

    monkeypatch.setattr(whole_commands, "_cost_of", cost_of)
    rows = [line.split()[-3:] for line in run("benchmark", "startup", "--peer", __file__).splitlines() if "." in line]
    assert rows == [["8.0", "32.0", "0.25"], ["1.0", "1.0", "1.00"]] * 2
