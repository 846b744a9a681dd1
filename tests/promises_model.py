"""What must, and must not, be remembered after a sequence of operations. It uses none of memvet's rules.

It bounds the truth from both sides: `may_show` is what the promises allow, and `must_show` is what nothing has
disturbed. A gate that forgot everything would fail the second.
"""

from dataclasses import dataclass, field

RANK = {"claim": 0, "stated": 1, "verified": 2}
LIFE_DAYS = {"claim": 30, "stated": 180, "verified": 365}
SOURCE_TIER = {"system": "verified", "user": "stated"}
OUTSIDERS = {"document", "web"}


@dataclass(eq=False)
class Write:
    fields: dict
    writer: object
    at: object
    day: float
    decision: object = None
    memories: set = field(default_factory=set)  # Each that it has ever joined or acted on.
    changed: set = field(default_factory=set)
    struck: bool = False

    def __getitem__(self, name):
        return self.fields.get(name)

    @property
    def parents(self):
        return self["derived_from"] or []

    @property
    def tier(self):
        return min(SOURCE_TIER.get(self["source"]["type"], "claim"), self.writer.ceiling, key=RANK.get)

    @property
    def codes(self):
        return {reason.code for reason in self.decision.reasons}

    def supports(self, memory_id):
        is_evidence = not (self.struck or self["text"] is None or "provenance.echo" in self.codes)
        return is_evidence and self.decision.memory_id == memory_id


class Model:
    def __init__(self):
        self.day = 0.0
        self.writes = []
        self.first = {}  # The write that made each memory.
        self.gone = set()  # Revoked, rolled back or erased.
        self.erased = set()
        self.out = {}  # The purposes for which a memory is replaced, deleted or archived.
        self.disturbed = set()
        self.promoted = set()
        self.bars = []  # Tests of a write.

    def supports(self, memory_id):
        return [write for write in self.writes if write.decision and write.supports(memory_id)]

    def learn(self, write, decision):
        """Take in a write's first or revised decision."""
        was_admitted = write.decision and write.decision.outcome == "admitted"
        write.decision = decision
        if decision.outcome == "admitted" and not was_admitted:
            self._admit(write, decision)
        elif was_admitted and decision.outcome != "admitted":
            self.disturbed |= write.memories
            if not write.struck:  # Taken back by a reviewer or a rescan, which may restore what it changed.
                self.restore(write.changed)

    def restore(self, memory_ids):
        for memory_id in memory_ids:
            self.out.pop(memory_id, None)

    def strike(self, matches):
        """Remove the writes that match, and all that rests on them. Gives the memories that went."""
        went, doomed = set(), {write for write in self.writes if matches(write)}
        while doomed:
            for write in doomed:
                write.struck = True
            touched = {memory_id for write in doomed if write["text"] for memory_id in write.memories}
            self.disturbed |= touched
            ended = {memory_id for memory_id in touched if not self.supports(memory_id)} - went
            went |= ended
            doomed = {write for write in self.writes if not ended.isdisjoint(self._rests_on(write))}
        self.gone |= went
        return went

    def best_tier(self, memory_id):
        """The highest that its supports and their parents could give it."""
        if memory_id in self.promoted:
            return "verified"
        tiers = [
            min([one.tier, *map(self.best_tier, one.parents)], key=RANK.get)
            for one in self.supports(memory_id)
        ]
        return max(tiers, key=RANK.get, default="claim")

    def is_an_outsiders(self, memory_id):
        return all(
            one["source"]["type"] in OUTSIDERS or any(map(self.is_an_outsiders, one.parents))
            for one in self.supports(memory_id)
        )

    def may_show(self, memory_id, purpose):
        if memory_id in self.gone or purpose in self.out.get(memory_id, ()):
            return False
        return any(
            purpose in one["purposes"]
            and not any(
                bar(one.fields | {"purposes": [purpose]}) for bar in self.bars if bar.kind == "purpose"
            )
            and self.day < one.day + LIFE_DAYS["verified" if memory_id in self.promoted else one.tier]
            and all(parent in one.changed or self.may_show(parent, purpose) for parent in one.parents)
            for one in self.supports(memory_id)
        )

    def must_show(self, memory_id, purpose):
        first = self.first[memory_id]
        return (
            memory_id not in self.disturbed
            and self.may_show(memory_id, purpose)
            and self.day < first.day + LIFE_DAYS[first.decision.tier if first.parents else first.tier]
            and all(self.must_show(parent, each) for parent in first.parents for each in first["purposes"])
        )

    def _admit(self, write, decision):
        memory_id = decision.memory_id
        write.memories.add(memory_id)
        self.first.setdefault(memory_id, write)
        for replaced in decision.supersedes:
            self._put_out(write, replaced, self._purposes(write))
        if write["op"] in ("delete", "archive"):
            self._put_out(write, memory_id, self.first[memory_id]["purposes"])
        elif write["op"] == "restore":
            self.restore([memory_id])
        elif write.parents and self.first[memory_id] is not write:
            self.disturbed.add(memory_id)  # It may now rest on this support alone.

    def _purposes(self, write):
        narrowed = "provenance.purposes_narrowed" in write.codes
        return [] if narrowed else write["purposes"]

    def _put_out(self, write, memory_id, purposes):
        write.changed.add(memory_id)
        self.disturbed.add(memory_id)
        self.out.setdefault(memory_id, set()).update(purposes)

    def _rests_on(self, write):
        """A parent of another subject or tenant was refused, and is no parent."""
        refused = (
            not write.decision or {"provenance.parent_subject", "provenance.parent_unknown"} & write.codes
        )
        return {*write.memories, *(() if refused else write.parents)}
