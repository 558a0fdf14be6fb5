"""Measurements for the page to show at once. The exports have them in full."""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from sketchtrack.cli.web.pictures import data_url
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.tracks.stored import StoredTracks

_MOST_POINTS = 3000  # of one target's path and speed
_PATH_TOLERANCES = (0.0003, 0.001, 0.003, 0.01)  # of the frame's longer side
_HEAT_CELLS = 240  # along the frame's longer side
_HEAT_BLUR = 3.0  # cells
_HEAT_OPACITY = 0.85


def stored_tracks(project: Project) -> StoredTracks:
    """The work as it is now, saved or not."""
    now = project.store.now
    if not now.tracks:
        raise ValueError("Nothing is tracked yet. Drag a box round something first.")
    labels = {target: track.label for target, track in now.tracks.items() if track.label}
    return StoredTracks(project.saver.path, now.rows(), replace(project.info, labels=labels))


def measurements(project: Project, point: str) -> dict[str, Any]:
    from sketchtrack.sequences.drawing.figures import outline_indices  # which loads matplotlib
    from sketchtrack.sequences.measurements import measure

    now, size = project.store.now, (project.source.width, project.source.height)
    calibration, zones = now.arena.calibration(), now.arena.polygons()
    measured = list(measure(stored_tracks(project), calibration, point=point).values()) if now.tracks else []
    targets = []
    for target in measured:
        speeds = target.broken(target.speed)
        kept = outline_indices(speeds, _MOST_POINTS) if len(speeds) else np.empty(0, int)
        totals = np.array([target.distance, target.mean_speed, target.max_speed, target.time_left_out])
        targets.append(
            {
                "id": target.id,
                **dict(zip(("distance", "meanSpeed", "maxSpeed", "leftOut"), _listed(totals), strict=True)),
                "path": _simplified(np.split(target.pixels, np.flatnonzero(target.starts_span))[1:], max(size)),
                "frames": _listed(target.broken(target.frame.astype(float))[kept]),
                "speeds": _listed(speeds[kept]),
                "visits": [zone.visits(target)[:2] for zone in zones],
            }
        )
    shown = [(target.pixels, target.dwell) for target in measured if not now.tracks[target.id].hidden]
    return {"unit": calibration.unit, "edition": now.edition, "targets": targets, "heat": _heat_map(shown, size)}


def _simplified(spans: list[np.ndarray], frame_side: int) -> list[list[float] | None]:
    """The corners of a path, with None at each gap: as exactly as a browser can draw it at every frame."""
    for tolerance in _PATH_TOLERANCES:
        corners = [cv2.approxPolyDP(span.astype(np.float32), tolerance * frame_side, False)[:, 0] for span in spans]
        if sum(map(len, corners)) <= _MOST_POINTS:
            break
    return [point for span in corners for point in (*span.astype(float).round(1).tolist(), None)]


def _heat_map(paths: list[tuple[np.ndarray, np.ndarray]], size: tuple[int, int]) -> str:
    """The time spent at each place, as a picture to lay over the frame."""
    cells = np.ceil(np.array(size) * _HEAT_CELLS / max(size)).astype(int)
    seconds = np.zeros(cells)
    for pixels, dwell in paths:
        seconds += np.histogramdd(pixels, cells, [(0, size[0]), (0, size[1])], weights=dwell)[0]
    density = cv2.GaussianBlur(seconds.T, (0, 0), _HEAT_BLUR)
    level = np.sqrt(density / (density.max() or 1))  # on a linear scale, one long rest would hide every other place
    colours = cv2.applyColorMap((255 * level).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return data_url(np.dstack([colours, (255 * np.minimum(4 * level, _HEAT_OPACITY)).astype(np.uint8)]))


def _listed(values: np.ndarray) -> Any:
    """JSON has no NaN."""
    return np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist()
