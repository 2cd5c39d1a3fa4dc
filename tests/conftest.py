import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from evaluation.commands.cli import main

SHARED = Path(__file__).parent.parent.parent / "shared"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder. Modules imported from it are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def evallab(folder):
    """Runs the command line in the working folder; gives exit_code, stdout and stderr."""

    def run(*args, **options):
        result = CliRunner().invoke(main, list(map(str, args)), catch_exceptions=False, **options)
        assert "Error: unexpected" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data in ../shared is not here")
    return SHARED
