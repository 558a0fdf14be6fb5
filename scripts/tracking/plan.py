"""Former names, until the window has moved to the new ones."""

from sketchtrack.cli.tracking.request import TrackRequest as Job
from sketchtrack.cli.tracking.starting import find_starts
from sketchtrack.sequences.tracks.own_source import same_name as same_source

__all__ = ["Job", "find_starts", "same_source"]
