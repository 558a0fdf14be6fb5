"""The box that is reported: the pose's, a blob's or a silhouette's."""

from sketchtrack.engine.predict import in_frame
from sketchtrack.engine.propose import LEAST_TRUST
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import (
    BLOB,
    LOST,
    PEAK,
    TRACKED,
    Candidate,
    Target,
    Workspace,
)
from sketchtrack.features.window import PixelView
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.outline.blobs import fit_blob_model, learn_blob
from sketchtrack.outline.silhouette import measure_silhouette
from sketchtrack.pose import (
    Pose,
    blended,
    clamp,
    get_pose,
    overlap_of,
    placed,
    set_pose,
    upright,
)
from sketchtrack.scene.motion import straightness
from sketchtrack.scene.presence import Presences

_JITTER = 0.6  # pixels, of an outline; the filter has none, so an outline's centre counts only past that


@routine
def set_box(
    target: Target,
    index: int,
    picture: PixelView,
    chosen: Candidate,
    clear: bool,
    presences: Presences,
    settings: Settings,
    work: Workspace,
) -> None:
    """Set the box to report. A silhouette moves only that, and not the filter's pose, or its errors would grow."""
    own, blobs, silhouette, box = target.appearance, target.blobs, target.silhouette, upright(get_pose(target.pose))
    idle = target.age % settings.decision.idle_every != 1
    if (clear or not blobs.plain) and blobs.trust >= LEAST_TRUST:
        blobs.trust += settings.blobs.trust_rate * (
            (blobs.plain and chosen.cues.no_blob < blobs.trust / 2) - blobs.trust
        )
        for each in range(target.count):
            other = target.candidates[each]
            if (
                other.source == BLOB
                and overlap_of(get_pose(other.box), get_pose(chosen.box)) > settings.decision.same_object
                and not other.cues.contact
            ):
                learn_blob(blobs, other.blob, settings.blobs)
                break
    elif clear and target.state == TRACKED and not idle:
        fit = fit_blob_model(blobs, picture, box, target.pose.angle, settings.blobs, work.blobs)
        blobs.trust = 2 * LEAST_TRUST * (fit > (1 + settings.blobs.least_fit) / 2)  # nobody vouches for this box
    if chosen.detection < 0 and target.chosen >= 0 and chosen.source == BLOB:
        box = _steadied(target, get_pose(chosen.box))
    elif chosen.detection < 0 and clear and settings.silhouettes:
        steady = target.steadiness > settings.learning.steady and target.age % 3 != 1
        if not (idle if silhouette.trust < LEAST_TRUST / 4 else steady):
            measure_silhouette(
                silhouette,
                picture,
                box,
                own.recent_colours.histograms[0],
                own.extractor.quantiser,
                presences,
                index,
                work.outlining,
            )
            set_pose(target.outlined, box)
        then, found = get_pose(target.outlined), get_pose(silhouette.box)
        across, down = (found.x - then.x) * box.w / then.w, (found.y - then.y) * box.h / then.h
        x, y = box.x + across - clamp(across, -_JITTER, _JITTER), box.y + down - clamp(down, -_JITTER, _JITTER)
        box = blended(
            box,
            Pose(x, y, found.w * box.w / then.w, found.h * box.h / then.h, 0.0),
            lesser(silhouette.trust, silhouette.clarity),
        )
    if (
        target.state == LOST
        and straightness(target.motion) == 1
        and greater(target.posterior, target.steadiness) < settings.decision.unlike
    ):
        box = upright(
            in_frame(placed(get_pose(target.anchor), target.motion.course[0], target.motion.course[1]), picture)
        )
    set_pose(target.box, box)


@routine
def _steadied(target: Target, blob: Pose) -> Pose:
    for index in range(target.count):
        peak = target.candidates[index].box
        if target.candidates[index].source == PEAK and overlap_of(blob, get_pose(peak)) > 0.5:
            return placed(
                blob,
                clamp(peak.x, blob.x - _JITTER, blob.x + _JITTER),
                clamp(peak.y, blob.y - _JITTER, blob.y + _JITTER),
            )
    return blob
