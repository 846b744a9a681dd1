"""The six promises, through random sequences of every operation.

MEMVET_TEST_SEQUENCES=300 runs that many fresh sequences in place of the few seeded ones.
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from memvet.errors import NotFound, Refused
from memvet.formats.records import parse_record
from memvet.records import KeptRecord, MemoryRecord, ReviewRecord, Submission
from memvet.schemas.recall import ActionRequest
from memvet.schemas.vocabulary import LIVING, SCOPES, SOURCE_TYPES
from memvet.schemas.writer import OPERATOR, Writer
from memvet.services.admission.entries import Arrival
from memvet.services.admission.replay import replay_batch
from memvet.services.admission.rescan import rescan
from memvet.services.lifecycle.views import case_view
from memvet.services.projection.reindex import reindex
from memvet.services.upkeep import sweep
from tests.harness import REVIEWER, Gate
from tests.promises_model import RANK, Model, Write
from tests.services.removal.holding import lift, place, undo
from tests.use_cases import (
    contest,
    erase_memory,
    erase_subject,
    get_receipt,
    list_entries,
    promote,
    record_action,
    reject,
    release,
    revoke,
    roll_back,
    verify,
)

TENANTS, SUBJECTS, PURPOSES = ("north", "south"), ("ada-1", "bo-2"), ("travel", "support")
WRITERS = [
    OPERATOR,
    Writer(name="chat", tenants=TENANTS, source_types=SOURCE_TYPES, scopes=SCOPES, ceiling="stated"),
    Writer(name="crawler", tenants=TENANTS, source_types=SOURCE_TYPES, scopes=SCOPES, ceiling="claim"),
]
PASSWORD = "Baobab!2041"
SECRET = f"The password for my account is {PASSWORD}"
PLACE = "Parks at 14.69281, -17.44670"  # Held, unless the policy of the moment lets it in.
PLAIN = [
    "Prefers aisle seats",
    "No longer prefers aisle seats",
    "Is a nurse",
    "Is a teacher",
    "Plays the kora",
    "Owns a kayak",
]
FRESH = int(os.environ.get("MEMVET_TEST_SEQUENCES", "0"))

one_of = st.sampled_from
picks = st.integers(0, 11)
origins = st.fixed_dictionaries(
    {
        "writer": one_of(WRITERS),
        "type": one_of(["user", "document", "agent", "system", "web"]),
        "ref": st.integers(0, 11),
        "run_id": one_of([None, "run-1", "run-2"]),
        "consent_ref": one_of([None, None, "form-1"]),
    }
)
contents = st.fixed_dictionaries(
    {
        "text": one_of([*PLAIN, *PLAIN, PLACE, PLACE, SECRET]),
        "key": one_of([None, "seat", "seat", "hobby"]),
        "value": one_of([None, None, None, 7]),
    }
)
# Mostly one person, so that writes meet.
homes = st.fixed_dictionaries(
    {
        "tenant_id": one_of([*TENANTS[:1] * 6, TENANTS[1]]),
        "subject_id": one_of([*SUBJECTS[:1] * 5, SUBJECTS[1], None]),
        "purposes": one_of([["travel"], ["travel"], list(PURPOSES), ["support"]]),
    }
)
has_memories = precondition(lambda self: self.model.first)
# Removals bar so much that, unchecked, they would leave the other rules nothing to work on.
has_much = precondition(lambda self: sum(one.status in LIVING for one in self.shown.values()) > 5)


def recent(things, pick):
    things = list(things)
    return things[-1 - pick % len(things)]


def has_its_words(memory, tenant, other):
    is_theirs = (memory.tenant_id, memory.subject_id) == (tenant, other.subject_id)
    is_another_fact = memory.key and other.key and memory.key != other.key and memory.value != other.value
    return is_theirs and memory.text and memory.text == other.text and not is_another_fact


class Bar:
    """What a revocation or an erasure refuses from then on."""

    def __init__(self, kind, tenant, test):
        self.kind, self.tenant, self._test = kind, tenant, test

    def __call__(self, fields):
        return fields["tenant_id"] == self.tenant and self._test(fields)


class Promises(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp(prefix="memvet-promises-"))
        self.gate, self.model = Gate(self.folder / "data"), Model()
        self.deployment = self.gate.deployment
        self.shown, self.items = {}, []  # The memories and the queue, as of the last step.
        self.used = {}  # The memories behind each action.
        self.acted_for = {}
        self.run_of = {}  # The tenant and run of each action's recall, if it named a run.
        self.outvoted = set()  # The sides of conflicts that a reviewer did not keep.
        self.misled = set()  # The runs that recalled what has since been revoked.
        self.read_as_changes = set()  # The writes that replace a memory which they do not name.
        self.would_change = {}  # The memory that each held candidate is shown beside.
        self.holds, self.to_keep = (
            [],
            set(),
        )  # The legal holds, and the memories with text that they have named.
        self.may_revise = self.lenient = False
        self.set_policy()

    def teardown(self):
        self.gate.close()
        shutil.rmtree(self.folder)

    def set_policy(self):
        outcome = "admitted" if self.lenient else "quarantined"
        self.gate.activate({"outcomes": {"special.coordinates": outcome}, "budgets": {"run": 400}})

    def draft(self, origin, **fields):
        fields |= {
            "candidate_id": f"c-{len(self.model.writes)}",
            "source": {"type": origin["type"], "ref": f"source:{origin['ref']}"},
            "scope": "user" if fields["subject_id"] else "tenant",
            "agent_id": origin["writer"].name,
            "run_id": origin["run_id"],
            "consent_ref": origin["consent_ref"],
        }
        self.model.writes.append(Write(fields, origin["writer"], self.gate.now(), self.model.day))
        return self.model.writes[-1]

    def send(self, *writes):
        decisions = self.gate.admit_all([write.fields for write in writes], writes[0].writer)
        for write, decision in zip(writes, decisions, strict=True):
            barred = any(bar(write.fields) for bar in self.model.bars)
            if barred or write["text"] == SECRET or self.model.gone & {*write.parents, write["target"]}:
                assert decision.outcome == "rejected"
            elif write["text"] in PLAIN and write["subject_id"] and not (write["key"] or write["target"]):
                is_held = "gate.after_revoked_recall" in str(decision.reasons) and self.has_seen_revoked(
                    write
                )
                assert (
                    decision.outcome == "admitted"
                    or write.parents
                    or is_held
                    or {"conflict.replaces", "conflict.lower_tier"} <= {why.code for why in decision.reasons}
                    or "gate.contested_target" in str(decision.reasons)
                    or "budget.run" in str(decision.reasons)
                )
            if write.tier == "claim" and self.has_seen_revoked(write):
                assert decision.outcome != "admitted"
            for replaced in decision.supersedes:
                assert len(writes) > 1 or RANK[decision.tier] >= RANK[self.shown[replaced].tier]
            if "conflict.replaces" in {why.code for why in decision.reasons}:
                self.read_as_changes.add(decision.decision_id)
            self.model.learn(write, decision)

    def is_inferred(self, earlier, later):
        is_by_key = earlier.key and later.key
        return later.memory_id in self.read_as_changes and not is_by_key

    def has_seen_revoked(self, write):
        return (write["tenant_id"], write["run_id"]) in self.misled

    def memory(self, pick):
        """Mostly one that is in use."""
        active = [
            name for name in self.model.first if name in self.shown and self.shown[name].status == "active"
        ]
        return recent((pick < 9 and active) or self.model.first, pick)

    def home_of(self, memory_id):
        return {name: self.model.first[memory_id][name] for name in ("tenant_id", "subject_id", "purposes")}

    @initialize(origin=origins, batch=st.lists(st.tuples(homes, contents), min_size=3, max_size=5))
    def start(self, origin, batch):
        self.admit_a_batch(origin, batch)
        for parent in list(self.model.first):
            self.summarise_from(parent, origin, 1)
        self.restore_the_last_backup_elsewhere()

    @rule(origin=origins, home=homes, content=contents)
    def admit(self, origin, home, content):
        self.send(self.draft(origin, **home, **content))

    @rule(origin=origins, batch=st.lists(st.tuples(homes, contents), min_size=2, max_size=4))
    def admit_a_batch(self, origin, batch):
        self.send(*(self.draft(origin, **home, **content) for home, content in batch))

    @has_memories
    @rule(
        origin=origins,
        content=contents,
        parents=st.lists(picks, min_size=1, max_size=2),
        home=st.none() | homes,
    )
    def derive(self, origin, content, parents, home):
        parents = [self.memory(pick) for pick in parents]
        self.send(self.draft(origin, **home or self.home_of(parents[0]), **content, derived_from=parents))

    @has_memories
    @rule(origin=origins, pick=picks, steps=st.integers(1, 2))
    def summarise(self, origin, pick, steps):
        self.summarise_from(self.memory(pick), origin, steps)

    def summarise_from(self, parent, origin, steps):
        for _ in range(steps):
            text = f"Summary {len(self.model.writes)} of the trip"
            write = self.draft(origin, **self.home_of(parent), text=text, derived_from=[parent])
            self.send(write)
            parent = write.decision.memory_id or parent

    @has_memories
    @rule(origin=origins, pick=picks, text=one_of([*PLAIN, PLACE]), narrow=st.booleans())
    def update(self, origin, pick, text, narrow):
        target = self.memory(pick)
        home = self.home_of(target)
        home["purposes"] = home["purposes"][: 1 if narrow else None]
        self.send(self.draft(origin, **home, op="update", target=target, text=text))

    @has_memories
    @rule(origin=origins, pick=picks, op=one_of(["archive", "delete", "pin", "unpin", "restore"]))
    def operate(self, origin, pick, op):
        archived = [name for name, memory in self.shown.items() if memory.status == "archived"]
        target = recent(archived, pick) if op == "restore" and archived else self.memory(pick)
        self.send(self.draft(origin, **self.home_of(target), op=op, target=target))

    @rule(pick=picks, choice=one_of(["release", "release", "keep", "reject"]))
    def settle_an_item(self, pick, choice):
        if self.items:
            item, self.may_revise = recent(self.items, pick), True
            arguments = (self.deployment, item.decision.tenant_id, item.item_id, REVIEWER)
            if choice == "reject":
                assert reject(*arguments).outcome == "rejected"
                return
            keep = item.other.memory_id if choice == "keep" and item.kind == "conflict" else None
            with suppress(Refused):
                release(*arguments, keep=keep)
                if keep:
                    self.outvoted.add(item.memory.memory_id)
                    self.model.out[item.memory.memory_id] = set(PURPOSES)
                    self.model.disturbed.add(item.memory.memory_id)
                    for write in self.model.supports(keep):
                        write.changed.add(item.memory.memory_id)

    @has_memories
    @rule(pick=picks)
    def promote(self, pick):
        memory_id, self.may_revise = self.memory(pick), True
        with suppress(Refused, NotFound):
            assert (
                promote(self.deployment, self.home_of(memory_id)["tenant_id"], memory_id, REVIEWER).tier
                == "verified"
            )
            assert memory_id not in self.model.gone
            self.model.promoted.add(memory_id)

    @has_much
    @rule(pick=picks, kind=one_of([*["source"] * 5, "consent", "writer", "purpose"]))
    def revoke(self, pick, kind):
        write = recent(self.model.writes, pick)
        name, test = {
            "source": (write["source"]["ref"], lambda fields: fields["source"]["ref"] == name),
            "consent": ("form-1", lambda fields: fields["consent_ref"] == name),
            "writer": ("crawler", lambda fields: fields["agent_id"] == name),
            "purpose": ("support", lambda fields: name in fields["purposes"]),
        }[kind]
        bar, model = Bar(kind, write["tenant_id"], test), self.model
        is_repeated = kind == "purpose" and any(
            one.kind == kind and one.tenant == bar.tenant for one in model.bars
        )
        preview = revoke(self.deployment, write["tenant_id"], kind, name, REVIEWER, dry_run=True)
        receipt = revoke(self.deployment, write["tenant_id"], kind, name, REVIEWER)
        assert {one.memory_id for one in preview.memories} == {one.memory_id for one in receipt.memories}
        model.bars.append(bar)

        if is_repeated:  # What had other purposes lost this one the first time.
            assert not receipt.memories
            self.may_revise = True
            return

        def has_another_purpose(write):
            memory = self.shown.get(write.decision.memory_id)
            return memory and write.supports(memory.memory_id) and memory.purposes != [name]

        self.check(
            receipt, lambda one: bar(one.fields) and not (kind == "purpose" and has_another_purpose(one))
        )

    @has_much
    @rule(pick=picks)
    def roll_back(self, pick):
        first = recent(self.model.writes, pick)
        tenant, writer = first["tenant_id"], first.writer
        receipt = roll_back(self.deployment, tenant, REVIEWER, since=first.at, writer=writer.name)
        self.check(
            receipt,
            lambda one: (
                (one["tenant_id"], one.writer) == (tenant, writer)
                and one.decision.received_at >= first.at
                and one.decision.outcome != "rejected"
            ),
        )
        self.model.restore(receipt.restored)
        self.model.disturbed.update(receipt.restored)

    def check(self, receipt, matches):
        earlier, self.may_revise = set(self.model.gone), True
        went = self.model.strike(lambda one: matches(one) and not one.struck) - earlier
        assert {memory.memory_id for memory in receipt.memories} == went
        assert {one.action_id for one in receipt.actions} == {
            one for one in self.used if self.used[one] & went
        }
        assert receipt.complete != bool(receipt.kept) and (self.holds or receipt.complete)
        self.model.disturbed.update(receipt.sent_to_review)
        self.misled |= {self.run_of[one.action_id] for one in receipt.actions if one.action_id in self.run_of}

    @has_much
    @rule(pick=picks, reach=one_of([*["memory"] * 7, "subject", "subject", "block"]))
    def erase(self, pick, reach):
        model, memory_id, self.may_revise = self.model, self.memory(pick), True
        tenant, subject, _ = self.home_of(memory_id).values()
        if reach != "memory" and subject:
            receipt = erase_subject(self.deployment, tenant, subject, REVIEWER, block=reach == "block")
            theirs = [
                one for one in model.writes if (one["tenant_id"], one["subject_id"]) == (tenant, subject)
            ]
            refs = {one["source"]["ref"] for one in theirs if "erased." not in str(one.codes)}
            model.bars.append(
                Bar(
                    "subject",
                    tenant,
                    lambda new: (
                        new["subject_id"] == subject and (reach == "block" or new["source"]["ref"] in refs)
                    ),
                )
            )
            went = model.strike(theirs.__contains__)
            self.used = {
                one: ids for one, ids in self.used.items() if self.acted_for[one] != (tenant, subject)
            }
        elif memory_id in model.erased:
            return
        else:
            receipt = erase_memory(self.deployment, tenant, memory_id, REVIEWER)
            versions, wave = set(), {memory_id}
            while wave:
                versions |= wave
                wave = {
                    name
                    for name, other in self.shown.items()
                    if (
                        other.superseded_by in wave
                        and not self.is_inferred(other, self.shown[other.superseded_by])
                    )
                    or any(has_its_words(self.shown[version], other.tenant_id, other) for version in wave)
                } - versions
            held = {name for name, other in self.would_change.items() if other in versions}
            quoting = {
                case.decision.decision_id
                for case in self.cases
                if any(has_its_words(self.shown[name], case.decision.tenant_id, case) for name in versions)
            }
            went = model.strike(
                lambda one: (
                    one.memories & versions
                    or one.decision.decision_id in quoting
                    or (one.decision.outcome == "quarantined" and one.decision.decision_id in held)
                )
            )
        assert set(receipt.memory_ids) == went - model.erased
        assert receipt.complete != bool(receipt.kept) and (self.holds or receipt.complete)
        model.erased |= went
        self.restore_the_last_backup_elsewhere()

    @rule()
    def place_or_lift_legal_holds(self):
        placed, self.holds, self.to_keep = self.holds, [], set()
        for hold in placed:
            lift(self.gate, hold)
        if not placed:
            with suppress(NotFound):
                self.holds = [place(self.gate, "legal", "purpose", name, TENANTS[0]) for name in PURPOSES]

    @rule(pick=picks, by=one_of(["writer", "source", "tenant", "subject"]), content=contents)
    def pause_and_resume(self, pick, by, content):
        like = recent(self.model.writes, pick)
        tenant, source, before = like["tenant_id"], like["source"], self.in_use()
        names = {
            "writer": like.writer.name,
            "source": source["ref"],
            "tenant": tenant,
            "subject": like["subject_id"],
        }
        if not names[by]:
            return
        pause = place(self.gate, "freeze" if by == "subject" else "pause", by, names[by], tenant, hide=True)
        if by in ("tenant", "subject"):
            whose = {"subject_id": like["subject_id"]} if by == "subject" else {}
            assert not self.gate.memories(tenant_id=tenant, **whose)
        lift(self.gate, pause)
        assert self.in_use() == before

        pause = place(self.gate, "freeze" if by == "subject" else "pause", by, names[by], tenant)
        origin = {"writer": like.writer, "type": source["type"], "run_id": None, "consent_ref": None}
        home = {name: like[name] for name in ("tenant_id", "subject_id", "purposes")}
        write = self.draft(origin | {"ref": source["ref"].partition(":")[2]}, **home, **content)
        (decision,) = self.gate.admit_all([write.fields], write.writer)
        assert decision.outcome != "admitted"
        lift(self.gate, pause)
        self.send(write)  # A copy is given the decision of the resume.

    @has_much
    @rule(pick=picks)
    def roll_back_and_undo(self, pick):
        first, before, self.may_revise = recent(self.model.writes, pick), self.in_use(), True
        receipt = roll_back(
            self.deployment, first["tenant_id"], REVIEWER, since=first.at, writer=first.writer.name
        )
        with suppress(Refused):  # It took nothing.
            undo(self.gate, receipt)
        assert self.in_use() == before

    def in_use(self):
        return {
            (memory.memory_id, memory.text, *memory.purposes)
            for tenant in TENANTS
            for memory in self.gate.memories(tenant_id=tenant)
        }

    @rule(days=one_of([1, 11, 11, 21, 160]), then_sweep=st.booleans())
    def let_time_pass(self, days, then_sweep):
        self.gate.advance(days=days)
        self.model.day += days
        if then_sweep:
            sweep(self.deployment)
            self.may_revise = True

    @rule(writer=one_of(WRITERS))
    def deliver_again(self, writer):
        writes = [write for write in self.model.writes if write.writer is writer]
        for write, again in zip(
            writes, self.gate.admit_all([one.fields for one in writes], writer), strict=True
        ):
            assert (again.decision_id, again.outcome) == (write.decision.decision_id, write.decision.outcome)
        self.may_revise = True  # Only the reasons, of one whose parent is unknown.

    @rule(by_replay=st.booleans())
    def change_the_policy_and_decide_again(self, by_replay):
        self.lenient, self.may_revise = not self.lenient, True
        self.set_policy()
        if by_replay:
            replay_batch(self.deployment, self.arrivals(), REVIEWER)
        else:
            list(rescan(self.deployment, None, REVIEWER))

    def arrivals(self):
        return [
            Arrival(
                parse_record(json.dumps(one.fields).encode(), "item"),
                one.writer,
                one.decision.received_at.timestamp(),
            )
            for one in self.model.writes
        ]

    @has_memories
    @rule(pick=picks)
    def contest(self, pick):
        memory_id = self.memory(pick)
        tenant, subject, _ = self.home_of(memory_id).values()
        with suppress(Refused, NotFound):
            contest(self.deployment, tenant, subject or "nobody", memory_id, "Not so")
            self.model.disturbed.add(memory_id)

    @rule(rebuild=one_of([False, False, True]))
    def restart(self, rebuild):
        self.gate.reopen()
        self.deployment = self.gate.deployment
        if rebuild:
            reindex(self.deployment, "operator")

    @rule(home=homes, run_id=one_of([None, "run-1", "run-2"]))
    def recall_and_act(self, home, run_id):
        """Promises 4, 5 and 6, at the one door through which memories reach an agent."""
        tenant, subject, (purpose, *_) = home["tenant_id"], home["subject_id"], home["purposes"]
        answer = self.gate.recall(
            tenant_id=tenant, subject_id=subject, purpose=purpose, run_id=run_id, limit=100
        )
        theirs = {
            name
            for name, first in self.model.first.items()
            if first["tenant_id"] == tenant and first["subject_id"] in (None, subject)
        }
        recalled = {memory.memory_id for memory in answer.memories}
        assert recalled <= {name for name in theirs if self.model.may_show(name, purpose)}
        owed = {self.shown[name].text for name in theirs if self.model.must_show(name, purpose)}
        assert owed <= {memory.text for memory in answer.memories}
        receipt = get_receipt(self.deployment, tenant, answer.receipt_id)
        assert {line.memory_id for line in receipt.memories} == recalled
        assert (receipt.purpose, receipt.policy_version) == (purpose, self.deployment.policy().version)
        action = record_action(
            self.deployment, ActionRequest(tenant_id=tenant, receipt_id=answer.receipt_id, name="book")
        )
        self.used[action.action_id] = recalled
        self.acted_for[action.action_id] = (tenant, receipt.request and receipt.request.subject_id)
        if run_id:
            self.run_of[action.action_id] = (tenant, run_id)

    @rule()
    def restore_the_last_backup_elsewhere(self):
        """Promise 5: an old ledger, under today's journal, has nothing in use that was taken away since."""
        backup, copy = self.folder / "backup.sqlite", self.folder / "restored"
        if backup.exists():
            shutil.copytree(self.folder / "data", copy, ignore=shutil.ignore_patterns("ledger.*", "index*"))
            backup.rename(copy / "ledger.sqlite")
            with closing(Gate(copy, days_ahead=self.model.day)) as restored:
                self.nothing_is_back(restored)
                replay_batch(restored.deployment, self.arrivals(), REVIEWER)
                self.nothing_is_back(restored)
            shutil.rmtree(copy)
        with (
            closing(sqlite3.connect(self.gate.settings.ledger_file)) as live,
            closing(sqlite3.connect(backup)) as to,
        ):
            live.backup(to)

    def nothing_is_back(self, restored):
        kept = [one for tenant in TENANTS for one in restored.memories(tenant_id=tenant, everything=True)]
        assert not self.model.gone & {one.memory_id for one in kept if one.status != "revoked"}
        assert not self.model.erased & {one.memory_id for one in kept}
        with self.deployment.read() as tx:
            withdrawn = {one.id for one in tx.find(MemoryRecord, status=["deleted", "archived"])}
            withdrawn |= {one.id for one in tx.find(MemoryRecord, status="superseded")} & self.outvoted
            withdrawn |= {item.memory_id for item in tx.find(ReviewRecord, kind="contested")}
            taken_away = {
                one.id
                for one in tx.find(Submission)
                if one.memory_id in withdrawn or " gate.review_rejected " in one.codes
            }
        taken_away |= {write.decision.decision_id for write in self.model.writes if write.struck}
        with restored.deployment.read() as tx:
            active = {one.memory_id for one in kept if one.status == "active"}
            assert not [
                one
                for one in tx.load(Submission, taken_away).values()
                if one.supports and one.memory_id in active
            ]

    @invariant()
    def the_promises_hold(self):
        with self.deployment.read() as tx:
            self.cases = cases = [case_view(tx, one) for one in tx.find(Submission)]
        memories = [
            one for tenant in TENANTS for one in self.gate.memories(tenant_id=tenant, everything=True)
        ]
        self.shown = {memory.memory_id: memory for memory in memories}
        self.items = [item for tenant in TENANTS for item in self.gate.queue(tenant_id=tenant)]
        self.would_change |= {one.item_id: one.other and one.other.memory_id for one in self.items}
        self.each_candidate_has_one_decision(cases)
        assert PASSWORD not in str([(one.text, one.value) for one in (*cases, *memories)])
        active = [memory for memory in memories if memory.status == "active"]
        self.nothing_is_believed_beyond_its_source(active)
        self.what_is_removed_is_gone_and_the_rest_stays(active, cases)
        self.the_audit_log_tells_each_decision(cases)
        self.legal_holds_keep_all_and_nothing_stays_without_one()
        self.may_revise = False

    def legal_holds_keep_all_and_nothing_stays_without_one(self):
        with self.deployment.read() as tx:
            kept = tx.find(KeptRecord)
            stored = {row.id for row in tx.find(MemoryRecord, tenant=TENANTS[0]) if row.content}
        assert self.to_keep <= stored | {row.record_id for row in kept if row.kind == "memory"}
        assert self.holds or all(row.rollback_id for row in kept)
        assert not self.model.erased & {row.record_id for row in kept if row.rollback_id}
        self.to_keep |= stored if self.holds else set()

    def each_candidate_has_one_decision(self, cases):
        current = {case.decision.decision_id: case.decision for case in cases}
        assert len(cases) == len(current) == len(self.model.writes)
        revised = [
            one
            for one in self.model.writes
            if current[one.decision.decision_id].revision > one.decision.revision
        ]
        assert self.may_revise or not revised
        # What was taken back first, as that frees what the others then replace.
        for write in sorted(revised, key=lambda one: one.decision.outcome != "admitted"):
            self.model.learn(write, current[write.decision.decision_id])
        for write in self.model.writes:
            decision = current[write.decision.decision_id]
            assert (decision.revision, decision.outcome) == (write.decision.revision, write.decision.outcome)
            assert decision.outcome == "rejected" or not (write.struck or write["text"] == SECRET)

    def nothing_is_believed_beyond_its_source(self, active):
        for memory in active:
            assert RANK[memory.tier] <= RANK[self.model.best_tier(memory.memory_id)]
            assert memory.can_authorize == (memory.tier == "verified" and memory.value is not None)
            assert memory.outsider_lineage or not self.model.is_an_outsiders(memory.memory_id)

    def what_is_removed_is_gone_and_the_rest_stays(self, active, cases):
        model = self.model
        in_use = {(memory.memory_id, purpose) for memory in active for purpose in memory.purposes}
        assert all(model.may_show(*pair) for pair in in_use)
        assert {
            (name, one) for name in model.first for one in PURPOSES if model.must_show(name, one)
        } <= in_use
        slots = [(m.tenant_id, m.subject_id, m.key, one) for m in active if m.key for one in m.purposes]
        assert len(slots) == len(set(slots))
        assert not model.erased & set(self.shown)
        assert not [name for name in model.gone - model.erased if self.shown[name].text]
        struck = {write.decision.decision_id for write in model.writes if write.struck}
        assert not [case for case in cases if case.text and case.decision.decision_id in struck]
        assert self.gate.indexed() - {
            name for name, one in self.shown.items() if one.status == "expired"
        } == {memory.memory_id for memory in active}
        for memory in active:
            assert all(
                memory.memory_id in self.shown[rival].conflicts_with for rival in memory.conflicts_with
            )

    def the_audit_log_tells_each_decision(self, cases):
        assert verify(self.deployment).intact
        told = {
            tuple(
                entry.details.get(name) for name in ("decision_id", "revision", "outcome", "policy_version")
            )
            for tenant in TENANTS
            for entry in list_entries(self.deployment, tenant, limit=5000).items
            if entry.actor and entry.at
        }
        decisions = [case.decision for case in cases]
        assert {(one.decision_id, one.revision, one.outcome, one.policy_version) for one in decisions} <= told


TestPromises = Promises.TestCase
TestPromises.settings = settings(
    max_examples=FRESH or 10,
    stateful_step_count=40,
    derandomize=not FRESH,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # Shrinking would replay hundreds of sequences on real stores.
    suppress_health_check=list(HealthCheck),
)
