"""Candidates elsewhere in the frame: the target while it is in doubt, and its look-alikes while it is not."""

import math

import numpy as np

from sketchtrack.correlation.filter import HELD, TRUSTED
from sketchtrack.correlation.localiser import respond
from sketchtrack.correlation.region import cut_region, pose_in
from sketchtrack.correlation.shape import bounded
from sketchtrack.engine.predict import in_frame
from sketchtrack.engine.propose import add_candidate, proposed
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import LEAD_SIDE, LOST, SAVED, SEARCH, TRACKED, TRIED_LEADS, Target, Workspace
from sketchtrack.features.colour import colour_bin
from sketchtrack.features.window import PixelView, resample
from sketchtrack.kernels.lanes import greater, lesser, load, store
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats2, shaped
from sketchtrack.pose import Pose, clamp, get_pose, placed, reshaped, sizes_apart, upright
from sketchtrack.scene.scene import Scene

_MOST_TILES = 100  # along a side
_TURNS = 5  # that are tried on the course: none, then one and two steps either way


@routine
def propose_elsewhere(target: Target, scene: Scene, settings: Settings, work: Workspace) -> None:
    """A target looks most as it did just after it is lost, or when the picture comes back. Those get a burst."""
    search, looks = target.search, target.age % 2
    if target.state == TRACKED:
        looks = int(target.age % settings.search.patrol_every == settings.decision.settling - 1)
    elif target.state >= LOST or target.anywhere:
        looks, search.burst = settings.burst_looks if search.burst > 0 else 1, search.burst - 1
    if target.state != TRACKED and search.prospect_odds > settings.search.promising:
        growth = settings.search.size_step / 2 * (target.age % 3 - 1)
        _look(target, scene, reshaped(get_pose(search.prospect), growth, 0.0, 0.0), False, work)
    for _ in range(2 * settings.burst_looks if target.state == SAVED else looks):
        _look(target, scene, _next_place(target, scene.picture, settings, work), True, work)


@routine
def _look(target: Target, scene: Scene, pose: Pose, wide: bool, work: Workspace) -> None:
    """Add the best peak by the long-term model that is not the followed one."""
    own, region, peaks, weights = target.appearance, work.region, work.response.peaks, work.looking.solving.vectors[0]
    store(region.mean_cell, (0,), load(target.region.mean_cell, (0,)))
    cut_region(scene.picture, own.extractor, bounded(target.reshaping, pose), wide, region, work.looking.extracting)
    for i in range(own.filter.cells):
        store(weights, (i,), (load(own.filter.weights, (HELD, i)) + load(own.filter.weights, (TRUSTED, i))) * 0.5)
    for peak in range(respond(region, own.extractor, weights, own.trusted_colours.likelihood, 0.0, work.response)):
        found = in_frame(pose_in(region, own.extractor, peaks[peak, 0], peaks[peak, 1]), scene.picture)
        if sizes_apart(get_pose(target.expected), found) > (target.state == TRACKED) and not proposed(target, found):
            add_candidate(target, scene, SEARCH, found, region.mean_cell, work)
            break


