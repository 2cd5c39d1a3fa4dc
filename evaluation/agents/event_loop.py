"""Runs async agents on one lasting event loop, since their clients are bound to the first."""

import asyncio
import threading
from collections.abc import Awaitable
from typing import Any, TypeVar

T = TypeVar("T")


class BackgroundLoop:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()
        self._overdue: set[threading.Event] = set()

    def wait_for(self, work: Awaitable[T], seconds: float, cancelled: threading.Event) -> T:
        """Run `work` to its end from another thread, or cancel it after `seconds`."""

        async def outcome() -> tuple[Any, BaseException | None]:
            try:
                return await work, None
            except (SystemExit, KeyboardInterrupt) as error:  # These would stop the loop itself.
                return None, error

        future = asyncio.run_coroutine_threadsafe(outcome(), self._working_loop())
        self._overdue.add(cancelled)
        try:
            result, error = future.result(seconds)
        finally:
            future.cancel()
            if not cancelled.is_set():
                self._overdue.discard(cancelled)
        if error:
            raise error
        return result  # type: ignore[no-any-return]

    def _working_loop(self) -> asyncio.AbstractEventLoop:
        with self._lock:
            overdue = {event for event in self._overdue.copy() if event.is_set()}
            self._overdue -= overdue
            # A run that timed out in blocking code would hold up every later run too.
            if self._loop is None or (overdue and not _responds(self._loop)):
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, daemon=True).start()
            return self._loop


def _responds(loop: asyncio.AbstractEventLoop) -> bool:
    answered = threading.Event()
    loop.call_soon_threadsafe(answered.set)
    return answered.wait(0.1)
