"""`track --count`, `study` and the export to `movement`, and the manual's pages on them."""

import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sketchtrack.cli.main import run_command
from sketchtrack.sequences import read_tracks, write_tracks
from sketchtrack.sequences.outlines.outline_file import read_outlines
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.studies.study_table import read_study
from sketchtrack.sequences.synthetic.animals import AnimalClip

DOCS = Path(__file__).parents[3] / "docs"
BLOCK = re.compile(r"(?:Save this as `(\S+)`:\s+)?```(\w*)\n(.*?)```", re.DOTALL)
CLIPS = {name: AnimalClip(3, 90, seed=seed) for seed, name in enumerate("abc")}
STUDY = "video,count,group,scale,unit,zones,dose\na.mp4,3,=x,10,cm,z.json,1\nb.mp4,3,y,20,cm,,2\n"


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    for name, clip in CLIPS.items():
        with closing(VideoWriter.like(folder / f"{name}.mp4", clip)) as writer:
            for frame in clip.frames():
                writer.write(frame.image)
    return folder


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder, videos):
    for video in videos.iterdir():
        Path(video.name).write_bytes(video.read_bytes())
    Path("z.json").write_text('{"all": [[0, 0], [400, 0], [400, 400], [0, 400]]}')
    Path("s.csv").write_text(STUDY)


def walked(name):
    return np.sort(np.linalg.norm(np.diff(CLIPS[name].centres, axis=0), axis=2).sum(0))


def test_a_count_gives_a_track_file_with_centroids_outlines_and_keyframes(run, refused):
    box = CLIPS["a"].truth[40, 0].round()
    Path("k.csv").write_text("frame,id,x,y,w,h\n40,3," + ",".join(map(str, box)))
    assert "Found 3 animals" in run("track", "a.mp4", "--count", 3, "--starts", "k.csv", "--fps", 60, "--out", "t.csv")
    own = dict(read_tracks("t.csv").by_target())[3]
    assert np.abs(own.centroid - CLIPS["a"].centres[:, 0]).mean() < 1 and own.time[-1] == pytest.approx(
        89 / 60, abs=1e-3
    )
    assert own.keyframe.nonzero()[0].tolist() == [40] and own.box[40].tolist() == box.tolist()
    assert np.abs(own.velocity[1:] - 60 * np.diff(own.centroid, axis=0)).max() < 0.1
    assert len(read_outlines(Path("t.csv"))) > 15
    assert "already" in run("track", "a.mp4", "--count", 3, "--out", "t.csv", "--resume")
    assert "another --fps" in refused("track", "a.mp4", "--count", 3, "--out", "t.csv", "--resume", "--fps", 9)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--count 4", "no more than 3"),
        ("--count 0", "--count"),
        ("--arena z.json", "goes with --count"),
        ("--count 3 --arena none.json", "none.json"),
        ("--count 3 --tracker fast", "--tracker"),
    ],
)
def test_what_does_not_fit_writes_nothing(refused, arguments, cause):
    assert cause in refused("track", "a.mp4", *arguments.split()) and not list(Path().glob("tracks*"))


def test_boxes_on_animals_get_advice(run):
    assert "--count 3" in run("track", "a.mp4", "--box", ",".join(map(str, CLIPS["a"].truth[0, 0].round())))


@pytest.mark.slow
def test_a_study_is_measured_and_keeps_corrections(run, capsys):
    arguments = ["study", "s.csv", "--out", "out", "--workers", "1", "--no-figures"]
    run(*arguments)
    table = pd.read_csv("out/animals.csv")
    assert table.group.tolist() == ["'=x"] * 3 + ["y"] * 3 and table.dose.tolist() == [1, 1, 1, 2, 2, 2]
    assert np.sort(table.distance.to_numpy().reshape(2, 3)) == pytest.approx(
        np.array([walked("a") / 10, walked("b") / 20]), rel=0.04
    )
    assert table["time:all"].tolist() == pytest.approx([89 / 30] * 3 + [np.nan] * 3, nan_ok=True)
    assert Path("out/groups.pdf").stat().st_size > 5000
    rows = read_tracks("out/tracks/b.csv")
    write_tracks("out/tracks/b.csv", rows[rows.id != 2])
    Path("s.csv").write_text(STUDY.replace("a.mp4,3", "a.mp4,2"))
    assert run_command(arguments) != 0 and "another count" in capsys.readouterr().err
    assert pd.read_csv("out/animals.csv").id.tolist() == [1, 3]


@pytest.mark.slow
def test_a_study_goes_on_after_a_kill(run, launch):
    Path("s.csv").write_text(STUDY + "c.mp4,3,y,20,cm,,2\n")
    process, first = launch("study", "s.csv", "--out", "out", "--workers", 1), Path("out/tracks/a.csv")
    while not first.exists() and process.poll() is None:
        time.sleep(0.02)
    process.kill()
    process.wait()
    time.sleep(1.5)  # for its worker to notice
    written = first.stat().st_mtime_ns
    assert not Path("out/animals.csv").exists()
    run("study", "s.csv", "--out", "out", "--workers", 1)
    assert len(pd.read_csv("out/animals.csv")) == 9 and first.stat().st_mtime_ns == written


