"""Risk budgets: charging writes and recalls, and reserving points ahead."""

import uuid
from collections.abc import Iterable
from typing import NamedTuple

from memvet.errors import Denied, NotFound
from memvet.gate import budgets
from memvet.gate.bounds import covers
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.ledger.transaction import Transaction
from memvet.records import ReservationRecord, Spending
from memvet.schemas.budget import BudgetRequest, Reservation
from memvet.schemas.candidate import Candidate
from memvet.schemas.conversation import turn_id_of
from memvet.schemas.policy import Allowance
from memvet.schemas.reasons import Objection
from memvet.schemas.vocabulary import DAY, HOUR, moment
from memvet.schemas.writer import OPERATOR, SUBJECT, Writer
from memvet.services.runtime.deployment import Deployment


class Payer(NamedTuple):
    """A writer's two accounts in one tenant. Another writer's run of the same name has its own."""

    tenant: str
    writer: str
    run_account: str | None
    hour_account: str

    @property
    def accounts(self) -> list[str]:
        return [self.hour_account, self.run_account] if self.run_account else [self.hour_account]


def charged_run(candidate: Candidate, run: str | None) -> str | None:
    """Name the run that pays for a candidate.

    A chat lasts as long as the person talks, so only the hour bounds their words, and each other turn counts
    as a run of its own.
    """
    turn_id = turn_id_of(candidate.candidate_id)
    if not (run and turn_id) or candidate.reservation_id:
        return run
    return None if candidate.source.type == "user" else f"{run}/{turn_id}"


def payer_of(marks: Pseudonyms, tenant: str, writer: str, run: str | None, at: float) -> Payer | None:
    """Give the accounts that a writer is charged to at this time.

    None for those who pay nothing: the operator, and a subject on their own page.
    """
    if writer in (OPERATOR.name, SUBJECT.name):
        return None
    run_account = marks.run_account(run, writer) if run else None
    return Payer(tenant, writer, run_account, marks.hour_account(tenant, writer, int(at // HOUR)))


class Accounts:
    """Some payers' balances, within a transaction that has locked their accounts."""

    def __init__(self, tx: Transaction, payers: Iterable[Payer]) -> None:
        self._tx = tx
        accounts = {account for payer in payers for account in payer.accounts}
        tx.load(Spending, accounts)
        held = [
            *tx.find(ReservationRecord, run_account=accounts),
            *tx.find(ReservationRecord, hour_account=accounts),
        ]
        self._reservations = {
            reservation.id: reservation for reservation in held if reservation.due_at > tx.now
        }

    def left(self, payer: Payer) -> budgets.Left:
        allowance = self.allowance(payer)
        run = allowance.run - self._used(payer.run_account) if payer.run_account else None
        return budgets.Left(run, allowance.hourly - self._used(payer.hour_account))

    def allowance(self, payer: Payer) -> Allowance:
        return self._tx.policy.rules(payer.tenant).budgets.of(payer.writer)

    def charge(self, payer: Payer, points: int, reservation_id: str | None) -> list[Objection]:
        """Spend the points, drawing first on the reservation. Over budget, nothing is spent."""
        held = self._reservations.get(reservation_id or "")
        if held and (held.tenant, held.writer, held.run_account) != payer[:3]:
            held = None
        drawn = min(points, held.points) if held else 0
        found = budgets.overspending(points - drawn, self.left(payer), self.allowance(payer))
        if not any(reason.outcome == "rejected" for reason in found):
            if held:
                held.points -= drawn
            spend(self._tx, payer.accounts, points)
        return found

    def _used(self, account: str) -> int:
        spent = self._tx.get(Spending, account)
        reserved = (
            reservation
            for reservation in self._reservations.values()
            if account in (reservation.run_account, reservation.hour_account)
        )
        return (spent.points if spent else 0) + sum(reservation.points for reservation in reserved)


def spend(tx: Transaction, accounts: Iterable[str], points: int) -> None:
    for account in accounts:
        spending = tx.get(Spending, account) or tx.add(Spending(account, 0, 0))
        spending.points += points
        # Kept while the topic can still deliver a record that counts against it.
        spending.due_at = tx.now + tx.policy.retention.candidates_days * DAY + HOUR


def reserve(deployment: Deployment, writer: Writer, request: BudgetRequest) -> Reservation:
    """Set points aside for as many of the writes as fit. Unused ones return on release, or by themselves."""
    tenant = request.tenant_id
    if not covers(writer.tenants, tenant) or request.scope not in writer.scopes:
        raise Denied("This writer may not write in this tenant and scope.")
    with deployment.write() as tx:
        run = tx.pseudonyms.run(tenant, request.run_id) if request.run_id else None
        payer = payer_of(tx.pseudonyms, tenant, writer.name, run, tx.now)
        settings = tx.policy.rules(tenant).budgets
        price: int = getattr(settings.costs, f"{request.scope}_{request.op}")
        if payer is None or not price or settings.of(writer.name).mode == "observe":
            return Reservation(
                answer="allow",
                reservation_id=None,
                writes=request.writes,
                writes_left=None,
                scopes_left=list(writer.scopes),
                expires_at=None,
            )
        tx.lock([], payer.accounts)
        points = Accounts(tx, [payer]).left(payer).points
        writes = min(request.writes, points // price)
        points -= writes * price
        scopes = [
            scope for scope in budgets.affordable_scopes(points, settings.costs) if scope in writer.scopes
        ]
        held = None
        if writes:
            due_at = tx.now + settings.reservation_minutes * 60
            held = tx.add(ReservationRecord(str(uuid.uuid4()), *payer, writes * price, due_at))
        uncapped = writes == request.writes and len(scopes) == len(set(writer.scopes))
        return Reservation(
            answer="allow" if uncapped else "allow_with_caps" if writes else "deny",
            reservation_id=held.id if held else None,
            writes=writes,
            writes_left=points // price,
            scopes_left=scopes,
            expires_at=moment(held.due_at) if held else None,
        )


def release_reservation(deployment: Deployment, writer: Writer, tenant: str, reservation_id: str) -> None:
    with deployment.write() as tx:
        held = tx.get(ReservationRecord, reservation_id)
        if held is None or (held.tenant, held.writer) != (tenant, writer.name):
            raise NotFound("This writer has no such reservation.")
        tx.delete(held)
