"""What the fitted models are told. A fit may only let a `For` cue raise the odds, and an `Against` cue lower them."""

from typing import Annotated

from sketchtrack.kernels.records import Record

For = Annotated[float, 1]
Against = Annotated[float, -1]
Context = Annotated[float, 0]


class Cues(Record):
    """Of one candidate for one target. Distances level off, and fade while it is unsure."""

    constant: Context
    recent: For
    recent_share: For  # of the usual score
    held: For
    trusted: For
    given: For
    steadiness: For
    recent_colour: For
    colour: For
    colour_share: For  # of the usual contrast
    bands: For  # less the usual likeness
    colour_change: For  # from the usual contrast
    margin: For
    distance: Against
    distractor_margin: For
    over_rival: For  # its steadiness, less the best look-alike's
    dense: For  # the log of a peak's score under the prior, less the best in its region
    contradicted: Against  # by a sharp peak that it overlaps only in part
    sameness: Against  # how far it shows what has always been there
    scenery: Against  # the same, past what a plain box would

    surprise: Against  # its distance from the nearest prediction, in that one's spreads
    leap: Against  # from the expected place
    off_course: Against
    off_camera: Against  # from where the camera's motion would have put it
    continues: For  # what was followed in doubt on the last frame, times how like the target that has been
    halted: Against  # it stands still in the scene, where the target has been on the move
    onward: For  # how far it has moved the way that it usually does, along its own axes
    resized: Against  # since it was last tracked
    turned: Against
    inland: Against  # from the frame's edge, for a target whose course has left the frame
    outside: Against  # the share of its box

    covered: Context  # the share of its box, by targets in front
    contact: Context
    more_contact: Against  # than at the expected place
    carried: Against  # the share of its box that moves with another target
    another: Against  # it continues a rival that was seen beside the target
    former: For  # or one that the target was taken from
    rival_near: Context  # the nearness of a rival, times its steadiness

    blob_trust: Context
    no_blob: Against  # each of these is times that trust
    blob_smaller: Against
    blob_mass: Against
    blob_fit: Context

    undetected: Against  # a detector ran that has seen this target before, and saw nothing here
    detected: For  # the overlap with a detection
    shortfall: Against  # of that one's score

    on_course: Context  # which kind of candidate it is
    searched: Context
    blob: Context
    detection: Context
    persistence: For  # the log-odds of the same place on the last frame, for one that was searched
    unseen: Context
    found_shape: For  # the steadiness and the bands again, as far as distances have faded
    found_bands: For
    anywhere: Context  # after a cut, or from a file
    usual_score: Context
    error: Context  # of recent predictions
    small: Context
    young: Context
    rigid_steadiness: For  # where no trusted blob speaks for it


class ConfidenceCues(Record):
    """Of a target's box. Means run over a second or so; `lately` is the worst of a few frames, `past` of a hundred."""

    constant: Context
    odds: For  # by the assignment
    disbelief: Against  # the belief, where it is negative
    unseen: Against
    anywhere: Against
    doubt_lately: Against
    past_doubt: Against
    long_doubt: Against  # its mean over hundreds of frames

    steadiness: For
    past_weakness: Against  # the shortfall of that
    given: For
    colour: For
    mean_colour_share: For
    mean_distance: Against
    bands: For
    mean_bands: For  # by the bands as given
    scenery: Against
    mean_sameness: Against

    rival: Against
    past_rival_near: Against
    second_lately: Against  # the posterior of the next best object
    contact: Against
    contact_lately: Against
    past_contact: Against
    covered: Context
    mean_carried: Against
    unsettled: Against  # the chance of a change of identity, which only the target's own look takes back

    leap_lately: Against
    past_leap: Against
    surprise_lately: Against
    pace: For  # what moves through the scene is not scenery
    mean_halted: Against
    panning: Against  # the mean of how far it stays with the scene while the camera moves on

    outside: Against
    resized: Against  # since it was given
    stretched: Against
    silhouette_trust: For
    off_silhouette: Against
    blob_trust: Context
    no_blob: Against
    since_detection: Against
    detected: Context
    small: Context