@pytest.mark.slow
def test_a_cluster_gives_the_local_results(run, tmp_path_factory, monkeypatch):
    distributed, here = pytest.importorskip("distributed"), Path.cwd()
    run("track", "a.mp4", "--count", 3, "--out", "local.csv")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.chdir(here)
        run("track", "a.mp4", "b.mp4", "--count", 3, "--out", "shared", "--scheduler", cluster.scheduler_address)
        run("study", "s.csv", "--out", "out", "--no-figures", "--scheduler", cluster.scheduler_address)
    assert Path("shared/a.csv").read_text() == Path("local.csv").read_text() == Path("out/tracks/a.csv").read_text()


@pytest.mark.parametrize(
    "content",
    [
        b"video,count,group,scale,unit\na.mp4,3,r\xc3\xa9f,12.5,cm\n",
        "\ufeffVideo;Count;Group;Scale (px);Unit;;\r\n\r\n a.mp4 ;3;réf;12,5;cm;;\r\n;;;;;;\r\n".encode(),
        'file\tanimals\tgroup\tscale\tunit\n"a.mp4"\t3.0\tréf\t12.5\tcm'.encode("utf-16"),
    ],
)
def test_study_tables_as_people_save_them(content):
    Path("s.csv").write_bytes(content)
    (video,) = read_study("s.csv")
    assert (video.stem, video.count, video.group, video.notes) == ("a", 3, "réf", {})
    assert video.calibration.place([(25, 0)])[0, 0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a header"),
        ("video,count\n", "0 videos"),
        ("video,count\na.mp4,3\nx.mp4,3", "line 3: the video"),
        ("video,count\na.mp4,2.5", "count"),
        ("video,count\na.mp4,", "give the count"),
        ("video,count\na.mp4,3\n./a.mp4,3", "line 2"),
        ("video,count,scale\na.mp4,3,12,5", "4 cells"),
        ("video,count,unit\na.mp4,3,cm", "needs a scale"),
        ("video,count,scale,unit\na.mp4,3,9,cm\nb.mp4,3,,", "mixes the units"),
        ("video,count,zones\na.mp4,3,s.csv", "line 2"),
    ],
)
def test_bad_study_tables(refused, text, cause):
    Path("s.csv").write_text(text)
    assert cause in refused("study", "s.csv", "--out", "out") and not Path("out").exists()


@pytest.mark.slow
def test_movement_loads_the_export(run):
    # It brings a second OpenCV, so it is best kept in an environment of its own.
    python = os.environ.get("SKETCHTRACK_MOVEMENT_PYTHON") or (importlib.util.find_spec("movement") and sys.executable)
    if not python:
        pytest.skip("SKETCHTRACK_MOVEMENT_PYTHON names no Python that has the movement package")
    run("track", "a.mp4", "--count", 3, "--out", "t.csv")
    rows = read_tracks("t.csv")
    rows.lost[(rows.id == 2) & (rows.frame == 7)] = True
    write_tracks("t.csv", rows[rows.frame > 1])
    run("export", "t.csv", "--format", "movement", "--out", "m.csv")
    script = """import json
from movement.io import load_poses
data = load_poses.from_dlc_file("m.csv", fps=30)
print(json.dumps([data.position.transpose("time", ..., "space").values.tolist(), data.time.values.tolist()]))"""
    loaded = subprocess.run([python, "-c", script], capture_output=True, text=True, check=True).stdout
    positions, times = map(np.array, json.loads(loaded.splitlines()[-1]))
    expected = np.where((rows.lost | (rows.frame < 2))[:, None], np.nan, rows.centroid).reshape(90, 3, 2)
    np.testing.assert_allclose(positions[:, 0], expected, atol=1e-3)
    ahead = (positions[10:, 1] - positions[10:, 0]).reshape(-1, 2)
    assert np.cos(np.arctan2(ahead[:, 1], ahead[:, 0]) - np.radians(rows.heading[30:])).min() > 0.999
    assert times == pytest.approx(np.arange(90) / 30)


@pytest.mark.slow
def test_the_manuals_walk_throughs(run):
    names = {}
    for page in ("animals.md", "studies.md"):
        for file, language, content in BLOCK.findall((DOCS / page).read_text(encoding="utf-8")):
            if file:
                Path(file).write_text(content)
            elif language == "python":
                exec(content, names)
            for line in content.splitlines() if language == "sh" else ():
                run(*shlex.split(line)[1:])
    summary, zones = pd.read_csv("fish/summary.csv"), pd.read_csv("fish/zones.csv").groupby("zone").time_unseen.sum()
    assert zones["shelter"] == pytest.approx(summary.time_left_out.sum(), rel=0.05) and zones["dim side"] == 0
    assert pd.read_csv("results/animals.csv").distance.tolist() == summary.distance.tolist()
    assert len(names["tracks"]) == 6


@pytest.mark.slow
def test_the_benchmark_runs(run):
    printed = run("benchmark", "animals", "--count", 4, "--frames", 200, "--condition", "shadows")
    assert re.search(r"pola +1\.000 +0 ", printed) and "time moving" in printed
