"""Lock what a batch touches, and fetch the facts that the rules need about each of its candidates."""

from collections import defaultdict
from collections.abc import Sequence

from memvet.gate.plan import Facts, LookupKeys
from memvet.gate.removals import RolledBack, is_imported, refs_of
from memvet.gate.repeats import folded_content
from memvet.gate.trust import scope_of
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.ledger.transaction import Transaction
from memvet.records import MemoryRecord, RemovalRecord, Submission, Tombstone
from memvet.schemas.candidate import Candidate
from memvet.schemas.statement import Reading
from memvet.services.admission.budgets import Accounts, Payer, charged_run, payer_of
from memvet.services.admission.entries import Entry
from memvet.services.admission.grants import answers
from memvet.services.admission.marks import Marks
from memvet.services.admission.neighbours import Neighbours
from memvet.services.lifecycle.holds import is_paused, pause_marks
from memvet.services.lifecycle.portable import imported_keys, portable_marks, recall_marks
from memvet.services.lifecycle.readings import topic_pseudonym


class Batch:
    """The entries of one transaction, with their subjects locked and what bears on them fetched together."""

    def __init__(self, tx: Transaction, entries: Sequence[Entry]) -> None:
        self.tx = tx
        self.keys: dict[Entry, LookupKeys] = {}
        self.payers: dict[Entry, Payer] = {}
        for entry in entries:
            if entry.candidate:
                writer, at = entry.arrival.writer.name, entry.arrival.received_at
                keys = self.keys[entry] = lookup_keys(
                    tx, entry.candidate, writer, entry.handle, entry.reading
                )
                run = charged_run(entry.candidate, keys.run)
                if payer := payer_of(tx.pseudonyms, entry.tenant, writer, run, at):
                    self.payers[entry] = payer
        holders = {(entry.tenant, keys.subject) for entry, keys in self.keys.items()}
        handles = {entry.handle for entry in entries}
        # The same id may arrive for two subjects at once, so ids are locked too.
        tx.lock(
            holders,
            [*(account for payer in self.payers.values() for account in payer.accounts), *handles],
            writers={entry.arrival.writer.name for entry in self.keys},
            admitting=True,
        )
        tx.vault.expect_holders(holders)
        self._by_handle: dict[str, list[Submission]] = defaultdict(list)
        for submission in (known := tx.find(Submission, handle=handles)):
            self._by_handle[submission.handle].append(submission)
        tx.load(MemoryRecord, [submission.memory_id for submission in known if submission.memory_id])
        tx.load(
            Tombstone, [name for keys in self.keys.values() for name in (*keys.tombstones, *keys.recalls)]
        )
        self._rollbacks = {
            tenant: tx.pseudonyms.rollbacks(tenant) for tenant in {entry.tenant for entry in entries}
        }
        self._periods: dict[str, list[RolledBack]] = {}
        tx.load(Tombstone, self._rollbacks.values())
        self._pause_marks = {
            entry: pause_marks(tx, entry.tenant, entry.arrival.writer.name, keys.subject, keys.source)
            for entry, keys in self.keys.items()
        }
        tx.holds.on(mark for marks in self._pause_marks.values() for mark in marks)
        self.neighbours = Neighbours(tx, list(self.keys.values()))
        self.accounts = Accounts(tx, self.payers.values())
        self.marks = Marks(tx)

    def known(self, entry: Entry) -> Submission | None:
        """Give the record's own earlier submission, if it has come before."""
        return next(
            (known for known in self._by_handle[entry.handle] if known.digest in (entry.digest, None)), None
        )

    def is_paused(self, entry: Entry, submission: Submission) -> bool:
        return is_paused(self.tx, self._pause_marks[entry], has_waited=submission.is_paused)

    def add(self, entry: Entry) -> Submission:
        """Begin the submission of a record that has not come before."""
        arrival = entry.arrival
        submission = Submission(
            id=entry.id,
            tenant=entry.tenant,
            handle=entry.handle,
            digest=entry.digest,
            writer=arrival.writer.name,
            position=arrival.record.position,
            received_at=arrival.received_at,
            decided_at=self.tx.now,
            policy_version="",
            ceiling=arrival.writer.ceiling,
            traceparent=arrival.traceparent,
        )
        self._by_handle[entry.handle].append(submission)
        return self.tx.add(submission)

    def facts(self, entry: Entry, submission: Submission) -> Facts | None:
        """Give what the rules need, as the ledger stands now. None for a record that is not fit to judge."""
        tx, candidate = self.tx, entry.candidate
        if candidate is None:
            return None
        keys = self.keys[entry]
        facts = Facts(
            candidate,
            submission,
            keys,
            tx.policy.rules(entry.tenant, candidate.category),
            tx.now,
            self.neighbours,
            findings=entry.findings,
            may_withhold=entry.may_withhold,
            tombstones=tx.load(Tombstone, keys.tombstones).values(),
            rolled_back=self._rolled_back(entry.tenant, submission.received_at),
            follows_revoked_recall=bool(keys.recalls and tx.load(Tombstone, keys.recalls)),
            target=tx.get(MemoryRecord, candidate.target) if candidate.target else None,
            earlier=tx.get(MemoryRecord, submission.memory_id) if submission.memory_id else None,
            is_id_taken=any(
                other.holds_id and other is not submission for other in self._by_handle[entry.handle]
            ),
        )
        if candidate.derived_from:
            parents = tx.load(MemoryRecord, candidate.derived_from).values()
            facts.parents = {parent.id: parent for parent in parents if parent.tenant == entry.tenant}
            facts.wider_owners = _wider_owners(tx.pseudonyms, candidate, keys)
        if entry.arrival.writer.ask_subject and keys.subject:
            facts.answers = answers(tx, keys.subject, submission.writer, candidate.purposes)
        return facts

    def _rolled_back(self, tenant: str, received_at: float) -> list[RolledBack]:
        """Give the tenant's rolled-back periods. A record that came after them all costs no query."""
        latest = self.tx.get(Tombstone, self._rollbacks[tenant])
        if latest is None or received_at > (latest.until or 0):
            return []
        if tenant not in self._periods:
            rollbacks = self.tx.find(RemovalRecord, tenant=tenant, kind="rollback")
            entries = (record.entry for record in rollbacks if not record.undone_at)
            self._periods[tenant] = [RolledBack(*entry["period"]) for entry in entries if entry.get("period")]
        return self._periods[tenant]


