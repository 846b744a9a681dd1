"""Place, lift and list legal holds, freezes and pauses, and show what is kept."""

import uuid
from collections import Counter
from dataclasses import asdict

from memvet.classifiers.redaction import without_values
from memvet.errors import InvalidInput, NotFound, Refused, Unavailable
from memvet.ledger.queries.holds import count_named, kept_marks, subject_id_of, tenants_of
from memvet.ledger.queries.records import has_writes
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, KeptRecord, RemovalRecord, Submission, WriterRecord
from memvet.schemas.holds import Hold, HoldRequest, KeptItem, Lifted
from memvet.schemas.listing import Page
from memvet.schemas.review import Reasoned, Signoff
from memvet.schemas.token import AUDITORS, OFFICERS, OPERATORS, Role
from memvet.schemas.vocabulary import ANY, NO_TENANT, OUTCOMES, HoldKind, HoldTarget, moment, optional_moment
from memvet.schemas.writer import RESERVED_NAMES
from memvet.services.admission.resume import finish_resuming, free_to_enter
from memvet.services.lifecycle.hold_changes import (
    kept_under,
    marks_of_target,
    note_of,
    put_in_force,
    seal_note,
    take_out_of_force,
)
from memvet.services.lifecycle.second_person import must_wait, require_second_person
from memvet.services.lifecycle.signoffs import with_subject_unnamed, without_personal_data, without_subject_id
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

_MAY: dict[HoldKind, tuple[Role, ...]] = {"legal": OFFICERS, "freeze": OFFICERS, "pause": OPERATORS}


def place_hold(deployment: Deployment, principal: Principal, tenant: str, request: HoldRequest) -> Hold:
    """Place a legal hold, freeze a subject, or pause. Holds overlap, and each is lifted by itself."""
    principal.require(_MAY[request.kind], ANY if request.every_tenant else tenant or ANY, every_purpose=True)
    tenant, target, name = NO_TENANT if request.every_tenant else tenant, request.target, request.name
    if not (tenant or request.every_tenant):
        raise InvalidInput("Name the tenant.")
    signoff = _unnamed(deployment, principal.signoff(request.reason), name if target == "subject" else None)
    with deployment.write() as tx:
        tenants = _lock(tx, tenant, name)
        marks = marks_of_target(tx, tenant, target, name)
        _require_known(tx, tenant, target, name, marks)
        shown = None if target == "subject" else without_values(name) if target == "source" else name
        holds = [
            HoldRecord(
                id=str(uuid.uuid4()),
                tenant=tenant,
                kind=request.kind,
                target=target,
                mark=mark,
                note=seal_note(tx, shown, signoff.reason),
                hides=request.hide or request.kind == "freeze",
                actor=tx.clean_actor(signoff.actor),
                at=tx.now,
            )
            for mark in marks
        ]
        for hold in holds:
            tx.journal_state(tenant, "hold", hold.id, asdict(hold))
            put_in_force(tx, hold)
            _audit(tx, tenants, "hold_placed", signoff, hold, hides=hold.hides)
        return _views(tx, holds)[0]


