"""Decide which turns of a conversation become candidates, and under which source.

An extractor is never asked whose words a fact is. Each call shows it one source's text, and what comes back
has that source at best. So no outsider's text is in a call that can give the user's word, or a key.
"""

import json
from collections import Counter, OrderedDict
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memvet.client.conversations import support, words
from memvet.client.conversations.extraction import Extract, Extraction, Fact, UnusableAnswer, extract_facts
from memvet.client.conversations.messages import Turn
from memvet.errors import ExtractionFailed
from memvet.schemas.conversation import MOST_FACTS, PreparedTurn
from memvet.schemas.decision import Decision
from memvet.schemas.vocabulary import SourceType

Fields = dict[str, Any]

_LONGEST_PIECE = 6000  # Characters. It fits a candidate in any script, and a small model's context.
_EARLIER_TURNS, _EARLIER_CHARACTERS = 3, 1000
_MOST_FACTLESS = 10_000
_CONSENT = ("consent", "consent_ref")
# The same words are another turn where one of these differs.
_IDENTITY = ("purposes", "scope", "kind", "agent_id", "run_id", "session_id", "consent")


def conversation_name(fields: Mapping[str, Any], source_ref: str | None, *, extracts: bool) -> str:
    """Name what sets a conversation apart. As at the gate, whole turns with other metadata are other memories."""
    names = _IDENTITY if extracts else (*_IDENTITY, "metadata", "tags")
    return json.dumps(
        [source_ref, {name: fields[name] for name in names if fields.get(name)}], sort_keys=True
    )


class FactlessTurns:
    """The turns in which an extractor found nothing. They leave no decision, and would be sent to it again."""

    def __init__(self) -> None:
        self._ids: OrderedDict[str, None] = OrderedDict()

    def __contains__(self, turn_id: str) -> bool:
        return turn_id in self._ids

    def add(self, turn_id: str) -> None:
        self._ids[turn_id] = None
        if len(self._ids) > _MOST_FACTLESS:
            self._ids.popitem(last=False)


