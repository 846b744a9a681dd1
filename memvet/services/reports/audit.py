"""Read the audit log, verify its chains, and take a checkpoint to verify against later."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice

from memvet.errors import InvalidInput, Refused, Unavailable
from memvet.ledger import audit
from memvet.ledger.queries import audit_log
from memvet.ledger.queries.audit_log import Link, Logged
from memvet.ledger.transaction import Transaction
from memvet.records import RemovalRecord, TokenRecord
from memvet.schemas.audit import (
    AuditEntry,
    ChainHead,
    Checkpoint,
    Continuation,
    Fault,
    FaultKind,
    Verification,
)
from memvet.schemas.listing import Page
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import ANY, NO_TENANT, moment, optional_moment
from memvet.services.removal.receipts import target_name
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

# Each with what it records, for the manual.
EVENTS = {
    "decided": "A candidate's first decision.",
    "revised": "A later decision on it, as after a review or a replay.",
    "released": "A reviewer admitted a held candidate.",
    "cleared": "A reviewer cleared a memory that was in question.",
    "promoted": "A memory was raised to `verified`.",
    "marked": "A reviewer marked a rejection as wrong, or took the mark back.",
    "contested": "A subject contested a memory.",
    "brought_back": "A subject brought back a memory that had been replaced.",
    "expired": "How many memories a sweep ended.",
    "recalled": "A recall.",
    "authority_checked": "A question whether a memory may authorise an action.",
    "acted": "An action was attached to a receipt.",
    "viewed": (
        "Content is about to be shown outside a recall, by the API, the console or a command. There is one entry "
        "for each page, with its ids; `memvet tail` writes one for each tenant, without ids."
    ),
    "exported": "An export, with what it `left_out`, or `all`.",
    "imported": "An import.",
    "revocation": "The order to revoke or to roll back.",
    "erasure": "The order to erase.",
    "revoked": "A candidate that a revocation or a rollback took.",
    "erased": "A candidate that an erasure took.",
    "removal_complete": "The index confirmed a removal.",
    "removal_reapplied": "A removal was applied again, after a restore or an import.",
    "state_reapplied": "Another line of the journal was applied again.",
    "receipt_signed": "A removal's receipt was signed.",
    "erasure_verified": "An erasure was checked, with the finding.",
    "name_searched": "A search for a name, with its keyed hash and the hits.",
    "hold_placed": "A legal hold, a freeze or a pause began, with its id and kind.",
    "hold_lifted": "One was lifted.",
    "rollback_undone": "A rollback was undone.",
    "incident": "A removal that is one of several, across a writer's tenants.",
    "writer_allowed": "A subject allowed a writer.",
    "writer_refused": "A subject refused a writer.",
    "writer_registered": "A writer was registered, or its bounds or keys changed.",
    "writer_revoked": "A writer was revoked.",
    "token_issued": "A token was issued. A subject's link, or a token bound to one, is on the tenant's chain.",
    "token_revoked": "A token was revoked.",
    "policy_activated": "A policy was put in force.",
    "signed_in": "A session began, through the identity provider.",
    "signed_out": "Such a session ended.",
    "sign_in_refused": "A credential was refused. It has the `entrance`, the `cause`, a `count`, and the "
    "`token_id` if memvet issued the token, but never what was sent. Its actor is `unknown`, unless the provider "
    "verified a person who has no role. Each server counts repeats for ten minutes, and tells 50 kinds apart in "
    "that time, so a flood adds about 100 entries at most.",
    "approval_asked": "A request began to wait for a second person.",
    "approval_given": "They approved it.",
    "approval_declined": "They declined it.",
    "approval_run": "How the approved request ran.",
    "reindexed": "The index was rebuilt.",
    "backed_up": "A backup was made.",
    "restored": "A backup was restored.",
    "journal_mended": "The journal was mended from the ledger.",
    "key_rotated": "The master key was rotated.",
    "keys_retired": "The earlier master keys were deleted.",
}
_POSITION = re.compile(r"([0-9]{1,18})(?::([0-9a-f]{16,64}))?")
_PROBLEMS: dict[FaultKind, str] = {
    "edited": "The entry was edited or moved.",
    "missing": "The entry is missing{others}, so the next one cannot be checked.",
    "misnumbered": "An entry was given a number that no entry can have.",
    "no_tenant": "The entry was moved out of its chain, to a name that no tenant can have.",
    "rewritten": "The entry is not the one in the checkpoint: the log was cut and written on.",
    "cut": "The log ends here, but had {last} entries at the checkpoint.",
}
_MOST_FAULTS = 100
_RECENT = 2000  # The entries that are checked for each view of the log, the overview or a report.
_NOTED = "audit faults {}"  # In the ledger's `meta` table: where a chain's last verification found faults.


def list_entries(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    cursor: str | None = None,
    limit: int = 500,
    *,
    event: str | None = None,
    actor: str | None = None,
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
        rows = audit_log.latest(
            tx,
            tenant,
            before=int(cursor) if cursor else None,
            event=event,
            actor=actor,
            limit=limit + 1,
            record_id=record_id,
            since=since.timestamp() if since else None,
            until=until.timestamp() if until else None,
        )
        after = str(rows[limit - 1].link.entry.number) if len(rows) > limit else None
        return Page(items=[_view(row, _target(tx, row)) for row in rows[:limit]], next_cursor=after)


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
        rows = [
            _view(row, _target(tx, row, followed=True))
            for row in audit_log.starting_at(tx, tenant, number, limit + bool(number))
        ]
        if number and not (rows and rows[0].number == number and rows[0].hash.startswith(hash_start)):
            raise Refused(
                f"The log has no entry {number}, or another in its place, as after a restore. "
                "Follow it again from an earlier number.",
                code="log_rewound",
            )
    if rows:
        after = f"{rows[-1].number}:{rows[-1].hash[:16]}"
        after = after if _POSITION.fullmatch(after) else str(rows[-1].number)  # Its hash was edited.
    return Continuation(items=[row for row in rows if row.number > number], after=after)


def _view(logged: Logged, target: str | None) -> AuditEntry:
    return AuditEntry(
        tenant_id=logged.link.entry.tenant,
        number=logged.link.entry.number,
        at=optional_moment(logged.at),
        event=logged.event,
        actor=logged.actor,
        details=logged.details,
        reason=logged.reason,
        hash=logged.hash,
        target=target,
        faults=list(_faults_at([logged.link])),
    )


def _target(tx: Transaction, logged: Logged, *, followed: bool = False) -> str | None:
    """Look up what an entry's ids stand for. The log itself holds no source's name, which can be personal."""
    tenant = logged.link.entry.tenant
    match {} if logged.link.is_edited else logged.details:
        case {"removal_id": str(removal_id)} if removal_id.isprintable() and not followed:
            removal = tx.get(RemovalRecord, removal_id)
            return target_name(tx, removal) if removal and removal.tenant == tenant else None
        case {"token_id": str(token_id)} if logged.event == "token_revoked" and token_id.isprintable():
            token = tx.get(TokenRecord, token_id)
            return token.name if token else None
        case {"writer": str(writer)} if logged.event == "writer_revoked":
            return writer
    return None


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
        results = {name: _verify_chain(tx, name, expected.get(name)) for name in tenants}
        strays = audit_log.numbers_outside(tx, tenants, _MOST_FAULTS) if tenant is None else []
        found = {name: [fault.number for fault in faults] for name, (_, faults) in results.items()}
        changed = {name: numbers for name, numbers in found.items() if numbers != _noted(tx, name)}
    if changed:
        with suppress(Unavailable), deployment.write() as tx:  # A ledger that is read-only is verified too.
            for name, numbers in changed.items():
                tx.set_meta(_NOTED.format(name), json.dumps(numbers))
    faults = [fault for _, faults in results.values() for fault in faults]
    faults += [_fault(NO_TENANT, number, "no_tenant") for number in strays]
    return Verification(intact=not faults, entries=sum(count for count, _ in results.values()), faults=faults)


def list_faults(deployment: Deployment, principal: Principal, tenant: str) -> list[Fault]:
    """Check the latest entries, and those that the last verification found at fault. It does not read them all."""
    principal.require(AUDITORS, tenant, every_purpose=True)
    with deployment.read() as tx:
        return known_faults(tx, tenant, tx.now)


def known_faults(tx: Transaction, tenant: str, since: float | None) -> list[Fault]:
    """Check the entries from a time on, the latest in any case, and those that were found at fault before."""
    start, noted = audit.head(tx.connection, tenant)[0] - _RECENT, _noted(tx, tenant)
    if since is None:
        start = 1
    elif since < tx.now and (first := audit_log.first_number_since(tx, tenant, since)):
        start = min(start, first - 1)  # One more, in case its date was moved out of the period.
    earlier = [
        link for number in noted if 0 < number < start for link in audit_log.links_from(tx, tenant, number, 1)
    ]
    recent = islice(_faults_at(audit_log.walk(tx, tenant, start)), _MOST_FAULTS)
    faults = list(dict.fromkeys([*_faults_at(earlier), *recent]))[:_MOST_FAULTS]
    return faults + _misnumbered(tx, tenant, 1 if 0 in noted else start)


def _noted(tx: Transaction, tenant: str) -> list[int]:
    return list(json.loads(tx.meta.get(_NOTED.format(tenant), "[]")))


def _verify_chain(tx: Transaction, tenant: str, expected: ChainHead | None) -> tuple[int, list[Fault]]:
    count, last = 0, 0
    faults: list[Fault] = []
    for link in audit_log.walk(tx, tenant, 1):
        count, last = count + 1, link.entry.number
        if (link.missing or link.is_edited) and len(faults) < _MOST_FAULTS:
            faults += _faults_at([link])
        if expected and last == expected.number and link.entry.hash != expected.hash and not link.is_edited:
            faults.append(_fault(tenant, last, "rewritten"))
    if expected and last < expected.number:
        faults.append(_fault(tenant, last + 1, "cut", expected.number))
    return count, (faults + _misnumbered(tx, tenant, 1))[:_MOST_FAULTS]


def _faults_at(links: Iterable[Link]) -> Iterator[Fault]:
    for entry, missing, is_edited in links:
        if missing:
            yield _fault(entry.tenant, missing[0], "missing", missing[-1] if len(missing) > 1 else None)
        if is_edited:
            yield _fault(entry.tenant, entry.number, "edited")


def _misnumbered(tx: Transaction, tenant: str, start: int) -> list[Fault]:
    return [_fault(tenant, 0, "misnumbered")] if audit_log.has_misnumbered(tx, tenant, start) else []


def _fault(tenant: str, number: int, kind: FaultKind, last: int | None = None) -> Fault:
    problem = _PROBLEMS[kind].format(last=last, others=f", as are those up to {last}" if last else "")
    return Fault(tenant_id=tenant, number=number, problem=problem, kind=kind, last=last)
