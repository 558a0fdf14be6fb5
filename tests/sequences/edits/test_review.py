"""What is worth checking, how far an absence reaches, and what a correction keeps. The tracks are made up."""

from dataclasses import replace

import numpy as np
import pytest

from sketchtrack.box import Box
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.edits import work_file
from sketchtrack.sequences.edits.doubts import Review
from sketchtrack.sequences.edits.store import TrackStore
from sketchtrack.sequences.edits.track import State
from sketchtrack.sequences.sources.fingerprints import file_fingerprint
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.track_file import write_tracks

LENGTH, SIZE = 300, (640, 480)


def walk(target, xs, y=100, lost=(), unsure=()):
    """Rows whose left edges go through `xs`, `{frame: x}`, in straight lines."""
    lefts = np.interp(range(LENGTH), list(xs), list(xs.values()))
    return [
        TrackRow(n, n / 25, target, Box(x, y, 20.0, 40.0), 0.7 if n in unsure else 0.99, n in lost, not n)
        for n, x in enumerate(lefts.tolist())
    ]


def store_of(*tracks):
    return TrackStore(SIZE, work_file.snapshot_of(Tracks.of(row for rows in tracks for row in rows), None))


def listed(store):
    return [doubt for doubt in Review(SIZE).doubts(store.now) if doubt.cause != "unchecked"]


def test_leaps_contacts_and_two_tracks_on_one_object_are_listed_however_sure_the_tracker_is():
    store = store_of(
        walk(1, {0: 100, 99: 150, 100: 300, 299: 350}, y=300),
        walk(2, {0: 100, 299: 500}),
        walk(3, {0: 500, 299: 100}, y=115),
        walk(4, {0: 100, 299: 200}, y=200),
        walk(5, {0: 300, 200: 167, 299: 200}, y=200),
    )
    found = {doubt.target: doubt for doubt in listed(store)}
    assert {target: (each.cause, each.other, each.also) for target, each in found.items()} == {
        1: ("leap", None, ()),
        2: ("contact", 3, (3,)),
        4: ("shared", 5, (5,)),
    }
    assert found[1].frame >= 100 and found[2].frame > 150 and found[4].frame > 190


def test_a_slip_that_would_spoil_more_frames_comes_first_and_a_keyframe_after_it_vouches_for_them():
    store = store_of(walk(1, {0: 100, 249: 100, 250: 300}), walk(2, {0: 100, 49: 100, 50: 300}, y=300))
    assert [doubt.target for doubt in listed(store)] == [2, 1]
    rows = walk(2, {0: 100, 49: 100, 50: 300}, y=300)
    rows[70] = rows[70]._replace(keyframe=True)
    assert listed(store_of(walk(1, {0: 100, 249: 100, 250: 300}), rows))[0].target == 1


def test_a_stretch_that_was_looked_at_leaves_the_list_and_stays_in_doubt():
    store = store_of(walk(1, {0: 100}, unsure={*range(20, 40), *range(200, 210)}))
    first, second = listed(store)
    store.look(1, first.frame)
    assert [doubt.start for doubt in listed(store)] == [second.start] and not store.done
    assert store.now.tracks[1].states(range(LENGTH))[0][30] == State.DOUBTFUL


def test_a_review_that_has_seen_earlier_work_agrees_with_a_new_one():
    store, review = store_of(walk(1, {0: 100, 299: 500}), walk(2, {0: 500, 299: 100})), Review(SIZE)
    before = review.doubts(store.now)
    store.mark_absent(2, 130, 170)
    assert review.doubts(store.now) == Review(SIZE).doubts(store.now) != before


WALKS_OUT = {0: 300, 100: 620, 119: 620, 120: 200}


@pytest.mark.parametrize(
    ("xs", "lost", "frame", "left"),
    [
        (WALKS_OUT, range(100, 120), 110, range(100)),
        (WALKS_OUT, range(100, 120), 200, range(100)),
        (WALKS_OUT, {*range(100, 120), *range(250, 260)}, 255, range(100)),
        ({0: 300, 99: 300, 100: 200}, (), 200, range(100)),
        ({0: 300, 100: 300, 120: 200}, range(100, 120), 110, range(100)),
        ({0: 300}, range(100, 120), 110, [*range(100), *range(120, LENGTH)]),  # only hidden
        ({0: 300}, range(100, 120), 200, range(200)),
        ({0: 300, 49: 300, 50: 400, 200: 620}, (), 200, range(200)),  # seen to the edge, whatever came before
    ],
)
def test_absent_covers_all_that_followed_something_else_and_no_more(xs, lost, frame, left):
    store = store_of(walk(1, xs, lost=lost))
    store.mark_absent(1, frame)
    assert store.now.rows().frame.tolist() == list(left)


@pytest.mark.parametrize(
    ("xs", "lost", "first"),
    [
        ({0: 300, 79: 300, 80: 0, 100: 0, 299: 400}, range(80, 100), 100),
        ({0: 100, 149: 100, 150: 300}, (), 150),
        ({0: 300}, range(100), 100),
        ({0: 300}, range(100, 110), 0),
    ],
)
def test_tracking_back_stops_where_the_target_enters(xs, lost, first):
    store, rows = TrackStore(SIZE), walk(1, xs, lost=lost)
    store.place(rows[-1])
    store.extend_back(1, LENGTH - 1)
    while runs := store.now.pending_runs(LENGTH):
        frame = runs[0].next_frame
        store.record([(runs[0], range(frame, frame + 1), [rows[frame]._replace(keyframe=False)])])
    assert store.now.rows().frame.tolist() == list(range(first, LENGTH))


def test_rows_in_question_are_in_doubt_for_every_reader_until_they_prove_right():
    store = store_of(rows := walk(1, {0: 100}))
    store.place(rows[100])
    waiting = store.now.rows()
    assert waiting.confidence[~waiting.keyframe].max() < DOUBT
    runs = store.now.pending_runs(LENGTH)
    store.record([(run, range(0), []) for run in runs], {run: run.frames for run in runs})
    assert [row for row in store.now.rows() if row not in rows] == [store.now.tracks[1].row(100)]


def test_long_work_opens_again_from_the_cache_unless_its_file_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("SKETCHTRACK_CACHE", str(tmp_path))
    monkeypatch.setattr(work_file, "_LEAST_CACHED_BYTES", 0)
    store, path = store_of(walk(1, {0: 100})), tmp_path / "work.csv"
    write_tracks(path, store.now.rows())
    work_file.cache_rows(path, store.now, file_fingerprint(path))
    with monkeypatch.context() as patch:
        patch.delattr(work_file, "read_tracks")
        assert work_file.read_rows(path) == store.now.rows()
    write_tracks(path, changed := walk(1, {0: 200}))
    assert work_file.read_rows(path) == changed


def test_among_animals_that_were_found_a_crossing_in_doubt_comes_before_a_sure_dart():
    store = store_of(walk(1, {0: 100, 69: 100, 70: 200}), walk(2, {0: 100}, y=300, unsure=range(170, 190)))
    assert [doubt.target for doubt in listed(store)] == [1, 2]
    store.replace_tracks("finding", [replace(track, found=object()) for track in store.now.tracks.values()])
    assert [doubt.target for doubt in listed(store)] == [2, 1]
