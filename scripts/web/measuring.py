"""Measurements for the page to show at once. The exports have them in full."""

from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from sketchtrack.cli.web.pictures import data_url
from sketchtrack.sequences.edits.project import Project

if TYPE_CHECKING:
    from sketchtrack.sequences.measurements.kinematics import Kinematics

_MOST_POINTS = 3000  # of one target's path and speed
_PATH_TOLERANCES = (0.0003, 0.001, 0.003, 0.01)  # of the frame's longer side
_MOST_CONTACTS = 20
_HEAT_CELLS = 240  # along the frame's longer side
_HEAT_BLUR = 3.0  # cells
_HEAT_OPACITY = 0.85


def measurements(project: Project) -> dict[str, Any]:
    from sketchtrack.sequences.drawing.figures import outline_indices  # which loads matplotlib
    from sketchtrack.sequences.measurements import measure

    now, size = project.store.now, project.store.size
    calibration, zones = now.arena.calibration(), now.arena.polygons()
    measured = measure(project.settled_tracks(now), calibration, point=now.arena.point) if now.tracks else {}
    targets = {}
    for target in measured.values():
        speeds = target.broken(target.speed)
        kept = outline_indices(speeds, _MOST_POINTS) if len(speeds) else np.empty(0, int)
        totals = np.array(
            [target.distance, target.mean_speed, target.max_speed, target.time_left_out, target.time_in_doubt]
        )
        targets[target.id] = {
            **dict(zip(("distance", "meanSpeed", "maxSpeed", "leftOut", "inDoubt"), _listed(totals), strict=True)),
            "path": _simplified(np.split(target.pixels, np.flatnonzero(target.starts_span))[1:], max(size)),
            "frames": _listed(target.broken(target.frame.astype(float))[kept]),
            "speeds": _listed(speeds[kept]),
            "visits": [(each.time, each.entries, each.time_unseen) for each in (zone.visits(target) for zone in zones)],
        }
    shown = [(target.pixels, target.dwell) for target in measured.values() if not now.tracks[target.id].hidden]
    return {
        "unit": calibration.unit,
        "time": next((target.time_unit for target in measured.values()), "s"),
        "version": now.version,
        "zones": [zone.name for zone in zones],
        "targets": targets,
        "contacts": _contacts(list(measured.values())) if len(measured) > 1 else [],
        "heat": _heat_map(shown, size),
    }


def _contacts(targets: "list[Kinematics]") -> list[dict[str, float]]:
    """The pairs that touch, longest first: a track on its neighbour shows as one long contact."""
    from sketchtrack.sequences.measurements.neighbours import Neighbours

    neighbours, pairs = Neighbours(targets), []
    for target, own in neighbours.pairs.items():
        for pair in (pair for pair in own if pair.contacts):
            longest = max(
                each.end - each.start for each in neighbours.contacts[target] if each.other_id == pair.other_id
            )
            totals = {"count": pair.contacts, "time": float(pair.time_in_contact), "longest": float(longest)}
            pairs.append({"first": target, "second": pair.other_id, **totals})
    return sorted(pairs, key=lambda pair: -pair["longest"])[:_MOST_CONTACTS]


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
