"""Packages from npm, installed once into the user's cache."""

import os
import shutil
from pathlib import Path

from filelock import FileLock

from tests.infrastructure.host import MissingPart, run


def node_modules(package: str, version: str) -> Path:
    if not (shutil.which("node") and shutil.which("npm")):
        raise MissingPart(f"Node.js 18 or later with npm, for {package}.")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "memvet-tests"
    folder = cache / f"{package}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "complete").exists():
            flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
            run(["npm", "install", "--prefix", folder, *flags, f"{package}@{version}"])
            (folder / "complete").touch()
    return folder / "node_modules"
