"""What the kernels know of one target, and of its candidates on a frame."""

from typing import Annotated

import numpy as np

from sketchtrack.appearance.model import Appearance, Likeness, Looking
from sketchtrack.correlation.localiser import Response
from sketchtrack.correlation.region import Region
from sketchtrack.correlation.shape import Shape
from sketchtrack.kernels.records import Record, dereferencing
from sketchtrack.outline.blobs import Blob, BlobModel, BlobWindow
from sketchtrack.outline.silhouette import Outlining, Silhouette
from sketchtrack.pose import StoredPose
from sketchtrack.scene.motion import Motion
from sketchtrack.scoring.cues import ConfidenceCues, Cues

# A target's state says what it learns, and whether it searches.
TRACKED = 0  # the long-term model learns
UNCERTAIN = 1  # only the short-term model learns, and it searches now and then
COVERED = 2  # it keeps its course, learns nothing, and searches now and then
LOST = 3  # it searches on every frame
SAVED = 4  # it comes from a file, and has not been seen in this video
DORMANT = 5  # only a detection can bring it back

COURSE, PEAK, SEARCH, BLOB, DETECTION = range(5)  # what proposed a candidate
MOST_CANDIDATES = 24
LEAD_SIDE = 96  # samples across the frame, in a search by colour
TRIED_LEADS = 5
MOST_RIVALS = 6


class Candidate(Record):
    source: int
    pose: StoredPose
    box: StoredPose  # to report
    dense: float
    elsewhere: bool  # than the place that is being followed
    detection: int  # its row, or that of the detection of the same object; or -1
    odds: float  # log-odds against the target's being missed
    posterior: float  # of its object, once all targets have made their claims
    blob: Blob
    cues: Cues
    likeness: Likeness


class Rival(Record):
    """A look-alike nearby."""

    x: float
    y: float
    vx: float  # pixels a frame
    vy: float
    unseen: float  # frames
    weight: float  # from 0 to 1: how often it has been seen lately
    posterior: float  # the running mean of the chance that it is the target
    steadiness: float


class Search(Record):
    looks: int
    tile: int  # along a spiral
    sweeps: int
    burst: int  # frames of it that are left
    prospect: StoredPose  # the best place elsewhere on the last frame
    prospect_odds: float
    tried: Annotated[np.ndarray, float, TRIED_LEADS, 2]


class Target(Record):
    state: int
    age: int  # frames since a box was given
    unlearned: int  # and since the last lesson
    lessons: int
    streak: int  # frames on which it has lately been seen, and like itself
    followed: float  # the running mean of how like the target its choices have been, since it last leapt
    unsure: float  # frames since it was last held without a break
    belief: float  # the log-odds of the last two or three frames
    anywhere: bool  # after a cut, its last place says nothing
    strayed: bool  # it follows something that a search found, which it has yet to be sure of
    repeats: bool  # this is the frame on which its box was given
    hinted: bool
    learns: bool  # from this frame
    wide: bool  # whether its region is
    category: int  # or -1
    since_detection: int  # frames; -1 for a target that no detector looks after
    given_view: float  # a checksum of the frame round that box
    turned: float  # before that box, which is upright

    pose: StoredPose  # that is followed
    box: StoredPose  # that is reported
    expected: StoredPose
    anchor: StoredPose  # as last tracked
    given: StoredPose
    outlined: StoredPose  # the box from which the silhouette was last measured
    covered: float  # the share of the expected box
    pace: float  # the usual length of its steps through the scene, in its sizes
    steadiness: float  # of the last choice
    strength: float  # of its score by the filter, from 0 at noise to 1 at a match

    count: int  # of candidates
    chosen: int  # or -1
    posterior: float  # that the target is in the chosen box
    second: float  # and in the next best
    confidence: float
    lost: bool  # as it is reported, which the state LOST is only the plainest case of
    confidence_cues: ConfidenceCues
    motion: Motion
    reshaping: Shape
    search: Search
    rivals: Annotated[np.ndarray, Rival, MOST_RIVALS]
    blobs: BlobModel
    silhouette: Silhouette
    candidates: Annotated[np.ndarray, Candidate, MOST_CANDIDATES]
    appearance: Appearance
    region: Region  # round the expected place


target_at = dereferencing(Target)


class Workspace(Record):
    """A thread's working memory."""

    looking: Looking
    response: Response
    region: Region
    blobs: BlobWindow
    outlining: Outlining
    lead_planes: Annotated[np.ndarray, np.float32, 3, LEAD_SIDE, LEAD_SIDE]
    lead_sums: Annotated[np.ndarray, np.float32, LEAD_SIDE + 1, LEAD_SIDE + 1]
