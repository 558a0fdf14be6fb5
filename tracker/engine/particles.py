"""With `always_particles`, the mode of a target's particle filter takes the place of the filter's peaks."""

from collections.abc import Sequence

import numpy as np

from sketchtrack.correlation.filter import RECENT
from sketchtrack.correlation.localiser import respond
from sketchtrack.correlation.region import pose_in
from sketchtrack.engine.propose import add_candidate
from sketchtrack.engine.score import score
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import LOST, PEAK, TRACKED, Workspace
from sketchtrack.engine.track import TargetModel
from sketchtrack.kernels.scratch import scratch
from sketchtrack.pose import Pose, get_pose, reshaped, shared_area
from sketchtrack.scene.scene import Scene
from sketchtrack.scoring.network import Weights


def propose_particles(
    tracks: Sequence[TargetModel],
    scene: Scene,
    presences: np.ndarray,
    detections: np.ndarray,
    weights: Weights,
    settings: Settings,
) -> None:
    work = scratch(Workspace)
    for index, track in enumerate(tracks):
        target, own = track.target, track.target.appearance
        if not track.particles or target.repeats:
            continue
        if target.state >= LOST:
            track.particles.stop()
            continue
        region, extractor = target.region, own.extractor
        respond(region, extractor, own.filter.weights[RECENT], own.recent_colours.likelihood, 0.0, work.response)
        rows, columns = region.rows - extractor.patch_rows + 1, region.columns - extractor.patch_columns + 1
        shares = work.response.scores[: rows * columns].reshape(rows, columns) / (own.usual_score + 1e-3)
        covers = [(box, sure) for box, sure, in_front in _neighbours(presences, index) if in_front]
        shift = track.particles.step(
            region, extractor, shares, (target.pose.x, target.pose.y), target.motion.error**0.5, covers
        )
        kept = target.candidates[: target.count][target.candidates["source"][: target.count] != PEAK]
        target.candidates[: len(kept)], target.count = kept, len(kept)
        add_candidate(
            target, scene, PEAK, Pose(*map(float, pose_in(region, extractor, *shift))), region.mean_cell, work
        )
        score(target, index, scene, presences, detections, weights.score, settings)


def learn_particles(tracks: Sequence[TargetModel], presences: np.ndarray) -> None:
    """On the frames that the long-term model learns from."""
    for index, track in enumerate(tracks):
        target = track.target
        if not track.particles or target.repeats:
            continue
        if target.chosen < 0 or target.candidates[target.chosen].source != PEAK:
            track.particles.stop()
        if target.state == TRACKED and not target.unlearned and target.lessons % 2 == 0:
            others = [(box.x, box.y) for box, _, _ in _neighbours(presences, index)]
            track.particles.learn(target.region, target.appearance.extractor, (target.pose.x, target.pose.y), others)


def _neighbours(presences: np.ndarray, own: int) -> list[tuple[Pose, float, bool]]:
    """The box and sureness of each that is near, and whether it is in front."""
    reach, nearness = reshaped(get_pose(presences[own].box), 1.0, 0.0, 0.0), presences["nearness"]
    rows = enumerate(zip(presences["box"].tolist(), presences["sureness"].tolist(), strict=True))
    return [
        (Pose(*box), sure, nearness[index] > nearness[own])
        for index, (box, sure) in rows
        if index != own and sure and shared_area(reach, Pose(*box))
    ]
