"""Restore an export, all of it or nothing, and without bringing back what was revoked or erased since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict
from functools import partial
from itertools import groupby
from typing import Any, BinaryIO

from pydantic import ValidationError

from memvet.errors import Refused
from memvet.formats.export_lines import ExportReader
from memvet.formats.faults import describe_faults
from memvet.gate.removals import RolledBack
from memvet.gate.visibility import restricts_readers
from memvet.ledger.queries import custody
from memvet.ledger.transaction import Transaction
from memvet.records import HoldRecord, MemoryRecord, ReceiptRecord, RemovalRecord, StateChange
from memvet.schemas import export
from memvet.schemas.approval import ImportRequest
from memvet.schemas.listing import batches
from memvet.schemas.token import OPERATORS
from memvet.schemas.vocabulary import ANY, NO_TENANT
from memvet.schemas.writer import SYSTEM
from memvet.services.admission.resume import enter_waiting
from memvet.services.custody.importing.holds import import_holds, import_kept
from memvet.services.custody.importing.merge import fit_in, orders_by_tombstone, reached
from memvet.services.custody.importing.rekey import Translation
from memvet.services.custody.importing.rows import Restorer, is_erased
from memvet.services.lifecycle import journalled_states
from memvet.services.lifecycle.derivation import derive_again, derive_children
from memvet.services.lifecycle.hold_changes import derive_named
from memvet.services.lifecycle.holds import finish_removals
from memvet.services.lifecycle.portable import seal_key
from memvet.services.lifecycle.readings import read_memory
from memvet.services.lifecycle.second_person import Asked, ask, is_granted, must_wait, use_grant
from memvet.services.removal.cascade import execute_removal
from memvet.services.removal.journal import apply_journal
from memvet.services.removal.order import RemovalOrder, RemovalResult, read_order
from memvet.services.removal.particulars import seal_particulars
from memvet.services.removal.tainted_runs import taint_runs
from memvet.services.runtime.deployment import Deployment
from memvet.services.runtime.policies import ACTIVE_POLICY, LAST_POLICY, put_in_force, with_rules_of
from memvet.services.runtime.principal import Principal, operator
from memvet.services.upkeep import sweep


def import_export(
    deployment: Deployment,
    stream: BinaryIO,
    name: str,
    *,
    actor: str | Principal,
    dry_run: bool = False,
    lose_blocks: bool = False,
) -> export.Imported:
    """Merge an export into the ledger, wholly or not at all. `stream` is read twice: to check it, and to write it."""
    principal = operator(actor) if isinstance(actor, str) else actor
    principal.require(OPERATORS, ANY, every_purpose=True)
    reader = ExportReader(stream, name)
    tenant = reader.header.tenant_id
    apply_journal(deployment)
    translation = Translation(
        deployment.pseudonyms, tenant, same_key=reader.header.key_identity == deployment.keyring.identity
    )
    rows = Restorer(reader.header, translation)
    blocks = _survey(deployment, reader, rows)
    if any(map(translation.loses_a_tombstone, blocks)) and not lose_blocks:
        raise Refused(
            "The export has blocked subjects, who can be recognised only under its own key file. Name that with "
            "--master-key. Or add --lose-blocks, and repeat each `memvet erase --block` from your own records."
        )
    request = ImportRequest(sha256=reader.sha256, lose_blocks=lose_blocks)
    asked = Asked(import_export.__name__, tenant, request, {}, [ANY])
    waits = not dry_run and must_wait(deployment.policy(), principal, asked.action, [tenant])
    if waits and not is_granted(deployment, principal, asked):
        raise ask(deployment, principal, asked)
    with deployment.write(keep=not dry_run) as tx:
        tx.lock([(tenant, None)])
        if tx.is_offboarded(tenant):
            raise Refused("This tenant has been offboarded. Nothing was imported.", code="offboarded")
        job = _Import(deployment, tx, rows)
        try:
            job.run(reader.records())
        except ValidationError as error:
            raise reader.fault(f"a policy in it is not valid: {describe_faults(error)}") from None
        result = export.Imported(
            tenant_id=tenant,
            sha256=reader.sha256,
            dry_run=dry_run,
            same_key=translation.same_key,
            removed=job.removed,
            bars_lost=job.bars_lost,
            **job.rows.counts,
        )
        if dry_run:
            return result
        if waits:
            use_grant(tx, deployment, principal, asked)
        tx.audit(tenant, "imported", principal.name, **result.model_dump(exclude={"tenant_id", "dry_run"}))
    sweep(deployment)  # Lives have run on since the export.
    enter_waiting(deployment, tenant)
    return result


def _survey(deployment: Deployment, reader: ExportReader, rows: Restorer) -> list[export.RemovalLine]:
    """Read the whole file before anything is locked or written. Gives its erasures that block a subject."""
    blocks = []
    ids: dict[str, set[str]] = defaultdict(set)
    leads: set[str] = set()
    count = 0
    for lines in batches(reader.records(), custody.PAGE):
        with deployment.read() as tx:
            rows.translation.learn(tx, lines)
        for line in lines:
            if isinstance(line, export.RemovalLine) and line.block and line.kind == "subject":
                blocks.append(line)
            if isinstance(line, export.MemoryLine):
                rows.readings[line.id] = read_memory(line.content.text if line.content else None, line.kind)
                leads |= {line.lead, *(state.lead for state in line.history)}
            if isinstance(
                line, export.RemovalLine | export.MemoryLine | export.DecisionLine | export.ReceiptLine
            ):
                ids[line.type].add(line.id)
                count += 1
    if count != sum(map(len, ids.values())):
        raise reader.fault("a record stands twice")
    if not leads <= ids["decision"]:
        raise reader.fault("a memory lacks the decision that admitted it")
    return blocks


def _reapply_states(tx: Transaction, ids: list[str]) -> None:
    """Bring imported records to the later states that the journal has for them."""
    changes = sorted(tx.find(StateChange, record_id=ids), key=lambda change: change.at)
    for change in {(change.kind, change.record_id): change for change in changes}.values():
        memory = tx.get(MemoryRecord, change.record_id) if change.kind == "memory" else None
        if change.at < tx.now and (memory is None or memory.since < change.at):
            journalled_states.reapply(tx, change)


class _Import:
    def __init__(self, deployment: Deployment, tx: Transaction, rows: Restorer) -> None:
        self._deployment, self._tx, self.rows = deployment, tx, rows
        self.removed = self.bars_lost = 0

    def run(self, records: Iterator[export.RecordLine]) -> None:
        rows = self.rows
        writers: dict[str, Any] = {
            "policy": rows.policies,
            "hold": partial(import_holds, rows),
            "removal": self._removals,
            "memory": rows.memories,
            "decision": rows.decisions,
            "receipt": self._receipts,
            "grant": rows.grants,
            "kept": partial(import_kept, rows),
        }
        # 1. The file in its order, so its removals reach what is here before its records arrive.
        for kind, section in groupby(records, lambda line: line.type):
            for lines in batches(section, 1 if kind == "removal" else custody.PAGE):
                with self._step() as tx:
                    writers[kind](tx, lines)
        # 2. Every removal that this ledger knows reaches the records that arrived.
        for removal_id, decision_ids in self._removed_decisions():
            with self._step() as tx:
                self._cascade(tx, removal_id, decision_ids)
        for ids in batches([*rows.memory_ids, *rows.decision_ids], custody.PAGE):
            with self._step() as tx:
                _reapply_states(tx, ids)
        # 3. What is left takes its place among the memories that were here.
        for ids in batches(rows.memory_ids, custody.PAGE):
            with self._step() as tx:
                memories = tx.load(MemoryRecord, ids).values()
                derive_children(tx, [memory for memory in memories if rows.memory_ids[memory.id]])
                derive_again(tx, [memory for memory in memories if memory.status == "frozen"])
                fit_in(tx, list(memories), rows.memory_ids)
        with self._step() as tx:
            for hold in tx.find(HoldRecord, tenant=[rows.tenant, NO_TENANT], stage="standing"):
                derive_named(tx, hold)
            finish_removals(tx, rows.tenant)
        self._keep_its_policy()

    def _keep_its_policy(self) -> None:
        """Put the export's policy in force if it limits readers and this ledger has none.

        What the export's policy keeps from some readers must not open to all under the defaults here.
        """
        tx, policy, tenant = self._tx, self.rows.last_policy, self.rows.tenant
        self._deployment.policies.remember(tx, [tenant])
        if self._deployment.settings.policy or restricts_readers(tx.policy.rules(tenant)):
            return
        if policy and restricts_readers(policy.rules(tenant)):
            if ACTIVE_POLICY in tx.meta:
                raise Refused(
                    "The export's policy keeps memories for roles, and the policy that is active here keeps none "
                    "in this tenant. Activate one that does, or overrule it with --policy."
                )
            put_in_force(tx, LAST_POLICY, with_rules_of(policy, tenant, tx.policy))

    def _step(self) -> AbstractContextManager[Transaction]:
        return custody.step(self._tx, writes=True)

    def _removals(self, tx: Transaction, lines: Sequence[export.RemovalLine]) -> None:
        (line,), rows, translation = lines, self.rows, self.rows.translation
        here = rows.existing(tx, RemovalRecord, lines).get(line.id)
        entry = here.entry if here else {"handles": [], "sources": []}
        order = RemovalOrder(
            tenant=rows.tenant,
            kind=line.kind,
            at=line.at.timestamp(),
            mark=translation.tombstone_key(line),
            name=line.name if line.kind in ("writer", "purpose") else None,
            subject=line.marks.subject and translation.of(line.marks.subject),
            block=line.block,
            handles=sorted({*map(translation.of, line.marks.candidates), *entry["handles"]}),
            sources=sorted({*map(translation.of, line.marks.sources), *entry["sources"]}),
            id=line.id,
            particulars=entry.get("particulars"),
        )
        if (said := line.particulars) and not order.particulars:
            if is_erased(tx, order.reason_holder, line.at):
                said = said.model_copy(update={"reason": None})
            order.particulars = seal_particulars(tx, rows.tenant, order.reason_holder, said)
        if period := line.period:
            since, until, source = period.since.timestamp(), period.until.timestamp(), period.source
            order.period = RolledBack(since, until, period.writer, source and translation.of(source))
        if portable := line.portable:
            order.portable_subject, order.portable_bars = portable.subject, list(portable.bars)
            if (key := bytes.fromhex(portable.key)) != tx.pseudonyms.portable_key(rows.tenant):
                order.portable_key = seal_key(tx, key)
        self.bars_lost += translation.loses_a_tombstone(line)
        record = here or tx.add(rows.row(RemovalRecord, line, entry={}, subject=order.subject, target=None))
        # A subject's export has only their part of a removal.
        if rows.takes(line, here, is_later=order.handles != entry["handles"]):
            result = RemovalResult() if record.undone_at else execute_removal(tx, order, SYSTEM)
            record.entry = asdict(order)
            self._count(record, result, counted_before=True)
            tx.journal_lines.append(asdict(order))
            if record.undone_at:
                tx.journal_state(
                    order.tenant, "undo", order.id, {"handles": order.handles}, at=record.undone_at
                )
        if record.actor == SYSTEM:  # Applied from the journal, which holds no names.
            record.actor, record.memories = line.actor, max(record.memories, line.memories)
        if line.name and record.target is None and not is_erased(tx, order.subject, line.at):
            record.target = rows.seal(tx, order.subject, {"name": line.name, "subject_id": line.subject_id})

    def _receipts(self, tx: Transaction, lines: Sequence[export.ReceiptLine]) -> None:
        """Write receipts, and taint the runs that the export's revocations came too early to find."""
        self.rows.receipts(tx, lines)
        recalled = tx.load(MemoryRecord, [item.memory_id for line in lines for item in line.memories])
        revoked = {memory.id for memory in recalled.values() if memory.status == "revoked"}
        ids = [line.id for line in lines if any(item.memory_id in revoked for item in line.memories)]
        taint_runs(tx, list(tx.load(ReceiptRecord, ids).values()))

    def _removed_decisions(self) -> list[tuple[str, list[str]]]:
        """List each removal, oldest first, with the imported decisions that it takes."""
        pages = custody.pages(self._tx.connection, RemovalRecord, self.rows.tenant, None, "at")
        orders = {
            record.id: self._order_of(record)
            for records in pages
            for record in records
            if not record.undone_at
        }
        by_tombstone = orders_by_tombstone(self._tx, orders.values())
        taken: dict[str, list[str]] = defaultdict(list)
        for ids in batches(self.rows.decision_ids if orders else [], custody.PAGE):
            with self._step() as tx:
                for order, submission in reached(tx, by_tombstone, ids):
                    taken[order.id].append(submission.id)
        return [(removal_id, taken[removal_id]) for removal_id in orders if removal_id in taken]

    def _order_of(self, record: RemovalRecord) -> RemovalOrder:
        """Read a stored removal, and translate its pseudonyms.

        An earlier import may have brought it with pseudonyms whose names only this export has.
        """
        order, of = read_order(record.entry), self.rows.translation.of
        order.mark, order.subject = order.mark and of(order.mark), order.subject and of(order.subject)
        order.handles, order.sources = list(map(of, order.handles)), list(map(of, order.sources))
        return order

    def _cascade(self, tx: Transaction, removal_id: str, decision_ids: list[str]) -> None:
        (record,) = tx.load(RemovalRecord, [removal_id]).values()
        order = self._order_of(record)
        # Look again: an earlier removal may have done its work.
        if not (
            taken := [
                submission for _, submission in reached(tx, orders_by_tombstone(tx, [order]), decision_ids)
            ]
        ):
            return
        tx.holds.placed_by = order.at  # A later hold must not bring back what had gone before it.
        result = execute_removal(tx, order, SYSTEM, taken, undoable=False)
        record.entry = asdict(order)
        self._count(record, result, counted_before=False)
        tx.audit(order.tenant, "removal_reapplied", SYSTEM, removal_id=order.id, kind=order.kind)

    def _count(self, record: RemovalRecord, result: RemovalResult, *, counted_before: bool) -> None:
        self.removed += len(result.memories)
        record.kept = sorted({*record.kept, *result.kept})
        if not counted_before:
            record.memories += len(result.memories)
        if result.submissions:  # The index must confirm it again.
            record.completed_at = None
