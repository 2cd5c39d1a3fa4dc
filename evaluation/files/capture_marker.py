"""Marks a trace file that a capture set out to replace, in case the process dies before it has.

The marker names the file's content, so it lapses as soon as anything changes the file.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from evaluation.files.history_folder import make_room_for, side_file
from evaluation.files.text import file_digest, file_errors

_ENDING = "capturing"
_RESUMING, _AFRESH = "resuming", "afresh"


def unfinished_capture(path: Path) -> str | None:
    """Why this file cannot stand for the latest capture into it, if it cannot."""
    intent = _standing_intent(path)
    if intent is None:
        return None
    again = "evallab capture --resume" if intent == _RESUMING else "evallab capture"
    return (
        f"{path} is from before the latest capture, which died before it recorded a run, or is "
        "still on its first. See whether the agent ends the process, as os._exit or a segfault "
        f"does, and run: {again} (to use the old file instead, delete {_shown(path)})"
    )


class Marker:
    """`began` is set once the agent is run."""

    def __init__(self, path: Path) -> None:
        self.began = False
        self._path, self._file = path, side_file(path, _ENDING)
        self._found = _standing_intent(path)
        self._is_lifted = False
        self._digest = _digest(path)

    @property
    def is_outdated(self) -> bool:
        """A capture that was to replace the whole file died, so none of it is there to resume."""
        return self._found == _AFRESH

    def lift(self) -> None:
        """The file now stands for this capture."""
        self._write(None)
        self._is_lifted = True

    def set(self, *, resuming: bool) -> None:
        self._write(_RESUMING if resuming and not self.is_outdated else _AFRESH)

    def undo(self) -> None:
        """An earlier death stays on record."""
        self._write(self._found)

    def _write(self, intent: str | None) -> None:
        if self._is_lifted or not self._digest:
            return
        with file_errors(self._path, "write"):
            if intent:
                make_room_for(self._file)
                self._file.write_text(f"{intent} {self._digest}\n", encoding="utf-8")
            else:
                self._file.unlink(missing_ok=True)


@contextmanager
def marked(path: Path, *, resuming: bool) -> Iterator[Marker]:
    """A refusal, or Ctrl-C, leaves things as they were found."""
    marker, ran_unrecorded = Marker(path), False
    try:
        marker.set(resuming=resuming)
        yield marker
    except Exception:
        ran_unrecorded = marker.began
        raise
    finally:
        if not ran_unrecorded:
            marker.undo()


def _shown(path: Path) -> Path:
    marker = side_file(path, _ENDING)
    return marker.relative_to(Path.cwd()) if marker.is_relative_to(Path.cwd()) else marker


def _standing_intent(path: Path) -> str | None:
    try:
        intent, _, digest = side_file(path, _ENDING).read_text("utf-8", "replace").partition(" ")
    except OSError:
        return None
    return intent if digest.strip() == _digest(path) else None


def _digest(path: Path) -> str | None:
    with file_errors(path):
        return file_digest(path) if path.is_file() else None
