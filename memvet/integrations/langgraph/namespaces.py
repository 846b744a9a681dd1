"""Whose a namespace is, and how it is spelled in a memory's key."""

import json
from dataclasses import dataclass
from hashlib import sha256

from langgraph.store.base import MatchCondition

from memvet.errors import InvalidInput

Namespace = tuple[str, ...]

_KEY_PREFIX = "langgraph:"


@dataclass(frozen=True)
class Owner:
    """One person or, with no `subject_id`, the whole tenant."""

    subject_id: str | None
    subject_at: int
    others_in: Namespace | None  # Where the memories appear that no store wrote.

    def memory_key(self, namespace: Namespace, key: str) -> str:
        spelled = _spelled([*self._labels(namespace), key])
        # The gate's keys ignore letter case, and LangGraph's do not.
        case = "" if spelled == spelled.casefold() else f"#{sha256(spelled.encode()).hexdigest()[:8]}"
        return _KEY_PREFIX + spelled + case

    def key_prefix(self, prefix: Namespace) -> str | None:
        """Give what the keys of all memories under a prefix begin with. None if they may be any."""
        if self.others_in and self.others_in[: len(prefix)] == prefix:
            return None
        return _KEY_PREFIX + _spelled(self._labels(prefix)).removesuffix("]")

    def place_of(self, memory_key: str | None) -> tuple[Namespace, str] | None:
        """Read the namespace and key back. None for a key that no store made."""
        if not (memory_key and memory_key.startswith(_KEY_PREFIX)):
            return None
        try:
            path, _ = json.JSONDecoder().raw_decode(memory_key, len(_KEY_PREFIX))
        except ValueError:
            return None
        if not (path and isinstance(path, list) and all(isinstance(part, str) for part in path)):
            return None
        *labels, key = path
        if not all(label and "." not in label and "\0" not in label for label in labels):
            return None
        if self.subject_id is not None:
            labels.insert(self.subject_at, self.subject_id)
        return tuple(labels), key

    def _labels(self, namespace: Namespace) -> list[str]:
        """The labels without the person's id, which is kept as the subject."""
        return [
            label for at, label in enumerate(namespace) if self.subject_id is None or at != self.subject_at
        ]


@dataclass(frozen=True)
class Layout:
    """How a program arranges its namespaces. The fields are `VettedStore`'s arguments."""

    subject_at: int
    shared: tuple[Namespace, ...]
    others_in: Namespace | None

    def __post_init__(self) -> None:
        if self.subject_at < 0:
            raise InvalidInput("subject_at counts from the start of a namespace: 0, 1, 2 and so on.")
        if not all(isinstance(prefix, tuple) and prefix for prefix in self.shared):
            raise InvalidInput('shared is a list of namespaces, each a tuple of labels: [("team",)].')
        if self.others_in is not None and not (
            isinstance(self.others_in, tuple) and len(self.others_in) >= self.subject_at
        ):
            raise InvalidInput(
                f"others_in is a namespace without the person's id: a tuple of {self.subject_at} labels or more."
            )

    def owner_of(self, namespace: Namespace) -> Owner:
        if any(namespace[: len(prefix)] == prefix for prefix in self.shared):
            return Owner(None, self.subject_at, self.shared[0])
        at = self.subject_at
        subject = namespace[at] if len(namespace) > at else "*"
        # The gate trims an id, which would make two namespaces one.
        if subject == "*" or subject != subject.strip():
            raise InvalidInput(
                f"The namespace must name one person, at index {at}, or begin with one of `shared`: "
                "no call spans several people."
            )
        others = self.others_in
        return Owner(subject, at, None if others is None else (*others[:at], subject, *others[at:]))


def meets(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = (
        namespace[:size] if condition.match_type == "prefix" else namespace[max(0, len(namespace) - size) :]
    )
    return len(labels) == size and all(
        wanted in ("*", label) for wanted, label in zip(condition.path, labels, strict=True)
    )


def _spelled(path: list[str]) -> str:
    return json.dumps(path, ensure_ascii=False, separators=(",", ":"))
