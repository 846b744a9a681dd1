"""`memvet publish`, `worker` and `tail`."""

import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memvet.cli.options import (
    Actor,
    FileFormat,
    InputFile,
    Json,
    Kafka,
    Since,
    Stores,
    command,
    input_stream,
    label_option,
    operator,
)
from memvet.cli.output import content_line, counted, emit, notice, say
from memvet.errors import InvalidInput

if TYPE_CHECKING:
    from memvet.formats.sealing import Sealer
    from memvet.schemas.raw import RawRecord
    from memvet.schemas.writer import Writer

app = typer.Typer()

AllowUnsigned = Annotated[
    list[str] | None,
    typer.Option(
        metavar="TENANT",
        help="Take unsigned records in this tenant. They share the writer `unsigned`, and can only add"
        " claims. Repeat it for more.",
    ),
]
Partitions = Annotated[
    int,
    typer.Option(
        min=1,
        help="For a topic that has to be created. It gets three replicas or, with fewer brokers up, "
        "the cluster's default.",
    ),
]


def unsigned_in(tenants: list[str] | None) -> "Writer | None":
    from memvet.schemas.writer import unsigned_writer

    return unsigned_writer(tuple(tenants)) if tenants else None


@command(app)
def publish(
    file: InputFile,
    kafka: Kafka,
    stores: Stores,
    key: Annotated[
        Path | None,
        typer.Option(
            envvar="MEMVET_KEY", help="A writer's private key. Default: the operator's, which has no bounds."
        ),
    ] = None,
    sealing_key: Annotated[
        Path | None,
        typer.Option(
            envvar="MEMVET_SEALING_KEY", help="From `memvet writers sealing-key`. Default: the key file's."
        ),
    ] = None,
    file_format: FileFormat = None,
    json: Json = False,
) -> None:
    """Seal and sign a file's candidates, and send them to Kafka."""
    import asyncio

    from memvet.formats.files import read_records
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.policy import Policy
    from memvet.streams import publish as publishing

    broker = kafka.broker()
    policy = read_yaml(stores.policy, Policy) if stores.policy else Policy()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python would wait for the thread that reads a pipe.
    sealer = _sealer(stores, key, sealing_key)
    rejected: list[dict[str, str]] = []

    def report(record: "RawRecord") -> None:
        code, message = record.problem or ("", "")
        rejected.append({"position": record.position, "code": code, "message": message})
        notice(f"{record.position}: not sent. {code}: {message}")

    with input_stream(file) as stream:
        count = asyncio.run(
            publishing.publish(
                broker, sealer, read_records(stream, file, file_format), policy.retention, report
            )
        )
    if json:
        emit({"published": count, "rejected": rejected})
    else:
        say(
            f"Published {counted(count, 'candidate')}{f'; {len(rejected):,} could not be read' if rejected else ''}."
        )


def _sealer(stores: Stores, key: Path | None, sealing_key: Path | None) -> "Sealer":
    from memvet.formats.sealing import Sealer
    from memvet.formats.signing import Signer
    from memvet.formats.yaml_files import read_yaml
    from memvet.schemas.writer import SealingKey

    settings, signer = stores.settings(), Signer.from_file(key) if key else None
    if signer and sealing_key:
        return Sealer(read_yaml(sealing_key, SealingKey), signer)

    from memvet.services.access.sealing import opener_of
    from memvet.services.bootstrap import open_keyring

    if not settings.key_file.exists():
        if signer:
            raise InvalidInput(
                f"Nothing was sent: candidates are sealed to the workers' key, and {settings.key_file} is missing. "
                "Save `memvet writers sealing-key` and give it as --sealing-key, or name theirs with --master-key."
            )
        if sealing_key:
            raise InvalidInput(
                f"{settings.key_file} is missing. Name it with --master-key, or sign with --key."
            )
        if settings.ledger or settings.ledger_file.exists():
            stores.open(create=True).close()  # A ledger that has a key file refuses to get another.
        notice(f"The workers need the new key file {settings.key_file}.")
    keyring = open_keyring(settings)
    return Sealer(
        read_yaml(sealing_key, SealingKey) if sealing_key else opener_of(keyring).sealing_key(),
        signer or Signer.from_seed(keyring.masters.operator_seeds()[0]),
    )


