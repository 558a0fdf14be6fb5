"""A target's candidates near where it is expected: the filter's peaks, its course, blobs and detections."""

import math

from sketchtrack.appearance.model import measure
from sketchtrack.correlation.filter import RECENT
from sketchtrack.correlation.localiser import respond
from sketchtrack.correlation.region import NARROW_MARGIN, Region, cut_region, pose_in
from sketchtrack.correlation.shape import bounded
from sketchtrack.engine.predict import in_frame
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import BLOB, COURSE, DETECTION, LOST, MOST_CANDIDATES, PEAK, TRACKED, Target, Workspace
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles2, Floats2
from sketchtrack.outline.blobs import Blob, blobs_near
from sketchtrack.pose import (
    Pose,
    clamp,
    fitted,
    get_pose,
    length_of,
    overlap_of,
    placed,
    reshaped,
    set_pose,
    size_of,
    sizes_apart,
    upright,
)
from sketchtrack.scene.motion import spread
from sketchtrack.scene.scene import Scene

X, Y, W, H, SHORTFALL, CATEGORY = range(6)  # a detection's columns; X and Y are of its centre
LEAST_TRUST = 0.2  # in a blob or a silhouette, below which it is tried only now and then
_MOST_BLOBS = 3
_LONG = 0.8  # the elongation of a shape three times as long as it is wide
_GATE = 6.0  # spreads


@routine
def add_candidate(target: Target, scene: Scene, source: int, pose: Pose, mean: Floats2, work: Workspace) -> int:
    """Measure a place, and give its index. When there is no room, the least steady gives way."""
    index = target.count
    if index == MOST_CANDIDATES:
        index = 0
        for other in range(MOST_CANDIDATES):
            if target.candidates[other].likeness.steadiness < target.candidates[index].likeness.steadiness:
                index = other
    candidate, target.count = target.candidates[index], greater(target.count, index + 1)
    candidate.source, candidate.dense, candidate.detection = source, 1.0, -1
    set_pose(candidate.pose, pose)
    set_pose(candidate.box, upright(pose))
    measure(target.appearance, scene.picture, pose, mean, candidate.likeness, work.looking)
    return index


@routine
def propose_peaks(target: Target, scene: Scene, settings: Settings, work: Workspace) -> None:
    """A narrow region is enough for a steady target, on a frame that nothing is learned from."""
    expected, first = get_pose(target.expected), target.count
    settled = target.state == TRACKED and target.age > settings.decision.settling and scene.frames < 1.5
    jolt = placed(expected, target.motion.seen[0] + scene.shift_x, target.motion.seen[1] + scene.shift_y)
    jolted = sizes_apart(expected, jolt) > 0.5 and not (scene.still or target.motion.unseen > 1)
    target.wide = target.learns or scene.relit or settings.always_particles or not settled
    steadiness = _add_peaks(target, scene, expected, target.wide, target.region, settings, work)
    if not target.wide and steadiness < settings.learning.steady * lesser(target.steadiness, 1.0):
        target.wide, target.count = True, first
        steadiness = _add_peaks(target, scene, expected, True, target.region, settings, work)
    if (
        jolted
        and not settings.always_particles
        and (steadiness < settings.learning.steady or sizes_apart(expected, jolt) > 1)
    ):
        _add_peaks(target, scene, in_frame(jolt, scene.picture), True, work.region, settings, work)
    course = in_frame(placed(get_pose(target.anchor), target.motion.course[0], target.motion.course[1]), scene.picture)
    doubtful = target.state != TRACKED or steadiness < settings.learning.steady
    if target.covered or target.count == first or (doubtful and not proposed(target, course)):
        add_candidate(target, scene, COURSE, course, target.region.mean_cell, work)


@routine
def _add_peaks(
    target: Target, scene: Scene, pose: Pose, wide: bool, region: Region, settings: Settings, work: Workspace
) -> float:
    """Give the best steadiness among them; or 0, if the best may lie past a narrow region's edge."""
    own, extractor, peaks = target.appearance, target.appearance.extractor, work.response.peaks
    cut_region(scene.picture, extractor, pose, wide, region, work.looking.extracting)
    # The prior narrows as the filter weakens, so that noise cannot outvote motion.
    most = settings.search.likely_move
    least = clamp(3 * spread(target.motion, target.unsure, settings.motion), most / 3, most)
    narrowness = 1 / ((least + target.strength * (most - least)) * math.sqrt(extractor.columns * extractor.rows))
    count = respond(
        region, extractor, own.filter.weights[RECENT], own.recent_colours.likelihood, narrowness, work.response
    )
    if not wide and not (count and greater(abs(peaks[0, 0]), abs(peaks[0, 1])) <= NARROW_MARGIN - 1.5):
        return 0.0
    steadiness = 0.0
    for peak in range(count):
        found = pose_in(region, extractor, peaks[peak, 0], peaks[peak, 1])
        if peaks[peak, 2] > settings.search.least_peak * peaks[0, 2] and not proposed(target, found):
            candidate = target.candidates[add_candidate(target, scene, PEAK, found, region.mean_cell, work)]
            candidate.dense, steadiness = (
                peaks[peak, 2] / peaks[0, 2],
                greater(steadiness, candidate.likeness.steadiness),
            )
    return steadiness


