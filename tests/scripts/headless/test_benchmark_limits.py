import re

from sketchtrack.cli.commands.benchmark import limits as benchmark_limits


def test_each_case_runs_and_is_measured(run, monkeypatch):
    monkeypatch.setattr(benchmark_limits, "_USUAL_SIZE", (320, 180))
    monkeypatch.setattr(benchmark_limits, "_LARGE_SIZE", (640, 360))
    printed = run("benchmark", "limits", "--frames", 20, "--rows", 30)
    rows = re.findall(r"^ (track \S+|export) +(\d+) .* (\d+) *$", printed, re.MULTILINE)
    cases = ["track 320x180 20", "track 320x180 200", "track 640x360 2", "export 30", "export 300"]
    assert [f"{name} {count}" for name, count, _ in rows] == cases
    assert all(int(megabytes) > 20 for *_, megabytes in rows)
