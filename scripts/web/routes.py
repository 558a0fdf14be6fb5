"""The routes of an open recording and of an open stream. Plain functions run in threads, so none holds up another."""

import json
import secrets
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from sketchtrack.cli.web.jobs import assists
from sketchtrack.cli.web.jobs.exports import make_download
from sketchtrack.cli.web.measuring import measurements
from sketchtrack.cli.web.messages import AnimalsRequest, EditRequest, ExportRequest, Index, Position, RefineRequest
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


@recordings.get("")
def state(recording: TheRecording) -> JSONResponse:
    return JSONResponse(recording.state())


@recordings.post("/edits")
def edit(recording: TheRecording, request: EditRequest) -> JSONResponse:
    return JSONResponse({"outcomes": recording.take(request), "state": recording.state()})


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
    return JSONResponse({"start": start, "stop": stop, "lanes": recording.lanes(range(start, stop), bins)})


@recordings.get("/doubts")
def doubts(recording: TheRecording) -> JSONResponse:
    return JSONResponse(recording.doubts())


@recordings.get("/outlines/{frame}")
def outlines(recording: TheRecording, frame: Index) -> JSONResponse:
    return JSONResponse({"frame": frame, "outlines": recording.outlines(frame)})


@recordings.get("/inspections/{frame}")
def inspections(recording: TheRecording, frame: Index) -> JSONResponse:
    return JSONResponse({"frame": frame, "inspections": recording.inspector.at(frame)})


@recordings.get("/measurements")
def measure(recording: TheRecording) -> JSONResponse:
    return JSONResponse(measurements(recording.project))


@recordings.get("/objects/{frame}")
def object_at(recording: TheRecording, frame: Index, x: float, y: float) -> JSONResponse:
    return JSONResponse({"box": assists.box_under(recording.project, frame, (x, y))})


@recordings.get("/animals")
def suggest_animals(recording: TheRecording) -> JSONResponse:
    return JSONResponse({"count": recording.suggestion.count()})


@recordings.post("/animals")
def find_animals(recording: TheRecording, request: AnimalsRequest) -> JSONResponse:
    recording.jobs.start("Finding animals", request.mark, partial(assists.find_animals, recording.project, request))
    return state(recording)


@recordings.post("/refinements")
def refine(recording: TheRecording, request: RefineRequest) -> JSONResponse:
    recording.jobs.start("Refining", request.mark, partial(assists.refine_boxes, recording.project, request))
    return state(recording)


@recordings.post("/exports")
def export(recording: TheRecording, request: ExportRequest) -> JSONResponse:
    recording.jobs.start("Exporting", request.mark, partial(make_download, recording.project, request))
    return state(recording)


@recordings.post("/job/stop")
def stop_job(recording: TheRecording) -> JSONResponse:
    if job := recording.jobs.latest:
        job.stop()
    return state(recording)


@recordings.get("/job/{number}/file")
def download(recording: TheRecording, number: int) -> FileResponse:
    if not ((job := recording.jobs.latest) and job.number == number and (file := job.result.file)):
        raise HTTPException(404, "That export is gone. Ask for it again.")
    return FileResponse(file, filename=file.name)


@streams.get("")
def watch(
    stream: TheStream,
    tab: Annotated[str, Query(max_length=100)] = "",
    after: int = -1,
    reduction: Reduction = 1,
    method: bool = False,
    hold: int | None = None,
) -> Response:
    """The newest picture with its own boxes, as form data, which a browser takes apart by itself."""
    content, jpeg = stream.newest(tab, after, reduction, method, hold)
    boundary = secrets.token_hex(16)
    parts = {'name="state"': json.dumps(content).encode(), 'name="picture"; filename="picture.jpg"': jpeg}
    body = b"".join(
        f"--{boundary}\r\nContent-Disposition: form-data; {name}\r\n\r\n".encode() + part + b"\r\n"
        for name, part in parts.items()
    )
    return Response(body + f"--{boundary}--\r\n".encode(), media_type=f"multipart/form-data; boundary={boundary}")


@streams.post("/edits")
def edit_stream(stream: TheStream, request: EditRequest) -> JSONResponse:
    return JSONResponse({"outcomes": stream.take(request), "edition": stream.edition})
