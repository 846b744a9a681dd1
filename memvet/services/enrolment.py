"""Register a writer on first sight, with the least standing that a writer can have."""

from memvet.errors import Denied, InvalidInput
from memvet.gate.bounds import covers
from memvet.schemas.records import WriterKey, WriterRecord
from memvet.schemas.vocabulary import NO_TENANT
from memvet.schemas.writer import RESERVED_NAMES, Writer
from memvet.services.core import Core
from memvet.services.verdicts import SYSTEM


def enrol(core: Core, name: str, tenant: str, *, self_declared: bool) -> None:
    """A new writer makes claims, and each subject must allow it.

    A configured name may be that of any registered writer. A `self_declared` one proves nothing, so it
    may only be that of another newcomer.
    """
    newcomer = Writer(name=name, tenants=(tenant,), ask_subject=True)
    if name.lower() in RESERVED_NAMES:
        raise InvalidInput(f"The name {name} is reserved. Choose another.")
    if self_declared and core.detectors(core.policy()).scan_label(name.partition(":")[2]) != []:
        raise Denied("This client's name cannot be kept. Name its writer with --writer.")
    with core.write() as tx:
        tx.lock([(NO_TENANT, None)])
        record = tx.get(WriterRecord, name)
        if record is None:
            record = tx.add(WriterRecord(name, newcomer.model_dump(mode="json"), tx.now))
        elif not self_declared or record.revoked_at is not None:
            return
        else:
            known = Writer.model_validate(record.bounds)
            if _outranks(known, newcomer) or tx.find(WriterKey, writer=name):
                raise Denied(
                    f"{name} is registered with more standing than a client can claim by its name alone. "
                    "If this is that writer, say so in the configuration, with --writer."
                )
            if covers(known.tenants, tenant):
                return
            record.bounds = record.bounds | {"tenants": [*known.tenants, tenant]}
        tx.audit(NO_TENANT, "writer_registered", SYSTEM, bounds=record.bounds, public_keys=[])


def _outranks(writer: Writer, newcomer: Writer) -> bool:
    return not (
        writer.ceiling == newcomer.ceiling
        and writer.ask_subject
        and set(writer.scopes) <= set(newcomer.scopes)
        and set(writer.source_types) <= set(newcomer.source_types)
    )
