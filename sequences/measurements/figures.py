"""The trajectory, the heat map and speed against time, sized and lettered for a paper."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from scipy.ndimage import gaussian_filter

from sketchtrack.sequences.drawing.colours import target_hex
from sketchtrack.sequences.drawing.figures import caption, draw_path, figure_style, outline_indices
from sketchtrack.sequences.measurements.calibration import Calibration
from sketchtrack.sequences.measurements.kinematics import Kinematics
from sketchtrack.sequences.measurements.zones import Zone

_WIDTH = 5.5  # inches: a journal's column and a half
_NARROWEST = 3.4
_TALLEST_MAP = 4.5
_AXIS_ROOM, _LEGEND_ROOM, _COLOUR_BAR_ROOM = 0.55, 0.3, 0.7
_CHARACTERS_AN_INCH, _KEY_CHARACTERS = 15, 6  # of a legend
_FLOOR_LEVEL = 210  # the arena's picture is paled until its median is this bright, so that lines stand out
_CONTRAST = 0.6
_MOST_GAIN = 2.5  # of a dark picture
_TOP_VIEW_SIDE = 1400  # pixels
_MARGIN = 0.06  # round what a map must show, where no frame bounds it
_PATH_CELLS = 4000
_HEAT_CELLS = 300  # along the longer side
_HEAT_BLUR = 4.0  # cells
_OPAQUE_FROM = 0.25  # of the heat map's colour scale
_MOST_PANELS = 6
_MOST_NAMED = 10  # in a legend
_PANEL_HEIGHT = 0.85
_TIME_POINTS = 3000
_TIME_CELLS = 600
_GAP_COLOUR = "0.87"
_INK = "0.1"


@dataclass(frozen=True, eq=False)
class ArenaFigures:
    """The figures of one track file.

    Args:
        targets: What `measure` gave.
        calibration: The one that they were measured with.
        zones: To outline.
        size: The frame's width and height, if known.
        picture: The arena as 8-bit BGR, at any scale, if there is one.
        colour: Of the target with an id.
    """

    targets: Sequence[Kinematics]
    calibration: Calibration
    zones: Sequence[Zone] = ()
    size: tuple[int, int] | None = None
    picture: np.ndarray | None = None
    colour: Callable[[int], str] = target_hex

    @figure_style()
    def trajectory(self) -> Figure:
        """Each target's path over the arena, from a dot to a square, broken at gaps."""
        figure, axes = self._map(grey=False, beside=0, below=_LEGEND_ROOM)
        cell, is_crowd = np.ptp(self._bounds, axis=0).max() / _PATH_CELLS, len(self.targets) > _MOST_NAMED
        marks = {"end": "s"} if is_crowd else {"start": "o", "end": "s"}
        legend = []
        for target in self.targets:
            colour = self.colour(target.id)
            legend += [Line2D([], [], color=colour, label=_name(target))] * (not is_crowd)
            if len(target.frame):
                draw_path(axes, target.broken(target.position), cell, color=colour, linewidth=0.7 if is_crowd else 1.1)
                for name, marker in reversed(marks.items()):
                    x, y = target.position[0 if name == "start" else -1]
                    side = 1.8 if is_crowd else 4.5
                    axes.plot(x, y, marker, color=colour, ms=side, mec="white", mew=side / 12, zorder=3)
        legend += [
            Line2D([], [], color="0.4", ls="", marker=marker, ms=4, label=name) for name, marker in marks.items()
        ]
        figure.legend(
            handles=legend,
            loc="outside lower center",
            ncols=_columns(legend, figure.get_figwidth()),
            columnspacing=1.2,
            handlelength=1.5,
            handletextpad=0.5,
        )
        return figure

    @figure_style()
    def heat_map(self) -> Figure:
        """The time that all targets together spent at each place, for each unit of area."""
        figure, axes = self._map(grey=True, beside=_COLOUR_BAR_ROOM, below=0)
        low, high = self._bounds
        cells = np.ceil((high - low) / (high - low).max() * _HEAT_CELLS).astype(int)
        seconds = np.zeros(cells)
        for target in self.targets:
            seconds += np.histogramdd(target.position, cells, self._bounds.T.tolist(), weights=target.dwell)[0]
        density = gaussian_filter(seconds.T, _HEAT_BLUR) / ((high - low) / cells).prod()
        # On a linear scale, one long rest would hide every other place.
        colours = ScalarMappable(PowerNorm(0.5, 0, density.max() or 1), colormaps["inferno_r"])
        image = colours.to_rgba(density)
        image[..., 3] = (np.asarray(colours.norm(density)) / _OPAQUE_FROM).clip(0, 0.92)
        self._show(axes, image)
        label = f"time ({self._time_unit}/{caption(self.calibration.unit)}²)"
        figure.colorbar(colours, cax=axes.inset_axes((1.02, 0, 0.03, 1)), label=label, ticks=MaxNLocator(5))
        return figure

    @figure_style()
    def speed(self) -> Figure:
        """Speed against time, with gaps shaded: a panel for each target or, for many, a row of colour each."""
        label = f"speed ({caption(self.calibration.unit)}/{self._time_unit})"
        if len(self.targets) > _MOST_PANELS:
            return self._speed_rows(label)
        figure = Figure(figsize=(_WIDTH, max(2.2, 0.6 + _PANEL_HEIGHT * len(self.targets))), layout="constrained")
        panels = figure.subplots(len(self.targets), sharex=True, sharey=True, squeeze=False)[:, 0]
        for axes, target in zip(panels, self.targets, strict=True):
            time, speed = target.broken(target.time), target.broken(target.speed)
            kept = outline_indices(speed, _TIME_POINTS)
            axes.plot(time[kept], speed[kept], color=self.colour(target.id), linewidth=0.9, clip_on=False, zorder=3)
            gaps = [(gap.start, gap.end - gap.start) for gap in target.gaps]
            axes.broken_barh(gaps, (0, 1), color=_GAP_COLOUR, linewidth=0, transform=axes.get_xaxis_transform())
            axes.set_title(_name(target), loc="left", pad=3)
            axes.spines[["top", "right"]].set_visible(False)
        fastest = np.nanmax([0, *(target.max_speed for target in self.targets)])
        panels[-1].set(xlabel=f"time ({self._time_unit})", xlim=self._times, ylim=(0, 1.05 * fastest or 1))
        panels[-1].yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        figure.supylabel(label, fontsize="medium")
        if any(target.gaps for target in self.targets):
            shading = [Patch(color=_GAP_COLOUR, label="not measured")]
            panels[0].legend(handles=shading, loc="lower right", bbox_to_anchor=(1, 1), borderpad=0, borderaxespad=0.3)
        return figure

    def _speed_rows(self, label: str) -> Figure:
        figure = Figure(figsize=(_WIDTH, min(1.2 + 0.14 * len(self.targets), _TALLEST_MAP)), layout="constrained")
        axes = figure.subplots()
        cells = min(_TIME_CELLS, max(len(target.frame) for target in self.targets) // 2 + 1)
        speeds = np.full((len(self.targets), cells), np.nan)
        for row, target in zip(speeds, self.targets, strict=True):
            dwell, covered = (
                np.histogram(target.time, cells, self._times, weights=weights)[0]
                for weights in (target.dwell, target.dwell * np.nan_to_num(target.speed))
            )
            np.divide(covered, dwell, out=row, where=dwell > 0)
        extent = (*self._times, len(speeds) - 0.5, -0.5)
        image = axes.imshow(speeds, vmin=0, extent=extent, aspect="auto", interpolation="nearest")
        named = range(0, len(speeds), len(speeds) // 25 + 1)
        axes.set_yticks(named, [str(self.targets[row].id) for row in named])
        axes.set(xlabel=f"time ({self._time_unit})", ylabel="target", facecolor=_GAP_COLOUR)
        axes.set_title("grey: not measured", loc="right", pad=3)
        figure.colorbar(image, label=label, pad=0.02)
        return figure

    def _map(self, grey: bool, beside: float, below: float) -> tuple[Figure, Axes]:
        """The arena from above, with its zones and a scale bar, and with inches to spare beside and below it."""
        low, high = self._bounds
        width, height = high - low
        inches = min((_WIDTH - _AXIS_ROOM - beside) / width, _TALLEST_MAP / height)
        figure = Figure(
            figsize=(max(width * inches + _AXIS_ROOM + beside, _NARROWEST), height * inches + _AXIS_ROOM + below),
            layout="compressed",
        )
        axes = figure.subplots()
        if self._top_view is not None:
            view = cv2.cvtColor(self._top_view, cv2.COLOR_BGR2GRAY)[..., None].repeat(3, 2) if grey else self._top_view
            self._show(axes, view[..., ::-1])
        plate = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.2}
        for zone in self.zones:
            corners = self.calibration.place(zone.corners)
            if np.isfinite(corners).all():
                axes.add_artist(Polygon(corners, fill=False, edgecolor=_INK, linewidth=0.7, linestyle="--", zorder=2.5))
                top = corners[np.argmin(corners @ (0.2, 1 if self.calibration.y_runs_down else -1))].clip(low, high)
                name = axes.annotate(caption(zone.name), top, (3, -3), textcoords="offset points", va="top", size=7)
                name.set(bbox=plate, color=_INK, zorder=4, clip_on=True, in_layout=False)
        unit, length = caption(self.calibration.unit), _round_length(width / 4)
        bar = AnchoredSizeBar(
            axes.transData,
            length,
            f"{length:g} {unit}",
            "lower right",
            pad=0.4,
            borderpad=0.5,
            sep=3,
            size_vertical=0.025 / inches,
            label_top=True,
            color=_INK,
        )
        bar.patch.set(alpha=0.8, linewidth=0)
        axes.add_artist(bar)
        ylim = (high[1], low[1]) if self.calibration.y_runs_down else (low[1], high[1])
        axes.set(xlim=(low[0], high[0]), ylim=ylim, xlabel=f"x ({unit})", ylabel=f"y ({unit})", aspect="equal")
        return figure, axes

    def _show(self, axes: Axes, image: np.ndarray) -> None:
        """Stretch an image over the map, with its first row at the least y."""
        (left, top), (right, bottom) = self._bounds
        axes.imshow(image, extent=(left, right, top, bottom), origin="lower", interpolation="bilinear")

    @cached_property
    def _bounds(self) -> np.ndarray:
        """The least and the greatest x and y of the maps: the whole frame, unless it is seen at an angle."""
        if self.size and self.calibration.floor is None:
            return self.calibration.place([(0, 0), self.size])
        shown = [target.position for target in self.targets] + [self.calibration.place(z.corners) for z in self.zones]
        points = np.vstack(shown if self.calibration.floor is None else [*shown, self.calibration.floor])
        points = points[np.isfinite(points).all(1)]
        low, high = (points.min(0), points.max(0)) if len(points) else (np.zeros(2), np.zeros(2))
        longest = (high - low).max() or 1.0
        half = np.maximum(high - low, longest / 3) / 2 + _MARGIN * longest
        return np.array([(low + high) / 2 - half, (low + high) / 2 + half])

    @cached_property
    def _top_view(self) -> np.ndarray | None:
        """The picture within `_bounds`, paled and rectified, so that one scale bar holds all over it."""
        if self.picture is None or self.size is None:
            return None
        level = float(np.median(self.picture))
        gain = _CONTRAST * np.clip(128 / max(level, 1), 1, _MOST_GAIN)
        pale = ((self.picture - np.float32(level)) * gain + _FLOOR_LEVEL).clip(0, 255).astype(np.uint8)
        if self.calibration.floor is None:
            return pale
        low, high = self._bounds
        columns, rows = np.ceil((high - low) / (high - low).max() * _TOP_VIEW_SIDE).astype(int)
        x, y = np.meshgrid(
            *((np.arange(n) + 0.5) / n * (high - low)[i] + low[i] for i, n in enumerate((columns, rows)))
        )
        seen = np.dstack([x, y, np.ones_like(x)]) @ np.linalg.inv(self.calibration.matrix).T
        in_front = seen[..., 2:] > 0  # of the camera
        pixels = seen[..., :2] / np.where(in_front, seen[..., 2:], 1) * self.picture.shape[1] / self.size[0] - 0.5
        places = np.where(in_front, pixels, -9).astype(np.float32)
        return cv2.remap(pale, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderValue=(255, 255, 255))

    @property
    def _time_unit(self) -> str:
        return self.targets[0].time_unit

    @cached_property
    def _times(self) -> tuple[float, float]:
        times = [time for target in self.targets for time in target.extent]
        return min(times), max(times) if max(times) > min(times) else min(times) + 1


def _name(target: Kinematics) -> str:
    return f"{caption(target.label) or 'target'} {target.id}"


def _columns(legend: list[Line2D], inches: float) -> int:
    """As many as fit, evened out over the rows."""
    widest = max(len(str(line.get_label())) for line in legend) + _KEY_CHARACTERS
    rows = math.ceil(len(legend) / max(1, inches * _CHARACTERS_AN_INCH // widest))
    return math.ceil(len(legend) / rows)


def _round_length(most: float) -> float:
    """The greatest of 1, 2 and 5 times a power of ten that is no more than `most`."""
    power = 10 ** np.floor(np.log10(most))
    return float(max(digit * power for digit in (1, 2, 5) if digit * power <= most * (1 + 1e-9)))
