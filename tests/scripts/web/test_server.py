"""The server, with no browser."""

import io
import socket
import threading
import time
import zipfile
from contextlib import closing
from pathlib import Path

import cv2
import httpx
import numpy as np
import psutil
import pytest
import tifffile

from sketchtrack.box import overlap
from sketchtrack.cli.web import sources
from sketchtrack.cli.web.messages import EditRequest
from sketchtrack.cli.web.wording import in_page_words
from sketchtrack.eval.benchmarks.footage.corrections import wait_for_tracking
from sketchtrack.sequences.edits import autosave
from sketchtrack.sequences.edits.online_tracker import OnlineTracker, TrackerChoice
from sketchtrack.sequences.tracks.track_file import read_tracks


class Tab:
    def __init__(self, http, path="clip.avi"):
        opened = http.post("/api/sources", json={"path": path})
        assert opened.is_success, opened.text
        self.http, self.path = http, f"/api/recordings/{opened.json()['id']}"
        self.edition, self.serial = self.state()["edition"], 0

    def state(self):
        return self.http.get(self.path).json()

    def edit(self, kind, **edit):
        """What came of it, or if the request itself is refused, why."""
        self.serial += 1
        sent = {"serial": self.serial, "edition": self.edition, "edit": {"kind": kind, **edit}}
        reply = self.http.post(f"{self.path}/edits", json={"tab": str(id(self)), "edits": [sent]}).json()
        return reply["outcomes"][0] if "outcomes" in reply else {"refusal": reply["detail"]}

    def add(self, box, frame=0):
        assert "refusal" not in self.edit("add", new=self.state()["lastId"] + 1, frame=frame, box=list(box))


def test_only_its_own_page_with_the_token_is_answered(server):
    bare = server.url.split("?")[0]
    for path in ("", "api/files", "api/files?token=wrong", "api/recordings/recording-1/frames/0"):
        reply = httpx.get(bare + path, trust_env=False)
        assert reply.status_code == 403 and "token" in reply.text
    for headers in ({"Host": "elsewhere.invalid"}, {"Origin": "http://elsewhere.invalid"}, {"Origin": "null"}):
        assert server.http.post("/api/sources", json={"path": "clip.avi"}, headers=headers).status_code == 403
    tunnel = {"Host": "localhost:8000", "Origin": "http://localhost:8000"}
    assert server.http.get("/api/files", headers=tunnel).is_success
    assert "default-src 'self'" in server.http.get("/").headers["Content-Security-Policy"]


def test_nothing_outside_the_folder_is_listed_or_opened(server, folder, footage, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "other.avi").write_bytes(footage.path.read_bytes())
    (folder / "link.avi").symlink_to(outside / "other.avi")
    (folder / "linked").symlink_to(outside)
    (folder / "stills").mkdir()
    for number in range(3):
        cv2.imwrite(str(outside / f"{number}.png"), footage.clip.frame(number).image)
        (folder / "stills" / f"{number}.png").symlink_to(outside / f"{number}.png")
    assert [entry["name"] for entry in server.http.get("/api/files").json()["entries"]] == ["clip.avi", "stills"]
    for path in ("../outside/other.avi", str(outside / "other.avi"), "link.avi", "linked/other.avi", "stills"):
        assert "outside" in server.http.post("/api/sources", json={"path": path}).json()["detail"]
    for path in ("..", str(outside), "linked"):
        assert server.http.get("/api/files", params={"path": path}).status_code == 400
    for stream in (f"file://{outside}/other.avi", str(outside / "other.avi")):
        assert "camera's number" in server.http.post("/api/sources", json={"stream": stream}).json()["detail"]
    assert server.http.get("/page/%2e%2e/server.py").status_code == 404


def test_an_oversized_request_is_refused_before_its_body_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        query = server.url.split("?")[1]
        connection.sendall(
            f"POST /api/sources?{query} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 9000000000\r\n\r\n".encode()
        )
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert server.http.post("/api/sources", content=iter([b"{}"])).status_code == 411


