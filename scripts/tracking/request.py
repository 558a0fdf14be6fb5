"""What the user asked of one `track` run, and what is wrong with it before any work is done."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sketchtrack.box import Box
from sketchtrack.cli.tracking.saving import checkpoint_path
from sketchtrack.limits import MAX_TARGETS, MAX_THREADS
from sketchtrack.options import check_integer
from sketchtrack.sequences.outputs import check_outputs, is_pipe
from sketchtrack.sequences.sources.live import is_live
from sketchtrack.sequences.sources.video_writer import CODECS, check_video_name
from sketchtrack.sequences.text_table import MAX_INDEX
from sketchtrack.sequences.tracks.sidecar import check_sidecar, sidecar_path
from sketchtrack.sequences.tracks.starts import starts_beside

_NOT_CSV = (".json", ".jsonl", ".xml", ".xls", ".xlsx", ".ods")


@dataclass(frozen=True)
class TrackRequest:
    """One source and its options. None stands for an option that was not given, which a resumed run must know."""

    address: str
    out: Path | None  # None for JSON Lines on standard output
    video: Path | None = None
    boxes: list[Box] = field(default_factory=list)
    starts_file: Path | None = None
    detections: Path | None = None
    commands: str | None = None  # a file, or - for standard input
    load_targets: Path | None = None
    save_targets: Path | None = None
    offline: bool = False
    count: int | None = None  # of animals, which are then found with no box
    arena: Path | None = None
    tracker: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    seed: int | None = None
    threads: int | None = None
    start: int | None = None
    frames: int | None = None
    fps: float | None = None
    size: tuple[int, int] | None = None
    channel: int | None = None
    timeout: float = 5.0
    patience: float = math.inf
    force: bool = False
    resume: bool = False

    @property
    def continues(self) -> bool:
        """Whether there is earlier work to resume."""
        return self.resume and self.out is not None and self.out.is_file()

    @property
    def needs_no_box(self) -> bool:
        return bool(self.detections or self.commands or self.load_targets)

    @property
    def outputs(self) -> list[Path | None]:
        sidecar = sidecar_path(self.out) if self.out and not is_pipe(self.out) and self.out.name else None
        return [self.out, sidecar, self.video, self.save_targets]

    @property
    def inputs(self) -> list[Path | None]:
        """Besides the source. Saved targets are not among them, since a run may bring its own file up to date."""
        commands = Path(self.commands) if self.commands not in (None, "-") else None  # type: ignore[arg-type]
        loaded = None if self.load_targets == self.save_targets else self.load_targets
        return [self.find_starts_file(), self.detections, commands, loaded, self.arena]

    def find_starts_file(self) -> Path | None:
        if self.starts_file or self.boxes or self.needs_no_box or self.count or is_live(self.address):
            return self.starts_file
        beside = starts_beside(Path(self.address))
        return beside if beside.is_file() else None

    def check(self) -> None:
        """Refuse numbers out of range, and options that do not go together."""
        for name, value, least, most in (
            ("--start", self.start, 0, MAX_INDEX),
            ("--count", self.count, 1, MAX_TARGETS),
            ("--frames", self.frames, 1, MAX_INDEX),
            ("--threads", self.threads, 1, MAX_THREADS),
        ):
            if value is not None:
                check_integer(name, value, least, most)
        live = is_live(self.address)
        online_only = self.needs_no_box or self.save_targets or self.resume
        clashes = {
            f"that many --box options are past the limit of {MAX_TARGETS} targets": len(self.boxes) > MAX_TARGETS,
            "--arena goes with --count": self.arena and not self.count,
            "--count needs a whole recording, not a camera or stream": self.count and live,
            "--count writes a track file, not standard output": self.count and not self.out,
            "--count takes no --tracker, --option, --start, --detections, --commands or saved targets": self.count
            and (self.tracker or self.options or self.start or self.needs_no_box or self.save_targets),
            "give --box or --starts, not both": self.boxes and self.starts_file,
            "--resume continues a track file of a recording, not standard output or a live source": (
                self.resume and (live or not self.out)
            ),
            "--offline needs a recording, not a camera or stream": self.offline and live,
            "--offline takes no --detections, --commands, --resume or saved targets": self.offline and online_only,
            "a camera or stream needs --box x,y,w,h; to draw one, use `sketchtrack live`": (
                live and not (self.boxes or self.starts_file or self.needs_no_box)
            ),
        }
        for message in filter(clashes.get, clashes):
            raise ValueError(message)

    def check_outputs(self, source_files: Iterable[Path | None] = ()) -> None:
        """Refuse outputs of the wrong kind, and those that would replace an input, or without --force any file."""
        if self.out and self.out.suffix.lower() in CODECS:
            raise ValueError(f"--out names the track file, which is CSV; for a video, use `track --video {self.out}`")
        if self.out and self.out.suffix.lower() in _NOT_CSV:
            raise ValueError(f"the track file is CSV, so call it {self.out.with_suffix('.csv')}, not {self.out}")
        if self.video:
            check_video_name(self.video)
        check_outputs(self.outputs, [*source_files, *self.inputs], force=True)
        if self.out and self.out.name and not is_pipe(self.out):
            check_sidecar(self.out)
            resume_file = checkpoint_path(self.out)
            if resume_file.resolve() in (path.resolve() for path in (self.load_targets, self.save_targets) if path):
                raise ValueError(
                    f"{resume_file} is the name of the resume file of {self.out}; give the targets another"
                )
        check_outputs([self.video, self.save_targets] if self.continues else self.outputs, force=self.force)