def lift_hold(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    hold_id: str,
    request: Reasoned,
    *,
    most_kept: int | None = None,
) -> Lifted:
    """Lift one hold. What no other keeps goes, and what no other pauses enters. An interrupted one goes on.

    Raises `Refused` if it keeps more than `most_kept`, the number that the principal was shown.
    """
    principal.require(OFFICERS, tenant or ANY, every_purpose=True)
    with deployment.read() as tx:
        hold = _hold(tx, tenant, hold_id)
        (before,) = _views(tx, [hold])
    principal.require(_MAY[hold.kind], hold.tenant or ANY, every_purpose=True)
    _require_at_most(before, most_kept)
    if before.kept:  # Lifting it destroys content.
        ids = {"hold_id": hold_id} | ({} if most_kept is None else {"most_kept": most_kept})
        require_second_person(
            lift_hold, deployment, principal, hold.tenant, request, rehearse=lambda: before, **ids
        )
    elif must_wait(deployment.policy(), principal, lift_hold.__name__, [hold.tenant]):
        most_kept = 0  # Only that spared it a second person.
    subject_id = before.name if hold.target == "subject" else None
    signoff = _unnamed(deployment, principal.signoff(request.reason), subject_id)
    with deployment.write() as tx:
        tenants = _lock(tx, hold.tenant, before.name or "")
        hold, dropped = _hold(tx, tenant, hold_id), 0
        if hold.stage == "lifted":
            raise Refused("This has been lifted already.", code="lifted")
        if hold.stage == "standing":
            _require_at_most(_views(tx, [hold])[0], most_kept)
            tx.journal_state(hold.tenant, "lift", hold.id, {})
            dropped = take_out_of_force(tx, hold, tx.now, "lifting")
            _audit(tx, tenants, "hold_lifted", signoff, hold, dropped=dropped)
        entering = [] if hold.kind == "legal" else free_to_enter(tx, hold.tenant)
    if hold.kind != "legal":
        finish_resuming(deployment)
    with deployment.read() as tx:
        outcomes = Counter(write.outcome for write in tx.load(Submission, entering).values())
        (after,) = _views(tx, [hold := _hold(tx, tenant, hold_id)])
    if hold.stage != "lifted":
        raise Unavailable("A detector failed on some records, which still wait. Resume again.")
    return Lifted(**dict(after), dropped=dropped, **{outcome: outcomes[outcome] for outcome in OUTCOMES})


def _require_at_most(hold: Hold, most_kept: int | None) -> None:
    if most_kept is not None and hold.kept > most_kept:
        raise Refused("Nothing was done: this hold keeps more than it did.", code="preview_outdated")


def list_holds(
    deployment: Deployment, principal: Principal, tenant: str, *, everything: bool = False
) -> list[Hold]:
    """List the holds that bear on a tenant, or with none on any, newest first. Lifted ones need `everything`."""
    principal.require(AUDITORS, tenant or ANY, every_purpose=True)
    with deployment.read() as tx:
        records = tx.find(HoldRecord, tenant=[tenant, NO_TENANT]) if tenant else tx.find(HoldRecord)
        shown = [
            hold
            for hold in sorted(records, key=lambda hold: -hold.at)
            if (everything or hold.stage != "lifted") and _is_shown(tx, principal, tenant, hold)
        ]
        holds = _views(tx, shown)
    for name in {hold.tenant for hold in shown if hold.target == "subject"}:
        ids = [hold.id for hold in shown if hold.target == "subject" and hold.tenant == name]
        principal.log_viewing(deployment, name, "holds", ids)
    return holds


def list_kept(
    deployment: Deployment,
    principal: Principal,
    tenant: str,
    keeper_id: str,
    cursor: str | None = None,
    limit: int = 500,
) -> Page[KeptItem]:
    """Show what a legal hold or a removal keeps, by its id. What only an undo keeps is for operators alone."""
    principal.require(OFFICERS, tenant, every_purpose=True)
    with deployment.read() as tx:
        is_an_id = keeper_id.isascii() and keeper_id.isprintable()
        if is_an_id and (removal := tx.get(RemovalRecord, keeper_id)) and removal.tenant == tenant:
            if removal.kind == "rollback":
                principal.require(OPERATORS)
            ids = {*removal.kept, *(row.id for row in tx.find(KeptRecord, rollback_id=keeper_id))}
        else:
            hold = _hold(tx, tenant, keeper_id)
            ids = set(kept_under(tx, hold) if hold.kind == "legal" and hold.stage != "lifted" else ())
        page = sorted(kept_id for kept_id in ids if kept_id > (cursor or ""))[: limit + 1]
        views = (_kept_view(tx, row) for row in tx.load(KeptRecord, page[:limit]).values())
        items = [item for item in views if item.hold_ids or item.rollback_id]
    principal.log_viewing(deployment, tenant, "kept", [item.record_id for item in items])
    return Page(items=items, next_cursor=page[limit - 1] if len(page) > limit else None)


