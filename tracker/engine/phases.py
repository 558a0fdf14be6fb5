"""The phases of a step, as Python calls them. Threads share a phase by each taking the next target from a counter."""

import math
from typing import Annotated

import numpy as np

from sketchtrack.appearance.identity import QUEUE
from sketchtrack.engine.assign import Claims, Objects, assign
from sketchtrack.engine.predict import predict, show
from sketchtrack.engine.propose import propose_blobs, propose_detections, propose_peaks
from sketchtrack.engine.score import score
from sketchtrack.engine.search import propose_elsewhere
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import DORMANT, SAVED, TRACKED, Workspace, target_at
from sketchtrack.engine.update import update
from sketchtrack.engine.updating.confidence import update_confidence
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Axes, Doubles2, Indices, Record, take_next
from sketchtrack.pose import get_pose
from sketchtrack.scene.background import keep_background
from sketchtrack.scene.motion import velocity
from sketchtrack.scene.presence import Presences
from sketchtrack.scene.scene import Scenes
from sketchtrack.scoring.network import Weights

# A row of results: x, y, w and h, then these.
CONFIDENCE, LOST, VX, VY, ANGLE, CATEGORY, DETECTION, QUEUE_IS_FULL = range(4, 12)
RESULT_COLUMNS = 12


class Parameters(Record):
    settings: Settings
    weights: Weights


Fixed = Annotated[np.ndarray, Axes(Parameters, 1)]
Workspaces = Annotated[np.ndarray, Axes(Workspace, 1)]


@routine
def predict_all(targets: Indices, scenes: Scenes, presences: Presences, fixed: Fixed, works: Workspaces) -> None:
    predict(targets, scenes[0], presences, fixed[0].settings, works[0])


@routine
def show_all(targets: Indices, presences: Presences) -> None:
    """Where each target was last reported, between steps."""
    for index in range(len(targets)):
        target = target_at(targets[index])
        show(target, get_pose(target.box), presences[index])


@routine
def propose_and_score(
    counter: Indices,
    targets: Indices,
    scenes: Scenes,
    presences: Presences,
    detections: Doubles2,
    fixed: Fixed,
    works: Workspaces,
) -> None:
    scene, weights, settings, work = scenes[0], fixed[0].weights, fixed[0].settings, works[0]
    while True:
        index = take_next(counter)
        if index >= len(targets):
            return
        target = target_at(targets[index])
        target.count = 0
        if target.repeats:
            continue
        if target.state != DORMANT:
            propose_peaks(target, scene, settings, work)
            propose_blobs(target, scene, settings, work)
        if target.state != DORMANT and (settings.long_term or target.state == SAVED):
            propose_elsewhere(target, scene, settings, work)
        propose_detections(target, scene, detections, settings, work)
        score(target, index, scene, presences, detections, weights.score, settings)


@routine
def assign_all(targets: Indices, presences: Presences, claims: Claims, objects: Objects, fixed: Fixed) -> None:
    assign(targets, presences, claims, objects, fixed[0].settings)
    for index in range(len(targets)):
        target = target_at(targets[index])
        if target.chosen >= 0:
            show(target, get_pose(target.candidates[target.chosen].box), presences[index])


@routine
def update_and_judge(
    counter: Indices,
    targets: Indices,
    scenes: Scenes,
    presences: Presences,
    detections: Doubles2,
    fixed: Fixed,
    works: Workspaces,
) -> None:
    scene, weights, settings, work = scenes[0], fixed[0].weights, fixed[0].settings, works[0]
    while True:
        index = take_next(counter)
        if index >= len(targets):
            return
        target = target_at(targets[index])
        if not target.repeats:
            update(target, index, scene, presences, detections, settings, work)
            update_confidence(target, index, scene, presences, weights)


@routine
def report(targets: Indices, scenes: Scenes, results: Doubles2, covered: Doubles2) -> bool:
    """Fill `results`, and learn the background round the boxes, unless a target might be anywhere in it.

    Says whether any target's queue of samples is full.
    """
    scene, background, placed, full = scenes[0], scenes[0].background, True, False
    for index in range(len(targets)):
        target, row = target_at(targets[index]), results[index]
        row[0], row[1], row[2], row[3] = (
            target.box.x - target.box.w / 2,
            target.box.y - target.box.h / 2,
            target.box.w,
            target.box.h,
        )
        row[CONFIDENCE] = target.confidence * (target.state != SAVED)
        row[LOST], row[CATEGORY] = target.lost or target.state == SAVED, target.category
        row[VX], row[VY] = velocity(target.motion, 0), velocity(target.motion, 1)
        row[ANGLE] = math.degrees(target.turned + target.pose.angle)
        row[DETECTION] = target.candidates[target.chosen].detection if target.chosen >= 0 else -1
        # The sketches take their samples on a frame that has had little else to do, if one comes in time.
        room = QUEUE // 2 if target.state == TRACKED and not target.wide else QUEUE // 8
        row[QUEUE_IS_FULL], placed = target.appearance.identity.queued > QUEUE - room, placed and not target.anywhere
        full = full or row[QUEUE_IS_FULL] > 0
        for column in range(4):
            covered[index, column] = row[column] / background.step + (1.0 if column > 1 else -0.5)
    if not scene.still:
        background.frames = 0
    elif placed:
        keep_background(background, scene.picture, covered)
    return full
