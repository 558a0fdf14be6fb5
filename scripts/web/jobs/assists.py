"""Work done in a person's place: finding animals, refining boxes, and a box from one click."""

import threading

import numpy as np

from sketchtrack.box import Box
from sketchtrack.cli.web.jobs.runner import Job, JobResult
from sketchtrack.cli.web.messages import AnimalsRequest, RefineRequest
from sketchtrack.sequences.edits.animals import FoundAnimals
from sketchtrack.sequences.edits.intervals import END
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.edits.store import Snapshot
from sketchtrack.sequences.edits.track import Track
from sketchtrack.sequences.sources.source import FrameImages


class AnimalSuggestion:
    """Whether the boxes that a person began with look like a job for "Find animals"."""

    def __init__(self, project: Project) -> None:
        self._project, self._lock = project, threading.Lock()
        self._known: dict[tuple[Box, ...], int | None] = {(): None}

    def count(self) -> int | None:
        from sketchtrack.animals.suitability import suggested_count

        now = self._project.store.now
        if any(track.found for track in now.tracks.values()):
            return None
        boxes = tuple(row.box for row in now.on(0) if row.keyframe)
        with self._lock:
            if boxes not in self._known:
                with self._project.open_recording() as recording:
                    self._known[boxes] = suggested_count(FrameImages(recording), boxes)
            return self._known[boxes]


def find_animals(project: Project, request: AnimalsRequest, job: Job) -> JobResult:
    """In place of all targets."""
    store = project.store
    _check_unlocked(store.now)
    arena = [np.array(zone.points) for zone in store.now.arena.zones] if request.in_zones else None
    with project.open_recording() as recording:
        found = FoundAnimals(recording, request.count, arena or None, project.choice.seed, job.progress)
    tracks, outlines = found.tracks(), found.outlines()
    with store.lock:
        _check_unlocked(store.now)
        gone = map(Track, store.now.tracks.keys() - tracks.keys())
        store.replace_tracks("finding animals", [*gone, *tracks.values()], outlines)
    return JobResult(note="The animals are found. N goes to crossings that could go either way; a box says who is who.")


def refine_boxes(project: Project, request: RefineRequest, job: Job) -> JobResult:
    """Of all targets that are not locked, and that are not edited meanwhile."""
    from sketchtrack.sequences.outlines.refining import refine_rows, resume_path

    job.wait_for_tracking(project)
    store = project.store
    free = {
        target: track
        for target, track in store.now.tracks.items()
        if not (track.locked or track.pending_in(project.frames.length))
    }
    if not free:
        raise ValueError("Every target is locked, so there is nothing to refine.")
    with project.open_recording() as recording:
        resume = resume_path(project.saver.path)
        rows, outlines = refine_rows(
            recording, Snapshot(free).rows(), every=request.every, resume=resume, progress=job.progress
        )
    with store.lock:
        same = {
            target: track
            for target, track in store.now.tracks.items()
            if target in free and track.pages == free[target].pages
        }
        refined = [same[target].with_rows(own, range(END)) for target, own in rows.by_target() if target in same]
        store.replace_tracks("refining", refined, outlines)
    edited = "".join(f" #{target} was edited meanwhile, and is left as it is." for target in free.keys() - same.keys())
    return JobResult(note=f"Refined. Where the model disagrees, the track is now in doubt.{edited} Ctrl+Z undoes it.")


def box_under(project: Project, frame: int, point: tuple[float, float]) -> Box:
    from sketchtrack.refining.clicking import box_at

    return box_at(project.frames.near(frame).image, point)


def _check_unlocked(now: Snapshot) -> None:
    for track in now.tracks.values():
        if track.locked:
            raise ValueError(f"#{track.id} is locked, and finding animals replaces every target. Unlock it first.")
