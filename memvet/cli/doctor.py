"""`memvet doctor`."""

from typing import TYPE_CHECKING

import typer

from memvet.cli.options import Json, Kafka, Stores, command
from memvet.cli.output import counted, emit, say

if TYPE_CHECKING:
    from memvet.schemas.policy import Retention
    from memvet.schemas.settings import Broker, TopicSurvey

app = typer.Typer()


@command(app)
def doctor(stores: Stores, kafka: Kafka, json: Json = False) -> None:
    """Check a deployment, and say what to mend.

    Run it with the deployment's own options or variables. It checks the policy, ledger, key file, journal,
    detectors, model, index and outbox, and with --kafka the login and the topics. It sees how memvet
    connects, and not whom else the servers would let in.

    Each check is `ok`, `warn` or `fail`, and a failure gives exit status 1. --json prints `healthy` and
    `checks`, each with `name`, `status`, `detail` and `remedy`.
    """
    from memvet.tools.doctor import examine

    result = examine(stores.settings(), kafka.broker() if kafka.kafka else None, _survey_topics)
    if json:
        emit(result)
    else:
        width = max(len(check.name) for check in result.checks)
        for check in result.checks:
            say(f"{check.status:4}  {check.name:{width}}  {check.detail}")
            if check.remedy:
                say(f"{'':{width + 8}}{check.remedy}")
        statuses = [check.status for check in result.checks]
        say(f"{counted(statuses.count('fail'), 'failure')}, {counted(statuses.count('warn'), 'warning')}.")
    raise typer.Exit(0 if result.healthy else 1)


def _survey_topics(broker: "Broker", retention: "Retention") -> "TopicSurvey":
    import asyncio

    from memvet.streams.topics import survey_topics

    return asyncio.run(survey_topics(broker, retention))
