"""Runs the proxy, alone or for as long as one client runs."""

import asyncio
import logging
import os
import socket
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from aiohttp import web

from cavefilter.base import places
from cavefilter.model.exchange import LOOPBACK
from cavefilter.proxy.apis import Api
from cavefilter.proxy.compact import Options
from cavefilter.proxy.decisions import Unreadable
from cavefilter.proxy.editor import Editor
from cavefilter.proxy.relay import HEADER_BYTES, Relay
from cavefilter.proxy.upstream import Upstream
from cavefilter.wrapper import process, windows

_WORKERS = 4
# How long answers that are under way may go on once the proxy is told to stop.
_GRACE_SECONDS = 2
_WARNINGS_KEPT = 50
_TICK_SECONDS = 0.1


class CannotStart(Exception):
    pass


class Service:
    """A loopback socket, an event loop in a thread and the engine's workers, for a `with` block."""

    def __init__(
        self, port: int, api: Api, upstream: Upstream, options: Options, warn: Callable[[str], None]
    ) -> None:
        self.upstream = upstream
        # How many requests it served; known once it has stopped.
        self.requests = 0
        self._warn = warn
        self._warned: set[str] = set()
        self._editor = Editor(places.data_dir(), api, options, self._warn_once)
        try:
            self._editor.decisions.load([b""])
            self._socket = socket.create_server((LOOPBACK, port))
        except Unreadable as error:
            raise CannotStart(str(error)) from None
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise CannotStart(f"cannot listen on port {port}: {cause}") from None
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}{api.base_path}"
        self._stop: Future[None] = Future()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        # The socket already listens, so a request that comes early only waits.
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set_result(None)
        self._thread.join()
        self._editor.close()

    def run_client(self, argv: list[str], variables: dict[str, str]) -> int:
        """Serve for as long as a client runs. It keeps the terminal and gets our signals.

        Returns its exit status, or minus the signal that ended it. Raises CannotRun.
        """
        if sys.platform == "win32":
            with self:
                return windows.replace(argv, variables)
        # It comes first, so that our threads inherit the signal mask that it sets.
        client = process.Child(argv, variables, {})
        with self:
            # A full-screen client reads Ctrl-Z itself and stops, while the shell waits for us.
            while (status := client.poll(follows_stops=os.isatty(0))) is None:
                client.wait(_TICK_SECONDS)
        return status

    def _run(self) -> None:
        with self._socket, ThreadPoolExecutor(_WORKERS) as workers:
            asyncio.run(self._serve(workers))

    async def _serve(self, workers: ThreadPoolExecutor) -> None:
        relay = Relay(self.upstream, self._editor, workers, self._warn_once)
        server = web.Server(
            relay.handle,
            handler_cancellation=True,
            auto_decompress=False,
            max_field_size=HEADER_BYTES,
            access_log=None,
            logger=_FaultLog(self._warn_once),
        )
        runner = web.ServerRunner(server, shutdown_timeout=_GRACE_SECONDS)
        await runner.setup()
        try:
            await web.SockSite(runner, self._socket).start()
            await asyncio.wrap_future(self._stop)
        finally:
            await runner.cleanup()
            await relay.close()
            self.requests = relay.requests

    def _warn_once(self, message: str) -> None:
        if message not in self._warned and len(self._warned) < _WARNINGS_KEPT:
            self._warned.add(message)
            self._warn(message)


class _FaultLog(logging.Logger):
    """Reports only the kind of a fault: aiohttp quotes a malformed header, which may be the key."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        super().__init__(__name__, logging.ERROR)
        self._warn = warn

    def handle(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        self._warn(f"a request failed in the proxy: {type(error).__name__}")
