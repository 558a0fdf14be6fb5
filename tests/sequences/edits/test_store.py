"""The model of edits, with no frames and no tracker."""

import shutil
import tempfile
import time
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchtrack.box import Box
from sketchtrack.sequences.edits import autosave
from sketchtrack.sequences.edits.arena import Arena, DrawnZone, Scale
from sketchtrack.sequences.edits.intervals import END, Intervals
from sketchtrack.sequences.edits.store import TrackStore
from sketchtrack.sequences.edits.work_file import edits_path, read_edits, snapshot_of, write_edits
from sketchtrack.sequences.sources.fingerprints import file_fingerprint
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info
from sketchtrack.sequences.tracks.track_file import read_tracks, write_tracks

LENGTH, SIZE = 300, (320, 240)  # three pages
INFO = TrackInfo("clip.mp4", 320, 240, 25.0, frame_count=LENGTH)
ARENA = Arena(Scale(((0, 0), (30, 40)), (5,), "cm"), (DrawnZone("nest", ((0, 0), (9, 0), (0, 9))),))


def key(frame, target, x=0.0):
    return TrackRow.given(frame, frame / 25, target, Box(x, 1.0, 10.0, 10.0))


def track(store, most=LENGTH):
    """Stand in for a tracker: each box names its frame, and the target that it was tracked for."""
    for run in store.now.pending_runs(LENGTH):
        whole = range(run.frames.start, min(run.frames.stop, LENGTH))
        frames = whole[-most:] if run.direction < 0 else whole[:most]
        rows = [TrackRow(n, n / 25, run.target, Box(n / 4, run.target, 10, 10), 0.5, False, False) for n in frames]
        store.record([(run, frames, rows)])


def tracked(*keyframes):
    store = TrackStore(SIZE)
    for frame, target in keyframes:
        store.place(key(frame, target))
    track(store)
    return store


def boxes(store, target):
    return {row.frame: row.box for row in store.now.rows() if row.id == target}


def content(now):
    fields = "present", "pending", "keyframes", "label", "colour", "hidden", "locked", "looks"
    return list(now.rows()), {i: [getattr(each, name) for name in fields] for i, each in now.tracks.items()}, now.arena


def reopened(path):
    info = read_info(path)
    return read_edits(path, snapshot_of(read_tracks(path), info), info)[0]


FRAME = st.sampled_from([0, 1, 50, 127, 128, 129, 256, LENGTH - 1]) | st.integers(0, LENGTH - 1)
TARGET = st.integers(1, 4)
LABEL = st.sampled_from(["", "cat", "=1+1", '<b>"é",\\', "猫"])
EDIT = st.one_of(
    st.tuples(st.just("place"), st.builds(key, FRAME, TARGET, st.integers(0, 99).map(float)), st.booleans()),
    st.tuples(st.sampled_from(["delete_keyframe", "mark_absent", "extend_back", "split"]), TARGET, FRAME),
    st.tuples(st.just("mark_absent"), TARGET, FRAME, FRAME),
    st.tuples(st.just("merge"), TARGET, TARGET),
    st.tuples(st.just("swap"), TARGET, TARGET, FRAME),
    st.tuples(st.just("delete"), TARGET),
    st.tuples(st.just("describe"), TARGET, LABEL, st.sampled_from([None, "#00ff7f"]), st.booleans()),
    st.tuples(st.just("describe"), TARGET, st.none(), st.none(), st.none(), st.booleans()),
    st.tuples(st.just("set_arena"), st.sampled_from([ARENA, Arena()])),
)
# Each edit, and how many frames of each run are tracked before the next.
STEPS = st.lists(st.tuples(EDIT, st.sampled_from([0, 3, LENGTH])), min_size=4, max_size=12)


def begun():
    return tracked((0, 1), (50, 2), (128, 1))


def apply(store, edit):
    """Whether it was made. One that is refused must change nothing."""
    before = store.now
    try:
        getattr(store, edit[0])(*edit[1:])
    except ValueError:
        assert store.now is before
        return False
    return True


def worked_on(steps):
    store = begun()
    for edit, most in steps:
        apply(store, edit)
        if most:
            track(store, most)
    return store


RUNS = st.lists(st.builds(range, st.integers(0, 30), st.integers(0, 30)), max_size=5)


