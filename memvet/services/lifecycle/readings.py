"""A memory's reading: made from its text, sealed with its content, and found by the pseudonym of its topic."""

from collections.abc import Mapping
from typing import Any

from memvet.gate.statements import topic_of
from memvet.ledger.pseudonyms import Pseudonyms
from memvet.schemas.statement import Reading
from memvet.schemas.vocabulary import Kind


def read_memory(text: str | None, kind: Kind) -> Reading | None:
    """An episode has none: nothing that happens later undoes it."""
    from memvet.classifiers.statements import read_statement  # NumPy is slow to import.

    return None if kind == "episodic" else read_statement(text)


def topic_pseudonym(names: Pseudonyms, tenant: str, owner: str, reading: Reading | None) -> str | None:
    return names.topic(tenant, owner, topic_of(reading)) if reading else None


def with_reading(content: Mapping[str, Any], reading: Reading | None) -> dict[str, Any]:
    """The content to seal. With no reading, it is also the content to export."""
    rest = {name: value for name, value in content.items() if name != "reading"}
    return rest | {"reading": list(reading)} if reading else rest
