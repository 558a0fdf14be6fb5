"""The routes of an open recording and of an open stream. Plain functions run in threads, so none holds up another."""

import json
import secrets
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from sketchtrack.cli.web.exports import Export
from sketchtrack.cli.web.measuring import measurements
from sketchtrack.cli.web.messages import EditRequest, ExportRequest, Index, LiveEdit, MeasuredPoint, Position, Tracking
from sketchtrack.cli.web.recording import OpenRecording
from sketchtrack.cli.web.sources import Sources
from sketchtrack.cli.web.stream import OpenStream

_MOST_BINS = 8192

recordings = APIRouter(prefix="/api/recordings/{name}")
streams = APIRouter(prefix="/api/streams/{name}")


async def _sources(request: Request) -> Sources:
    return request.app.state.sources


AllSources = Annotated[Sources, Depends(_sources)]


def _recording(sources: AllSources, name: str) -> OpenRecording:
    if not isinstance(found := sources.get(name), OpenRecording):
        raise HTTPException(404, "That recording is not open. Choose it again.")
    return found


def _stream(sources: AllSources, name: str) -> OpenStream:
    if not isinstance(found := sources.get(name), OpenStream):
        raise HTTPException(404, "That stream is not open. Choose it again.")
    return found


TheRecording = Annotated[OpenRecording, Depends(_recording)]
TheStream = Annotated[OpenStream, Depends(_stream)]
Reduction = Annotated[int, Query(ge=1, le=16)]


def _export(recording: TheRecording, number: int) -> Export:
    if (found := recording.exports.get(number)) is None:
        raise HTTPException(404, "That export is gone. Ask for it again.")
    return found


TheExport = Annotated[Export, Depends(_export)]


@recordings.get("")
def state(sources: AllSources, recording: TheRecording) -> JSONResponse:
    return JSONResponse(_state(sources, recording))


@recordings.post("/edits")
def edit(sources: AllSources, recording: TheRecording, request: EditRequest) -> JSONResponse:
    store = recording.project.store
    with store.lock:
        if request.edition != store.now.edition:
            raise HTTPException(409, "Another tab has just changed this work. It is shown now; make your edit again.")
        done = request.edit.apply(recording.project)
    outcome = {"name": done.name, "target": done.target, "frame": done.frame}
    return JSONResponse(outcome | {"state": _state(sources, recording)})


@recordings.post("/tracking")
def set_tracking(sources: AllSources, recording: TheRecording, request: Tracking) -> JSONResponse:
    retracker = recording.project.retracker
    (retracker.resume if request.running else retracker.stop)()
    return JSONResponse(_state(sources, recording))


@recordings.post("/position")
def set_position(recording: TheRecording, request: Position) -> None:
    recording.project.saver.frame = request.frame


@recordings.get("/frames/{frame}")
def picture(recording: TheRecording, frame: Index, reduction: Reduction = 1) -> Response:
    """Empty for a damaged frame."""
    jpeg, time = recording.picture(frame, reduction)
    return Response(jpeg, media_type="image/jpeg", headers={"Frame-Time": str(time)})


@recordings.get("/rows/{page}")
def rows(recording: TheRecording, page: Index) -> JSONResponse:
    return JSONResponse(recording.rows(page))


@recordings.get("/lanes")
def lanes(
    recording: TheRecording, start: Index, stop: Index, bins: Annotated[int, Query(ge=1, le=_MOST_BINS)]
) -> JSONResponse:
    return JSONResponse(recording.lanes(range(start, stop), bins))


@recordings.get("/inspections/{frame}")
def inspections(recording: TheRecording, frame: Index) -> JSONResponse:
    return JSONResponse(recording.inspector.at(frame))


@recordings.get("/measurements")
def measure(recording: TheRecording, point: MeasuredPoint = "centre") -> JSONResponse:
    return JSONResponse(measurements(recording.project, point))


@recordings.post("/exports")
def start_export(recording: TheRecording, request: ExportRequest) -> dict[str, int]:
    return {"number": recording.exports.start(request)}


@recordings.get("/exports/{number}")
def export_state(export: TheExport) -> dict[str, Any]:
    return {"share": export.share, "file": export.file and export.file.name, "fault": export.fault}


@recordings.post("/exports/{number}/stop")
def stop_export(export: TheExport) -> None:
    export.stop()


@recordings.get("/exports/{number}/file")
def download(export: TheExport) -> FileResponse:
    if export.file is None:
        raise HTTPException(409, "That export is not finished.")
    return FileResponse(export.file, filename=export.file.name)


@streams.get("")
def watch(
    stream: TheStream, after: int = -1, reduction: Reduction = 1, method: bool = False, hold: int | None = None
) -> Response:
    """The newest picture with its own boxes, as form data, which a browser takes apart by itself."""
    content, jpeg = stream.newest(after, reduction, method, hold)
    boundary = secrets.token_hex(16)
    parts = {'name="state"': json.dumps(content).encode(), 'name="picture"; filename="picture.jpg"': jpeg}
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {name}\r\n\r\n".encode() + part + b"\r\n"
        for name, part in parts.items()
    )
    return Response(body + f"--{boundary}--\r\n".encode(), media_type=f"multipart/form-data; boundary={boundary}")


@streams.post("/edits")
def edit_stream(stream: TheStream, edit: LiveEdit) -> None:
    stream.apply(edit)


def _state(sources: Sources, recording: OpenRecording) -> dict[str, Any]:
    return recording.state() | {"warnings": len(sources.warnings), "warning": "".join(sources.warnings[-1:])}
