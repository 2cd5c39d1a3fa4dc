"""Single key presses from the terminal, or characters from whatever stands in for it."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

END_OF_INPUT = ("", "\x04")


@contextmanager
def key_by_key(on: bool = True) -> Iterator[None]:
    """Held for a whole sitting: switching for each key would drop those that are typed ahead."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield
        return
    import termios

    before, mode = termios.tcgetattr(sys.stdin), termios.tcgetattr(sys.stdin)
    by_line = termios.ICANON | termios.ECHO
    mode[3] = mode[3] & ~by_line if on else mode[3] | by_line
    mode[6][termios.VMIN], mode[6][termios.VTIME] = 1, 0
    termios.tcsetattr(sys.stdin, termios.TCSANOW, mode)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSANOW, before)


def read_key() -> str:
    return click.getchar() if sys.platform == "win32" and sys.stdin.isatty() else sys.stdin.read(1)


def read_line() -> str:
    with key_by_key(on=False):
        return sys.stdin.readline().strip()
