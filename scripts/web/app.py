"""The application: the page, the choice of a source, and errors as sentences."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from sketchtrack.cli.web import routes
from sketchtrack.cli.web.folder import DEMOS
from sketchtrack.cli.web.guard import Guard
from sketchtrack.cli.web.messages import SourceChoice
from sketchtrack.cli.web.routes import AllSources
from sketchtrack.cli.web.sources import Sources, checked_stream
from sketchtrack.cli.web.wording import in_page_words

_PAGE = Path(__file__).parent / "page"

_router = APIRouter()


def build_app(sources: Sources, token: str) -> Guard:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise, and modules are then refused
    app = FastAPI(openapi_url=None)
    app.state.sources = sources
    for router in (_router, routes.recordings, routes.streams):
        app.include_router(router)
    app.mount("/page", StaticFiles(directory=_PAGE))
    for kind in (ValueError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return Guard(app, token)


@_router.get("/")
def page() -> FileResponse:
    return FileResponse(_PAGE / "index.html")


@_router.get("/api/files")
def list_files(sources: AllSources, path: str = "") -> dict[str, Any]:
    return sources.folder.listing(path) | {"demos": {name: demo.about for name, demo in DEMOS.items()}}


@_router.get("/api/model")
def model() -> dict[str, str | None]:
    """What refining lacks: an extra to install, or else a model to download."""
    from sketchtrack.refining.model import download_notice, missing_extra

    missing = missing_extra()
    return {"missing": missing, "download": None if missing else download_notice()}


@_router.get("/api/sources")
def first_source(sources: AllSources) -> dict[str, str | None]:
    return {"first": sources.first}


@_router.post("/api/sources")
def add_source(sources: AllSources, choice: SourceChoice) -> dict[str, str]:
    if choice.stream is not None:
        return {"id": sources.add(checked_stream(choice.stream))}
    path = sources.folder.demo(choice.demo) if choice.demo else sources.folder.source(choice.path)
    return {"id": sources.add(path)}


def _refuse(_: Request, fault: Exception) -> JSONResponse:
    if isinstance(fault, RequestValidationError):
        first = fault.errors()[0]
        why = f"{'.'.join(map(str, first['loc']))[:100]}: {first['msg'][:200]}"
    else:
        why = in_page_words(fault)
    return JSONResponse({"detail": why.encode(errors="replace").decode()}, 400)
