"""Where frames come from and where tracks go."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "export_tracks",
    "export_training_set",
    "open_source",
    "plot_tracks",
    "read_outlines",
    "read_tracks",
    "refine_tracks",
    "render",
    "write_tracks",
]

if TYPE_CHECKING:
    from sketchtrack.sequences.drawing.rendering import render
    from sketchtrack.sequences.drawing.trajectory_plot import plot_tracks
    from sketchtrack.sequences.opening import open_source
    from sketchtrack.sequences.outlines.outline_file import read_outlines
    from sketchtrack.sequences.outlines.refining import refine_tracks
    from sketchtrack.sequences.tracks.exports import export_tracks
    from sketchtrack.sequences.tracks.track_file import read_tracks, write_tracks
    from sketchtrack.sequences.training_sets.export import export_training_set
else:
    # Loaded on first use, so that reading a track file does not load the video decoders.
    _LATE = {
        "export_tracks": "tracks.exports",
        "export_training_set": "training_sets.export",
        "plot_tracks": "drawing.trajectory_plot",
        "render": "drawing.rendering",
        "open_source": "opening",
        "read_outlines": "outlines.outline_file",
        "refine_tracks": "outlines.refining",
        "read_tracks": "tracks.track_file",
        "write_tracks": "tracks.track_file",
    }

    def __getattr__(name: str) -> object:
        if name in _LATE:
            return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