def _kept_view(tx: Transaction, row: KeptRecord) -> KeptItem:
    record = tx.vault.unseal(row.content)
    is_undoable = (row.due_at or 0) > tx.now
    provenance = record.get("provenance") or record.get("request") or {}
    return KeptItem(
        kept_id=row.id,
        kind=row.kind,
        record_id=row.record_id,
        removed_at=moment(row.at),
        hold_ids=[hold.id for hold in tx.holds.legal(row.marks)],
        rollback_id=row.rollback_id if is_undoable else None,
        undo_until=optional_moment(row.due_at) if is_undoable else None,
        subject_id=provenance.get("subject_id") or (row.subject and subject_id_of(tx, row.subject)),
        source=provenance.get("source"),
        text=(record.get("content") or {}).get("text") or record.get("note"),
        record=record,
    )


def _unnamed(deployment: Deployment, signoff: Signoff, subject_id: str | None) -> Signoff:
    """Take personal data out of a signoff, which outlives an erasure."""
    reason = without_personal_data(deployment, signoff).reason
    reason = without_subject_id(reason, subject_id)[:2000] if subject_id else reason
    return with_subject_unnamed(Signoff(actor=signoff.actor, reason=reason), subject_id)


def _lock(tx: Transaction, tenant: str, writer: str) -> list[str]:
    """Lock the hold's tenant or else all of its writer's, and list them."""
    tenants = [tenant] if tenant else [NO_TENANT, *tenants_of(tx, writer)]
    tx.lock([(name, None) for name in tenants], writers=[] if tenant else [writer])
    return tenants


def _require_known(tx: Transaction, tenant: str, target: HoldTarget, name: str, marks: list[str]) -> None:
    """Refuse a name that was never seen, so that a typing mistake does not read as protection."""
    if target == "tenant" and name != tenant:
        raise InvalidInput("To pause a tenant, name that same tenant.")
    known = {"tenant": not tenant or has_writes(tx, tenant=tenant)}
    if target == "subject":
        known["subject"] = any(has_writes(tx, subject=mark) or tx.vault.has_key(mark) for mark in marks)
    if target == "writer":
        known["writer"] = bool(name in RESERVED_NAMES or tx.get(WriterRecord, name) or tenants_of(tx, name))
    for what, is_known in known.items():
        if not is_known:
            raise NotFound(
                f"This ledger has no records of this {what}. Check how it is spelt.", code="no_records"
            )


def _hold(tx: Transaction, tenant: str, hold_id: str) -> HoldRecord:
    hold = tx.get(HoldRecord, hold_id) if hold_id.isascii() and hold_id.isprintable() else None
    if hold is None or (tenant and hold.tenant not in (tenant, NO_TENANT)):
        raise NotFound("This tenant has no such hold.", code="no_hold")
    return hold


def _is_shown(tx: Transaction, principal: Principal, tenant: str, hold: HoldRecord) -> bool:
    """Keep the names of other tenants' writers from those who have only this one."""
    if hold.tenant or principal.has_every_tenant:
        return True
    return has_writes(tx, tenant=tenant, writer=note_of(tx, hold)["name"])


def _audit(
    tx: Transaction, tenants: list[str], event: str, signoff: Signoff, hold: HoldRecord, **details: object
) -> None:
    for tenant in tenants:
        tx.audit_signed(
            tenant, None, event, signoff, hold_id=hold.id, kind=hold.kind, of=hold.target, **details
        )


def _views(tx: Transaction, holds: list[HoldRecord]) -> list[Hold]:
    keeping = [hold for hold in holds if hold.kind == "legal" and hold.stage != "lifted"]
    kept = Counter(
        mark
        for tenant in {hold.tenant for hold in keeping}
        for marks in kept_marks(tx, tenant).values()
        for mark in marks
    )
    views = []
    for hold in holds:
        note = note_of(tx, hold)
        covered, waiting = count_named(tx, hold, note["name"])
        views.append(
            Hold(
                hold_id=hold.id,
                tenant_id=hold.tenant or None,
                kind=hold.kind,
                target=hold.target,
                name=subject_id_of(tx, hold.mark) if hold.target == "subject" else note["name"],
                hides=hold.hides,
                reason=note["reason"],
                actor=hold.actor,
                at=moment(hold.at),
                lifted_at=optional_moment(hold.lifted_at),
                covered=covered,
                waiting=0 if hold.kind == "legal" else waiting,
                kept=kept[hold.mark] if hold in keeping else 0,
            )
        )
    return views
