"""Write out a tenant's or a subject's records, provenance, policies and deletion history."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from memvet.errors import InvalidInput, NotFound
from memvet.formats.export_lines import checksummed
from memvet.ledger import audit
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.ledger.queries import custody
from memvet.ledger.queries.policies import policy_document, policy_versions
from memvet.ledger.queries.records import past_states
from memvet.ledger.transaction import Transaction
from memvet.records import (
    ActionRecord,
    Grant,
    KeptRecord,
    MemoryRecord,
    ReceiptRecord,
    RemovalRecord,
    ReviewRecord,
    Submission,
)
from memvet.schemas import export
from memvet.schemas.candidate import Candidate
from memvet.schemas.token import OFFICERS, OPERATORS
from memvet.schemas.vocabulary import LIVING, NO_TENANT, Model, moment
from memvet.services.admission.authenticate import candidate_digest
from memvet.services.custody.export_filter import without_withheld
from memvet.services.custody.held import hold_lines, kept_lines
from memvet.services.lifecycle.contests import last_contests
from memvet.services.lifecycle.portable import open_key
from memvet.services.lifecycle.readings import with_reading
from memvet.services.lifecycle.role_limits import Withheld, kept_for_roles, withheld_records
from memvet.services.lifecycle.views import content_of, said_in
from memvet.services.removal.order import RemovalOrder, read_order
from memvet.services.removal.particulars import open_particulars
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

M = TypeVar("M", bound=BaseModel)

# A subject's export may go to the subject. These would tell them how to get past the gate.
_NOT_FOR_A_SUBJECT = ("detection", "budgets", "checks", "limit_keys")


@dataclass(frozen=True)
class Export:
    """The lines of an export, as JSON objects. They can be read once."""

    lines: Iterator[dict[str, Any]]
    left_out: dict[str, int]  # The records that are kept for a role, by the type of line.

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return self.lines


def export_lines(
    deployment: Deployment,
    principal: Principal,
    tenant_id: str,
    subject_id: str | None = None,
    *,
    everything: bool = False,
) -> Export:
    """Export one moment of the ledger. A subject's leaves out what is kept for a role, unless `everything`.

    The call itself checks the arguments and writes the audit entry, so that an export which is broken off
    is on record too. Raises `NotFound` for a tenant with no records. An unknown subject's export is empty.
    """
    is_their_own = subject_id is not None and subject_id == principal.subject_id and not everything
    staff = OPERATORS if subject_id is None else OFFICERS
    principal.require(("subject",) if is_their_own else staff, tenant_id, every_purpose=True)
    if subject_id is not None and not (subject_id := subject_id.strip()):
        raise InvalidInput("The subject is empty. Name a person, or leave it out for the whole tenant.")
    subject = deployment.pseudonyms.subject(tenant_id, subject_id) if subject_id else None
    with deployment.write() as tx:
        if tenant_id == NO_TENANT or audit.head(tx.connection, tenant_id)[0] == 0:
            raise NotFound("This ledger has no records of this tenant.", code="no_records")
        # Asking about an unknown or erased person must leave no trace of them.
        known = subject if subject and tx.vault.has_key(subject) else None
        left_out = _withheld(deployment, tx, tenant_id, subject, everything).counts()
        details: dict[str, Any] = {"of": "subject" if subject else "tenant", "subject": known}
        if left_out:
            details["left_out"] = left_out
        if subject and everything:
            details["all"] = True
        tx.audit(tenant_id, "exported", principal.name, **details)
    return Export(_lines(deployment, tenant_id, subject_id, subject, everything), left_out)


def count_left_out(deployment: Deployment, principal: Principal, tenant_id: str, subject_id: str) -> int:
    """Count the records that the subject's export would leave out."""
    principal.require(OFFICERS, tenant_id, every_purpose=True)
    with deployment.read() as tx:
        subject = tx.pseudonyms.subject(tenant_id, subject_id)
        return sum(_withheld(deployment, tx, tenant_id, subject, everything=False).counts().values())


def sent_digest(
    pseudonyms: Pseudonyms, provenance: dict[str, Any] | None, content: dict[str, Any] | None, *, named: bool
) -> str | None:
    """The digest of a candidate put together again from its stored parts, if they make one."""
    fields = {**(provenance or {}), **({} if named else {"candidate_id": None})}
    if fields.get("op", "add") in ("add", "update"):
        fields |= said_in(content or {})
    try:
        return candidate_digest(Candidate.model_validate(fields), pseudonyms)
    except ValidationError:
        return None