def test_a_bad_edit_gets_one_sentence_and_changes_nothing(server, true_tracks, folder):
    true_tracks()
    tab = Tab(server.http)
    mistakes = [
        ("outside", "place", {"target": 1, "frame": 3, "box": [900, 0, 9, 9]}),
        ("past the end", "place", {"target": 1, "frame": 40, "box": [0, 0, 9, 9]}),
        ("box", "place", {"target": 1, "frame": 3, "box": [1, 2]}),
        ("no target #9", "split", {"target": 9, "frame": 3}),
        ("limit of 100", "describe", {"target": 1, "label": "x" * 5000}),
        ("above zero", "arena", {"arena": {"scale": {"points": [[0, 0], [9, 9]], "lengths": [0], "unit": "m"}}}),
        ("nest", "arena", {"arena": {"zones": [{"name": "nest", "points": [[0, 0], [9, 9]]}]}}),
        ("nothing to undo", "undo", {}),
    ]
    for why, kind, edit in mistakes:
        refusal = tab.edit(kind, **edit)["refusal"]
        assert why in refusal and len(refusal) < 200 and "(900" not in refusal
    (folder / "broken.mp4").write_text("no video")
    assert "cannot be decoded" in server.http.post("/api/sources", json={"path": "broken.mp4"}).json()["detail"]
    assert tab.state()["edition"] == 0 and [path.name for path in folder.glob("*.csv")] == ["run.csv"]


def test_two_tabs_never_overwrite_each_other(server, true_tracks, launch, folder):
    true_tracks()
    first, second = Tab(server.http), Tab(server.http)
    assert "refusal" not in first.edit("describe", target=1, label="mine")
    assert "Another tab" in second.edit("describe", target=1, label="theirs")["refusal"]
    assert "Another tab" in second.edit("undo")["refusal"]
    assert "refusal" not in second.edit("describe", target=2, label="theirs")
    assert second.state()["targets"][0]["label"] == "mine"
    other = launch("track", folder / "clip.avi", "--box", "9,9,9,9", "--out", folder / "run-edit1.csv", "--force")
    assert "another run" in other.communicate()[1] and other.returncode


def test_the_server_answers_while_the_tracker_compiles_and_tracking_can_be_stopped(
    server, footage, monkeypatch, wait_until
):
    compiled = threading.Event()
    monkeypatch.setattr(TrackerChoice, "warm_up", lambda _: compiled.wait(60))
    tab = Tab(server.http)
    tab.add(footage.clip.truth[0, 0])
    picture = server.http.get(f"{tab.path}/frames/7").content
    assert (
        np.abs(cv2.imdecode(np.frombuffer(picture, np.uint8), 1) - footage.clip.frame(7).image.astype(int)).mean() < 4
    )
    assert tab.state()["tracking"]["state"] == "preparing"
    tab.edit("tracking", running=False)
    assert tab.state()["tracking"]["state"] == "stopped"
    compiled.set()
    wait_until(lambda: tab.state()["saving"]["state"] == "saved")
    assert tab.state()["tracking"]["left"] == 39
    tab.edit("tracking", running=True)
    wait_until(
        lambda: tab.state()["tracking"] == {"state": "idle", "left": 0, "share": 1, "fault": "", "firstWaiting": 40},
        240,
    )


def test_boxes_drawn_while_tracking_is_stopped_are_tracked_together(server, footage, monkeypatch, wait_until):
    groups, track = [], OnlineTracker.track
    monkeypatch.setattr(OnlineTracker, "track", lambda self, *given: groups.append(self.ids) or track(self, *given))
    tab = Tab(server.http)
    tab.edit("tracking", running=False)
    tab.add(footage.clip.truth[30, 0], 30)
    tab.add(footage.clip.truth[35, 1], 35)
    tab.edit("tracking", running=True)
    wait_until(lambda: tab.state()["tracking"]["state"] == "idle", 240)
    assert groups == [{1}] * 5 + [{1, 2}] * 4


