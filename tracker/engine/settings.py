"""The engine's options, and under them each component's tuned numbers."""

from dataclasses import dataclass, field

from sketchtrack.appearance.model import LearningSettings
from sketchtrack.correlation.filter import FilterSettings
from sketchtrack.correlation.shape import ShapeSettings
from sketchtrack.detections.lives import DetectionSettings
from sketchtrack.features.cells import MOST_CELLS
from sketchtrack.limits import MAX_PARTICLES
from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.metric.online.sketch import check_sketch_length
from sketchtrack.options import check_choice, check_integer
from sketchtrack.outline.blobs import BlobSettings
from sketchtrack.particles.pairs import PAIRS
from sketchtrack.scene.motion import MotionSettings
from sketchtrack.scene.scene import SceneSettings


@dataclass(frozen=True)
class DecisionSettings:
    tracked: float = 2.0  # the log-odds past which a target is tracked, and below which it is lost
    lost: float = -1.5
    same_object: float = 0.55  # an overlap at which two boxes hold one object
    covered: float = 0.2  # past this covered share, a target is not reshaped or learned from
    broken: float = 0.5  # a steadiness below this marks a cover or a cut, not a change of look
    unlike: float = 0.25  # of the usual score and colour contrast, below which nothing of the target shows
    settling: int = 4  # frames after a given box, on which no work is spared
    idle_every: int = 8  # frames between tries of what seldom works: a blob, a silhouette, a lesson while lost


@dataclass(frozen=True)
class SearchSettings:
    likely_move: float = 1.3  # the deviation, in target sizes, under which peaks are ranked
    match: float = 0.3  # a score by the filter that is no noise; half of it is
    least_peak: float = 0.45  # of the best
    promising: float = -5.0  # the log-odds at which a place is looked at again, at other sizes
    size_step: float = 0.25  # of log size, between sweeps of the frame
    turn_step: float = 0.75  # radians, between looks along the course
    patrol_every: int = 12  # frames between looks for look-alikes
    rival_fade: float = 0.002  # a frame


@dataclass(frozen=True)
class Settings:
    learner: str = "euclidean"
    centres: str = "mean"  # with "sketched", a refitted engine does no better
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
    always_particles: bool = False  # in place of the filter's peaks

    filter: FilterSettings = field(default_factory=FilterSettings)
    reshaping: ShapeSettings = field(default_factory=ShapeSettings)
    blobs: BlobSettings = field(default_factory=BlobSettings)
    learning: LearningSettings = field(default_factory=LearningSettings)
    decision: DecisionSettings = field(default_factory=DecisionSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    motion: MotionSettings = field(default_factory=MotionSettings)
    scene: SceneSettings = field(default_factory=SceneSettings)
    detection: DetectionSettings = field(default_factory=DetectionSettings)

    def __post_init__(self) -> None:
        check_choice("learner", self.learner, ("lego", "pola", "euclidean"))
        check_choice("centres", self.centres, CENTRES)
        check_sketch_length(self.sketch_length)
        for name in ("long_term", "turn", "silhouettes", "always_particles"):
            check_choice(name, getattr(self, name), (True, False))
        check_integer("window_cells", self.window_cells, 24, MOST_CELLS)
        check_choice("window_cells", self.window_cells, range(24, MOST_CELLS + 1, 2))
        check_integer("learn_every", self.learn_every, 1, 10)
        check_integer("reshape_every", self.reshape_every, 1, 10)
        check_integer("burst_looks", self.burst_looks, 2, 100)
        check_integer("particles", self.particles, 1, MAX_PARTICLES)
        check_choice("metric", self.metric, ("bigl", "euclidean"))
        check_choice("pairs", self.pairs, PAIRS)
        # The kernels divide by these.
        check_integer("decision.idle_every", self.decision.idle_every, 1)
        check_integer("search.patrol_every", self.search.patrol_every, 1)


DEFAULT = Settings()
FAST = Settings(
    window_cells=24,
    learn_every=3,  # any less often, and the box shrinks on a target that rolls
    reshape_every=2,
    burst_looks=3,
    silhouettes=False,
)
PARTICLES = Settings(always_particles=True)
EUCLIDEAN_PARTICLES = Settings(always_particles=True, metric="euclidean")