def _withheld(
    deployment: Deployment, tx: Transaction, tenant: str, subject: str | None, everything: bool
) -> Withheld:
    if subject is None or everything:
        return Withheld()
    return withheld_records(tx, subject, kept_for_roles(deployment, tx, tenant, subject))


def _lines(
    deployment: Deployment, tenant: str, subject_id: str | None, subject: str | None, everything: bool
) -> Iterator[dict[str, Any]]:
    with deployment.read() as tx:
        header = export.HeaderLine(
            tenant_id=tenant,
            subject_id=subject_id,
            exported_at=moment(tx.now),
            key_identity=deployment.keyring.identity,
        )
        records = _records(deployment, tx, tenant, subject)
        if subject and (withheld := _withheld(deployment, tx, tenant, subject, everything)).kept:
            records = without_withheld(tx, subject, withheld, records)
        yield from checksummed(header, records)


def _records(
    deployment: Deployment, tx: Transaction, tenant: str, subject: str | None
) -> Iterator[export.RecordLine]:
    yield from _policies(tx, tenant, subject)
    yield from hold_lines(tx, tenant, subject)
    yield from _removals(tx, tenant, subject)
    sections: list[tuple[Any, str, Any]] = [
        (MemoryRecord, "created_at", _memories),
        (Submission, "received_at", partial(_decisions, with_bars=subject is None)),
        (ReceiptRecord, "at", _receipts),
        (Grant, "subject", _grants),
    ]
    if subject is None:
        sections.append((KeptRecord, "at", kept_lines))
    for kind, order, lines_of in sections:
        for rows in custody.pages(tx.connection, kind, tenant, subject, order):
            with custody.step(tx) as part:
                yield from lines_of(part, rows)


def _policies(tx: Transaction, tenant: str, subject: str | None) -> Iterator[export.PolicyLine]:
    used = custody.policy_versions_used(tx.connection, tenant, subject) | {tx.policy.version}
    hidden = _NOT_FOR_A_SUBJECT if subject else ()

    def shown(settings: dict[str, Any]) -> dict[str, Any]:
        return {name: part for name, part in settings.items() if name not in hidden}

    for version, first_seen_at in policy_versions(tx.connection).items():
        if version in used:
            document = shown(policy_document(tx.connection, version) or {})
            if (own := document.pop("tenants", {}).get(tenant)) is not None:
                document["tenants"] = {tenant: shown(own)}
            yield export.PolicyLine(version=version, first_seen_at=moment(first_seen_at), document=document)


def _removals(tx: Transaction, tenant: str, subject: str | None) -> Iterator[export.RemovalLine]:
    """Write the removals' lines. A subject's are those that name them or that took something of theirs."""
    theirs = custody.handles_of(tx.connection, subject) if subject else set()
    for rows in custody.pages(tx.connection, RemovalRecord, tenant, None, "at"):
        for row in rows:
            entry, handles = row.entry, row.entry["handles"]
            if subject and row.subject != subject:
                handles = [handle for handle in handles if handle in theirs]
                if not handles:
                    continue
            target = tx.vault.unseal(row.target) or {}
            pseudonyms = export.RemovalMarks(
                barred=entry["mark"], subject=row.subject, candidates=handles, sources=entry["sources"]
            )
            yield _line(
                export.RemovalLine,
                row,
                name=entry["name"] or target.get("name"),
                subject_id=target.get("subject_id"),
                block=entry["block"],
                kept=[] if subject else row.kept,
                **(
                    dict.fromkeys(["period", "portable", "particulars"])
                    if subject
                    else _bars(tx, read_order(entry))
                ),
                marks=pseudonyms,
            )


def _bars(tx: Transaction, order: RemovalOrder) -> dict[str, Model | None]:
    key = open_key(tx, order.portable_key) if order.portable_key else tx.pseudonyms.portable_key(order.tenant)
    portable = export.Portable(key=key.hex(), subject=order.portable_subject, bars=order.portable_bars)
    return {
        "period": order.period and _dated(export.Period, order.period._asdict()),
        "particulars": open_particulars(tx, order.reason_holder, order.particulars),
        "portable": portable if portable.subject or portable.bars else None,
    }