def test_a_folder_of_images_is_tracked_closed_when_unwatched_and_reopened(server, folder, footage, wait_until):
    (folder / "stills").mkdir()
    for number in range(10):
        cv2.imwrite(str(folder / "stills" / f"{number}.png"), footage.clip.frame(number).image)
    tab = Tab(server.http, "stills")
    tab.add(footage.clip.truth[0, 1])
    server.http.post(f"{tab.path}/position", json={"frame": 6})
    opening = wait_until(
        lambda: (
            (state := tab.state())["saving"]["state"] == "saved" and not state["tracking"]["left"] and state["opening"]
        ),
        240,
    )
    server.sources.close_unwatched(seconds=0)
    state, rows = tab.state(), read_tracks(folder / "stills-tracks.csv")
    assert state["opening"] != opening and state["position"] == 6 and state["targets"][0]["keyframes"] == [0]
    assert overlap(rows.box, footage.clip.truth[:10, 1]).min() > 0.6


@pytest.mark.parametrize(
    ("request_", "holds"),
    [
        ({"kind": "tracks"}, b"frame,time,id"),
        ({"kind": "mot"}, b"40,2,"),
        ({"kind": "cvat"}, b"<track"),
        ({"kind": "otb"}, ".txt"),
        ({"kind": "coco", "every": 10}, "annotations.json"),
        ({"kind": "figure", "figure": "speed", "figure_format": "pdf"}, b"%PDF"),
        ({"kind": "video", "tags": False}, b"avc1"),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_every_download(server, true_tracks, wait_until, request_, holds):
    true_tracks()
    tab = Tab(server.http)
    server.http.post(f"{tab.path}/exports", json=request_)
    job = wait_until(lambda: (job := tab.state()["job"])["state"] != "running" and job)
    assert job["state"] == "done", job["note"]
    content = server.http.get(f"{tab.path}/job/{job['number']}/file").content
    assert holds in (content if isinstance(holds, bytes) else " ".join(zipfile.ZipFile(io.BytesIO(content)).namelist()))


def test_the_command_listens_on_loopback_and_a_kill_loses_no_saved_edit(launch, folder, true_tracks, wait_until):
    true_tracks()
    original = (folder / "run.csv").read_bytes()
    process = launch("web", "clip.avi", "--no-browser", cwd=folder)
    url = httpx.URL(process.stdout.readline().strip())
    assert [each.laddr for each in psutil.net_connections() if each.pid == process.pid] == [("127.0.0.1", url.port)]
    with httpx.Client(base_url=f"http://127.0.0.1:{url.port}", params=url.params, timeout=60, trust_env=False) as http:
        tab = Tab(http)
        assert http.get("/api/sources").json()["first"] in tab.path
        tab.edit("absent", target=2, frame=10, stop=20)
        wait_until(lambda: tab.state()["saving"]["state"] == "saved")
    process.kill()
    process.wait()
    rows = read_tracks(folder / "run-edit1.csv")
    assert rows[rows.id == 2].frame.tolist() == [*range(10), *range(20, 40)]
    assert (folder / "run.csv").read_bytes() == original


def test_an_edit_that_is_sent_twice_is_made_once(server, true_tracks):
    true_tracks()
    tab = Tab(server.http)
    made = tab.edit("split", target=1, frame=20)
    tab.serial -= 1
    assert tab.edit("split", target=1, frame=20) == made and len(tab.state()["targets"]) == 3


def test_saved_is_said_only_once_the_track_file_itself_has_the_edit(
    server, true_tracks, folder, monkeypatch, wait_until
):
    true_tracks()
    tab = Tab(server.http)
    with monkeypatch.context() as patch:
        patch.setattr(autosave, "_FORMAT_SECONDS", -1)  # as for a file that takes long to write out
        tab.edit("delete", target=2)
        wait_until((folder / "run-edit1.edits.json").exists)
        assert tab.state()["saving"]["state"] == "saving" and read_tracks(folder / "run-edit1.csv").ids == [1, 2]
    wait_until(lambda: tab.state()["saving"]["state"] == "saved")
    assert read_tracks(folder / "run-edit1.csv").ids == [1]


def test_a_given_rate_is_obeyed_for_earlier_work_too_and_kept(folder, true_tracks):
    true_tracks()
    for fps in (240, None):
        with closing(sources.Sources(sources.Folder(folder), fps=fps)) as opened:
            project = opened.get(opened.add(folder / "clip.avi")).project
            assert project.frames.at(24).time == pytest.approx(0.1) == project.store.now.on(24)[0].time
            project.store.describe(1, label=str(fps))
        assert read_tracks(folder / "run-edit1.csv").time[-1] == pytest.approx(39 / 240)


def test_an_edit_that_reaches_a_stream_as_it_closes_is_refused(server, serve, wait_until):
    stream = server.sources.get(server.sources.add(serve().url()))
    server.sources.close_unwatched(seconds=0)
    request = EditRequest(tab="a", edits=[{"serial": 1, "edition": 0, "edit": {"kind": "undo"}}])
    outcomes = []
    threading.Thread(target=lambda: outcomes.extend(stream.take(request)), daemon=True).start()
    assert "closed" in wait_until(lambda: outcomes)[0]["refusal"]


@pytest.mark.slow
def test_a_stream_that_gives_no_picture_holds_up_no_other_source(server, serve):
    camera, replies = serve(), []
    camera.stalled = True
    asking = threading.Thread(
        target=lambda: replies.append(server.http.post("/api/sources", json={"stream": camera.url()}))
    )
    asking.start()
    while not server.sources._entries:
        time.sleep(0.01)
    assert Tab(server.http).state()["length"] == 40 and not replies
    asking.join()
    assert replies[0].status_code == 400 and "hunter2" not in replies[0].text


@pytest.mark.parametrize(
    ("below", "shown"),
    [
        ("--val must be under 1; add --force", "“Hold out for validation” must be under 1."),
        ("box (900, 0, 9.5, 9) lies wholly outside the frame", "That box lies wholly outside the frame."),
        ("run--1.csv: No space left on device", "run--1.csv: No space left on device."),
    ],
)
def test_messages_name_controls_and_no_flags_or_tuples(below, shown):
    assert in_page_words(below) == shown


def test_mistakes_get_one_line(refused, server, footage):
    assert "missing.mp4" in refused("web", "missing.mp4")
    assert "another --port" in refused("web", "--port", server.port)
    assert "name a SOURCE" in refused("web", "--tracks", "new.csv")
    assert "new.csv" in refused("web", footage.path, "--tracks", "new.json")
    assert "nonsense" in refused("web", "--tracker", "nonsense")
    assert not list(Path().glob("new*"))


def test_a_stacks_channel_can_be_chosen(folder):
    stack = np.zeros((4, 2, 32, 32), np.uint8)
    stack[:, 1] = 200
    tifffile.imwrite(folder / "cells.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    with closing(sources.Sources(sources.Folder(folder), channel=1)) as opened:
        project = opened.get(opened.add(folder / "cells.tif")).project
        assert project.frames.at(3).image.min() == 200 and project.info.channel == 1


def test_a_new_box_takes_along_a_target_of_its_frame_that_fell_into_doubt(server, footage):
    (tab := Tab(server.http)).add(footage.clip.truth[0, 0])
    wait_for_tracking(project := server.sources.get(tab.path.rpartition("/")[2]).project)
    first, late = project.store.now.tracks[1], range(20, 40)
    astray = [row._replace(box=row.box._replace(x=0.0), confidence=0.5) for row in first.rows(late)]
    project.store.replace_tracks("slipping", [first.with_rows(astray, late)])
    tab.add(footage.clip.truth[0, 1])
    wait_for_tracking(project)
    assert overlap(project.store.now.tracks[1].rows().box, footage.clip.truth[:, 0]).min() > 0.5
