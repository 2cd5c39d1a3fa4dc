"""Has git fold trace files in reviews, show them readably in diffs, and never blend them."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from evaluation.gate.accepted_file import accepted_beside

ATTRIBUTES = ".gitattributes"

_HEADING = "# Agent Eval Lab writes these files. After a merge conflict, make them anew.\n"
# A merge by lines could blend two captures into a run that never happened.
_TRACES = "linguist-generated -text diff=evallab merge=binary"


def attribute_files(folder: Path, traces: str, baseline: str) -> dict[str, str]:
    """By name, the files to write. Where the project has its own, ours stand beside the traces."""
    rules = {traces: _TRACES, baseline: _TRACES, str(accepted_beside(baseline)): "merge=binary"}
    root = folder / ATTRIBUTES
    is_free = not root.exists() or b"diff=evallab" in root.read_bytes()
    files: dict[str, str] = {}
    for name, attributes in rules.items():
        path = Path(os.path.relpath(folder / name, folder))
        if ".." not in path.parts:
            home = Path() if is_free else path.parent
            file = (home / ATTRIBUTES).as_posix()
            rule = f"{_pattern(path.relative_to(home))} {attributes}\n"
            files[file] = files.get(file, _HEADING) + rule
    return files


def set_up_diff(folder: Path) -> bool:
    """Git keeps this setting in each clone, and never takes it from a repository's files."""
    # With -P, a project's own `evaluation` package is not taken for ours.
    show = [Path(sys.executable).as_posix(), "-P", "-m", "evaluation", "show", "--for-git"]
    return _git(folder, "config", "--local", "diff.evallab.textconv", shlex.join(show)) is not None


def origin_of(clone: Path) -> str | None:
    """A clone's remote and commit, as pip takes them."""
    if not (clone / ".git").exists():
        return None
    url, commit = _git(clone, "remote", "get-url", "origin"), _git(clone, "rev-parse", "HEAD")
    return f"git+{url}@{commit}" if url and commit else None


def _git(folder: Path, *words: str) -> str | None:
    if not shutil.which("git"):
        return None
    done = subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True, check=False)
    return None if done.returncode else done.stdout.strip()


def _pattern(path: Path) -> str:
    """A pattern that means just this file. A space would end it, so `?` stands for one."""
    escaped = (f"\\{char}" if char in "*?[\\" else char for char in path.as_posix())
    return "/" + "".join("?" if char.isspace() else char for char in escaped)
