"""Who may talk to the server: only its own page, on this machine, with the token."""

import re
import secrets

from fastapi.requests import HTTPConnection
from fastapi.responses import JSONResponse, PlainTextResponse, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 2**20

# Any port, since an SSH tunnel's may differ from the server's. Another name is a page that has rebound its DNS.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses a request before any of its body is read. Only the front end's own code needs no token."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(HTTPConnection(scope)) or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection) -> Response | None:
        path, headers = request.scope["path"], request.headers
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        has_token = secrets.compare_digest(request.query_params.get("token", "").encode(), self._token.encode())
        if not _OWN_HOST.fullmatch(host):
            status, why = 403, "This server answers only as 127.0.0.1 or localhost."
        elif headers.get("origin", f"http://{host}") != f"http://{host}":
            status, why = 403, "This server answers only its own page."
        elif not (has_token or path.startswith("/page/")):
            status, why = 403, "The token is missing or old. Open the whole address that `sketchtrack web` printed."
        elif "transfer-encoding" in headers or not length.isdecimal():
            status, why = 411, "A request must state its length."
        elif int(length[:20]) > MAX_REQUEST_BYTES:
            status, why = 413, f"The request is past the limit of {MAX_REQUEST_BYTES} bytes."
        else:
            return None
        return JSONResponse({"detail": why}, status) if path.startswith("/api/") else PlainTextResponse(why, status)
