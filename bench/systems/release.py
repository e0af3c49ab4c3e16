"""The released Onceward, from this repository's history, with the same job and libraries."""

import compileall
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.systems.base import ROOT
from bench.systems.onceward import Onceward

COMMIT = "1aa8e23"
MISSING = (
    f"Git does not find its commit, {COMMIT}. Work in a clone with the whole history; "
    "`git fetch --unshallow` completes a shallow one."
)
# The present code is installed under the same name, so each process checks which one it has got.
LAUNCHER = """
import runpy, sys, onceward
if not onceward.__file__.startswith(sys.argv.pop(1)):
    sys.exit(f"This is not the release: {onceward.__file__}")
runpy.run_module("onceward", run_name="__main__")
"""


class Release(Onceward):
    name = "release"

    @classmethod
    def version(cls) -> str:
        return COMMIT

    @classmethod
    def python_path(cls) -> str:
        return str(Path(_checkout().name) / "app")

    def _command(self, *arguments: str) -> list[str]:
        return [sys.executable, "-c", LAUNCHER, self.python_path(), *arguments]


def is_in_history() -> bool:
    try:
        _git("cat-file", "-e", f"{COMMIT}^{{commit}}")
    except (FileNotFoundError, subprocess.CalledProcessError):
        return False
    return True


@cache
def _checkout() -> TemporaryDirectory[str]:
    """The folder lasts as long as this process. Its code is compiled, as an installer would."""
    folder = TemporaryDirectory(prefix="onceward-release-")
    archive = _git("archive", COMMIT, "app", "alembic")
    subprocess.run(["tar", "-xf", "-"], input=archive, cwd=folder.name, check=True)
    compileall.compile_dir(folder.name, quiet=1)
    return folder


def _git(*arguments: str) -> bytes:
    return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, check=True).stdout
