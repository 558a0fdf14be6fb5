"""What the page sends. `page/types.js` has what it gets back."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from sketchtrack.sequences.edits.arena import Arena, DrawnZone, Scale
from sketchtrack.sequences.edits.intervals import END
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.edits.store import Edit

Index = Annotated[int, Field(ge=0, lt=END)]
MeasuredPoint = Literal["centre", "bottom"]


class Message(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class SourceChoice(Message):
    path: str = ""
    demo: str | None = None
    stream: str | None = None


class Place(Message):
    kind: Literal["place"]
    target: Index | None  # None adds one
    frame: Index
    box: tuple[float, float, float, float]

    def apply(self, project: Project) -> Edit:
        return project.place(self.target, self.frame, self.box)


class AtFrame(Message):
    kind: Literal["unkey", "extend", "split"]
    target: Index
    frame: Index

    def apply(self, project: Project) -> Edit:
        store = project.store
        edits = {"unkey": store.delete_keyframe, "extend": store.extend_back, "split": store.split}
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
    scale: Scale | None
    zones: tuple[DrawnZone, ...]

    def apply(self, project: Project) -> Edit:
        return project.store.set_arena(Arena(self.scale, self.zones))


class UndoOrRedo(Message):
    kind: Literal["undo", "redo"]

    def apply(self, project: Project) -> Edit:
        return project.store.undo() if self.kind == "undo" else project.store.redo()


class EditRequest(Message):
    edition: int  # the one that the page showed
    edit: Place | AtFrame | Absent | WithOther | Delete | Describe | SetArena | UndoOrRedo = Field(discriminator="kind")


LiveEdit = Annotated[Place | Delete | Describe, Field(discriminator="kind")]


class Tracking(Message):
    running: bool


class Position(Message):
    frame: Index


class ExportRequest(Message):
    kind: Literal["tracks", "mot", "otb", "cvat", "yolo", "coco", "measurements", "figure", "video"]
    every: int = 1
    validation: float = 0.0
    skip_lost: bool = False
    point: MeasuredPoint = "centre"
    figure: Literal["trajectory", "heatmap", "speed"] = "trajectory"
    figure_format: Literal["png", "pdf"] = "png"
    labels: bool = True
    trails: bool = True
    tags: bool = True
