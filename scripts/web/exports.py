"""Making downloads in the background, with progress and a way to stop."""

import json
import shutil
import tempfile
import threading
import zipfile
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

from sketchtrack.cli.console import describe
from sketchtrack.cli.web.measuring import stored_tracks
from sketchtrack.cli.web.messages import ExportRequest
from sketchtrack.sequences.drawing.rendering import render
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.tracks.exports import export_tracks
from sketchtrack.sequences.tracks.track_file import write_tracks
from sketchtrack.sequences.training_sets.export import export_training_set

_KEPT = 4  # finished exports, whose downloads may still be going on
_TEXT_SUFFIXES = {"mot": ".txt", "otb": ".txt", "cvat": ".xml"}
_PACKED_ALREADY = (".jpg", ".png")


class Export:
    """One download, of the work as it was when it was asked for."""

    def __init__(self, project: Project, request: ExportRequest) -> None:
        self.share, self.fault = 0.0, ""
        self.file: Path | None = None  # once it is whole
        self._request, self._stored, self._arena = request, stored_tracks(project), project.store.now.arena
        self._stem = Path(project.source.name).resolve().stem
        self._folder = Path(tempfile.mkdtemp(prefix="sketchtrack-"))
        self._stopping = threading.Event()

    def run(self) -> None:
        try:
            self._progress(0, 1)
            self.file = self._make()
        except CancelledError:
            self.fault = "The export was stopped."
        except Exception as fault:  # the page is waiting to hear
            self.fault = describe(fault) or type(fault).__name__
        del self._stored
        if self._stopping.is_set():
            self.discard()

    def stop(self) -> None:
        self._stopping.set()

    def discard(self) -> None:
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _progress(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise CancelledError
        self.share = done / max(total, 1)

    def _make(self) -> Path:
        request, stored, kind = self._request, self._stored, self._request.kind
        out = self._folder / f"{self._stem}-{kind}"
        if kind == "tracks":
            write_tracks(path := out.with_name(f"{out.name}.csv"), stored.rows)
            return path
        if kind == "video":
            path = out.with_name(f"{self._stem}-tracked.mp4")
            render(
                stored, path, labels=request.labels, trails=request.trails, tags=request.tags, progress=self._progress
            )
            return path
        if kind in _TEXT_SUFFIXES:
            first, *more = export_tracks(stored, kind, out / f"{out.name}{_TEXT_SUFFIXES[kind]}")
            return self._zipped(out) if more else first
        if kind in ("yolo", "coco"):
            export_training_set(
                stored,
                kind,
                out,
                every=request.every,
                validation=request.validation,
                skip_lost=request.skip_lost,
                progress=self._progress,
            )
            return self._zipped(out)
        self._measure(out)
        if kind == "figure":
            name = f"{request.figure}.{request.figure_format}"
            return (out / name).rename(out / f"{self._stem}-{name}")
        return self._zipped(out)

    def _measure(self, out: Path) -> None:
        from sketchtrack.sequences.measurements import analyse  # which loads SciPy and matplotlib

        calibration, zones = self._arena.calibration(), self._arena.polygons()
        analyse(self._stored, out, calibration, zones=zones, point=self._request.point, progress=self._progress)
        if zones:  # for `analyse --zones` on other recordings of the same arena
            outlines = [{"name": zone.name, "points": zone.points} for zone in self._arena.zones]
            (out / "zones.json").write_text(json.dumps(outlines), encoding="utf-8")

    def _zipped(self, folder: Path) -> Path:
        archive = folder.with_name(f"{folder.name}.zip")
        with zipfile.ZipFile(archive, "w") as packed:
            for path in sorted(folder.rglob("*")):
                self._progress(1, 1)
                method = zipfile.ZIP_STORED if path.suffix in _PACKED_ALREADY else zipfile.ZIP_DEFLATED
                packed.write(path, path.relative_to(folder), method)
        shutil.rmtree(folder)
        return archive


class Exports:
    """A project's exports by number, made one at a time."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._exports: dict[int, Export] = {}
        self._pool = ThreadPoolExecutor(1, "sketchtrack export")
        self._lock = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return any(not (export.file or export.fault) for export in list(self._exports.values()))

    def start(self, request: ExportRequest) -> int:
        export = Export(self._project, request)
        with self._lock:
            self._exports[number := max(self._exports, default=0) + 1] = export
            for old in [old for old, each in self._exports.items() if each.file or each.fault][:-_KEPT]:
                self._exports.pop(old).discard()
        self._pool.submit(export.run)
        return number

    def get(self, number: int) -> Export | None:
        return self._exports.get(number)

    def close(self) -> None:
        for export in self._exports.values():
            export.stop()
        self._pool.shutdown()
        for export in self._exports.values():
            export.discard()
