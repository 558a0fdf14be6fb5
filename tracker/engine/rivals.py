"""The look-alikes round a target, followed from frame to frame, whether or not anybody has boxed them.

One that was seen beside the target is another object, wherever it goes next. One that the target has just been taken
from may be the target still, and can win it back.
"""

import math

from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import COURSE, MOST_RIVALS, Candidate, Rival, Target
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.pose import Pose, get_pose, overlap_of, placed, sizes_apart
from sketchtrack.scene.scene import Scene

_RATE = 0.3  # of what is known of a rival, a sighting
_FADE = 0.03  # of its weight, a frame; under this weight it is forgotten
_REACH = 0.35  # the deviation of a rival from its course, in sizes


@routine
def move_rivals(target: Target, scene: Scene) -> None:
    for index in range(MOST_RIVALS):
        rival = target.rivals[index]
        rival.x, rival.y = rival.x + rival.vx * scene.frames, rival.y + rival.vy * scene.frames
        rival.weight, rival.unseen = rival.weight * (1 - _FADE) * (not scene.cut), rival.unseen + scene.frames


@routine
def closeness(rival: Rival, pose: Pose) -> float:
    """From 0 to 1: how well a pose continues the rival's course."""
    apart = sizes_apart(pose, placed(pose, rival.x, rival.y)) / _REACH
    return math.exp(-apart * apart / (2 + rival.unseen / 4))


@routine
def rival_cues(target: Target, candidate: Candidate) -> None:
    cues, pose = candidate.cues, get_pose(candidate.pose)
    cues.another = cues.former = cues.rival_near = 0.0
    for index in range(MOST_RIVALS):
        rival = target.rivals[index]
        if rival.weight > _FADE:
            same = rival.weight * closeness(rival, pose)
            cues.another, cues.former = (
                greater(cues.another, same * (1 - rival.posterior)),
                greater(cues.former, same * rival.posterior),
            )
            apart = sizes_apart(pose, placed(pose, rival.x, rival.y))
            cues.rival_near = greater(cues.rival_near, rival.weight * rival.steadiness / (1 + apart**4))


@routine
def note_rivals(target: Target, settings: Settings) -> None:
    """After the assignment, and before the target moves."""
    if target.chosen < 0:
        return
    box = get_pose(target.candidates[target.chosen].box)
    for each in range(target.count):
        other = target.candidates[each]
        is_object = (
            other.source != COURSE and greater(other.cues.steadiness, other.cues.blob) > settings.decision.unlike
        )
        if is_object and overlap_of(box, get_pose(other.box)) < settings.decision.same_object / 2:
            _sight(target, other)
    if sizes_apart(get_pose(target.expected), box) > _REACH:  # it has gone over to what may have been a rival
        for index in range(MOST_RIVALS):
            rival = target.rivals[index]
            rival.weight *= 1 - closeness(rival, box) * (rival.unseen > 0)


@routine
def _sight(target: Target, seen: Candidate) -> None:
    """It continues the closest rival, or takes the place of the faintest."""
    pose, best, most, faintest = get_pose(seen.pose), -1, _RATE, 0
    for index in range(MOST_RIVALS):
        rival = target.rivals[index]
        if rival.weight > _FADE and closeness(rival, pose) > most:
            best, most = index, closeness(rival, pose)
        if rival.weight < target.rivals[faintest].weight:
            faintest = index
    rival = target.rivals[faintest if best < 0 else best]
    if best < 0:
        was_target, rival.steadiness = (
            overlap_of(get_pose(target.expected), pose) * (target.belief > 0),
            seen.cues.steadiness,
        )
        rival.posterior, rival.weight = greater(seen.posterior, was_target), greater(was_target, _RATE)
        rival.vx = rival.vy = 0.0
    elif rival.unseen:
        gain = lesser(_RATE / rival.weight, 1.0) / rival.unseen
        rival.vx, rival.vy = rival.vx + gain * (pose.x - rival.x), rival.vy + gain * (pose.y - rival.y)
        rival.weight += _RATE * (1 - rival.weight)
        rival.posterior += _RATE / 3 * (seen.posterior - rival.posterior)
        rival.steadiness += _RATE * (seen.cues.steadiness - rival.steadiness)
    rival.x, rival.y, rival.unseen = pose.x, pose.y, 0.0
