"""Figures that show whether a deployment keeps its promises, each computed from the ledger."""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import Any

from memvet.ledger import audit
from memvet.ledger.queries import report
from memvet.ledger.queries.records import past_states
from memvet.ledger.queries.report import Window
from memvet.ledger.transaction import Transaction
from memvet.records import ActionRecord, ApprovalRecord, MemoryRecord, ReceiptRecord, RemovalRecord
from memvet.schemas.listing import Period
from memvet.schemas.report import Figure, Report
from memvet.schemas.token import AUDITORS
from memvet.schemas.vocabulary import ANY, moment
from memvet.schemas.writer import UNKNOWN, UNSIGNED
from memvet.services.lifecycle.second_person import status_of
from memvet.services.lifecycle.views import content_of
from memvet.services.reports.audit import known_faults
from memvet.services.reports.hold_figures import breaches, stops_in
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.principal import Principal

# Every figure, in the report's order.
TITLES = {
    "writes_with_provenance": "Writes with source, identity, time and model",
    "cross_tenant_violations": "Cross-tenant violations",
    "time_to_detect_stale": "Time to detect a stale memory",
    "time_to_complete_deletion": "Time for a deletion to complete",
    "recalled_with_limits": "Recalled memories with their limits attached",
    "time_to_contain_poisoning": "Time to contain a poisoning",
    "actions_reconstructable": "Actions whose memories can be reconstructed",
    "acceptance_rate": "Acceptance rate",
    "conflict_rate": "Conflict rate",
    "correction_rate": "Correction rate",
    "stale_use_rate": "Stale-use rate",
    "recalled_and_used": "Recalled memories that an action used",
    "admitted_while_paused": "Records admitted during a pause",
    "recalled_while_frozen": "Memories recalled during a freeze",
    "time_paused": "Time that a pause lasts",
    "removals_held": "Removals that a legal hold delayed",
    "rollbacks_undone": "Rollbacks undone",
    "approval_rate": "Requests that a second person approved",
    "time_to_approve": "Time for a second person to approve",
}

_CONFLICTS = ("suspected", "lower_tier", "older", "unsigned", "slot_taken")
_POISONINGS = ("source", "writer", "rollback")
# A recall and a change to its memory may be dated by two machines, and before either has its lock.
_CLOCK_SKEW_SECONDS = 2


def build_report(
    deployment: Deployment, principal: Principal, tenant_id: str | None, period: Period
) -> Report:
    """Compute the figures of one tenant, or with None of all. The cost is linear in the period's records."""
    principal.require(AUDITORS, ANY if tenant_id is None else tenant_id, every_purpose=True)
    since, until = period.since, period.until
    window = Window(tenant_id, since.timestamp() if since else None, until.timestamp() if until else None)
    with deployment.read() as tx:
        figures = {
            figure.name: figure
            for figure in (
                *_of_writes(tx, window),
                *_of_memories(tx, window),
                *_of_removals(tx, window),
                *_of_recalls(deployment, tx, window),
                *_of_actions(tx, window),
                *_of_approvals(tx, window),
                *_of_pauses(tx, window),
            )
        }
        ordered = [figures[name] for name in TITLES]
        chains = audit.tenants(tx.connection) if tenant_id is None else [tenant_id]
        faults = [fault for chain in chains for fault in known_faults(tx, chain, window.since)]
        return Report(
            tenant_id=tenant_id,
            since=since,
            until=until,
            at=moment(tx.now),
            figures=ordered,
            audit_faults=faults,
        )


def _of_writes(tx: Transaction, window: Window) -> Iterator[Figure]:
    complete = writes = 0
    for page in report.provenances(tx, window):
        tx.vault.expect_sealed(sealed for _, sealed in page)
        writes += len(page)
        for writer, sealed in page:
            given = tx.vault.unseal(sealed) or {}
            is_identified = writer not in (UNSIGNED, UNKNOWN.name)
            complete += bool(is_identified and given.get("source") and given.get("model"))
    yield _share("writes_with_provenance", complete, writes)
    yield _share("acceptance_rate", *report.ever_admitted(tx, window))
    codes = [f"conflict.{name}" for name in _CONFLICTS]
    yield _share("conflict_rate", *report.first_decided_with(tx, window, codes))


def _of_memories(tx: Transaction, window: Window) -> Iterator[Figure]:
    corrected = report.now_in_status(tx, window, ["superseded", "deleted", "retracted"])
    yield _share("correction_rate", *corrected)
    outdated = [
        ended - max(made, overtaken or made)
        for page in report.replacements(tx, window)
        for made, overtaken, ended in page
    ]
    yield _time("time_to_detect_stale", outdated)


