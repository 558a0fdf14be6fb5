"""An evaluation's output folder: what goes where, and when it may be replaced."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sketchtrack.sequences.outputs import check_outputs, write_atomically
from sketchtrack.version import __version__

FORMAT = 1
PLOT_SUFFIXES = (".png", ".pdf")

ScoreKey = tuple[str, str, str]  # protocol, tracker, sequence


def plot_kinds(attribute: str | None) -> tuple[str, ...]:
    return ("success", "precision") if attribute else ("success", "precision", "norm_precision")


@dataclass(frozen=True)
class ReportFolder:
    path: Path

    @property
    def scores(self) -> Path:
        return self.path / "scores.csv"

    @property
    def summary(self) -> Path:
        return self.path / "summary.csv"

    @property
    def latex(self) -> Path:
        return self.path / "summary.tex"

    @property
    def page(self) -> Path:
        return self.path / "report.html"

    @property
    def manifest(self) -> Path:
        return self.path / "evaluation.json"

    def boxes(self, tracker: str, sequence: str) -> Path:
        return self.path / "boxes" / _file_name(tracker) / f"{sequence}.txt"

    def submission(self, tracker: str) -> Path:
        return self.path / "submission" / _file_name(tracker)

    def archive(self, tracker: str) -> Path:
        return self.path / "submission" / f"{_file_name(tracker)}.zip"

    def plot(self, kind: str, protocol: str, attribute: str | None = None) -> tuple[Path, ...]:
        stem = "_".join(filter(None, (kind, protocol, attribute and _file_name(attribute))))
        return tuple(self.path / "plots" / f"{stem}{suffix}" for suffix in PLOT_SUFFIXES)

    def claim(
        self, rows: list[ScoreKey], outputs: list[Path], inputs: Iterable[Path], facts: dict[str, object], force: bool
    ) -> None:
        """Check before any work that `outputs` may be written, and record that they are this evaluation's.

        It counts as resumed, and may replace the files of the one before, if it has every row that that one had.
        """
        earlier = self._read_manifest()
        earlier_rows, earlier_files = earlier or (set(), set())
        inputs = list(inputs)
        replaceable = earlier_files if earlier_rows <= set(rows) else set()
        check_outputs([*outputs, self.manifest], inputs, force=True)
        if not force and not replaceable and self.scores in earlier_files and self.scores.exists():
            raise ValueError(
                f"{self.path} holds a report with scores that this one would lack; add --force to replace it "
                "(stored runs are kept), or choose another --out"
            )
        unclaimed = [path for path in outputs if path not in replaceable]
        check_outputs(unclaimed if earlier else [*unclaimed, self.manifest], force=force)

        # A plot that is left from the report before would pass for part of this one.
        for path in earlier_files - set(outputs):
            if (force or replaceable) and (path == self.page or path.parent == self.path / "plots"):
                path.unlink(missing_ok=True)
        ours = {*outputs, *(path for path in earlier_files if path.is_relative_to(self.path) and path.exists())}
        files = sorted(path.relative_to(self.path).as_posix() for path in ours)
        record = {"format": FORMAT, "version": __version__, **facts, "rows": rows, "files": files}
        write_atomically(self.manifest, json.dumps(record, default=str) + "\n")

    def _read_manifest(self) -> tuple[set[ScoreKey], set[Path]] | None:
        try:
            record = json.loads(self.manifest.read_bytes())
            return set(map(tuple, record["rows"])), {self.path / name for name in record["files"]}
        except (OSError, ValueError, KeyError, TypeError):
            return None


def _file_name(label: str) -> str:
    """The label if every system allows it as a file name, or else something like it that is still distinct."""
    plain = re.sub(r"[^\w=,+.-]+", "_", label)[:80].strip("._")
    return label if plain == label else f"{plain}-{hashlib.sha256(label.encode(errors='replace')).hexdigest()[:6]}"
