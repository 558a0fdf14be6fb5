"""The options of the default tracker."""

from dataclasses import dataclass

from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.metric.online.sketch import check_sketch_length
from sketchtrack.options import check_choice, check_integer


@dataclass(frozen=True)
class Settings:
    learner: str = "lego"
    centres: str = "sketched"
    sketch_length: int = 16
    long_term: bool = True  # keep a memory of trusted views, and search with it
    turn: bool = True  # follow in-plane rotation
    window_cells: int = 40  # the side of the searched window, of which the target spans about 2/9
    learn_every: int = 2  # frames
    reshape_every: int = 1
    burst_looks: int = 6  # the most windows searched in one frame

    def __post_init__(self) -> None:
        check_choice("learner", self.learner, ("lego", "pola", "euclidean"))
        check_choice("centres", self.centres, CENTRES)
        check_sketch_length(self.sketch_length)
        check_choice("long_term", self.long_term, (True, False))
        check_choice("turn", self.turn, (True, False))
        check_integer("window_cells", self.window_cells, 24, 64)
        check_choice("window_cells", self.window_cells, range(24, 65, 2))
        check_integer("learn_every", self.learn_every, 1, 10)
        check_integer("reshape_every", self.reshape_every, 1, 10)
        check_integer("burst_looks", self.burst_looks, 2, 100)


DEFAULT = Settings()
FAST = Settings(window_cells=28, learn_every=4, reshape_every=2, burst_looks=4)
