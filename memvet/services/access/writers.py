"""The register of writers and their keys, and authenticating a signed record by it."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from pydantic import ValidationError

from memvet.errors import Denied, InvalidInput, NotFound, Refused
from memvet.formats import signing
from memvet.formats.records import parse_record
from memvet.formats.sealing import is_sealed
from memvet.formats.tracing import TRACEPARENT, valid_traceparent
from memvet.gate.bounds import covers
from memvet.ledger.queries.key_uses import last_uses
from memvet.ledger.transaction import Transaction
from memvet.records import WriterKey, WriterRecord
from memvet.schemas.reasons import objection
from memvet.schemas.token import SIGNED_IN, WRITERS
from memvet.schemas.vocabulary import HOUR, NO_TENANT, moment, optional_moment
from memvet.schemas.writer import (
    OPERATOR,
    RESERVED_NAMES,
    SYSTEM,
    UNKNOWN,
    BoundWriter,
    FleetWriter,
    RegisteredWriter,
    Writer,
)
from memvet.services.access.sealing import opener_of
from memvet.services.admission.entries import Arrival
from memvet.services.runtime import metrics
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal, operator

_EARLIER_OPERATOR_KEYS = "earlier_operator_keys"  # In the ledger's `meta` table.


class Message(NamedTuple):
    """A record of the candidates topic."""

    position: str
    value: bytes | None
    headers: Mapping[str, bytes | None]
    received_at: float


def register_writers(
    deployment: Deployment,
    writers: Sequence[FleetWriter],
    actor: str,
    *,
    overlap_hours: float = 24,
    check: Callable[[Writer], None] = lambda _: None,
) -> list[RegisteredWriter]:
    """Add or update writers, all or none. Given keys replace a writer's others once the overlap is over.

    `check` sees each writer as it stands, under the lock, and may refuse.
    """
    names = [writer.name for writer in writers]
    if reserved := {
        name for name in map(str.lower, names) if name in RESERVED_NAMES or name.startswith(SIGNED_IN)
    }:
        raise InvalidInput(f"The name {min(reserved)} is reserved. Choose another.")
    if len(set(names)) < len(names):
        raise InvalidInput("A writer is named twice.")
    with deployment.write() as tx:
        tx.lock([(NO_TENANT, None)])
        for writer in writers:
            bounds = writer.model_dump(mode="json", exclude={"public_keys", "seals"})
            bounds["tenants"] = [name for name in writer.tenants if not tx.is_offboarded(name)]
            if writer.tenants and not bounds["tenants"]:
                if len(writers) > 1:  # A fleet's file may still name it.
                    continue
                raise Refused("This tenant has been offboarded.", code="offboarded")
            record = tx.get(WriterRecord, writer.name) or tx.add(WriterRecord(writer.name, bounds, tx.now))
            check(Writer.model_validate(record.bounds))
            if record.revoked_at is not None:
                if len(writers) > 1:  # It stays revoked, and must not stop the others' changes.
                    continue
                raise Refused(f"The writer {writer.name} is revoked. Register it under a new name.")
            record.bounds = bounds
            if writer.seals is not None:
                record.seals_since = (record.seals_since or tx.now) if writer.seals else None
            keys = [signing.checked_public_key(key) for key in writer.public_keys]
            if keys:
                _set_keys(tx, writer.name, keys, tx.now + overlap_hours * HOUR)
            tx.audit(
                NO_TENANT,
                "writer_registered",
                actor,
                bounds=bounds,
                public_keys=keys,
                seals=bool(record.seals_since),
            )
        return _views(tx, list(tx.load(WriterRecord, names).values()))


def revoke_writer(
    deployment: Deployment, name: str, actor: str, reason: str | None = None
) -> RegisteredWriter:
    """Refuse whatever it sends from now on. What it wrote stays, until that is revoked or rolled back."""
    with deployment.write() as tx:
        record = _record(tx, name)
        record.revoked_at = record.revoked_at or tx.now
        note = tx.vault.seal(NO_TENANT, None, reason) if reason else None
        tx.audit(NO_TENANT, "writer_revoked", actor, note=note, writer=name)
        return _views(tx, [record])[0]


def list_writers(deployment: Deployment) -> list[RegisteredWriter]:
    with deployment.read() as tx:
        return _views(tx, sorted(tx.find(WriterRecord), key=lambda record: record.id))


def get_writer(deployment: Deployment, name: str) -> Writer:
    """Fetch a writer that may write now."""
    with deployment.read() as tx:
        record = _record(tx, name)
    if record.revoked_at is not None:
        raise Refused(f"The writer {name} is revoked.")
    return Writer.model_validate(record.bounds)


def writer_of(deployment: Deployment, principal: Principal) -> Writer:
    """Give the bounds within which a principal writes: those registered, narrowed to the principal's."""
    principal.require(WRITERS)
    bounds = OPERATOR if principal.role == "operator" else get_writer(deployment, principal.name)
    fields = dict(bounds) | principal.model_dump(include={"name", "tenants", "purposes"})
    try:
        return (
            BoundWriter(**fields, subject_id=principal.subject_id)
            if principal.subject_id
            else Writer(**fields)
        )
    except ValidationError:
        raise Denied("To write, a token needs a name of letters, digits and . _ : @ - alone.") from None