@dataclass(frozen=True, repr=False)
class Conversation:
    """One call's turns, with what the server has said of each."""

    turns: Sequence[Turn]
    prepared: Sequence[PreparedTurn]
    fields: Fields
    source_ref: str | None
    extractor: Extract | None
    factless: FactlessTurns

    async def remember(self, submit: Callable[[list[Fields]], Awaitable[list[Decision]]]) -> list[Decision]:
        """Submit each new turn's candidates, in order, and give the decisions on all turns.

        A turn that fails is left for the next call, and only the user's later turns wait for it.
        """
        decisions: list[Decision] = []
        failures: list[tuple[Turn, ExtractionFailed]] = []
        for index, (turn, prepared) in enumerate(zip(self.turns, self.prepared, strict=True)):
            decisions += prepared.decisions
            # Taken later, the failed turn's keys would replace newer facts.
            waits = turn.source_type == "user" and any(failed.source_type == "user" for failed, _ in failures)
            if prepared.decisions or waits or (self.extractor and prepared.turn_id in self.factless):
                continue
            try:
                candidates = await self._candidates(index)
            except ExtractionFailed as error:
                failures.append((turn, error))
                if isinstance(error, UnusableAnswer):
                    continue
                break
            if candidates:
                decisions += await submit(candidates)
            elif self.extractor:
                self.factless.add(prepared.turn_id)
        if failures:
            turn, cause = failures[0]
            raise ExtractionFailed(
                f"The extractor gave no facts for message {turn.number}: {cause}. Send the conversation again: "
                "what has been decided is not doubled."
            ) from cause.__cause__
        return decisions

    async def _candidates(self, index: int) -> list[Fields]:
        found = await self._extracted(index, self.extractor) if self.extractor else self._whole(index)
        if len(found) > MOST_FACTS:
            raise UnusableAnswer(f"it gave more than {MOST_FACTS} facts")
        turn, prepared = self.turns[index], self.prepared[index]
        label = "message" if not turn.is_outsiders else turn.source_type
        ref = self.source_ref or ":".join(filter(None, [label, turn.tool, prepared.digest]))
        # An assistant that has read an outsider's text may be repeating it.
        is_exposed = any(earlier.is_outsiders for earlier in self.turns[: index + 1])
        candidates = []
        # The ids count down, so that the one that marks the turn as decided reaches Kafka last.
        for number, (source_type, fact) in zip(reversed(range(len(found))), found, strict=True):
            fields = self.fields | {"text": fact.text, "source": {"type": source_type, "ref": ref}}
            fields["candidate_id"] = prepared.candidate_id(number)
            if source_type == "user":
                candidates.append(fields | {"key": fact.key})
                continue
            saw_only_the_user = turn.source_type == "user" and not turn.lead_in
            if source_type in ("agent", "inference") and is_exposed and not saw_only_the_user:
                fields["basis"] = "document_claim"
            elif source_type == "inference":
                fields["basis"] = "hypothesis"  # So it replaces nothing, whatever the writer's ceiling.
            candidates.append({name: value for name, value in fields.items() if name not in _CONSENT})
        return candidates

    def _whole(self, index: int) -> list[tuple[SourceType, Fact]]:
        """Take a turn as it stands, unless it is small talk, a bare question or a tool's raw data."""
        turn, prepared = self.turns[index], self.prepared[index]
        asks = words.is_question if turn.source_type == "agent" else words.only_asks
        if turn.is_outsiders and words.is_json(turn.text):
            return []
        # A sentence that ends with a colon only announces what was pasted.
        told = [sentence for sentence in words.sentences_of(turn.text) if not sentence.endswith(":")]
        if all(asks(sentence) or words.is_small_talk(sentence) for sentence in told):
            return []
        # The gate sees one candidate at a time. It would miss a secret that is cut in two, or named elsewhere.
        as_written = prepared.has_named_secret and len(turn.text) <= _LONGEST_PIECE
        text = turn.text if as_written else prepared.masked
        return [(turn.source_type, Fact(piece)) for piece in _pieces(text) if not words.is_only_masks(piece)]

    async def _extracted(self, index: int, extractor: Extract) -> list[tuple[SourceType, Fact]]:
        """Give a turn's facts. A short answer that has none by itself is read with its question."""
        turn, text = self.turns[index], self.prepared[index].masked
        found = await self._said(index, extractor)
        if found or turn.source_type != "user" or not turn.lead_in or _is_bare_mask(text):
            return found
        question = words.sentences_of(self.prepared[index - 1].masked)[-1][-_EARLIER_CHARACTERS:]
        facts = await extract_facts(extractor, Extraction(f"{question}\n{text}", "inference"))
        return [("inference", fact) for fact in facts]

    async def _said(self, index: int, extractor: Extract) -> list[tuple[SourceType, Fact]]:
        """Give the facts that a turn has by itself."""
        turn, text = self.turns[index], self.prepared[index].masked
        if turn.source_type == "agent":  # What it asks, it does not say.
            text = " ".join(
                sentence for sentence in words.sentences_of(text) if not words.is_question(sentence)
            )
        if words.is_only_masks(text):
            return []
        earlier = self._earlier_own_words(index)
        found: list[tuple[SourceType, Fact]] = []
        for piece in _pieces(text):
            extraction = Extraction(piece, turn.source_type, earlier if turn.source_type == "user" else "")
            facts = await extract_facts(extractor, extraction)
            # A small model may answer about the context, and leave the text out.
            if (
                extraction.earlier
                and facts
                and not any(_with_source(fact, extraction, earlier) for fact in facts)
            ):
                facts = await extract_facts(extractor, Extraction(piece, turn.source_type))
            found += filter(None, (_with_source(fact, extraction, earlier) for fact in facts))
        return _with_sound_keys(found)

    def _earlier_own_words(self, index: int) -> str:
        own = [self.prepared[at].masked for at in range(index) if self.turns[at].source_type == "user"]
        telling = [text for text in own[-4 * _EARLIER_TURNS :] if not words.is_small_talk(text)]
        return "\n".join(telling[-_EARLIER_TURNS:])[-_EARLIER_CHARACTERS:]


def _is_bare_mask(text: str) -> bool:
    return "[" in text and words.is_only_masks(text)


def _with_source(fact: Fact, extraction: Extraction, earlier: str) -> tuple[SourceType, Fact] | None:
    """Give a fact the source that supports it. A bare mask, or a repeat of earlier words, is left out."""
    if _is_bare_mask(fact.text):
        return None
    is_repeat = support.is_said_in(fact.text, earlier)
    if extraction.source_type == "user":
        if is_repeat and not support.is_said_in(fact.text, extraction.text):
            return None
        stated = support.in_own_words(fact.text, extraction.text, earlier)
        return ("user", Fact(stated, fact.key)) if stated else ("inference", Fact(fact.text))
    if is_repeat and extraction.source_type == "agent":
        return None
    is_supported = support.is_supported(fact.text, extraction.text)
    return extraction.source_type if is_supported else "inference", Fact(fact.text)


def _with_sound_keys(found: list[tuple[SourceType, Fact]]) -> list[tuple[SourceType, Fact]]:
    """Drop a key that two facts share, or that one sentence has beside another: it would replace too much."""
    found = list(dict.fromkeys(found))
    keys, texts = Counter(fact.key for _, fact in found), Counter(fact.text for _, fact in found)
    return list(
        dict.fromkeys(
            (source_type, fact if keys[fact.key] == texts[fact.text] == 1 else Fact(fact.text))
            for source_type, fact in found
        )
    )


def _pieces(text: str) -> Iterator[str]:
    """Cut a long text at the last paragraph, line, sentence or word that fits."""
    while len(text) > _LONGEST_PIECE:
        ends = (
            text.rfind(mark, _LONGEST_PIECE // 2, _LONGEST_PIECE) + 1 for mark in ("\n\n", "\n", ". ", " ")
        )
        end = next(filter(None, ends), _LONGEST_PIECE)
        yield text[:end].strip()
        text = text[end:].lstrip()
    yield text
