"""One frame, for any number of targets, each aware of the others: predict, propose, score, assign, update."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from sketchtrack.box import Box
from sketchtrack.clock import Clock
from sketchtrack.correlation.region import fit_extractor
from sketchtrack.engine.assign import Claim, Claimed
from sketchtrack.engine.particles import learn_particles, propose_particles
from sketchtrack.engine.phases import (
    QUEUE_IS_FULL,
    RESULT_COLUMNS,
    Parameters,
    assign_all,
    predict_all,
    propose_and_score,
    report,
    show_all,
    update_and_judge,
)
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import MOST_CANDIDATES, Workspace
from sketchtrack.engine.track import TargetModel
from sketchtrack.engine.update import start, start_anywhere
from sketchtrack.frames import Pixels
from sketchtrack.kernels.precompiling import load_routines
from sketchtrack.kernels.records import as_record
from sketchtrack.kernels.scratch import boxed_scratch, scratch
from sketchtrack.pose import Pose, get_pose, placed, pose_of, reshaped
from sketchtrack.scene.background import forget_background
from sketchtrack.scene.camera import Camera
from sketchtrack.scene.presence import Presence
from sketchtrack.scene.scene import observe_scene
from sketchtrack.scoring.network import weights_from

_NO_DETECTIONS = np.empty((0, 6))


class Stepper:
    """Moves tracks through the frames of one video. It keeps the scene, and none of the tracks."""

    def __init__(self, pixels: Pixels, settings: Settings, weights: dict, threads: int = 1) -> None:
        load_step()
        self.settings, self._threads = settings, threads
        self._fixed, self.camera = Parameters.many(1), Camera(pixels, settings.scene)
        self._fixed[0].settings, self._fixed[0].weights = as_record(settings), weights_from(weights)
        self._counter, self._room = np.zeros(1, np.int64), -1

    def step(
        self,
        tracks: Sequence[TargetModel],
        pixels: Pixels,
        clock: Clock,
        detections: np.ndarray | None = None,
        settled: Sequence[Box] = (),
    ) -> np.ndarray:
        """A row of results for each track. `settled` are other objects, whose boxes are known."""
        targets, presences = (
            np.array([track.address for track in tracks], np.int64),
            self._presences(len(tracks), settled),
        )
        scenes, fixed, results = self.camera.scenes, self._fixed, np.empty((len(tracks), RESULT_COLUMNS))
        frame = targets, scenes, presences, _NO_DETECTIONS if detections is None else detections, fixed

        self.camera.advance(pixels, clock, detections is not None)
        predict_all(targets, scenes, presences, fixed, boxed_scratch(Workspace))
        self._share(propose_and_score, *frame)
        if self.settings.always_particles:
            propose_particles(tracks, scenes[0], presences, frame[3], fixed[0].weights, fixed[0].settings)
        assign_all(targets, presences, self._claims, self._objects, fixed)
        self._share(update_and_judge, *frame)
        if self.settings.always_particles:
            learn_particles(tracks, presences)
        if report(targets, scenes, results, np.empty((len(tracks), 4))):
            for index in results[:, QUEUE_IS_FULL].nonzero()[0].tolist():
                tracks[index].take_queue()
        return results

    def new_track(self, pixels: Pixels, box: Box, others: Sequence[TargetModel], seed: int) -> TargetModel:
        track = TargetModel(self.settings, seed)
        fit_extractor(
            track.target.appearance.extractor, self.camera.picture(pixels), pose_of(box), self.settings.window_cells
        )
        track.prepare(self.settings)
        self.place(track, pixels, box, others, 1.0)
        return track

    def place(self, track: TargetModel, pixels: Pixels, box: Box, others: Sequence[TargetModel], rate: float) -> None:
        """At a box that is known to be right, which replaces the share `rate` of what has been learned."""
        target, pose, presences = track.target, pose_of(box), Presence.many(len(others))
        show_all(np.array([other.address for other in others], np.int64), presences)
        target.turned, target.confidence, target.lost = target.turned + target.anchor.angle, 1.0, False
        start(
            target, self.camera.picture(pixels), pose, rate, presences, -1, self._fixed[0].settings, scratch(Workspace)
        )
        forget_background(self.camera.scene.background, pose)
        track.take_queue()
        track.frame_size = pixels.width, pixels.height
        if track.particles:
            track.particles.start(target.region, target.appearance.extractor)

    def expect_anywhere(self, track: TargetModel, pixels: Pixels) -> None:
        """Start a saved target where it would be if this were the same picture at another size."""
        target, (width, height), pose = track.target, track.frame_size, get_pose(track.target.anchor)
        across, down = pixels.width / width, pixels.height / height
        pose = reshaped(placed(pose, pose.x * across, pose.y * down), math.log(across * down) / 2, 0.0, 0.0)
        start_anywhere(target, self.camera.picture(pixels), Pose(*map(float, pose)))
        track.frame_size = pixels.width, pixels.height

    def _presences(self, count: int, settled: Sequence[Box]) -> np.ndarray:
        if self._room != count + len(settled):
            self._room = count + len(settled)
            self._shown = Presence.many(self._room)
            self._claims, self._objects = (kind.many(MOST_CANDIDATES * self._room) for kind in (Claim, Claimed))
        for index, box in enumerate(settled, count):
            self._shown[index] = tuple(pose_of(box)), 1.0, box.y + box.h, 0.0, 0.0
        return self._shown

    def _share(self, phase: Callable[..., None], targets: np.ndarray, *arguments: Any) -> None:
        """Within a phase no target reads what another writes, so the results do not depend on the threads."""

        def work() -> None:
            phase(self._counter, targets, *arguments, boxed_scratch(Workspace))

        self._counter[0] = 0
        helpers = [_pool(self._threads).submit(work) for _ in range(min(self._threads, len(targets)) - 1)]
        try:
            work()
        finally:
            for helper in helpers:
                if not helper.cancel():
                    helper.result()


@cache
def load_step() -> None:
    """Compile or load every routine of a step."""
    load_routines(
        observe_scene,
        predict_all,
        propose_and_score,
        assign_all,
        update_and_judge,
        report,
        show_all,
        forget_background,
        start_anywhere,
    )


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads - 1, "sketchtrack")
