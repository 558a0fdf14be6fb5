"""The engine's options, and under them each component's tuned numbers."""

from dataclasses import dataclass, field

from sketchtrack.correlation.filter import FilterSettings
from sketchtrack.correlation.region import RegionSettings
from sketchtrack.correlation.shape import ShapeSettings
from sketchtrack.detections.settings import AssociationSettings, DetectionSettings
from sketchtrack.engine.confidence import ConfidenceSettings
from sketchtrack.engine.identity import IdentitySettings
from sketchtrack.limits import MAX_PARTICLES
from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.metric.online.sketch import check_sketch_length
from sketchtrack.motion import MotionSettings
from sketchtrack.options import check_choice, check_integer
from sketchtrack.outline.blobs import BlobSettings
from sketchtrack.outline.silhouette import SilhouetteSettings
from sketchtrack.particles.filter import ParticleSettings
from sketchtrack.particles.pairs import PAIRS
from sketchtrack.scene.occlusion import OcclusionSettings
from sketchtrack.scene.scene import SceneSettings


@dataclass(frozen=True)
class LearningSettings:
    rate: float = 0.03  # the share of the short-term model that each frame replaces
    colour_factor: float = 1.5  # colour learns this much faster than the filter
    gone_slowdown: int = 4  # learning never stops, or a target that changes fast would be dropped for good
    steady: float = 0.85  # past this steadiness, a trusted target is learned from less often
    steady_slowdown: int = 2
    early_frames: int = 8  # but not so soon after a given box
    trusted_rate: float = 0.02  # of the long-term model, a lesson
    correction_rate: float = 0.5  # for a person's box
    relit_rate: float = 0.5  # for a change of light
    relit_frames: int = 3  # since the target was last held
    relit_steadiness: tuple[float, float] = (0.15, 0.8)  # below, it may have hidden the target; above, it is harmless
    usual_rate: float = 0.05  # of the target's usual score
    second_score: float = 0.7  # as a share of the first frame's, to which the filter was fitted
    least_usual_score: float = 0.05
    candidates: int = 5
    colour_share: float = 0.26  # in the dense score
    avoided: float = 0.6  # a search skips candidates so near another target, in that one's sizes
    near: float = 0.2  # the deviation, in target sizes, of a look at a place that is already known


@dataclass(frozen=True)
class LocatingSettings:
    likely_move: float = 1.3  # the prior's deviation for a lone target, in target sizes
    score_levels: tuple[float, float] = (0.15, 0.3)  # the filter's best score on noise, and on a match
    weak_move: float = 0.4  # the deviation where the filter sees only noise
    weak_error: float = 3.0  # or this many times the usual error of prediction, if that is more
    unknown_speed_frames: int = 2  # after a given box, on which no prediction is good enough to narrow the prior
    weak_shape: float = 0.6  # the weight of a fit of shape where the filter sees only noise
    calm_shape: float = 1.4  # and of one made on every other frame, because the shape has been steady
    settling_frames: int = 4  # after a given box, on which no work is spared
    narrow: float = 0.8  # the steadiness at which a narrow region is enough
    jolt_steadiness: float = 0.6  # below this, the camera may have jolted
    least_jolt: float = 0.5  # in target sizes
    jolt_odds: float = 1.0  # the log-odds that the camera's motion adds to a place


@dataclass(frozen=True)
class SearchSettings:
    found: float = 0.0  # the log-odds that a find must reach
    lead: float = 2.0  # and by which it must beat the present box
    found_after_cover: float = -1.5  # for a target that went behind something, and shows again near it
    near_cover: float = 4.0  # in target sizes, from the box
    on_course: float = 1.5  # and from where its course has led, within which look-alikes do not raise the bar
    course_every: int = 3  # frames between looks there
    straying: float = 0.05  # target sizes a frame, by which it may leave that course
    distance_cost: float = 1.8  # for each factor of e past where the target could have got to
    slack: float = 0.5  # that reach, in target sizes
    acceleration: float = 0.02  # and its growth; a slow start keeps neighbours from taking the box
    size_cost: float = 8.0  # times the squared log of a change of size, or a part passes for the whole
    burst_frames: int = 8
    revisit_every: int = 8  # looks
    lead_every: int = 3
    leads: int = 6
    least_lead: float = 0.25  # of the best one's contrast
    scales: tuple[float, ...] = (1.0, 0.75, 1.0, 1.33)  # of the target, on each sweep of the frame
    turns: tuple[float, ...] = (0.0, 0.6, -0.6, 0.0, 1.2, -1.2)  # on each revisit
    long: float = 4.5  # a target of this aspect is lost by any sharp turn, so these turns are tried first
    flicks: tuple[float, ...] = (1.57, -1.57, 0.8, -0.8)
    promising: float = -5.5  # the log-odds at which a place is looked at again, at other sizes
    best_fade: float = 0.2  # a look, of the best log-odds so far, which such a place must also beat
    follow_up_scales: tuple[float, ...] = (1.2, 0.8)
    patrol_leads: int = 3  # fewer, so that the best look-alikes are met often
    patrol_every: int = 12  # frames
    rival_share: float = 0.7  # a look-alike raises the bar so far from the target's log-odds towards its own
    rival_gap: float = 1.0  # but no nearer to the target's
    rival_floor: float = -3.0  # below these log-odds, nothing is a look-alike
    rival_fade: float = 0.2  # a patrol


