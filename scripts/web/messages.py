"""What the page sends. `page/types.js` has what it gets back."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from sketchtrack.sequences.edits.arena import Arena
from sketchtrack.sequences.edits.intervals import END
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.edits.store import Edit

Index = Annotated[int, Field(ge=0, lt=END)]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class SourceChoice(Message):
    path: str = ""
    demo: str | None = None
    stream: str | None = None


class Add(Message):
    kind: Literal["add"]
    new: Index  # chosen by the page, so that it can go on without waiting
    frame: Index
    box: tuple[float, float, float, float]

    def apply(self, project: Project) -> Edit:
        if self.new < project.store.new_id():
            raise ValueError(f"Another tab has just added #{self.new}. Draw your box again.")
        return project.place(self.new, self.frame, self.box)


class Place(Message):
    kind: Literal["place"]
    target: Index
    frame: Index
    box: tuple[float, float, float, float]

    def apply(self, project: Project) -> Edit:
        if self.target >= project.store.new_id():
            raise ValueError(f"There is no target #{self.target}.")
        return project.place(self.target, self.frame, self.box)


class SplitOff(Message):
    kind: Literal["split"]
    target: Index
    frame: Index
    new: Index = 0

    def apply(self, project: Project) -> Edit:
        return project.store.split(self.target, self.frame, self.new)


class LookAt(Message):
    kind: Literal["look"]
    targets: list[Index]
    frame: Index

    def apply(self, project: Project) -> None:
        for target in project.store.now.tracks.keys() & self.targets:
            project.store.look(target, self.frame)


class Tracking(Message):
    kind: Literal["tracking"]
    running: bool

    def apply(self, project: Project) -> None:
        (project.retracker.resume if self.running else project.retracker.stop)()


class AtFrame(Message):
    kind: Literal["unkey", "extend"]
    target: Index
    frame: Index

    def apply(self, project: Project) -> Edit:
        store = project.store
        edits = {"unkey": store.delete_keyframe, "extend": store.extend_back}
        return edits[self.kind](self.target, self.frame)


class Absent(Message):
    kind: Literal["absent"]
    target: Index
    frame: Index
    stop: Index | None = None

    def apply(self, project: Project) -> Edit:
        return project.store.mark_absent(self.target, self.frame, self.stop)


class WithOther(Message):
    kind: Literal["merge", "swap"]
    target: Index
    other: Index
    frame: Index = 0

    def apply(self, project: Project) -> Edit:
        if self.kind == "merge":
            return project.store.merge(self.target, self.other)
        return project.store.swap(self.target, self.other, self.frame)


class Delete(Message):
    kind: Literal["delete"]
    target: Index

    def apply(self, project: Project) -> Edit:
        return project.store.delete(self.target)


class Describe(Message):
    kind: Literal["describe"]
    target: Index
    label: str | None = None
    colour: str | None = None
    hidden: bool | None = None
    locked: bool | None = None

    def apply(self, project: Project) -> Edit:
        return project.store.describe(self.target, self.label, self.colour, self.hidden, self.locked)


class SetArena(Message):
    kind: Literal["arena"]
    arena: Arena

    def apply(self, project: Project) -> Edit:
        return project.store.set_arena(self.arena.checked())


class UndoOrRedo(Message):
    kind: Literal["undo", "redo"]

    def apply(self, project: Project) -> Edit:
        return project.store.undo() if self.kind == "undo" else project.store.redo()


LiveEdit = Add | Place | Delete | Describe | UndoOrRedo


class SentEdit(Message):
    serial: int  # counts a tab's edits
    edition: int  # the one that the tab showed
    edit: LiveEdit | SplitOff | LookAt | Tracking | AtFrame | Absent | WithOther | SetArena = Field(
        discriminator="kind"
    )


class EditRequest(Message):
    tab: str = Field(max_length=100)
    edits: list[SentEdit] = Field(max_length=100)


class Position(Message):
    frame: Index


class JobRequest(Message):
    mark: str = Field("", max_length=100)


class AnimalsRequest(JobRequest):
    count: int
    in_zones: bool = False


class RefineRequest(JobRequest):
    every: int = Field(10, ge=1)


class ExportRequest(JobRequest):
    kind: Literal["tracks", "mot", "otb", "cvat", "yolo", "coco", "measurements", "figure", "video"]
    every: int = 1
    held_out: int = 0  # per cent
    keep_doubtful: bool = False
    masks: bool = False
    until: Index | None = None  # the first frame to leave out, in place of waiting for tracking
    figure: Literal["trajectory", "heatmap", "speed"] = "trajectory"
    figure_format: Literal["png", "pdf"] = "png"
    labels: bool = True
    trails: bool = True
    tags: bool = True