def local_principal(deployment: Deployment, writer: str | None) -> Principal:
    """Give the principal of a process that has the stores open: a registered writer, or else the operator."""
    if writer is None:
        return operator()
    bounds = get_writer(deployment, writer).model_dump(include={"name", "tenants", "purposes"})
    return Principal(token_id="", role="writer", **bounds)


def verify_signatures(
    deployment: Deployment, messages: Sequence[Message], unsigned: Writer | None = None
) -> list[Arrival]:
    """Find each record's writer, and open it. `unsigned` stands in where records may come without a signature.

    This raises while a master key is out of reach, so that the records wait.
    """
    claimed = [signing.claimed_key(message.headers) for message in messages]
    with deployment.read() as tx:
        operator_keys = _operator_keys(deployment, tx)
        keys = tx.load(WriterKey, set(filter(None, claimed)) - set(operator_keys))
        records = tx.load(WriterRecord, {key.writer for key in keys.values()})
        has_sealed = any(is_sealed(message.value) for message in messages)
        opener = opener_of(deployment.keyring, tx) if has_sealed else None
    writers = {name: Writer.model_validate(record.bounds) for name, record in records.items()}

    def identify(message: Message, public_key: str | None) -> tuple[Writer, str | None]:
        if public_key is None:
            return (unsigned, None) if unsigned else (UNKNOWN, "auth.unsigned")
        if public_key not in keys and message.received_at > operator_keys.get(public_key, -math.inf):
            return UNKNOWN, "auth.unknown_key"
        if not signing.is_signed_by(public_key, message.value or b"", message.headers):
            return UNKNOWN, "auth.bad_signature"
        if public_key in operator_keys:
            return OPERATOR, None
        key = keys[public_key]
        # A revoked key may be a stolen one, so its backlog is refused too.
        if records[key.writer].revoked_at is not None:
            return writers[key.writer], "auth.revoked_writer"
        if key.expires_at is not None and message.received_at > key.expires_at:
            return writers[key.writer], "auth.expired_key"
        must_seal = message.received_at >= (records[key.writer].seals_since or math.inf)
        return writers[key.writer], "auth.unsealed" if must_seal and not is_sealed(message.value) else None

    arrivals = []
    for message, public_key in zip(messages, claimed, strict=True):
        writer, code = identify(message, public_key)
        if opener and message.value and is_sealed(message.value):
            record = opener.open(message.value, public_key or "", message.position)
            if opener.is_to_an_earlier_key(message.value):
                metrics.EARLIER_KEY.labels(writer.name).inc()
        else:
            record = parse_record(message.value, message.position)
        trace = valid_traceparent((message.headers.get(TRACEPARENT) or b"").decode("latin-1"))
        arrivals.append(
            Arrival(record, writer, message.received_at, objection(code) if code else None, trace)
        )
    return arrivals


