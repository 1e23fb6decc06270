"""The web server: on this machine only, for the person who was given its address. No request names a file."""

import os
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import uvicorn
from fastapi import APIRouter, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, PlainTextResponse
from pydantic import BaseModel, Field

from freddie_core.catalogue import Span, Stay
from freddie_core.clock import LATEST
from freddie_core.errors import FreddieError, InputError, first_line
from freddie_core.result import printable
from freddie_core.reviewing import exchange
from freddie_core.reviewing.editing import AnyAction
from freddie_core.reviewing.open_review import Outdated, Visit
from freddie_core.reviewing.session import Session
from freddie_core.spelling import option

PAGE = Path(__file__).with_name("page")
# Not from `mimetypes`, which on Windows takes whatever the registry says.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_ADDRESS = "127.0.0.1"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_LARGEST_BODY = 2**16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
Handler = Callable[[Request], Awaitable[Response]]
_Time = Annotated[float, Field(ge=0, le=LATEST)]


class _Decision(BaseModel):
    tab: Visit
    action: AnyAction


class _View(BaseModel):
    start: _Time
    stop: _Time
    bins: int = Field(ge=1, le=20_000)


class _Export(BaseModel):
    what: Literal["csv", "amda", "passages"]
    confirmed_only: bool = False


def listen(port: int | None) -> socket.socket:
    """Comes before the long reading, so that a port in use is found at once. Requests wait until they are served."""
    try:
        return socket.create_server((_ADDRESS, port or 0))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else first_line(error)
        raise InputError(f"{option('port', port)}: {cause}; choose another, or name none") from error


class Server:
    def __init__(self, session: Session, listener: socket.socket) -> None:
        token = secrets.token_hex(16)
        self.url = f"http://{_ADDRESS}:{listener.getsockname()[1]}/{token}/"
        # Without this an answer's second packet waits 40 ms; asyncio sets it only on sockets that it made itself.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        config = uvicorn.Config(
            _app(session, token),
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], name="freddie review", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    def open_in_browser(self) -> None:
        """Not where there is no screen: a text browser would take over the terminal."""
        if sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}:
            threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()


def _app(session: Session, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_guard(token))
    app.exception_handler(FreddieError)(_refusal)
    app.exception_handler(RequestValidationError)(_faulty_request)
    for routes in (_deciding(session), _seeing(session)):
        app.include_router(routes, prefix=f"/{token}")
    return app


def _deciding(session: Session) -> APIRouter:
    routes, review = APIRouter(prefix="/api"), session.review

    @routes.post("/look")
    def look(visit: Visit) -> Response:
        return Response(session.state(visit).as_json(), media_type="application/json")

    @routes.post("/decide")
    def decide(decision: _Decision) -> Response:
        return Response(session.act(decision.tab, decision.action).as_json(), media_type="application/json")

    @routes.post("/leave")
    def leave(visit: Visit) -> None:
        review.leave(visit)

    @routes.post("/export")
    def export(wanted: _Export) -> Response:
        ending = {"csv": ".csv", "amda": ".xml", "passages": "-passages.csv"}[wanted.what]
        path = review.folder / f"{'confirmed' if wanted.confirmed_only else 'reviewed'}{ending}"
        write = exchange.export_passages if wanted.what == "passages" else exchange.export
        write(review, path, wanted.confirmed_only)
        return FileResponse(path, filename=path.name)

    @routes.post("/finish")
    def finish() -> list[str]:
        # Here, and not only as the server stops, so that the page hears of a failure.
        words = session.finish()
        session.ended.set()
        return words

    return routes


def _seeing(session: Session) -> APIRouter:
    routes, review, setting = APIRouter(), session.review, session.setting
    files = {path.relative_to(PAGE).as_posix(): path for path in PAGE.rglob("*") if path.suffix in _TYPES}

    @routes.get("/api/curves/{kind}")
    def curves(kind: Literal["field", "plasma", "probabilities"], view: Annotated[_View, Query()]) -> Response:
        widest = setting.widest_probabilities if kind == "probabilities" else setting.widest_field
        if not 0 < view.stop - view.start <= widest:
            raise InputError(f"a view may span up to {widest:,.0f} seconds")
        if kind == "probabilities":
            rows = review.probabilities.curves(view.start, view.stop, view.bins)
        else:
            rows = review.track.curves(kind, view.start, view.stop, view.bins)
        return Response(rows.tobytes(), media_type="application/octet-stream")

    @routes.get("/api/labels")
    def labels(start: _Time, stop: _Time) -> list[Stay]:
        with review.lock:
            return review.lineup.vouched_stays(int(start), int(stop) + 1)

    @routes.get("/api/orbit")
    def orbit(time: _Time) -> Span:
        return review.track.orbit_around(time)

    @routes.get("/{name:path}")
    def page(name: str) -> Response:
        if not (path := files.get(name or "index.html")):
            raise HTTPException(404)
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix])

    return routes


def _refusal(request: Request, error: Exception) -> Response:
    status = 409 if isinstance(error, Outdated) else 400 if isinstance(error, InputError) else 507
    return JSONResponse({"error": printable(str(error))}, status)


def _faulty_request(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return JSONResponse({"error": printable(f"{fault['loc'][-1]}: {fault['msg']}")}, 400)


def _guard(token: str) -> Callable[[Request, Handler], Awaitable[Response]]:
    async def checked(request: Request, handle: Handler) -> Response:
        fault = _fault_of(request, token)
        response = PlainTextResponse(fault, 403) if fault else await handle(request)
        response.headers.update(_HEADERS)
        return response

    return checked


def _fault_of(request: Request, token: str) -> str | None:
    host = request.headers.get("host", "")
    # Any port, since an SSH tunnel may have another at its near end.
    if _name_in(host) not in _LOOPBACK:
        return "freddie answers only at 127.0.0.1 and localhost."
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        return "freddie answers only its own page."
    given = request.scope["path"].removeprefix("/").partition("/")[0]
    if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
        return "Open the whole address that freddie printed. It changes each time that a review is started."
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > _LARGEST_BODY:
        return "That request is too large."
    return None


def _name_in(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
