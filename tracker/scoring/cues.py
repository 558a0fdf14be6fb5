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
    margin: For
    distance: Against
    distractor_margin: For
    over_rival: For  # its steadiness, less the best look-alike's
    dense: For  # the log of a peak's score under the prior, less the best in its region
    behind: Against  # the shortfall of its steadiness from the best candidate's
    contradicted: Against  # by a sharp peak that it overlaps only in part
    sameness: Against  # how far it shows what has always been there
    scenery: Against  # the same, past what a plain box would

    surprise: Against  # its distance from the nearest prediction, in that one's spreads
    leap: Against  # from the expected place
    off_course: Against
    off_camera: Against  # from where the camera's motion would have put it
    onward: For  # how far it has moved the way that it usually does, along its own axes
    resized: Against  # since it was last tracked
    turned: Against
    inland: Against  # from the frame's edge, for a target whose course has left the frame
    outside: Against  # the share of its box

    covered: Context  # the share of its box, by targets in front
    contact: Context
    more_contact: Against  # than at the expected place

    blob_trust: Context
    no_blob: Against  # each of these is times that trust
    blob_larger: Against
    blob_smaller: Against
    blob_length: Against
    blob_peak: Against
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
    belief: For
    mean_odds: For
    disbelief: Against  # the belief, where it is negative
    unseen: Against
    anywhere: Against
    scenery: Against
    doubt_lately: Against
    past_doubt: Against
    steadiness: For
    mean_steadiness: For
    given: For
    mean_given: For
    mean_trusted: For
    colour: For
    mean_colour: For
    mean_margin: For
    mean_distance: Against
    mean_distractor_margin: For
    bands: For
    mean_bands: For  # by the bands as given
    mean_sameness: Against
    rival: Against
    second_lately: Against  # the posterior of the next best object
    contact: Against
    contact_lately: Against
    past_contact: Against
    leap_lately: Against
    surprise_lately: Against
    past_leap: Against
    unsettled: Against  # the chance of a change of identity, which only the target's own look takes back
    covered: Context
    outside: Against
    resized: Against  # since it was given
    stretched: Against
    silhouette_trust: For
    off_silhouette: Against
    blob_trust: Context
    no_blob: Against
    since_detection: Against
    detected: Context
    age: Context
    small: Context