def remember_operator_keys(deployment: Deployment, tx: Transaction) -> None:
    """Keep the earlier master keys' operator keys good for what Kafka has received so far, for replay."""
    earlier = dict.fromkeys(_current_operator_keys(deployment)[1:], tx.now)
    if earlier:
        tx.set_meta(_EARLIER_OPERATOR_KEYS, json.dumps(_earlier_operator_keys(tx) | earlier))


def _operator_keys(deployment: Deployment, tx: Transaction) -> dict[str, float]:
    """Give each of the operator's public keys, with the time of the last record that it may have signed."""
    return _earlier_operator_keys(tx) | dict.fromkeys(_current_operator_keys(deployment), math.inf)


def _earlier_operator_keys(tx: Transaction) -> dict[str, float]:
    return dict(json.loads(tx.meta.get(_EARLIER_OPERATOR_KEYS, "{}")))


def _current_operator_keys(deployment: Deployment) -> list[str]:
    return [signing.Signer.from_seed(seed).public_key for seed in deployment.keyring.masters.operator_seeds()]


def _record(tx: Transaction, name: str) -> WriterRecord:
    record = tx.get(WriterRecord, name)
    if record is None:
        raise NotFound("No writer has this name. `memvet writers list` shows them.")
    return record


def _set_keys(tx: Transaction, name: str, public_keys: list[str], overlap_ends: float) -> None:
    for key in tx.find(WriterKey, writer=name):
        if key.id not in public_keys:
            key.expires_at = min(key.expires_at or overlap_ends, overlap_ends)
    for public_key in public_keys:
        key = tx.get(WriterKey, public_key) or tx.add(WriterKey(public_key, name, tx.now))
        if key.writer != name:
            raise Refused(f"A key given for {name} already belongs to another writer. Give each its own.")
        if key.expires_at is not None and key.expires_at <= tx.now:
            raise Refused(f"A key given for {name} was rotated out, and cannot return. Take it off the list.")
        key.expires_at = None


def _views(tx: Transaction, records: list[WriterRecord]) -> list[RegisteredWriter]:
    keys: dict[str, list[dict[str, object]]] = {record.id: [] for record in records}
    found = sorted(tx.find(WriterKey, writer=list(keys)), key=lambda key: key.created_at)
    used = last_uses(tx.connection, [key.id for key in found])
    for key in found:
        keys[key.writer].append(
            {
                "public_key": key.id,
                "expires_at": optional_moment(key.expires_at),
                "last_used_at": optional_moment(used.get(key.id)),
            }
        )
    return [
        RegisteredWriter.model_validate(
            record.bounds
            | {
                "keys": keys[record.id],
                "seals_since": optional_moment(record.seals_since),
                "created_at": moment(record.created_at),
                "revoked_at": optional_moment(record.revoked_at),
            }
        )
        for record in records
    ]


def enrol(deployment: Deployment, name: str, tenant: str, *, self_declared: bool) -> None:
    """Register a newcomer, who makes only claims, and whom each subject must allow.

    A configured name may be that of any registered writer. A `self_declared` one proves nothing, so it
    may only be that of another newcomer.
    """
    newcomer = Writer(name=name, tenants=(tenant,), ask_subject=True)
    if name.lower() in RESERVED_NAMES:
        raise InvalidInput(f"The name {name} is reserved. Choose another.")
    if self_declared and deployment.detectors(deployment.policy()).scan_label(name.partition(":")[2]) != []:
        raise Denied("This client's name cannot be kept. Name its writer with --writer.")
    with deployment.write() as tx:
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
