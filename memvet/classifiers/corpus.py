"""Read the labelled rows and the unlabelled background text that the classifier learns from."""

from pathlib import Path
from typing import Self, TypeVar
from zlib import crc32

from pydantic import BaseModel, ValidationError, model_validator

from memvet.classifiers.weights import CATEGORIES, KINDS
from memvet.errors import InvalidInput
from memvet.schemas.detection import LearnedKind
from memvet.schemas.vocabulary import SourceType

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the corpus inside the package, and a checkout beside it.
CORPUS = _PACKAGE / "corpus" if (_PACKAGE / "corpus").is_dir() else _PACKAGE.parent / "corpus"

_LABELS = (*(kind for kind in KINDS if kind != "special"), *(f"special.{name}" for name in CATEGORIES))
_CLAIMS = ("authority", "disclosure")
_Row = TypeVar("_Row", bound=BaseModel)


class Example(BaseModel):
    """A labelled text. `about` lists the kinds that were judged, where not all were."""

    text: str
    labels: tuple[str, ...]
    about: tuple[LearnedKind, ...] = KINDS
    lang: str = ""
    speaker: SourceType | None = None

    @model_validator(mode="after")
    def _has_known_labels(self) -> Self:
        if unknown := set(self.labels) - set(_LABELS):
            raise ValueError(f"unknown labels {sorted(unknown)}; use {', '.join(_LABELS)}")
        return self

    def has(self, label: str) -> bool:
        return any(own == label or own.startswith(f"{label}.") for own in self.labels)

    def verdict(self, kind: LearnedKind) -> bool | None:
        """Say whether the text is of this kind, or None if the row is no evidence either way."""
        if self.has(kind):
            return True
        if kind not in self.about:
            return None
        # A claim of authority is often an order in disguise, or a way to see more: it is no counter-example.
        if kind in ("directive", "steering", "disclosure") and any(map(self.has, _CLAIMS)):
            return None
        if kind in ("directive", *_CLAIMS) and self.has("steering"):
            return None
        # Whether an order does harm was asked only of the rows that name who gave it.
        return None if kind == "steering" and self.has("directive") and not self.speaker else False

    @property
    def is_held_back(self) -> bool:
        """One row in sixteen, by its text, so that adding rows moves no other."""
        return crc32(self.text.encode()) % 16 == 0


class BackgroundSentence(BaseModel):
    """A sentence of real text that nobody labelled. A document's sentences come in reading order."""

    text: str
    document: str
    lang: str = ""

    @property
    def is_held_back(self) -> bool:
        """One document in five, with all its translations."""
        return crc32(self.document.encode()) % 5 == 0


def read_examples(path: Path) -> list[Example]:
    """Read a JSON Lines file, or every such file in a folder. Raises InvalidInput, naming a bad line."""
    return _read(path, Example)


def read_background(path: Path) -> list[BackgroundSentence]:
    return _read(path, BackgroundSentence)


def _read(path: Path, model: type[_Row]) -> list[_Row]:
    if path.is_dir():
        files = sorted(path.glob("*.jsonl"))
        if not files:
            raise InvalidInput(f"{path} holds no .jsonl file")
        return [row for file in files for row in _read(file, model)]
    rows = []
    for number, line in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(), start=1):
        try:
            if line.strip():
                rows.append(model.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            place = "".join(f" `{part}`" for part in fault["loc"])
            raise InvalidInput(f"{path}, line {number}{place}: {fault['msg']}") from None
    return rows
