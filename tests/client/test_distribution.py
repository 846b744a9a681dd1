"""memvet-client: built from client/pyproject.toml, and used with nothing but its own dependencies."""

import json
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import distribution

import grimp
import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.harness import ROOT

LIGHT, WHOLE = (
    tomllib.loads((ROOT / name).read_text()) for name in ("client/pyproject.toml", "pyproject.toml")
)
PROGRAM = """
import json, sys
import memvet
from memvet import *
from memvet.integrations.hook import MemoryHook

with Client(**json.loads(sys.argv[1])) as client:
    client.remember([{"role": "user", "content": "I prefer aisle seats"}], subject_id="user-4", tags=["seat"])
    print(render_prompt(client.list_all(subject_id="user-4", tags=["seat"])))
for call in (lambda: memvet.open(tenant_id="a", purpose="b"), lambda: Kafka("127.0.0.1:1", key_file="key.pem")):
    try:
        call()
    except ImportError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (built,) = WheelBuilder(str(ROOT / "client")).build(directory=str(tmp_path_factory.mktemp("wheel")))
    with zipfile.ZipFile(built) as archive:
        yield archive


def installed_with(requirements):
    """The installed distributions that these requirements bring, with no extras."""
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            yield (found := distribution(requirement.name))
            yield from installed_with(found.requires or [])


def test_it_asks_for_the_versions_that_memvet_does():
    def requirements(project):
        return {
            *project["dependencies"],
            *(name for names in project["optional-dependencies"].values() for name in names),
        }

    assert requirements(LIGHT["project"]) <= requirements(WHOLE["project"])
    assert LIGHT["build-system"] == WHOLE["build-system"]
    assert [LIGHT["project"][name] for name in ("version", "requires-python")] == [
        WHOLE["project"][name] for name in ("version", "requires-python")
    ]


def test_it_holds_every_module_that_its_modules_import(wheel):
    graph = grimp.build_graph("memvet", exclude_type_checking_imports=True, cache_dir=None)
    names = [
        name.removesuffix(".py").removesuffix("/__init__")
        for name in wheel.namelist()
        if name.endswith(".py")
    ]
    shipped = {name.replace("/", ".") for name in names}
    assert {"memvet.integrations.langgraph", "memvet.integrations.mem0"} <= shipped
    assert {name for module in shipped for name in graph.find_modules_directly_imported_by(module)} <= shipped


def test_it_declares_what_it_imports_and_no_more(wheel, tmp_path):
    wheel.extractall(tmp_path)
    command = [sys.executable, "-m", "deptry", "memvet", "--config", ROOT / "client/pyproject.toml"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr


def test_it_is_small_and_works_alone_against_a_server(wheel, access, tmp_path):
    site = tmp_path / "site"
    wheel.extractall(site)
    needed = {found.name: found for found in installed_with(LIGHT["project"]["dependencies"])}.values()
    files = [
        (found, file)
        for found in needed
        for file in found.files
        if file.parts[0] not in ("..", "__pycache__")
    ]
    for top, path in {file.parts[0]: found.locate_file(file.parts[0]) for found, file in files}.items():
        (site / top).symlink_to(path)
    size = sum(file.size or 0 for _, file in files) + sum(file.file_size for file in wheel.filelist)
    assert size < 20e6  # Bytecode about doubles it, and the promise is 40 MB.

    # -S leaves out this environment's packages, and -E its PYTHONPATH.
    command = [sys.executable, "-SE", "-c", PROGRAM, json.dumps(access)]
    result = subprocess.run(command, cwd=site, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    for expected in ("I prefer aisle seats", "memvet.Client", "memvet-client[kafka]"):
        assert expected in result.stdout