@command(app)
def worker(
    kafka: Kafka,
    stores: Stores,
    allow_unsigned: AllowUnsigned = None,
    partitions: Partitions = 12,
    session_timeout: Annotated[
        float,
        typer.Option(min=1, max=60, help="Seconds before Kafka gives a silent worker's partitions away."),
    ] = 20,
    metrics_port: Annotated[
        int | None,
        typer.Option(envvar="MEMVET_METRICS_PORT", help="Serve /healthz, /readyz and /metrics on this port."),
    ] = None,
    metrics_host: Annotated[
        str, typer.Option(envvar="MEMVET_METRICS_HOST", help="The address to serve metrics on.")
    ] = "127.0.0.1",
    metrics_token: Annotated[
        str | None, typer.Option(envvar="MEMVET_METRICS_TOKEN", help="The bearer token that /metrics needs.")
    ] = None,
    json: Json = False,
) -> None:
    """Decide the candidates that arrive on Kafka, until stopped.

    It decides up to 512 records in one ledger transaction, and commits their offsets afterwards. It reads
    every Kafka codec, and passes over aborted transactions. SIGTERM finishes the batch in hand.

    It creates missing topics so that `retention.ms` and `segment.ms` together stay within the policy's
    retention, or without `segment.ms` where a managed service refuses that. It warns of a topic that keeps
    records for longer, and never alters one.

    Its log's `message` is `ready`, with the `policy_version`; `decided`, with `records`, a count for each
    outcome and the position of the `last`; `paused`, with the `step` and its `cause`; `stopped`; or `failed`,
    with `error` and `frames`. After `failed` it exits with 1, and the next worker reads that batch again.
    """
    from memvet.formats.logs import log_as_json
    from memvet.streams.worker import Worker

    broker = kafka.broker()
    if metrics_port is not None and not metrics_token:
        raise typer.BadParameter("needs MEMVET_METRICS_TOKEN", param_hint="--metrics-port")
    log_as_json()
    with stores.open(create=True, follow_active_policy=True) as deployment, ExitStack() as stack:
        running = Worker(
            deployment,
            broker,
            unsigned=unsigned_in(allow_unsigned),
            partitions=partitions,
            session_seconds=session_timeout,
        )
        if metrics_port is not None:
            from memvet.web.app import monitoring_app
            from memvet.web.options import Options
            from memvet.web.server import listen, serving

            monitor = monitoring_app(
                deployment, Options(metrics_token=metrics_token, is_ready=running.is_ready)
            )
            stack.enter_context(serving(monitor, stack.enter_context(listen(metrics_host, metrics_port))))
        running.run()


@command(app)
def tail(
    topic: Annotated[str, typer.Argument(help="quarantined, rejected or decisions.")],
    kafka: Kafka,
    stores: Stores,
    follow: Annotated[bool, typer.Option("--follow", help="Keep waiting for more.")] = False,
    tenant: Annotated[str | None, label_option("Only this tenant's records.")] = None,
    since: Since = None,
    group: Annotated[
        str | None,
        label_option("Go on from where the last tail of this name stopped. Two do not share the work."),
    ] = None,
    actor: Actor = "operator",
    json: Json = False,
) -> None:
    """Print an outgoing topic's records, opened.

    It needs the key file. While a decision's revision is current, what the topic leaves out is filled in
    from the ledger. Content that has since been revoked or erased is not shown.
    """
    import asyncio

    from memvet.schemas.vocabulary import NO_TENANT
    from memvet.streams import tail as tailing
    from memvet.streams.topics import OUTGOING

    broker = kafka.broker()
    name = topic.removeprefix(broker.topic(""))
    if name not in OUTGOING:
        raise typer.BadParameter(f"choose one of {', '.join(OUTGOING)}", param_hint="TOPIC")

    async def show() -> None:
        logged: set[str] = set()  # Once a tenant: an entry for each record would double the log.
        with stores.open() as deployment:
            async for record in tailing.tail(
                deployment, broker, name, follow=follow, tenant=tenant, since=since, group=group
            ):
                if record.get("content"):
                    shown = record["decision"].get("tenant_id") or NO_TENANT
                    if shown not in logged:
                        operator(actor).log_viewing(deployment, shown, "topic", None)
                        logged.add(shown)
                (emit if json else _show_record)(record)
                sys.stdout.flush()  # Before the group's offset moves past it.

    asyncio.run(show())


def _show_record(record: dict[str, Any]) -> None:
    decision = record.get("decision", record)
    if "outcome" not in decision:
        say("(a record that memvet did not write)")
        return
    codes = [reason["code"] for reason in decision["reasons"]]
    parts = [
        decision["decided_at"][:19],
        decision["tenant_id"],
        decision["candidate_id"],
        record.get("event"),
    ]
    say(" ".join(filter(None, [*parts, decision["outcome"], *codes])))
    if content := record.get("content"):
        say(f"  {content_line(content.get('text'), content.get('value'))}")
