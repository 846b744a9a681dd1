"""The doctor's checks of the ledger, its outbox and its data folder."""

import stat
from collections.abc import Iterator
from contextlib import closing

from memvet.ledger import outbox
from memvet.ledger.database import Ledger
from memvet.ledger.queries import custody
from memvet.ledger.queries.records import unconfirmed_removals
from memvet.schemas.custody import Diagnosis
from memvet.schemas.settings import Settings
from memvet.schemas.vocabulary import HOUR
from memvet.services.custody.backup import STAGING
from memvet.services.runtime.deployment import Deployment

_DEEP_OUTBOX = 1000


def check_ledger(settings: Settings) -> Iterator[Diagnosis]:
    if not settings.ledger and not settings.ledger_file.exists():
        yield Diagnosis.fail(
            "ledger", f"{settings.data} holds no ledger.", "Name the right folder with --data."
        )
        return
    with closing(Ledger(settings.ledger or settings.ledger_file)) as ledger, ledger.reading() as connection:
        if damage := custody.damage(connection):
            yield Diagnosis.fail(
                "ledger", f"SQLite reports: {damage}", "Run `memvet restore` with the last backup."
            )
        else:
            where = ledger.file or "PostgreSQL"
            yield Diagnosis.ok(
                "ledger", f"{where} answers. Decisions: {custody.decided_count(connection):,}."
            )


def check_outbox(deployment: Deployment) -> Iterator[Diagnosis]:
    with deployment.read() as tx:
        depth, refused = outbox.depth(tx.connection), outbox.refused_count(tx.connection)
        overdue = sum(removal.at < tx.now - HOUR for removal in unconfirmed_removals(tx))
    detail = f"Changes waiting: {depth['index']:,} for the index, {depth['topics']:,} for the topics."
    remedy = "Start a worker, or read its log. `memvet sweep` drains the index's part."
    if overdue:
        yield Diagnosis.fail("outbox", f"Removals unconfirmed after an hour: {overdue:,}. {detail}", remedy)
    elif refused:
        remedy = "The log of the process that drains the outbox names each memory, and the cause."
        yield Diagnosis.fail("outbox", f"Memories that the index refuses: {refused:,}. {detail}", remedy)
    elif max(depth.values()) > _DEEP_OUTBOX:
        yield Diagnosis.warn("outbox", detail, remedy)
    else:
        yield Diagnosis.ok("outbox", detail)


def check_data_folder(settings: Settings) -> Iterator[Diagnosis]:
    if (settings.data / STAGING).exists():
        detail = f"An interrupted restore left {settings.data / STAGING}, which may hold erased records."
        yield Diagnosis.fail("data folder", detail, "Run `memvet restore` again, or delete that folder.")
    if settings.data.is_dir() and (mode := stat.S_IMODE(settings.data.stat().st_mode)) & 0o007:
        yield Diagnosis.warn("data folder", f"{settings.data} has mode {mode:04o}.", "Set it to 0700.")
