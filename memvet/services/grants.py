"""A subject allows or refuses a writer that is new to them, for every purpose or for some."""

from collections.abc import Collection, Iterable

from memvet.errors import InvalidInput
from memvet.gate.outcome import strictest
from memvet.ledger.transaction import Transaction
from memvet.schemas.decision import Decision
from memvet.schemas.reasons import Objection, objection
from memvet.schemas.records import Grant, Submission
from memvet.schemas.review import Signoff
from memvet.schemas.vocabulary import ANY
from memvet.services import signoffs, verdicts
from memvet.services.core import Core
from memvet.services.review import FIRST_WRITE, judge_held, refuse_own_write, turn_down
from memvet.services.shelf import Shelf
from memvet.services.views import decision_view


def grantee(writer: str, purpose: str) -> str:
    """What a grant is stored under: `WRITER`, or `WRITER/PURPOSE`. No writer's name has a slash."""
    return writer if purpose == ANY else f"{writer}/{purpose}"


def parse_grantee(name: str) -> tuple[str, str]:
    """The writer and the purpose."""
    writer, _, purpose = name.partition("/")
    return writer, purpose or ANY


def answers(tx: Transaction, subject: str, writer: str, purposes: Iterable[str]) -> set[bool | None]:
    """The subject's answers for these purposes, with None for no answer. A purpose's own comes first."""

    def stored(purpose: str) -> Grant | None:
        return tx.get(Grant, tx.marks.grant(subject, grantee(writer, purpose)))

    return {grant.allowed if (grant := stored(purpose) or stored(ANY)) else None for purpose in purposes}


def grant_objections(tx: Transaction, subject: str, writer: str, purposes: Iterable[str]) -> list[Objection]:
    """A candidate waits for the subject unless they have given one answer for all its purposes."""
    given = answers(tx, subject, writer, purposes)
    if given == {True}:
        return []
    return [objection("auth.subject_refused" if given == {False} else FIRST_WRITE)]


def answer_writer(
    core: Core,
    tenant: str,
    subject_id: str,
    writer: str,
    signoff: Signoff,
    *,
    allowed: bool,
    purposes: Collection[str] = (ANY,),
) -> list[Decision]:
    """Record the subject's answer for these purposes, and decide the waiting candidates that have no others."""
    if not subject_id.strip():
        raise InvalidInput("The subject is empty.")
    signoff = signoffs.vetted(core, signoff)
    subject = core.marks.subject(tenant, subject_id.strip())
    with core.write() as tx:
        tx.lock([(tenant, subject)])
        is_whole = ANY in purposes
        names = {grantee(writer, purpose) for purpose in purposes}
        if is_whole:  # It overrules the earlier answers for single purposes.
            earlier = tx.find(Grant, subject=subject)
            names |= {grant.writer for grant in earlier if parse_grantee(grant.writer)[0] == writer}
        for name in sorted(names):
            grant_id = tx.marks.grant(subject, name)
            grant = tx.get(Grant, grant_id) or tx.add(Grant(grant_id, tenant, subject, name, allowed))
            grant.allowed = allowed
        event = "writer_allowed" if allowed else "writer_refused"
        tx.audit_signed(
            tenant,
            subject,
            event,
            signoffs.unnamed(signoff, subject_id),
            writer=writer,
            purposes=list(purposes),
        )
        held = tx.find(Submission, subject=subject, writer=writer, outcome="quarantined")
        waiting = [one for one in held if f" {FIRST_WRITE} " in one.codes and (one.due_at or 0) > tx.now]
        waiting = [write for write in waiting if is_whole or set(write.purposes) <= set(purposes)]
        shelf = Shelf(tx)
        for submission in sorted(waiting, key=lambda one: one.received_at):
            if allowed:
                refuse_own_write(tx, submission, signoff)
                inspection, plan, objections = judge_held(core, tx, shelf, submission)
                verdicts.carry_out(tx, shelf, submission, inspection, plan, objections)
                event = "released" if strictest(objections) == "admitted" else "revised"
                verdicts.record(tx, submission, objections, event, signoff)
            else:
                turn_down(tx, submission, "auth.subject_refused", signoff)
        return [decision_view(tx, submission) for submission in waiting]