@routine
def proposed(target: Target, pose: Pose) -> bool:
    """Whether there is a peak within a cell or so, and of this size and turn."""
    for index in range(target.count):
        other = target.candidates[index]
        near = sizes_apart(pose, get_pose(other.pose)) * target.appearance.extractor.side < NARROW_MARGIN
        if (
            other.source == PEAK
            and near
            and abs(math.log(pose.h / other.pose.h)) + abs(pose.angle - other.pose.angle) < 0.1
        ):
            return True
    return False


@routine
def propose_blobs(target: Target, scene: Scene, settings: Settings, work: Workspace) -> None:
    """The few that are most like the target's own. Animals dart, so after a miss the window is wide."""
    model, expected, blobs = target.blobs, get_pose(target.expected), work.blobs.blobs
    if model.trust < LEAST_TRUST:
        return
    count, least = 0, math.inf
    if target.state == TRACKED:
        count = blobs_near(model, scene.picture, expected.x, expected.y, False, settings.blobs, work.blobs)
        for index in range(count):
            least = lesser(least, _misfit(target, blobs[index]))
    if least > 1:
        centre = get_pose(target.anchor) if target.state == LOST and target.age % 2 else expected
        count = blobs_near(model, scene.picture, centre.x, centre.y, True, settings.blobs, work.blobs)
    for _ in range(_MOST_BLOBS if least > 1 else 1):
        best = -1
        for index in range(count):
            if blobs[index].area and (best < 0 or _misfit(target, blobs[index]) < _misfit(target, blobs[best])):
                best = index
        if best >= 0:
            _add_blob(target, scene, blobs[best], settings, work)
            blobs[best].area = 0


@routine
def _misfit(target: Target, blob: Blob) -> float:
    """Only to choose which blobs are worth scoring. Under 1, there is no need to look further."""
    usual = target.blobs.usual
    moved = length_of(blob.box.x - target.expected.x, blob.box.y - target.expected.y) / usual.length
    return 2 * (moved + abs(math.log(blob.area / usual.area)) + abs(math.log(blob.peak / usual.peak)))


@routine
def _add_blob(target: Target, scene: Scene, blob: Blob, settings: Settings, work: Workspace) -> None:
    """A long blob gives the turn too, but not which end is the head: after a sharp turn, both are tried."""
    box, pose, turn = get_pose(blob.box), get_pose(target.pose), 0.0
    if settings.turn and lesser(blob.elongation, target.blobs.usual.elongation) > _LONG:
        turn = (blob.axis - target.blobs.axis - pose.angle + math.pi / 2) % math.pi - math.pi / 2
        growth = math.log(length_of(box.w, box.h) / length_of(pose.w, pose.h))
        pose = reshaped(placed(pose, box.x, box.y), growth / 2, 0.0, turn)
    else:
        pose = fitted(pose, box, 0.5)
    pose = bounded(target.reshaping, pose)
    for side in range(1 + (abs(turn) > 0.5)):
        flipped = reshaped(pose, 0.0, 0.0, -side * math.copysign(math.pi, turn))
        candidate = target.candidates[add_candidate(target, scene, BLOB, flipped, target.region.mean_cell, work)]
        candidate.blob = blob
        set_pose(candidate.box, box)


@routine
def propose_detections(target: Target, scene: Scene, detections: Doubles2, settings: Settings, work: Workspace) -> None:
    """Those of its class that it could have reached. Only their height sets the size, as legs swing."""
    motion, pose = target.motion, get_pose(target.anchor)
    course, reach = (
        placed(pose, motion.course[0], motion.course[1]),
        _GATE * spread(motion, target.unsure, settings.motion) + 0.5,
    )
    for row in range(len(detections)):
        box = Pose(detections[row, X], detections[row, Y], detections[row, W], detections[row, H], 0.0)
        near = overlap_of(box, upright(get_pose(target.expected))) > 0 or sizes_apart(course, box) < reach
        if near and same_class(target.category, detections[row, CATEGORY]) and 0.25 < size_of(box) / size_of(pose) < 4:
            found = reshaped(placed(pose, box.x, box.y), math.log(box.h / upright(pose).h), 0.0, 0.0)
            candidate = target.candidates[add_candidate(target, scene, DETECTION, found, target.region.mean_cell, work)]
            candidate.detection = row
            set_pose(candidate.box, box)


@routine
def same_class(category: int, other: float) -> bool:
    return category < 0 or other < 0 or category == other