@routine
def _next_place(target: Target, picture: PixelView, settings: Settings, work: Workspace) -> Pose:
    """Looks take turns between the target's course, the places of its colour, and a sweep of the frame."""
    search, anchor, looks = target.search, get_pose(target.anchor), target.search.looks
    search.looks += 1
    # A long target is lost by any sharp turn, so all turns are tried first.
    long = greater(anchor.w / anchor.h, anchor.h / anchor.w) > _TURNS - 1
    if target.state != TRACKED and (looks % _TURNS == 0 or (long and looks < _TURNS)):
        turn = settings.turn * settings.search.turn_step * _alternating((looks // _TURNS + looks) % _TURNS)
        course = placed(anchor, target.motion.course[0], target.motion.course[1])
        return reshaped(in_frame(course, picture), 0.0, 0.0, turn)
    if looks % _TURNS % 2:
        return _colour_lead(target, picture, work)
    return next_tile(target, picture, settings)


@routine
def _alternating(index: int) -> int:
    """0, -1, 1, -2, 2..."""
    return (index + 1) // 2 * (1 - 2 * (index % 2))


@routine
def next_tile(target: Target, picture: PixelView, settings: Settings) -> Pose:
    """Along a square spiral from where it was last tracked, at another size on each sweep."""
    search, extractor = target.search, target.appearance.extractor
    for _ in range(16 * _MOST_TILES):  # more than two rings
        growth = settings.search.size_step * _alternating(search.sweeps % (_TURNS if target.state == SAVED else 3))
        pose = reshaped(in_frame(get_pose(target.anchor), picture), growth, 0.0, 0.0)
        width = pose.w * (extractor.side - extractor.patch_columns) / extractor.columns
        height = pose.h * (extractor.side - extractor.patch_rows) / extractor.rows
        least, level = lesser(width, height), math.cos(pose.angle) ** 2
        width, height = least + level * (width - least), least + level * (height - least)
        width, height = greater(width, picture.width / _MOST_TILES), greater(height, picture.height / _MOST_TILES)
        ring = int((math.sqrt(search.tile) + 1) / 2)
        side, along = divmod(search.tile - (2 * ring - 1) ** 2, greater(2 * ring, 1))
        u, v = (ring, along + 1 - ring) if side % 2 else (ring - 1 - along, ring)
        sign = (1 - side // 2 % 2 * 2) * (ring > 0)
        x, y = pose.x + sign * u * width, pose.y + sign * v * height
        search.tile += 1
        if ring - 1 > greater(picture.width / width, picture.height / height):
            search.tile, search.sweeps = 0, search.sweeps + 1
        elif (
            abs(2 * x - picture.width) < picture.width + width and abs(2 * y - picture.height) < picture.height + height
        ):
            return in_frame(placed(pose, x, y), picture)
    return in_frame(get_pose(target.anchor), picture)


@routine
def _colour_lead(target: Target, picture: PixelView, work: Workspace) -> Pose:
    """The place, not tried lately, that stands out most by the target's colours: a hedge would hide a green shirt."""
    width, height, search, own = float(picture.width), float(picture.height), target.search, target.appearance
    resample(picture, Pose(width / 2, height / 2, width, height, 0.0), work.lead_planes, work.blobs.sampling)
    planes, bins, sums = shaped(work.lead_planes, (3, LEAD_SIDE**2)), work.region.bins, work.lead_sums
    black, gain = np.float32(own.extractor.quantiser.black), np.float32(own.extractor.quantiser.gain)
    for i in range(LEAD_SIDE**2):
        bins[i] = colour_bin(planes[0, i], planes[1, i], planes[2, i], black, gain)
    for row in range(LEAD_SIDE):
        running = np.float32(0)
        for column in range(LEAD_SIDE):
            running += own.trusted_colours.likelihood[bins[row * LEAD_SIDE + column]]
            sums[row + 1, column + 1] = sums[row, column + 1] + running

    anchor = get_pose(target.anchor)
    box, step_x, step_y = upright(anchor), width / LEAD_SIDE, height / LEAD_SIDE
    across, down = int(clamp(box.w / step_x / 2, 0.0, LEAD_SIDE)), int(clamp(box.h / step_y / 2, 0.0, LEAD_SIDE))
    best, lead, band = -math.inf, anchor, (across + down) // 2 + 1
    for row in range(down // 2, LEAD_SIDE, down // 2 + 1):
        for column in range(across // 2, LEAD_SIDE, across // 2 + 1):
            inner = _mean(sums, column, row, across, down)
            if inner > best:
                likeness = inner - _mean(sums, column, row, across + band, down + band)
                place = placed(anchor, (column + 0.5) * step_x, (row + 0.5) * step_y)
                if likeness > best and _untried(target, place):
                    best, lead = likeness, place
    for slot in range(TRIED_LEADS - 1, 0, -1):
        search.tried[slot, 0], search.tried[slot, 1] = search.tried[slot - 1, 0], search.tried[slot - 1, 1]
    search.tried[0, 0], search.tried[0, 1] = lead.x, lead.y
    return lead


@routine
def _mean(sums: Floats2, x: int, y: int, across: int, down: int) -> float:
    left, right = np.uint64(greater(x - across, 0)), np.uint64(lesser(x + across + 1, LEAD_SIDE))
    top, bottom = np.uint64(greater(y - down, 0)), np.uint64(lesser(y + down + 1, LEAD_SIDE))
    return (sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]) / np.float32(
        (right - left) * (bottom - top)
    )


@routine
def _untried(target: Target, place: Pose) -> bool:
    tried = target.search.tried
    for slot in range(TRIED_LEADS):
        if sizes_apart(place, placed(place, tried[slot, 0], tried[slot, 1])) < 1:
            return False
    return sizes_apart(place, get_pose(target.expected)) > 1
