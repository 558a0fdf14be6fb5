"""Working memory for kernels. Each thread has its own, which its targets share, so that it stays in the cache."""

import threading
from typing import TypeVar

import numpy as np

from sketchtrack.kernels.records import Record

Scratch = TypeVar("Scratch", bound=Record)
_LOCAL = threading.local()


def scratch(kind: type[Scratch]) -> Scratch:
    """This thread's record of a kind. Nothing in it may be relied on from one call to the next."""
    return boxed_scratch(kind)[0]


def boxed_scratch(kind: type[Record]) -> np.ndarray:
    """The same, as the one item of an array."""
    own = vars(_LOCAL)
    if kind.__name__ not in own:
        own[kind.__name__] = kind.many(1)
    return own[kind.__name__]