def lookup_keys(
    tx: Transaction, candidate: Candidate, writer: str, handle: str, reading: Reading | None = None
) -> LookupKeys:
    names, tenant, scope = tx.pseudonyms, candidate.tenant_id, scope_of(candidate)
    subject = names.subject(tenant, candidate.subject_id) if candidate.subject_id else None
    owner = names.owner(scope, tenant, subject, candidate.agent_id, candidate.run_id)
    sources = [names.source(tenant, ref) for ref in refs_of(candidate.source.ref)]
    consent_ref = candidate.consent_ref or (candidate.source.ref if candidate.consent == "explicit" else None)
    consent = names.consent(tenant, consent_ref) if consent_ref else None
    run = names.run(tenant, candidate.run_id) if candidate.run_id else None
    words = folded_content(candidate.text, candidate.value) if candidate.writes_content else None
    tombstones = [handle, *sources, consent, names.writer(tenant, writer)]
    tombstones += [
        names.purpose(tenant, name, whose) for name in candidate.purposes for whose in {None, subject}
    ]
    used_refs = [names.erased_source(subject, source) for source in sources] if subject else []
    own_key = [names.portable_key(tenant)] if is_imported(candidate.source.ref) else []
    for key in (*own_key, *imported_keys(tx, tenant)):
        fields = candidate.model_dump(mode="json")
        portable = portable_marks(key, fields, fields)
        tombstones += [portable.subject, portable.statement]
        used_refs.append(portable.used_ref)
    return LookupKeys(
        scope=scope,
        subject=subject,
        owner=owner,
        source=sources[0],
        consent=consent,
        run=run,
        slot=names.slot(tenant, owner, candidate.key) if candidate.key else None,
        fingerprint=None if words is None else names.fingerprint(tenant, owner, words),
        reading=reading,
        topic=topic_pseudonym(names, tenant, owner, reading),
        tombstones=tuple(filter(None, [*tombstones, subject, *used_refs])),
        used_refs=tuple(used_refs),
        recalls=recall_marks(names, tenant, run, candidate.receipt_id),
    )


def _wider_owners(names: Pseudonyms, candidate: Candidate, keys: LookupKeys) -> set[str]:
    """The owners whose memories can be recalled by everyone who could recall this candidate."""
    tenant = candidate.tenant_id
    owners = {keys.owner, names.owner("global", tenant, None, None, None)}
    if keys.scope != "global":
        owners.add(names.owner("tenant", tenant, None, None, None))
    if keys.scope == "run":
        owners.add(names.owner("user", tenant, keys.subject, None, None))
        owners.add(names.owner("agent", tenant, None, candidate.agent_id, None))
        owners.add(names.owner("run", tenant, None, None, candidate.run_id))
    return owners
