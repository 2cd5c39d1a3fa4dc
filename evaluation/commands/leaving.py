"""Ends the process though an agent has left threads running, which Python would wait for."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from evaluation.commands.base import EXIT_INTERRUPTED, EXIT_UNUSABLE

_GRACE_S = 2


@contextmanager
def leaving_threads_behind() -> Iterator[threading.Event]:
    """For a block that ends the command. It sets the event if a run was left hanging."""
    before, abandoning, code = set(threading.enumerate()), threading.Event(), EXIT_UNUSABLE
    try:
        yield abandoning
    except SystemExit as ending:
        code = int(ending.code or 0)
        raise
    except KeyboardInterrupt:
        code = EXIT_INTERRUPTED
        raise
    finally:
        left = [one for one in threading.enumerate() if not one.daemon and one not in before]
        owns_the_process = sys.stdout is sys.__stdout__
        regardless = abandoning.is_set() or code == EXIT_INTERRUPTED
        if (left or regardless) and owns_the_process:
            timer = threading.Timer(_GRACE_S, _exit_despite, [left, code, regardless])
            timer.daemon = True
            timer.start()


def _exit_despite(threads: list[threading.Thread], code: int, regardless: bool) -> None:
    """An idle pool ends by itself, and then exit handlers may take as long as they need."""
    if regardless or any(thread.is_alive() for thread in threads):
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(code)
