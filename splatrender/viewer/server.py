"""Serve the page on loopback, and carry its requests to a `Preview` over one WebSocket.

The page's own files hold nothing private. All else goes through the socket, which needs the token from the
printed address (against other users of this machine) and the page's own origin (against other web pages).
"""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from importlib.resources import files
from pathlib import PurePath

from aiohttp import WSMsgType, web

from splatrender.errors import SplatError
from splatrender.viewer.preview import Preview, Reply

LOOPBACK = "127.0.0.1"
LOCAL_NAMES = (LOOPBACK, "localhost", "::1")
DEFAULT_PORT = 8765
MAX_REQUEST_BYTES = 16 << 20
REPLACED = 4000  # the close code that tells a tab that a newer one has taken over
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@asynccontextmanager
async def serving(preview: Preview, port: int | None = None) -> AsyncIterator[str]:
    """Serve while the block runs, and give the address to open. With no `port`, any free one will do."""
    with ThreadPoolExecutor(1, "preview") as worker:
        connection = _Connection(preview, worker)
        app = web.Application(middlewares=[_local_only])
        app.add_routes([web.get("/socket", connection.accept), web.get("/{name:[a-z.]*}", _page_file)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            await _listen(runner, port)
            yield f"http://{LOOPBACK}:{runner.addresses[0][1]}/#{connection.token}"
        finally:
            await runner.cleanup()


async def _listen(runner: web.AppRunner, port: int | None) -> None:
    try:
        await web.TCPSite(runner, LOOPBACK, DEFAULT_PORT if port is None else port).start()
    except OSError:
        if port is not None:
            raise SplatError(f"port {port} is in use or not allowed; choose another `port`") from None
        await _listen(runner, 0)


@web.middleware
async def _local_only(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    """Another site can point its own name at this machine. Any port will do, since a tunnel changes it."""
    with suppress(ValueError):
        if request.url.host in LOCAL_NAMES:
            return await handler(request)
    raise web.HTTPForbidden(text="Open the address that splatrender printed.")


async def _page_file(request: web.Request) -> web.Response:
    name = request.match_info["name"] or "index.html"
    file, kind = files("splatrender.viewer") / "page" / name, TYPES.get(PurePath(name).suffix)
    if not (kind and file.is_file()):
        raise web.HTTPNotFound
    return web.Response(body=file.read_bytes(), content_type=kind, charset="utf-8", headers=HEADERS)


class _Connection:
    """The socket of the newest tab. Each request gets one reply, in order."""

    def __init__(self, preview: Preview, worker: ThreadPoolExecutor) -> None:
        self.token = secrets.token_urlsafe(16)
        self._preview, self._worker = preview, worker
        self._socket: web.WebSocketResponse | None = None

    async def accept(self, request: web.Request) -> web.WebSocketResponse:
        own_origin = request.headers.get("Origin") == f"http://{request.host}"
        if not (
            own_origin
            and secrets.compare_digest(request.query.get("token", "").encode(), self.token.encode())
        ):
            raise web.HTTPForbidden(text="Open the address that splatrender printed.")
        socket = web.WebSocketResponse(compress=False, max_msg_size=MAX_REQUEST_BYTES)
        await socket.prepare(request)
        older, self._socket = self._socket, socket
        if older is not None:
            await older.close(code=REPLACED)
        with suppress(ConnectionError):
            async for message in socket:
                if message.type == WSMsgType.TEXT:
                    reply = await asyncio.wrap_future(self._worker.submit(self._answer, message.data))
                    await socket.send_bytes(_packed(reply))
        return socket

    def _answer(self, text: str) -> Reply:
        try:
            name, fields = json.loads(text)
            if name not in Preview.REQUESTS:
                raise ValueError(name)
            return getattr(self._preview, name)(**fields)
        except SplatError as error:
            return {"error": str(error)}
        except (ValueError, TypeError) as error:
            return {"error": f"the page sent a request that cannot be read ({error}); reload it"}


def _packed(reply: Reply) -> bytes:
    """A line of JSON, and then the picture if there is one."""
    picture = reply.pop("picture", b"")
    return json.dumps(reply).encode() + b"\n" + picture
