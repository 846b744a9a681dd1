"""Read the audit log, verify its chains, and take a checkpoint to verify against later."""

import json
import re
from datetime import datetime

from memvet.errors import InvalidInput, Refused
from memvet.ledger import audit
from memvet.ledger.transaction import Transaction
from memvet.schemas.audit import AuditEntry, ChainHead, Checkpoint, Continuation, Fault, Verification
from memvet.schemas.listing import Page
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import ANY, moment
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

EVENTS = (
    *(
        "decided",
        "revised",
        "released",
        "cleared",
        "promoted",
        "marked",
        "contested",
        "brought_back",
        "brought_back",
        "expired",
    ),
    *("recalled", "authority_checked", "acted", "viewed", "exported", "imported"),
    *("revocation", "erasure", "revoked", "erased", "removal_complete", "removal_reapplied"),
    *("state_reapplied", "receipt_signed", "erasure_verified", "name_searched"),
    *("hold_placed", "hold_lifted", "rollback_undone", "incident"),
    *("writer_allowed", "writer_refused", "writer_registered", "writer_revoked"),
    *("token_issued", "token_revoked", "policy_activated"),
    *("signed_in", "signed_out", "sign_in_refused"),
    *("approval_asked", "approval_given", "approval_declined", "approval_run"),
    *("reindexed", "backed_up", "restored", "journal_mended", "key_rotated", "keys_retired"),
)
_POSITION = re.compile(r"([0-9]{1,18})(?::([0-9a-f]{16,64}))?")


def list_entries(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    cursor: str | None = None,
    limit: int = 500,
    *,
    event: str | None = None,
    record_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Page[AuditEntry]:
    """List a chain's entries, newest first. `record_id` keeps those whose details name it."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    if event not in (None, *EVENTS):
        raise InvalidInput(f"event: choose one of {', '.join(EVENTS)}.")
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InvalidInput("The cursor is not one that a page returned.", code="cursor")
    with deployment.read() as tx:
        rows = audit.latest(
            tx.connection,
            tenant,
            before=int(cursor) if cursor else None,
            event=event,
            limit=limit + 1,
            record_id=record_id,
            since=since.timestamp() if since else None,
            until=until.timestamp() if until else None,
        )
        after = str(rows[limit - 1].number) if len(rows) > limit else None
        return Page(items=[entry_view(tx, row) for row in rows[:limit]], next_cursor=after)


def follow(
    deployment: Deployment, principal: Principal, tenant: str, after: str = "0", limit: int = 500
) -> Continuation:
    """List a chain's entries after one, which is named by its number or by an earlier answer's `after`.

    None is missed, because a writer numbers its entries under a lock that it holds until it has committed.
    """
    principal.require(AUDITORS, tenant, every_purpose=True)
    if not (position := _POSITION.fullmatch(after)):
        raise InvalidInput("after: give an entry's number, or the `after` of an answer.", code="cursor")
    number, hash_start = int(position[1]), position[2] or ""
    with deployment.read() as tx:
        rows = audit.starting_at(tx.connection, tenant, number, limit + bool(number))
        if number and not (rows and rows[0].number == number and rows[0].hash.startswith(hash_start)):
            raise Refused(
                f"The log has no entry {number}, or another in its place, as after a restore. "
                "Follow it again from an earlier number.",
                code="log_rewound",
            )
        return Continuation(
            items=[entry_view(tx, row) for row in rows if row.number > number],
            after=f"{rows[-1].number}:{rows[-1].hash[:16]}" if rows else after,
        )


def entry_view(tx: Transaction, entry: audit.Entry) -> AuditEntry:
    return AuditEntry(
        tenant_id=entry.tenant,
        number=entry.number,
        at=moment(entry.at),
        event=entry.event,
        actor=entry.actor,
        details=json.loads(entry.details),
        reason=tx.vault.unseal(entry.note),
        hash=entry.hash,
    )


def take_checkpoint(deployment: Deployment, principal: Principal, tenant: str | None = None) -> Checkpoint:
    """Give the head of one chain, or of all."""
    principal.require(AUDITORS, ANY if tenant is None else tenant, every_purpose=True)
    with deployment.read() as tx:
        tenants = audit.tenants(tx.connection) if tenant is None else [tenant]
        heads = {name: audit.head(tx.connection, name) for name in tenants}
        chains = {name: ChainHead(number=number, hash=hash_) for name, (number, hash_) in heads.items()}
        return Checkpoint(at=moment(tx.now), chains=chains)


def verify(
    deployment: Deployment,
    principal: Principal,
    tenant: str | None = None,
    checkpoint: Checkpoint | None = None,
) -> Verification:
    """Find an edited, removed or reordered entry. Only a checkpoint can show that a tail was cut off."""
    principal.require(AUDITORS, ANY if tenant is None else tenant, every_purpose=True)
    expected = checkpoint.chains if checkpoint else {}
    with deployment.read() as tx:
        tenants = sorted({*audit.tenants(tx.connection), *expected}) if tenant is None else [tenant]
        results = [_verify_chain(tx, name, expected.get(name)) for name in tenants]
    faults = [fault for _, fault in results if fault]
    return Verification(intact=not faults, entries=sum(count for count, _ in results), faults=faults)


def _verify_chain(tx: Transaction, tenant: str, expected: ChainHead | None) -> tuple[int, Fault | None]:
    count, previous_hash = 0, ""

    def fault(problem: str) -> tuple[int, Fault]:
        return count, Fault(tenant_id=tenant, number=count + 1, problem=problem)

    for entry in audit.chain(tx.connection, tenant):
        if entry.number != count + 1:
            return fault("The entry is missing.")
        if not audit.is_linked(tx.audit_key, previous_hash, entry):
            return fault("The entry was edited or moved.")
        if expected and entry.number == expected.number and entry.hash != expected.hash:
            return fault("The entry is not the one in the checkpoint: the log was cut and written on.")
        count, previous_hash = entry.number, entry.hash
    if expected and count < expected.number:
        return fault(f"The log ends here, but had {expected.number} entries at the checkpoint.")
    return count, None