@given(RUNS, RUNS)
def test_intervals_are_sets_of_frames(first, second):
    one, two = (Intervals.of(runs) for runs in (first, second))
    ones, twos = (set().union(*runs) for runs in (first, second))
    for got, wanted in ((one | two, ones | twos), (one - two, ones - twos), (one & two, ones & twos)):
        assert [frame for run in got for frame in run] == sorted(wanted) == [n for n in range(31) if n in got]
        assert got == Intervals.of(range(frame, frame + 1) for frame in wanted) and got.count(99) == len(wanted)


@given(STEPS)
def test_undo_and_redo_pass_through_every_state(steps):
    store = begun()
    store.done.clear()
    states = [content(store.now)]
    for edit, _ in steps:
        if apply(store, edit):
            states.append(content(store.now))
    for state in states[-2::-1]:
        store.undo()
        assert content(store.now) == state
    for state in states[1:]:
        store.redo()
        assert content(store.now) == state
    with pytest.raises(ValueError, match="nothing to redo"):
        store.redo()


@given(STEPS)
def test_undo_takes_back_the_tracking_that_followed_an_edit(steps):
    store = begun()
    for edit, _ in steps:
        track(store)
        before = content(store.now)
        if apply(store, edit):
            track(store)
            after = content(store.now)
            store.undo()
            assert content(store.now) == before
            store.redo()
            assert content(store.now) == after


@settings(max_examples=100)
@given(STEPS)
def test_tracking_fills_what_is_present_and_touches_no_keyframe_or_absence(steps):
    store = worked_on(steps)
    before = store.now
    track(store)
    assert store.now.tracks.keys() == before.tracks.keys() and not store.now.pending_count(LENGTH)
    for target, old in before.tracks.items():
        rows = list(store.now.tracks[target].rows())
        assert [row for row in rows if row.keyframe] == [old.row(frame) for frame in old.keyframes]
        frames = [row.frame for row in rows]
        assert frames == [frame for frame in range(LENGTH) if frame in store.now.tracks[target].present]
        assert all(frame in old.present for frame in frames)


@given(STEPS)
def test_saved_work_reopens_whole(steps):
    with tempfile.TemporaryDirectory() as folder:
        store = worked_on(steps)
        autosave.Autosave(store, path := Path(folder, "work.csv"), INFO, None, at_once=True).close()
        assert content(reopened(path)) == content(store.now) and reopened(path).last_id == store.now.last_id
        assert list(read_tracks(path)) == list(store.now.rows())


@given(STEPS)
def test_the_edits_file_completes_a_track_file_that_lags(steps):
    with tempfile.TemporaryDirectory() as folder:
        stored, now = begun().now, worked_on([step for step in steps if step[0][0] != "describe"]).now
        write_tracks(path := Path(folder, "work.csv"), stored.rows())
        write_edits(path, now, stored, [file_fingerprint(path)], 0)
        assert content(reopened(path)) == content(now)


def test_a_kill_between_any_two_writes_leaves_the_old_work_or_the_new(tmp_path, monkeypatch):
    store, copies = begun(), []
    (folder := tmp_path / "work").mkdir()
    autosave.Autosave(store, path := folder / "work.csv", INFO, None, at_once=True).close()
    old, rename = store.now, Path.replace

    def rename_and_copy(draft, target):
        rename(draft, target)
        copies.append(shutil.copytree(folder, tmp_path / str(len(copies))))

    monkeypatch.setattr(Path, "replace", rename_and_copy)
    with closing(autosave.Autosave(store, path, INFO, (path, old), at_once=False)):
        store.split(1, 200)
    found = [content(reopened(copy / "work.csv")) for copy in copies]
    assert len(found) >= 3 and found[-1] == content(store.now)
    assert all(each in (content(old), found[-1]) for each in found)


