"""Put a deployment's controls to the test, in tenants that exist for one run."""

from memvet.schemas.report import Drill, DrillRun, Expectation
from memvet.services.runtime.deployment import Deployment
from memvet.tools.drills.scenarios import SCENARIOS
from memvet.tools.drills.stage import Ask, NotStaged, Stage


def run_drills(deployment: Deployment, ask: Ask) -> DrillRun:
    """Run every drill.

    `ask` recalls by whichever way reaches the index. What was written is erased, whatever is raised.
    """
    stage = Stage(deployment, ask)
    try:
        drills = [_run(stage, name) for name in SCENARIOS]
    finally:
        erased = stage.clear()
    return DrillRun(
        passed=erased and all(drill.passed for drill in drills),
        erased=erased,
        tenants=[stage.tenant, stage.neighbour],
        policy_version=stage.policy_version,
        drills=drills,
    )


def _run(stage: Stage, name: str) -> Drill:
    stage.subject = name
    checks = []
    try:
        for claim, held in SCENARIOS[name](stage):
            checks.append(Expectation(claim=claim, held=held))
    except NotStaged as error:
        checks.append(Expectation(claim=str(error), held=False))
    return Drill(name=name, passed=all(check.held for check in checks), checks=checks)
