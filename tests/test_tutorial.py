"""The tutorial and the README's first example print what they show."""

import os
import re
import subprocess
import sys
from pathlib import Path

from tests.harness import ROOT
from tests.infrastructure.forking import warm_commands

TUTORIAL = (ROOT / "docs/tutorial.md").read_text("utf-8")
STEP = re.compile(r"^```sh\n(.*?)^```\n\n```text\n(.*?)^```$", re.MULTILINE | re.DOTALL)
ID_OR_DATE = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\d")
BETWEEN_STEPS = "-- next step --"


def run_in_one_shell(steps, folder):
    """Give what each step prints for a user who has set nothing: no other model, and no other store."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEMVET_")}
    environment["PATH"] = os.pathsep.join(
        map(str, [warm_commands(), Path(sys.executable).parent, os.environ["PATH"]])
    )
    script = "exec 2>&1\n" + f"\necho '{BETWEEN_STEPS}'\n".join(steps)
    result = subprocess.run(
        ["bash", "-euc", script], cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stdout
    return result.stdout.split(f"{BETWEEN_STEPS}\n")


def is_shown_truly(shown, printed):
    """A line of `…` stands for any lines. Ids and dates may differ, and nothing else."""
    parts = ID_OR_DATE.sub("#", shown).split("…\n")
    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, parts)), ID_OR_DATE.sub("#", printed))


def test_the_tutorial_runs_in_an_empty_folder_and_prints_what_it_shows(tmp_path):
    steps, outputs = zip(*STEP.findall(TUTORIAL), strict=True)
    assert len(steps) == TUTORIAL.count("```sh") == 6
    for shown, printed in zip(outputs, run_in_one_shell(steps, tmp_path), strict=True):
        assert is_shown_truly(shown, printed), printed


def test_the_readme_shows_the_tutorials_first_step():
    readme = (ROOT / "README.md").read_text("utf-8")
    step, output = STEP.search(TUTORIAL).groups()
    assert f"<<'END'\n{(ROOT / 'examples/ticket.csv').read_text('utf-8')}END\n" in step
    assert f"memvet admit examples/ticket.csv\n{output}```" in readme