def test_a_failed_save_keeps_the_old_file_and_is_tried_again(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    store, path = begun(), tmp_path / "work.csv"
    with closing(autosave.Autosave(store, path, INFO, None, at_once=True)) as saver:
        while not edits_path(path).exists() or saver.is_behind:
            time.sleep(0.01)
        before = list(read_tracks(path))
        with monkeypatch.context() as patch:
            patch.setattr("os.fsync", full_disk)
            store.delete(1)
            while not saver.fault:
                time.sleep(0.01)
            assert list(read_tracks(path)) == before and saver.is_behind
    assert read_tracks(path).ids == [2]


def test_a_track_file_that_was_changed_elsewhere_wins_and_a_damaged_edits_file_is_named(tmp_path):
    store, path = begun(), tmp_path / "work.csv"
    store.set_arena(ARENA)
    autosave.Autosave(store, path, INFO, None, at_once=True).close()
    write_tracks(path, [key(7, 9)])
    assert list(reopened(path).rows()) == [key(7, 9)] and reopened(path).arena == ARENA
    edits_path(path).write_text('{"format_version": 1}')
    with pytest.raises(ValueError, match=r"work\.edits\.json cannot be used: it lacks 'scale'"):
        reopened(path)


def test_a_keyframe_has_only_its_two_spans_tracked_again():
    store = tracked((0, 1), (100, 1), (200, 1), (0, 2))
    store.place(key(150, 1))
    assert [(run.frames, run.direction) for run in store.now.pending_runs(LENGTH)] == [
        (range(101, 150), 0),
        (range(151, 200), 0),
    ]
    track(store)
    store.delete_keyframe(1, 200)
    assert [(run.frames, run.direction) for run in store.now.pending_runs(LENGTH)] == [(range(151, END), 1)]


def test_results_that_an_edit_has_overtaken_are_dropped():
    store = TrackStore(SIZE)
    store.place(key(0, 1))
    (run,) = store.now.pending_runs(LENGTH)
    store.place(key(0, 1, x=50))
    store.record([(run, range(1, 2), [key(1, 1)._replace(keyframe=False)])])
    assert list(boxes(store, 1)) == [0]


def test_split_merge_and_swap_move_boxes_and_change_none():
    store = tracked((0, 1), (0, 2))
    one, two = boxes(store, 1), boxes(store, 2)
    store.split(1, 130)
    assert list(boxes(store, 1)) == list(range(130)) and boxes(store, 1) | boxes(store, 3) == one
    store.merge(1, 3)
    assert boxes(store, 1) == one and list(store.now.tracks) == [1, 2] and store.new_id() == 4
    store.swap(1, 2, 200)
    assert boxes(store, 1) == {frame: (one if frame < 200 else two)[frame] for frame in range(LENGTH)}
    assert boxes(store, 2) == {frame: (two if frame < 200 else one)[frame] for frame in range(LENGTH)}


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (("place", key(5, 2)), "#2 is locked"),
        (("swap", 1, 2, 60), "#2 is locked"),
        (("delete", 2), "#2 is locked"),
        (("delete", 7), "no target #7"),
        (("merge", 1, 3), "both on frame 128"),
        (("mark_absent", 3, 100), "no box at all"),
        (("split", 1, 0), "before frame 0"),
        (("delete_keyframe", 3, 100), "no other keyframe"),
        (("describe", 1, "x" * 101), "limit of 100"),
        (("describe", 1, None, "red"), "#rrggbb"),
    ],
)
def test_refusals_say_why(edit, why):
    store = tracked((0, 1), (128, 1), (50, 2), (100, 3))
    store.describe(2, locked=True)
    with pytest.raises(ValueError, match=why):
        getattr(store, edit[0])(*edit[1:])


def test_a_doubtful_target_is_tracked_afresh_with_one_that_is_then_drawn_on_its_frame():
    store = tracked((5, 1), (6, 2))
    before = content(store.now)
    assert store.place(key(5, 3), together=True).target == 3
    assert [(run.target, run.frames.start) for run in store.now.pending_runs(LENGTH)] == [(1, 6), (3, 6)]
    store.undo()
    assert content(store.now) == before


@pytest.mark.parametrize(
    "work",
    [
        lambda store: store.look(1, 40),
        lambda store: store.describe(1, locked=True),
        lambda store: store.place(key(40, 1)),
        lambda store: store.mark_absent(1, 40, 50),
        lambda store: store.replace_tracks("refining", store.now.tracks.values(), store.now.outlines),
        lambda store: store.done.clear(),  # as when the work is opened again
    ],
)
def test_a_target_that_was_worked_on_is_not_tracked_afresh(work):
    work(store := tracked((5, 1)))
    assert list(store.place(key(5, 2), together=True).tracks) == [2]