@dataclass(frozen=True)
class SavedSettings:
    """Of the search for a target from a file."""

    looks: int = 8  # a frame
    scales: tuple[float, ...] = (1.0, 0.75, 1.33, 1.0, 0.55, 1.8)  # of each sweep, beside the frame's change of size
    promising: float = -2.0  # the log-odds at which a place is worth fitting
    fitting_steps: int = 4
    found: float = 1.0
    own_colours: float = 0.4  # the share of its usual colour contrast, below which a find needs `found_by_shape`
    found_by_shape: float = 4.5


@dataclass(frozen=True)
class Settings:
    learner: str = "lego"
    centres: str = "sketched"
    sketch_length: int = 16
    long_term: bool = True  # keep a memory of trusted views, and search with it
    turn: bool = True  # follow in-plane rotation
    silhouettes: bool = True  # fit the box to the silhouette of a distinct target
    window_cells: int = 32  # the side of a wide search region, of which the target spans about 2/7
    learn_every: int = 2  # frames
    reshape_every: int = 1
    burst_looks: int = 4  # the most regions searched in one frame
    particles: int = 128
    metric: str = "bigl"  # of the particles' likelihood; or "euclidean"
    pairs: str = "near"  # what that metric learns to tell the target from: one of PAIRS
    always_particles: bool = False  # or only where the dense score cannot be trusted

    region: RegionSettings = field(default_factory=RegionSettings)
    filter: FilterSettings = field(default_factory=FilterSettings)
    shape: ShapeSettings = field(default_factory=ShapeSettings)
    silhouette: SilhouetteSettings = field(default_factory=SilhouetteSettings)
    blobs: BlobSettings = field(default_factory=BlobSettings)
    identity: IdentitySettings = field(default_factory=IdentitySettings)
    locating: LocatingSettings = field(default_factory=LocatingSettings)
    learning: LearningSettings = field(default_factory=LearningSettings)
    confidence: ConfidenceSettings = field(default_factory=ConfidenceSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    motion: MotionSettings = field(default_factory=MotionSettings)
    scene: SceneSettings = field(default_factory=SceneSettings)
    occlusion: OcclusionSettings = field(default_factory=OcclusionSettings)
    sampling: ParticleSettings = field(default_factory=ParticleSettings)
    saved: SavedSettings = field(default_factory=SavedSettings)
    detection: DetectionSettings = field(default_factory=DetectionSettings)
    association: AssociationSettings = field(default_factory=AssociationSettings)

    def __post_init__(self) -> None:
        check_choice("learner", self.learner, ("lego", "pola", "euclidean"))
        check_choice("centres", self.centres, CENTRES)
        check_sketch_length(self.sketch_length)
        for name in ("long_term", "turn", "silhouettes", "always_particles"):
            check_choice(name, getattr(self, name), (True, False))
        check_integer("window_cells", self.window_cells, 24, 64)
        check_choice("window_cells", self.window_cells, range(24, 65, 2))
        check_integer("learn_every", self.learn_every, 1, 10)
        check_integer("reshape_every", self.reshape_every, 1, 10)
        check_integer("burst_looks", self.burst_looks, 2, 100)
        check_integer("particles", self.particles, 1, MAX_PARTICLES)
        check_choice("metric", self.metric, ("bigl", "euclidean"))
        check_choice("pairs", self.pairs, PAIRS)


DEFAULT = Settings()
FAST = Settings(
    window_cells=24,
    learn_every=3,  # any less often, and the box shrinks on a target that rolls
    reshape_every=2,
    burst_looks=3,
    silhouettes=False,
    locating=LocatingSettings(calm_shape=1.0),  # its coarser cells make a fit of shape too rough to enlarge
)
PARTICLES = Settings(always_particles=True)
EUCLIDEAN_PARTICLES = Settings(always_particles=True, metric="euclidean")