def _of_removals(tx: Transaction, window: Window) -> Iterator[Figure]:
    completions, exposures, held, undone = [], [], [], []
    for page in report.pages_of(tx, RemovalRecord, window):
        for removal in page:
            # One that hangs counts with its age, or the slowest would be the only ones left out.
            completions.append((removal.completed_at or tx.now) - removal.at)
            held.append(bool(removal.kept or removal.released_at))
            if removal.kind == "rollback":
                undone.append(removal.undone_at is not None)
            if removal.kind in _POISONINGS and removal.first_received_at is not None:
                exposures.append(removal.at - removal.first_received_at)
    yield _time("time_to_complete_deletion", completions)
    yield _time("time_to_contain_poisoning", exposures)
    yield _share("removals_held", sum(held), len(held))
    yield _share("rollbacks_undone", sum(undone), len(undone))


def _of_pauses(tx: Transaction, window: Window) -> Iterator[Figure]:
    stops = stops_in(tx, window)
    yield _time(
        "time_paused", [(hold.lifted_at or tx.now) - hold.at for hold in stops if hold.kind == "pause"]
    )
    yield from breaches(tx, window, stops)


def _of_recalls(deployment: Deployment, tx: Transaction, window: Window) -> Iterator[Figure]:
    """Check the recalls. It shares no code with their own filter, so that one fault cannot blind both."""
    count: Counter[str] = Counter()
    for receipts in report.pages_of(tx, ReceiptRecord, window):
        memories = report.memories_by_id(
            tx, (line["memory_id"] for receipt in receipts for line in receipt.memories)
        )
        past = past_states(tx, memories)
        used = report.uses_of(tx, [receipt.id for receipt in receipts])
        for receipt in receipts:
            policy = deployment.policies.stored(tx, receipt.policy_version) or tx.policy
            sees_global = policy.rules(receipt.tenant).recall_global
            for line in (line for line in receipt.memories if not line.get("past")):
                count["recalled"] += 1
                count["used"] += (receipt.id, line["memory_id"]) in used
                if memory := memories.get(line["memory_id"]):
                    is_shared = memory.scope == "global" and sees_global
                    count["crossed"] += memory.tenant != receipt.tenant and not is_shared
                    states = [*past[memory.id], _present_state(memory)]
                    count["limited"] += any(_bears_out(state, receipt, line["tier"]) for state in states)
    recalled = count["recalled"]
    crossed = count["crossed"] if recalled else None
    yield Figure(name="cross_tenant_violations", value=crossed, unit="count", sample=recalled)
    yield _share("recalled_with_limits", count["limited"], recalled)
    yield _share("recalled_and_used", count["used"], recalled)


def _present_state(memory: MemoryRecord) -> dict[str, Any]:
    state = {name: getattr(memory, name) for name in ("since", "status", "tier", "purposes", "expires_at")}
    return state | {"until": math.inf}


def _bears_out(state: dict[str, Any], receipt: ReceiptRecord, tier: str) -> bool:
    """Say whether this was the memory's state at the recall, and the agent got it as limited as it was."""
    return bool(
        state["since"] - _CLOCK_SKEW_SECONDS <= receipt.at < state["until"] + _CLOCK_SKEW_SECONDS
        and (state["status"], state["tier"]) == ("active", tier)
        and receipt.purpose in state["purposes"]
        and receipt.at < state["expires_at"]
    )


def _of_actions(tx: Transaction, window: Window) -> Iterator[Figure]:
    acted = whole = stale = 0
    for page in report.pages_of(tx, ActionRecord, window):
        memories = report.memories_by_id(
            tx, (memory_id for action in page for memory_id in action.memory_ids)
        )
        tx.vault.expect_sealed(memory.content for memory in memories.values())
        readable = {memory.id for memory in memories.values() if content_of(tx, memory)}
        for action in page:
            lost_a_memory = action.content is None  # An erasure takes the memory's id from it too.
            if action.memory_ids or lost_a_memory:
                acted += 1
                whole += not lost_a_memory and readable.issuperset(action.memory_ids)
                stale += bool(action.stale_ids)
    yield _share("actions_reconstructable", whole, acted)
    yield _share("stale_use_rate", stale, acted)


def _of_approvals(tx: Transaction, window: Window) -> Iterator[Figure]:
    ended, waits = 0, []
    for page in report.pages_of(tx, ApprovalRecord, window):
        for request in page:
            ended += status_of(tx, request) != "pending"
            if request.decided_at is not None and request.status != "declined":
                waits.append(request.decided_at - request.at)
    yield _share("approval_rate", len(waits), ended)
    yield _time("time_to_approve", waits)


def _share(name: str, part: int, whole: int) -> Figure:
    return Figure(name=name, value=part / whole if whole else None, unit="share", sample=whole)


def _time(name: str, spans: list[float]) -> Figure:
    seconds = [round(max(span, 0), 3) for span in spans]  # A broker's clock may run ahead of ours.
    middle = round(median(seconds), 3) if seconds else None
    return Figure(
        name=name, value=middle, unit="seconds", sample=len(seconds), longest=max(seconds, default=None)
    )
