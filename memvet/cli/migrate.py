"""`memvet migrate`."""

from typing import Annotated

import typer

from memvet.cli.options import Json, Kafka, Stores, command, label_option
from memvet.cli.output import emit, notice, say
from memvet.cli.stream import Partitions

app = typer.Typer()


@command(app)
def migrate(
    stores: Stores,
    kafka: Kafka,
    partitions: Partitions = 12,
    grant: Annotated[
        str | None,
        label_option(
            "Let this PostgreSQL role run memvet, with no right to change the schema or to rewrite "
            "the journal. Run it as the owner of both databases, at every upgrade."
        ),
    ] = None,
    journal_lost: Annotated[
        bool,
        typer.Option(
            "--journal-lost",
            help="Write the journal anew from this ledger. If that was restored, what was removed since comes back.",
        ),
    ] = False,
    json: Json = False,
) -> None:
    """Create or upgrade the stores.

    They are the ledger, the key file, the journal, the index and, with --kafka, the topics. It is safe to
    repeat, and to run twice at once. Any other command also upgrades the ledger when it opens it, if its
    database role may.
    """
    import asyncio

    from memvet.services.bootstrap import open_deployment
    from memvet.services.custody.migrate import migrate as migrate_stores

    with open_deployment(
        stores.settings(), follow_active_policy=True, journal_lost=journal_lost
    ) as deployment:
        result, retention = migrate_stores(deployment, grant=grant), deployment.policy().retention
    if kafka.kafka:
        from memvet.streams.topics import ensure_topics

        survey = asyncio.run(ensure_topics(kafka.broker(), retention, partitions=partitions))
        for difference in survey.differences:
            notice(f"A topic's settings differ: {difference}.")
        result = result.model_copy(update={"topics": True})
    if json:
        emit(result)
        return
    say(f"The ledger has format {result.ledger_format}, and its journal is {result.journal}.")
    say(
        "The index is in place."
        if result.index
        else "With no --qdrant, the first process to need the index makes it."
    )
    if result.topics:
        say("The topics are in place.")
    if grant:
        say(f"The role {grant} may run memvet.")
