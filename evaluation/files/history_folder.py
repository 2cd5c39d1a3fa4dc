"""The folder beside a file for what belongs to this machine alone, which git ignores."""

from pathlib import Path

KEPT_FOLDER = ".history"


def side_file(path: Path, ending: str) -> Path:
    """Where a note about this file is kept. Every link to the file leads to the same one."""
    target = path.resolve()
    return target.parent / KEPT_FOLDER / f"{target.name}.{ending}"


def make_room_for(side: Path) -> None:
    side.parent.mkdir(parents=True, exist_ok=True)
    ignore = side.with_name(".gitignore")
    if not ignore.exists():
        ignore.write_text("*\n", encoding="utf-8")
