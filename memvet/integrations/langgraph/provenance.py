"""Where a write comes from: by the program's word, unless it copies what was read from a weaker source."""

import json
import re
import threading
import uuid
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

from langgraph.config import get_config

from memvet.client.conversations.support import terms_of
from memvet.client.fields import checked
from memvet.schemas.candidate import Source
from memvet.schemas.memory import Memory
from memvet.schemas.vocabulary import ANY, TIERS, Basis, Model, Reference, SourceType, Tier

_OUTSIDERS = ("tool", "document", "web", "email")
_TIER_OF: dict[SourceType, Tier] = {"system": "verified", "user": "stated"}
_CLAUSE_END = re.compile(r"[.!?:;\n。！？]")
_SHORTEST_CLAUSE = 16  # Two sources may well both say "aisle".
_FEWEST_TERMS = 3
_MOST_FINGERPRINTS = 50_000
_RECENT = timedelta(days=1)

_Fingerprint = frozenset[int]


class _Declared(Model):
    source_type: SourceType | None = None
    source_ref: Reference | None = None
    consent: Literal["explicit"] | None = None
    consent_ref: Reference | None = None


_declared: ContextVar[_Declared] = ContextVar("memvet_written_as")


@contextmanager
def written_as(
    source_type: SourceType | None = None,
    source_ref: str | None = None,
    *,
    consent: Literal["explicit"] | None = None,
    consent_ref: str | None = None,
) -> Iterator[None]:
    """Give the source and consent of all that is put or deleted in the block, by a graph that it runs too.

    Without a `source_ref`, the ref is `langgraph:` and the thread id, so `memvet revoke --source` removes a
    thread's writes.
    """
    previous = _declared.set(
        checked(
            _Declared,
            source_type=source_type,
            source_ref=source_ref,
            consent=consent,
            consent_ref=consent_ref,
        )
    )
    try:
        yield
    finally:
        _declared.reset(previous)


def declared_source(default_type: SourceType) -> Source:
    declared = _declared.get(_Declared())
    return checked(
        Source, type=declared.source_type or default_type, ref=declared.source_ref or _thread_ref()
    )


def declared_consent() -> dict[str, Any]:
    declared = _declared.get(_Declared())
    return {"consent": declared.consent, "consent_ref": declared.consent_ref}


def _thread_ref() -> str:
    """Name the running graph's thread, so that all that one conversation wrote can be revoked at once."""
    try:
        thread = get_config().get("configurable", {}).get("thread_id")
    except RuntimeError:  # No graph is running.
        thread = None
    return f"langgraph:{uuid.uuid4() if thread is None else thread}"


class _Read(NamedTuple):
    memory: Memory
    counts_until: datetime


class RecentReads:
    """Recognises a value that the store gave out, or a clause of one, also if it is cut, extended or reordered.

    It keeps hashes, and no content.
    """

    def __init__(self) -> None:
        self._origins: OrderedDict[tuple[str | None, _Fingerprint], _Read] = OrderedDict()
        self._lock = threading.Lock()

    def note(self, value: dict[str, Any], memory: Memory) -> None:
        origin = memory.model_copy(
            update={"text": None, "value": None, "passage": None, "key": None, "metadata": {}}
        )
        places = [(whose, mark) for mark in _fingerprints(value) for whose in (memory.subject_id, ANY)]
        now = datetime.now(UTC)
        read = _Read(origin, min(now + _RECENT, memory.expires_at))
        with self._lock:
            for place in places:
                earlier = self._origins.pop(place, read)
                stays = earlier.counts_until > now and _strength(earlier.memory) < _strength(origin)
                self._origins[place] = earlier if stays else read
            while len(self._origins) > _MOST_FINGERPRINTS:
                self._origins.popitem(last=False)

    def origins(self, value: dict[str, Any], subject_id: str | None) -> list[Memory]:
        """List what a value copies: of this person's and the shared memories or, for a shared one, of all."""
        owners = (subject_id, None) if subject_id else (ANY,)
        written = _fingerprints(value)
        every_hash = frozenset[int]().union(*written)
        with self._lock:
            known = [(mark, read) for (whose, mark), read in self._origins.items() if whose in owners]
        reads = [
            read
            for mark, read in known
            if not mark.isdisjoint(every_hash) and any(mark <= own or own <= mark for own in written)
        ]
        return [read.memory for read in reads if read.counts_until > datetime.now(UTC)]


def is_weaker(memory: Memory, source: Source) -> bool:
    """Say whether a memory's words would gain trust if they were written again under this source."""
    return _strength(memory) < (
        TIERS.index(_TIER_OF.get(source.type, "claim")),
        source.type not in _OUTSIDERS,
    )


def inherited(weaker: list[Memory], source: Source, subject_id: str | None) -> dict[str, Any]:
    """Give a write the standing of the weakest memory that it copies, and the life of the shortest.

    `derived_from` would not do: the copy would leave recall when it replaced its original, or that was deleted.
    """
    memory = min(weaker, key=_strength)
    basis: Basis = memory.basis
    if memory.outsider_lineage and memory.source.type not in _OUTSIDERS:
        basis = "document_claim"
    elif basis != "document_claim" and memory.tier != _TIER_OF.get(memory.source.type, "claim"):
        basis = "inference"
    # A person's source ref must not outlive their erasure in a shared memory.
    ref = memory.source.ref if memory.subject_id in (None, subject_id) else source.ref
    return {
        "source": Source(type=memory.source.type, ref=ref),
        "basis": basis,
        "expires_at": min(copied.expires_at for copied in weaker),
    }


def _strength(memory: Memory) -> tuple[int, bool]:
    return TIERS.index(memory.tier), not memory.outsider_lineage


def _fingerprints(value: dict[str, Any]) -> set[_Fingerprint]:
    """Hash the value, its long clauses, and the terms of each clause that has enough of them."""
    texts = list(_texts(value))
    clauses = [" ".join(clause.casefold().split()) for text in texts for clause in _CLAUSE_END.split(text)]
    parts = [
        [json.dumps(value, sort_keys=True)],
        *([clause] for clause in clauses if len(clause) >= _SHORTEST_CLAUSE),
        *(terms for clause in clauses if len(terms := terms_of(clause)) >= _FEWEST_TERMS),
    ]
    return {frozenset(map(hash, part)) for part in parts}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
