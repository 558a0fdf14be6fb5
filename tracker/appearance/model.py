"""All that has been learned of how a target looks, and what it says of a place in a frame."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from sketchtrack.appearance.identity import (
    BACKGROUND,
    TARGET,
    Identity,
    distance,
    learn_sample,
    nearest_distractor,
    next_draw,
)
from sketchtrack.compiled import subroutine
from sketchtrack.correlation.filter import (
    GIVEN,
    HELD,
    RECENT,
    TRUSTED,
    CorrelationFilter,
    Solving,
    filter_score,
    learn_filter,
    remember,
)
from sketchtrack.correlation.region import Extracting, Extractor, Region, cut_patch, pose_in
from sketchtrack.features.cells import CHANNELS
from sketchtrack.features.colour import Colours, ColourView, contrast, learn_colours, view_colours
from sketchtrack.features.colour_bands import BAND_BINS, Bands, colour_bands
from sketchtrack.features.pooling import BLOCKS, pool_box
from sketchtrack.features.window import PixelView
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats2, Record, shaped
from sketchtrack.pose import Pose, clamp, get_pose

POSITIVES, NEGATIVES = 2, 3  # samples a lesson
_JITTER = 0.07  # of positives, in the target's sides; negatives lie between ½ and 1½ of them away
_GIVEN_LESSONS = 6


@dataclass(frozen=True)
class LearningSettings:
    rate: float = 0.03  # the share of the short-term filter that each frame replaces
    colour_factor: float = 1.5  # colour learns this much faster
    trusted_rate: float = 0.02  # of the long-term model, a lesson
    usual_rate: float = 0.05  # of the target's usual scores
    given_rate: float = 0.5  # for a person's correction, or a change of light
    second_score: float = 0.7  # as a share of the first frame's, to which the filter was fitted
    steady: float = 0.85  # past this steadiness, a tracked target is learned from half as often


class Appearance(Record):
    """The short-term filter and colours learn whatever they sit on. The rest learn only from trusted frames."""

    usual_score: float
    usual_bands: float
    usual_colour: float
    deviation: float  # by which it stands out, in grey levels
    trusted_lessons: float
    held_frames: float
    rival: float  # the steadiness of the best look-alike seen lately
    taught: Annotated[np.ndarray, float, POSITIVES + NEGATIVES, 2]  # the last lesson's offsets, in the target's sides
    extractor: Extractor
    recent_colours: Colours
    trusted_colours: Colours
    bands: Annotated[np.ndarray, np.float32, 2, BAND_BINS]  # as trusted, and as given
    identity: Identity
    filter: CorrelationFilter


class Likeness(Record):
    """What the appearance says of one place."""

    recent: float  # by each copy of the filter
    held: float
    trusted: float
    given: float
    steadiness: float  # the higher of `held` and `trusted`, as a share of the usual
    recent_colour: float  # contrasts between the box and its surroundings
    colour: float
    bands: float  # likenesses of its colour bands
    given_bands: float
    margin: float  # by the sketches, from -1 at the background's mean to 1 at the target's
    distance: float  # to the target, as a share of the background mean's
    distractor_margin: float  # like `margin`, against the nearest look-alike
    sample: Annotated[np.ndarray, np.float32, BLOCKS, CHANNELS]


class Looking(Record):
    sample: Annotated[np.ndarray, np.float32, BLOCKS, CHANNELS]
    colours: ColourView
    bands: Bands
    extracting: Extracting
    solving: Solving


@routine
def measure(own: Appearance, picture: PixelView, pose: Pose, mean: Floats2, out: Likeness, work: Looking) -> None:
    """`mean` is that of a wide region nearby."""
    extractor, patch, identity, residual = own.extractor, work.extracting.patch, own.identity, work.sample
    cut_patch(picture, extractor, pose, mean, work.extracting)
    out.recent, out.held = filter_score(own.filter, RECENT, patch), filter_score(own.filter, HELD, patch)
    out.trusted, out.given = filter_score(own.filter, TRUSTED, patch), filter_score(own.filter, GIVEN, patch)
    out.steadiness = greater(out.held, out.trusted) / greater(own.usual_score, 0.05)

    view_colours(picture, pose, extractor.quantiser, work.colours, work.extracting.sampling)
    out.recent_colour, out.colour = (
        contrast(own.recent_colours, work.colours),
        contrast(own.trusted_colours, work.colours),
    )
    colour_bands(picture, pose, work.bands, work.extracting.sampling)
    trusted = given = np.float32(0)
    for i in range(BAND_BINS):
        trusted, given = trusted + own.bands[0, i] * work.bands.roots[i], given + own.bands[1, i] * work.bands.roots[i]
    out.bands, out.given_bands = float(trusted), float(given)

    cells = shaped(patch, (extractor.patch_rows, extractor.patch_columns, CHANNELS))
    pool_box(cells, 0.0, 0.0, extractor.columns, extractor.rows, out.sample)
    near = distance(identity, TARGET, out.sample, identity.means[TARGET], residual) + 1e-9
    far = distance(identity, BACKGROUND, out.sample, identity.means[BACKGROUND], residual)
    apart = distance(identity, TARGET, identity.means[BACKGROUND], identity.means[TARGET], residual)
    out.margin, out.distance = (far - near) / (far + near), near / (apart + 1e-6)
    out.distractor_margin = 1 - 2 * near / (
        near + lesser(nearest_distractor(identity, out.sample, residual), near + apart)
    )


@routine
def hold(own: Appearance, likeness: Likeness, settings: LearningSettings) -> None:
    """Note a frame on which the target was followed without a break."""
    remember(own.filter, HELD, 1.0)
    own.held_frames += 1
    rate = greater(settings.usual_rate, 1 / own.held_frames)
    own.usual_score += rate * (greater(likeness.held, likeness.trusted) - own.usual_score)
    own.usual_colour += (rate if own.usual_colour else 1.0) * (likeness.colour - own.usual_colour)
    own.usual_bands += rate * (likeness.bands - own.usual_bands)


@routine
def learn_recent(
    own: Appearance,
    picture: PixelView,
    region: Region,
    x: float,
    y: float,
    rate: float,
    settings: LearningSettings,
    work: Looking,
) -> None:
    """From the target at a shift x, y in a wide region."""
    learn_filter(own.filter, region.cells, x, y, rate, rate >= settings.given_rate, work.solving)
    view_colours(
        picture, pose_in(region, own.extractor, x, y), own.extractor.quantiser, work.colours, work.extracting.sampling
    )
    learn_colours(own.recent_colours, work.colours, lesser(settings.colour_factor * rate, 1.0))


@routine
def learn_trusted(
    own: Appearance, picture: PixelView, region: Region, x: float, y: float, rate: float, work: Looking
) -> None:
    """Straight after `learn_recent`, whose view of the colours it takes."""
    remember(own.filter, TRUSTED, rate)
    learn_colours(own.trusted_colours, work.colours, rate)
    own.deviation += rate * (work.colours.deviation - own.deviation)
    colour_bands(picture, pose_in(region, own.extractor, x, y), work.bands, work.extracting.sampling)
    _blend(own.bands[0], work.bands.roots, rate if own.usual_bands else 1.0)
    learn_identity(own, region, x, y, work)


@routine
def learn_given(
    own: Appearance, picture: PixelView, region: Region, rate: float, settings: LearningSettings, work: Looking
) -> None:
    """From a wide region that is centred on a box that is known to be right."""
    learn_recent(own, picture, region, 0.0, 0.0, rate, settings, work)
    learn_trusted(own, picture, region, 0.0, 0.0, rate, work)
    remember(own.filter, HELD, 1.0)
    remember(own.filter, GIVEN, rate)
    _blend(own.bands[1], work.bands.roots, rate if own.usual_bands else 1.0)
    own.usual_bands = own.usual_bands or 0.9
    for _ in range(_GIVEN_LESSONS - 1):
        learn_identity(own, region, 0.0, 0.0, work)
    if not own.held_frames:
        cut_patch(picture, own.extractor, get_pose(region.pose), region.mean_cell, work.extracting)
        own.usual_score = settings.second_score * filter_score(own.filter, RECENT, work.extracting.patch)
        own.held_frames = own.trusted_lessons = 1


@routine
def learn_identity(own: Appearance, region: Region, x: float, y: float, work: Looking) -> None:
    """From boxes at the target's shift in a wide region, and on a ring round it."""
    columns, rows, cells = (
        own.extractor.columns,
        own.extractor.rows,
        shaped(region.cells, (region.rows, region.columns, CHANNELS)),
    )
    reach_x, reach_y = (region.columns - columns) / 2, (region.rows - rows) / 2
    for index in range(POSITIVES + NEGATIVES):
        draw = next_draw(own.identity)
        radius = _JITTER if index < POSITIVES else 0.5 + (index - POSITIVES + draw) / NEGATIVES
        u = clamp(x + radius * columns * math.cos(math.tau * draw), -reach_x, reach_x)
        v = clamp(y + radius * rows * math.sin(math.tau * draw), -reach_y, reach_y)
        if index >= POSITIVES and greater(abs(u - x) / columns, abs(v - y) / rows) < 0.5:  # it met the region's edge
            u, v = (
                (u, y + math.copysign(rows / 2, v - y))
                if columns > rows
                else (x + math.copysign(columns / 2, u - x), v)
            )
        own.taught[index, 0], own.taught[index, 1] = (u - x) / columns, (v - y) / rows
        pool_box(cells, u, v, columns, rows, work.sample)
        learn_sample(own.identity, TARGET if index < POSITIVES else BACKGROUND, work.sample)


@subroutine
def _blend(old: np.ndarray, new: np.ndarray, rate: float) -> None:
    for i in range(BAND_BINS):
        old[i] = greater(old[i] + np.float32(rate) * (new[i] - old[i]), 1e-12)  # and never a slow denormal number
