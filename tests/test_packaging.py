"""The locks follow pyproject.toml, and the distributions hold what they should. Nothing here asks a registry."""

import re
import shutil
import tomllib
import zipfile
from importlib.metadata import requires

import pytest
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from tests.harness import ROOT

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
GROUPS = PYPROJECT["dependency-groups"]
PUBLISHED = [
    *PYPROJECT["project"]["dependencies"],
    *(line for extra in PYPROJECT["project"]["optional-dependencies"].values() for line in extra),
]
LOCKED, LOWEST = (ROOT / "requirements" / name for name in ("locked.txt", "lowest.txt"))


def entries(lock):
    lines = lock.read_text().replace("\\\n", "").splitlines()
    return [line for line in lines if not line.startswith("#")]


def pins(lock):
    """The version of each package that a lock gives on this machine."""
    pinned = [Requirement(entry.partition("--hash")[0]) for entry in entries(lock)]
    return {
        pin.name: Version(str(pin.specifier).removeprefix("=="))
        for pin in pinned
        if not pin.marker or pin.marker.evaluate()
    }


def with_those_of_its_extras(line):
    """The latter come without bounds, which differ from one version to the next."""
    yield (requirement := Requirement(line))
    for extra in requirement.extras:
        for needed in map(Requirement, requires(requirement.name)):
            if needed.marker and needed.marker.evaluate({"extra": extra}):
                yield Requirement(needed.name)


@pytest.mark.parametrize("lock", [LOCKED, LOWEST], ids=lambda lock: lock.name)
def test_a_lock_satisfies_pyproject(lock):
    tools = [line for group in GROUPS.values() for line in group if isinstance(line, str)]
    tools = [*tools, *PYPROJECT["build-system"]["requires"]] if lock == LOCKED else GROUPS["test"]
    versions = pins(lock)
    unmet = [
        str(requirement)
        for line in PUBLISHED + tools
        for requirement in with_those_of_its_extras(line)
        if (name := canonicalize_name(requirement.name)) not in versions
        or versions[name] not in requirement.specifier
    ]
    assert not unmet, "Run scripts/lock."


@pytest.mark.parametrize(("lock", "hashes"), [(LOCKED, r"( +--hash=sha256:\w{64})+"), (LOWEST, "")])
def test_a_lock_holds_only_pins_and_names_no_host_or_path(lock, hashes):
    assert "/" not in lock.read_text().replace("scripts/lock", "")
    for entry in entries(lock):
        assert re.fullmatch(rf"[a-z0-9-]+==[\w.]+( ; [\w .'<>=!()*]+)?{hashes}", entry)


def test_every_floor_is_the_version_that_is_tested():
    tested = pins(LOWEST)
    for requirement in map(Requirement, PUBLISHED):
        floors = [Version(bound.version) for bound in requirement.specifier if bound.operator in (">=", "==")]
        assert floors == [tested[requirement.name]], (
            f"Run scripts/lock --upgrade-package {requirement.name}. If this stays, nothing lower can be installed."
        )


def test_the_sdist_builds_a_wheel_of_the_package_and_the_corpus(tmp_path):
    (sdist,) = SdistBuilder(str(ROOT)).build(directory=str(tmp_path))
    shutil.unpack_archive(sdist, tmp_path / "unpacked")
    (source,) = (tmp_path / "unpacked").iterdir()
    about = {".gitignore", "CHANGELOG.md", "PKG-INFO", "README.md", "pyproject.toml"}
    assert {path.name for path in source.iterdir()} == {"memvet", "corpus", *about}

    def files(folder):
        paths = (path for path in (ROOT / folder).rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(ROOT).as_posix() for path in paths if path.is_file()}

    (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == files("memvet") | {f"memvet/{name}" for name in files("corpus")}