def _memories(tx: Transaction, rows: list[MemoryRecord]) -> Iterator[export.MemoryLine]:
    ids = [row.id for row in rows]
    leads, past = tx.load(Submission, [row.lead for row in rows]), past_states(tx, ids)
    reviews = _grouped(tx.find(ReviewRecord, memory_id=ids), "memory_id")
    contests = last_contests(tx, [row.id for row in rows if row.status != "erased"])
    tx.vault.expect_sealed(lead.provenance for lead in leads.values())
    for row in rows:
        if not (content := content_of(tx, row)):  # Its time may be up, with the sweep yet to come.
            status = "expired" if row.status in LIVING else row.status
            row = replace(row, status=status, fingerprint=None, topic=None, due_at=None)
        provenance = tx.vault.unseal(leads[row.lead].provenance) or {}
        yield _line(
            export.MemoryLine,
            row,
            content=with_reading(content, None) or None,
            **{name: provenance.get(name) for name in ("subject_id", "source", "agent_id", "run_id")},
            contest=_dated(export.LastContest, contests[row.id]._asdict()) if row.id in contests else None,
            history=[_dated(export.PastState, state) for state in past[row.id]],
            reviews=[_review(tx, item) for item in reviews[row.id]],
            marks=_line(export.MemoryMarks, row),
        )


def _decisions(tx: Transaction, rows: list[Submission], *, with_bars: bool) -> Iterator[export.DecisionLine]:
    memories = tx.load(MemoryRecord, [row.memory_id for row in rows if row.memory_id])
    holds = tx.load(ReviewRecord, [row.id for row in rows if row.outcome == "quarantined"])
    tx.vault.expect_sealed(row.provenance for row in rows)
    for row in rows:
        provenance = tx.vault.unseal(row.provenance)
        content = tx.vault.unseal(row.content) if (row.due_at or 0) > tx.now else None
        candidate_id = (provenance or {}).get("candidate_id", row.digest)
        named = candidate_id not in (None, row.digest) and row.handle == tx.pseudonyms.handle(
            row.tenant, row.writer, candidate_id
        )
        memory = memories.get(row.memory_id or "")
        sent = content or (content_of(tx, memory) if memory else None)
        yield _line(
            export.DecisionLine,
            row,
            provenance=provenance,
            content=content,
            named=named,
            portable=_statement_bar(tx, row, memory) if with_bars else None,
            verbatim=bool(row.digest)
            and row.digest == sent_digest(tx.pseudonyms, provenance, sent, named=named),
            reviews=[_review(tx, holds[row.id])] if row.id in holds else [],
            marks=_line(export.DecisionMarks, row),
        )


def _statement_bar(tx: Transaction, row: Submission, memory: MemoryRecord | None) -> export.Portable | None:
    if not row.portable or (row.outcome != "rejected" and not (memory and memory.status == "deleted")):
        return None
    return export.Portable(key=open_key(tx, row.portable[0]).hex(), subject=None, bars=row.portable[1:])


def _receipts(tx: Transaction, rows: list[ReceiptRecord]) -> Iterator[export.ReceiptLine]:
    actions = _grouped(tx.find(ActionRecord, receipt_id=[row.id for row in rows]), "receipt_id")
    tx.vault.expect_sealed(row.request for row in rows)
    for row in rows:
        yield _line(
            export.ReceiptLine,
            row,
            request=tx.vault.unseal(row.request),
            actions=[
                _line(export.ActionItem, action, content=tx.vault.unseal(action.content))
                for action in actions[row.id]
            ],
            marks=_line(export.ReceiptMarks, row),
        )


def _grants(_: Transaction, rows: list[Grant]) -> Iterator[export.GrantLine]:
    return (_line(export.GrantLine, row, marks=_line(export.GrantMarks, row)) for row in rows)


def _review(tx: Transaction, item: ReviewRecord) -> export.ReviewItem:
    return _line(
        export.ReviewItem,
        item,
        decision_id=item.submission_id,
        codes=item.codes.split(),
        note=tx.vault.unseal(item.note),
    )


def _grouped(rows: list[Any], column: str) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = defaultdict(list)
    for row in sorted(rows, key=lambda record: record.id):
        groups[getattr(row, column)].append(row)
    return groups


def _line(model: type[M], row: Any, **given: Any) -> M:
    """Make a line from a row. A field that is not given is the row's column of the same name."""
    columns = {
        name: getattr(row, name) for name in model.model_fields if name != "type" and name not in given
    }
    return _dated(model, columns | given)


def _dated(model: type[M], fields: dict[str, Any]) -> M:
    """Turn a row's time into a date. Every number with a fraction in a row is a time."""
    return model.model_validate(
        {name: moment(value) if isinstance(value, float) else value for name, value in fields.items()}
    )
