"""The page never claims what is not so: saved, live, recording or finished."""

import shutil
import signal
import threading
import time

import numpy as np
import pytest
from playwright.sync_api import expect

from sketchtrack.box import overlap
from sketchtrack.cli.web.jobs import exports
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.track_file import read_tracks
from sketchtrack.sequences.tracks.track_writer import TrackWriter

pytestmark = pytest.mark.slow
STILL_BOX = plain_clip(size=(160, 120)).truth[0, 0]


def watch(visit, address, **settings):
    user = visit(size=(160, 120), **settings)
    user.type("Camera number or stream address", address)
    user.reads(".signal", "live")
    expect(user.page.locator("#hint")).not_to_contain_text("Preparing")
    return user


def shown_frame(user):
    return int(user.page.locator("#picture").get_attribute("data-frame"))


def rows_of(download):
    return read_tracks(download.value.path())


def test_boxes_that_a_correction_has_put_in_question_are_never_exported_as_sure(visit, true_tracks, folder, footage):
    true_tracks()
    user, there = visit().open("clip.avi"), (5, 5, 30, 30)
    user.press("t")
    user.redraw(1, 0, there)
    user.press("l", "3")
    user.settle()
    stale = (rows := read_tracks(folder / "run-edit1.csv"))[(rows.id == 1) & ~rows.keyframe]
    assert len(stale) == 39 and stale.confidence.max() < DOUBT
    user.reads("#hint", "not finished")
    user.button("Track file").click()
    with user.page.expect_download() as download:
        user.button("Finish tracking, then export").click()
    rows = rows_of(download)
    assert overlap(rows.box[rows.id == 1][:5], footage.clip.truth[:5, 0]).max() < 0.1


def test_the_finished_frames_can_be_exported_alone(visit, true_tracks):
    true_tracks()
    user = visit().open("clip.avi")
    user.press("t")
    user.go_to(25)
    user.add((5, 5, 30, 30), 3)
    user.settle()
    user.press("3")
    user.reads("#hint", "not finished")
    user.button("Track file").click()
    with user.page.expect_download() as download:
        user.button("Export only frames 0–25").click()
    assert np.bincount(rows_of(download).id).tolist() == [0, 26, 26, 1]


def test_an_export_goes_on_through_a_reload(visit, true_tracks, monkeypatch):
    go_on, write = threading.Event(), exports.write_tracks
    monkeypatch.setattr(exports, "write_tracks", lambda *given: go_on.wait(60) and write(*given))
    before, user = true_tracks(), visit().open("clip.avi")
    user.press("3")
    user.button("Track file").click()
    user.reads(".making", "Exporting")
    user.page.reload()
    user.reads(".making", "Exporting")
    with user.page.expect_download() as download:
        go_on.set()
    assert list(rows_of(download)) == before


def test_files_that_are_moved_are_written_again_and_a_moved_video_is_named(visit, true_tracks, folder, tmp_path):
    before, user = true_tracks(), visit().open("clip.avi")
    user.type("Label of #1", "beetle")
    user.settle()
    for path in list(folder.glob("run*")):
        shutil.move(path, tmp_path)
    user.reads("#warnings", "written again")
    user.settle()
    assert list(read_tracks(folder / "run-edit1.csv")) == before and "beetle" in (folder / "run-edit1.json").read_text()
    shutil.move(folder / "clip.avi", tmp_path)
    user.reads("#alarm", "clip.avi has been moved or deleted")


def test_a_video_that_is_cut_short_is_said_to_be_in_the_page(visit, folder):
    whole = (folder / "clip.avi").read_bytes()
    (folder / "cut.avi").write_bytes(whole[: len(whole) * 2 // 3])
    user = visit().open("cut.avi")
    user.reads("#warnings", "cut.avi")
    user.button("Dismiss").first.click()
    assert not visit().open("clip.avi").page.locator("#warnings p").count()


def test_a_stream_whose_server_is_killed_is_neither_live_nor_recording(visit, serve, launch, folder):
    process = launch("web", "--no-browser", cwd=folder)
    user = watch(visit, serve().url(), url=process.stdout.readline().strip())
    user.drag(STILL_BOX)
    user.reads("#saving", "Recording to")
    process.kill()
    user.reads(".signal", "no server")
    user.reads("#saving", "No server")


def test_rows_wait_while_the_file_cannot_be_written_and_a_deleted_file_comes_back(
    visit, serve, folder, monkeypatch, wait_until
):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    user = watch(visit, serve().url())
    with monkeypatch.context() as patch:
        patch.setattr(TrackWriter, "__init__", full_disk)
        user.press("Space")
        user.drag(STILL_BOX)
        drawn_on = shown_frame(user)
        user.reads("#saving", "Not recording")
        user.reads("#alarm", "No space left")
    user.reads("#saving", "Recording to")
    (path,) = folder.glob("live-*.csv")
    count = len(read_tracks(path))
    path.unlink()
    wait_until(lambda: path.exists() and len(read_tracks(path)) > count)
    assert read_tracks(path).frame[0] == drawn_on


def test_a_stream_with_targets_is_tracked_on_while_no_tab_shows_it(visit, serve, server):
    user = watch(visit, serve().url())
    user.drag(STILL_BOX)
    user.reads("#saving", "Recording to")
    address = user.page.url
    user.page.goto("about:blank")
    server.sources.close_unwatched(seconds=0)
    user.page.goto(address)
    user.reads(".targets li", "#1")
    user.button("Select #1").click()
    user.press("Delete")
    user.reads("#toast", "no longer followed")
    user.press("Control+z")
    user.reads(".targets li", "#1")


def test_a_held_picture_stays_whatever_other_tabs_do_and_no_row_is_lost(visit, serve, launch, folder, wait_until):
    process = launch("web", "--no-browser", cwd=folder)
    user = watch(visit, serve().url(), url=process.stdout.readline().strip())
    user.drag(STILL_BOX)
    user.reads("#saving", "Recording to")
    user.press("Escape", "Space")
    user.reads(".signal", "held")
    held, other = shown_frame(user), visit(user.page.url)
    other.page.locator("#picture[data-frame]").wait_for()
    wait_until(lambda: shown_frame(other) > held + 90)
    user.drag((5, 85, 25, 25))
    time.sleep(0.3)
    assert shown_frame(user) == held
    latest = shown_frame(other)
    process.send_signal(signal.SIGINT)
    process.wait(60)
    rows = read_tracks(next(folder.glob("live-*.csv")))
    first, second = rows[rows.id == 1], rows[rows.id == 2]
    assert second.frame[second.keyframe].tolist() == [held] == second.frame[:1].tolist()
    assert first.frame[-1] >= latest and np.diff(first.frame[first.frame < held + 90]).max() < 30
