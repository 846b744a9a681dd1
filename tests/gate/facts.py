"""Build what the rules are given, with no ledger. A readable name stands in for each pseudonym."""

from dataclasses import dataclass

from memvet.gate.plan import Facts, LookupKeys
from memvet.gate.repeats import folded_content
from memvet.gate.trust import scope_of
from memvet.records import MemoryRecord, Submission
from memvet.schemas.candidate import Candidate
from memvet.schemas.finding import Finding
from memvet.schemas.policy import Rules
from memvet.schemas.vocabulary import DAY, HOUR, moment

NOW = 20_000 * DAY + 12 * HOUR  # Noon.
TEXT = "Prefers aisle seats"
FIELDS = {
    "tenant_id": "acme",
    "subject_id": "ada",
    "purposes": ["travel"],
    "source": {"type": "user", "ref": "message:1"},
    "text": TEXT,
}


def candidate(source="user", **fields):
    """Build Ada's own statement, but for `fields`. Times are in seconds."""
    times = {name: moment(fields[name]) for name in ("observed_at", "expires_at") if name in fields}
    return Candidate.model_validate(
        FIELDS | {"source": {"type": source, "ref": "message:1"}} | fields | times
    )


def submission(id="new", **fields):
    """Build the record of a write by `booking`, received now."""
    usual = {"writer": "booking", "received_at": NOW, "ceiling": "verified", "purposes": ["travel"]}
    return Submission(id, "acme", id, id, position="1", decided_at=NOW, policy_version="1", **usual | fields)


def finding(kind, start=0, end=1, **fields):
    usual = {"label": kind, "detector": "classifier", "score": 0.9}
    return Finding(kind=kind, start=start, end=end, **usual | fields)


@dataclass(eq=False)
class FakeMemory(MemoryRecord):
    """A memory, with what the ledger keeps about it in other rows. Its `content` is not sealed."""

    writer: str = "booking"
    is_contested: bool = False
    is_recalled: bool = False
    receipts: tuple = ()
    descendants: tuple = ()


def memory(id="old", *, text=TEXT, value=None, key=None, restrictions=(), **fields):
    """Build what `candidate()` would have become an hour ago, but for `fields`."""
    owner = fields.get("owner", "user:ada")
    usual = {
        "tenant": "acme",
        "scope": "user",
        "owner": owner,
        "subject": "ada",
        "kind": "semantic",
        "slot": _slot(owner, key),
        "fingerprint": _fingerprint(owner, text, value),
        "topic": None,
        "purposes": ["travel"],
        "categories": [],
        "jurisdictions": [],
        "language": None,
        "lead": "first",
        "tier": "stated",
        "outsider": False,
        "sensitivity": "none",
        "content": {"text": text, "value": value, "key": key, "restrictions": list(restrictions)},
        **dict.fromkeys(("created_at", "observed_at", "confirmed_at", "since"), NOW - HOUR),
        **dict.fromkeys(("expires_at", "due_at"), NOW + 100 * DAY),
    }
    return FakeMemory(id=id, **usual | fields)


class FakeLookups:
    """The gate's `Lookups`, over a list of memories. None of them has a topic, so none is a rival."""

    def __init__(self, memories):
        self._memories = memories

    def in_slot(self, slot):
        return self._under("slot", slot)

    def with_words(self, fingerprint):
        return self._under("fingerprint", fingerprint)

    def suspended_copies(self, keys):
        return [copy for copy in self.with_words(keys.fingerprint) if copy.status == "suspended"]

    def content(self, memory):
        return memory.content

    def writer_of(self, memory):
        return memory.writer

    def is_contested(self, memory):
        return memory.is_contested

    def descends_from(self, parent_ids, memory):
        return not {memory.id, *memory.descendants}.isdisjoint(parent_ids)

    def is_known_to(self, submission, memory):
        return memory.is_recalled or memory.writer == submission.writer

    def is_on_receipt(self, receipt_id, memory):
        return receipt_id in memory.receipts

    def _under(self, column, name):
        found = [memory for memory in self._memories if name and getattr(memory, column) == name]
        return [memory for memory in found if memory.status_at(NOW) in ("active", "suspended")]


def facts(*memories, writer="booking", ceiling="verified", received_at=NOW, policy=None, **fields):
    """Build the facts of a candidate among `memories`. Each of `fields` is the candidate's, or else theirs."""
    given = {name: fields.pop(name) for name in fields.keys() - Candidate.model_fields.keys()}
    new = candidate(**fields)
    scope = scope_of(new)
    owner = f"{scope}:{new.subject_id or new.tenant_id}"
    keys = LookupKeys(
        scope=scope,
        subject=new.subject_id,
        owner=owner,
        source=new.source.ref,
        slot=_slot(owner, new.key),
        fingerprint=_fingerprint(owner, new.text, new.value) if new.writes_content else None,
    )
    by_id = {memory.id: memory for memory in memories}
    usual = {
        "parents": {name: by_id[name] for name in new.derived_from if name in by_id},
        "wider_owners": {owner, "tenant:acme"},
        "target": by_id.get(new.target),
    }
    written = submission(writer=writer, ceiling=ceiling, received_at=received_at)
    return Facts(new, written, keys, Rules(**policy or {}), NOW, FakeLookups(memories), **usual | given)


def codes(objections):
    return sorted(reason.code for reason in objections)


def ids(memories):
    return [memory.id for memory in memories]


def _slot(owner, key):
    return key and f"{owner}/{key.casefold()}"


def _fingerprint(owner, text, value):
    return f"{owner}/{folded_content(text, value)}"
