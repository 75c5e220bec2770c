"""Offers a rig over HTTP. A client holds a WebSocket open for as long as it is there."""

import asyncio
import os
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from dcod_core.errors import DcodError, InputError
from dcod_core.files.atomic import make_folder, write_bytes
from dcod_hardware.profiles import Profile
from dcod_hardware.remote import messages
from dcod_hardware.remote.host import Host
from dcod_hardware.remote.messages import decode, encode
from dcod_hardware.stages import LimitError, MoveStopped

_TOKEN_BYTES = 16


def read_token(path: Path) -> str:
    """Makes the token on first use. It is kept, so that clients can reconnect after a restart."""
    if not path.exists():
        make_folder(path.parent)
        mask = os.umask(0o077)
        try:
            write_bytes(path, secrets.token_hex(_TOKEN_BYTES).encode() + b"\n")
        finally:
            os.umask(mask)
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(1024).strip()
    except OSError as error:
        raise InputError(f"The token file {path} cannot be read: {error.strerror}.") from error
    if not re.fullmatch(r"[!-~]{16,256}", token):
        raise InputError(
            f"{path} does not hold a token of 16 or more characters: delete it to get a new one."
        )
    return token


def serve(profile: Profile, token: str, host: str, port: int, ready: Callable[[int], None]) -> None:
    """Runs until the process is told to end. `ready` is given the port once it is listening."""
    if profile.stage and profile.stage.driver == "manual":
        raise InputError("Nobody is at the server to move a manual stage: put it in the client's profile.")
    asyncio.run(_serve(profile, token, host, port, ready))


async def _serve(profile: Profile, token: str, address: str, port: int, ready: Callable[[int], None]) -> None:
    host = Host(profile)
    runner = web.AppRunner(_application(host, token), access_log=None, shutdown_timeout=1)
    try:
        host.open()
        await runner.setup()
        try:
            await web.TCPSite(runner, address, port).start()
        except (OSError, UnicodeError) as error:
            raise InputError(f"The server cannot listen on {address}, port {port}: {error}.") from error
        ready(runner.addresses[0][1])
        await asyncio.Event().wait()
    finally:
        host.close()
        await runner.cleanup()


def _application(host: Host, token: str) -> web.Application:
    @web.middleware
    async def check_token(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {token}".encode()):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
        return await handler(request)

    async def connect(request: web.Request) -> web.StreamResponse:
        socket = web.WebSocketResponse(
            heartbeat=messages.HEARTBEAT_S, max_msg_size=messages.MAX_REQUEST_BYTES
        )
        await socket.prepare(request)
        # Pings are answered only while the socket is being read, and opening the devices takes a while.
        gone = asyncio.ensure_future(socket.receive())
        try:
            description = await host.admit()
        except DcodError as error:
            await socket.send_bytes(encode(_refusal(error)))
            await gone
            return socket
        try:
            with suppress(ConnectionError):
                await socket.send_bytes(encode(description))
            await gone
        finally:
            await host.release(description.client)
        return socket

    async def capture(client: str, body: bytes) -> object:
        return messages.ExactFrame.of(await host.capture(decode(body, messages.CaptureRequest)))

    async def preview(client: str, body: bytes) -> object:
        newest = await host.preview(decode(body, messages.PreviewRequest))
        reply = await asyncio.to_thread(messages.PreviewReply.of, newest) if newest else None
        return messages.PreviewAnswer(reply)

    async def position(client: str, body: bytes) -> object:
        return messages.StagePosition(await host.position_um())

    async def move(client: str, body: bytes) -> None:
        await host.move(client, decode(body, messages.StagePosition).position_um)

    async def stop(client: str, body: bytes) -> None:
        host.stop()

    async def light(client: str, body: bytes) -> None:
        await host.switch(client, decode(body, messages.LightRequest).on)

    application = web.Application(middlewares=[check_token], client_max_size=messages.MAX_REQUEST_BYTES)
    application.router.add_get(f"/v{messages.VERSION}/connect", connect)
    for action in (capture, preview, position, move, stop, light):
        application.router.add_post(f"/v{messages.VERSION}/{action.__name__}", _handler(host, action))
    return application


def _handler(host: Host, action: Callable[[str, bytes], Awaitable[object]]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        client, body = request.headers.get(messages.CLIENT_HEADER, ""), await request.read()
        try:
            host.check_connected(client)
            return web.Response(body=encode(await action(client, body)))
        except DcodError as error:
            return web.Response(status=409, body=encode(_refusal(error)))
        except messages.MalformedError as error:
            raise web.HTTPBadRequest(text=str(error)) from error

    return handle


def _refusal(error: DcodError) -> messages.Refusal:
    if isinstance(error, MoveStopped):
        return messages.Refusal("stopped", str(error))
    return messages.Refusal("limit" if isinstance(error, LimitError) else "device", str(error))
