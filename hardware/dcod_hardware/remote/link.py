"""The client's connection to a server. It is made again by the first request after it was lost."""

import asyncio
import concurrent.futures
import threading
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import aiohttp
from yarl import URL

from dcod_hardware.cameras.settings import RemoteSettings
from dcod_hardware.protocols import DeviceError
from dcod_hardware.remote import messages
from dcod_hardware.remote.messages import Description, Refusal
from dcod_hardware.stages import LimitError, MoveStopped

_CONNECT_S = 5.0
_GREETING_S = 90.0  # the server may have to open its devices, and home its stage, first
_ERRORS = {"limit": LimitError, "stopped": MoveStopped, "device": DeviceError}

T = TypeVar("T")


class Link:
    """Any thread may call any method. A lost server fails every request under way within seconds."""

    def __init__(self, settings: RemoteSettings) -> None:
        self.lit = False  # what this client last asked of the light
        self._settings = settings
        self._name = f"{settings.host}:{settings.port}"
        self._session: aiohttp.ClientSession | None = None
        self._connection: tuple[Description, asyncio.Task[None]] | None = None
        self._connecting = asyncio.Lock()
        self._open, self._open_lock = True, threading.Lock()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="link", daemon=True)
        self._thread.start()

    def describe(self) -> Description:
        return self.result(self._submit(self._connect()))[0]

    def ask(self, action: str, message: object, reply: type[T]) -> T:
        return self.result(self.begin(action, message, reply))

    def begin(self, action: str, message: object, reply: type[T]) -> concurrent.futures.Future[T]:
        return self._submit(self._ask(action, message, reply))

    def result(self, request: concurrent.futures.Future[T]) -> T:
        try:
            return request.result()
        except concurrent.futures.CancelledError:
            raise DeviceError(f"The connection to {self._name} has been closed.") from None
        except aiohttp.ClientResponseError as error:
            raise DeviceError(self._explain_status(error.status)) from error
        except (aiohttp.ClientError, OSError) as error:
            raise DeviceError(
                f"The server at {self._name} does not answer: check its power and network, that dcod serve "
                "runs there, and that its --host lets other computers in."
            ) from error
        except messages.MalformedError as error:
            raise DeviceError(f"The answer from {self._name} cannot be read ({error}).") from error

    def close(self) -> None:
        with self._open_lock:
            if not self._open:
                return
            self._open = False
        asyncio.run_coroutine_threadsafe(self._shut_down(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _submit(self, coroutine: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        with self._open_lock:
            if self._open:
                return asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        coroutine.close()
        raise DeviceError(f"The connection to {self._name} has been closed.")

    def _explain_status(self, status: int) -> str:
        if status == 401:
            return f"The server at {self._name} refuses this token: copy the one that dcod serve prints."
        return (
            f"{self._name} answers with HTTP status {status}: check the port, and that both computers "
            "have the same version of dcod."
        )

    # The rest runs on the link's event loop.

    def _url(self, action: str) -> URL:
        host, port = self._settings.host, self._settings.port
        return URL.build(scheme="http", host=host, port=port, path=f"/v{messages.VERSION}/{action}")

    async def _connect(self) -> tuple[Description, asyncio.Task[None]]:
        """The server's greeting, and a task that ends when the server is lost."""
        self._session = self._session or aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {self._settings.token}"},
            timeout=aiohttp.ClientTimeout(connect=_CONNECT_S),
            auto_decompress=False,
        )
        async with self._connecting:
            if self._connection is None or self._connection[1].done():
                async with asyncio.timeout(_CONNECT_S):
                    socket = await self._session.ws_connect(
                        self._url("connect"), heartbeat=messages.HEARTBEAT_S
                    )
                try:
                    self._connection = await _greeting(socket), asyncio.create_task(_until_closed(socket))
                except BaseException:
                    await _close(socket)
                    raise
            return self._connection

    async def _ask(self, action: str, message: object, reply: type[T]) -> T:
        description, connected = await self._connect()
        answer = asyncio.create_task(self._post(action, description.client, message))
        try:
            await asyncio.wait([answer, connected], return_when=asyncio.FIRST_COMPLETED)
            if not answer.done():
                raise ConnectionError
            return messages.decode(answer.result(), reply)
        finally:
            answer.cancel()

    async def _post(self, action: str, client: str, message: object) -> bytes:
        assert self._session
        body, headers = messages.encode(message), {messages.CLIENT_HEADER: client}
        async with self._session.post(
            self._url(action), data=body, headers=headers, allow_redirects=False
        ) as response:
            if response.status != 409:
                response.raise_for_status()
            if not 0 < (response.content_length or 0) <= messages.MAX_REPLY_BYTES:
                raise messages.MalformedError("it is empty or too large")
            content = await response.read()
        if response.status == 409:
            refusal = messages.decode(content, Refusal)
            raise _ERRORS[refusal.kind](refusal.text)
        return content

    async def _shut_down(self) -> None:
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._session:
            await self._session.close()


async def _greeting(socket: aiohttp.ClientWebSocketResponse) -> Description:
    async with asyncio.timeout(_GREETING_S):
        message = await socket.receive()
    if message.type != aiohttp.WSMsgType.BINARY:
        raise ConnectionError
    greeting: Description | Refusal = messages.decode(message.data, Description | Refusal)  # type: ignore[arg-type]
    if isinstance(greeting, Refusal):
        raise DeviceError(greeting.text)
    return greeting


async def _until_closed(socket: aiohttp.ClientWebSocketResponse) -> None:
    try:
        await socket.receive()
    finally:
        await _close(socket)


async def _close(socket: aiohttp.ClientWebSocketResponse) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(0.5):  # a lost server never returns the farewell
            await socket.close()
