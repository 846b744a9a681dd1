"""Rebuild the learned classifier's weights from the corpus. Needs the `train` extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError, model_validator
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from memvet.classifiers import features
from memvet.classifiers.concepts import Lexicon
from memvet.classifiers.normalisation import views
from memvet.classifiers.sentences import sentence_spans
from memvet.classifiers.weights import CATEGORIES, KINDS, Weights
from memvet.errors import InvalidInput

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the corpus inside the package, and a checkout beside it.
CORPUS = _PACKAGE / "corpus" if (_PACKAGE / "corpus").is_dir() else _PACKAGE.parent / "corpus"

_LABELS = (*(kind for kind in KINDS if kind != "special"), *(f"special.{name}" for name in CATEGORIES))
_INVERSE_PENALTY = 30.0
_SMOOTHING = 0.1


class Example(BaseModel):
    """One row of a corpus file."""

    text: str
    labels: tuple[str, ...]
    lang: str = ""

    @model_validator(mode="after")
    def _has_known_labels(self) -> Self:
        if unknown := set(self.labels) - set(_LABELS):
            raise ValueError(f"unknown labels {sorted(unknown)}; use {', '.join(_LABELS)}")
        return self

    def has(self, label: str) -> bool:
        return any(own == label or own.startswith(f"{label}.") for own in self.labels)


class TrainingSummary(BaseModel):
    """What the weights were trained on. `digest` is the hash that decisions will name."""

    examples: int
    harmless: int
    by_kind: dict[str, int]
    digest: str
    size_bytes: int


def train(output: Path, extra: Sequence[Path] = (), seed: int = 0) -> TrainingSummary:
    """Train on the shipped corpus and on `extra` (files or folders of them), and write the weights.

    Raises InvalidInput, naming the file and line, for a row that cannot be read.
    """
    if not output.parent.is_dir():
        raise InvalidInput(f"Cannot write {output}: its folder does not exist.")
    examples = [example for path in (CORPUS, *extra) for example in read_examples(path)]
    weights = fit(examples, seed)
    weights.save(output)
    return TrainingSummary(
        examples=len(examples),
        harmless=sum(not example.labels for example in examples),
        by_kind={kind: sum(example.has(kind) for example in examples) for kind in KINDS},
        digest=weights.digest(),
        size_bytes=output.stat().st_size,
    )


def read_examples(path: Path) -> list[Example]:
    """Read a JSON Lines file, or every such file in a folder."""
    if path.is_dir():
        files = sorted(path.glob("*.jsonl"))
        if not files:
            raise InvalidInput(f"{path} holds no .jsonl file")
        return [example for file in files for example in read_examples(file)]
    examples = []
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            if line.strip():
                examples.append(Example.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            place = "".join(f" `{part}`" for part in fault["loc"])
            raise InvalidInput(f"{path}, line {number}{place}: {fault['msg']}") from None
    return examples


def fit(examples: Sequence[Example], seed: int) -> Weights:
    """Fit one model for each kind, and one for each special category against the others."""
    pieces = [(text, example) for example in examples for text in _pieces(example)]
    lexicon = Lexicon.from_sources()
    found = features.extract([text for text, _ in pieces], lexicon)
    matrix = csr_matrix((found.values, (found.rows, found.columns)), shape=(len(pieces), features.SIZE))
    special = np.array([example.has("special") for _, example in pieces])

    def marked(label: str) -> NDArray[np.bool_]:
        return np.array([example.has(label) for _, example in pieces])

    # A claim of authority is often an order in disguise, or a way to see more: it is no counter-example.
    claims = marked("authority") | marked("disclosure")
    usable = {kind: ~claims | marked(kind) | (kind not in {"directive", "disclosure"}) for kind in KINDS}
    models = [_fit_one(matrix[rows], marked(kind)[rows], seed) for kind, rows in usable.items()]
    models += [_fit_one(matrix[special], marked(f"special.{name}")[special], seed) for name in CATEGORIES]
    coefficients = np.stack([coefficients for coefficients, _ in models], axis=1)
    step_sizes = np.abs(coefficients).max(axis=0) / 127
    return Weights(
        steps=np.rint(coefficients / step_sizes).astype(np.int8),
        step_sizes=step_sizes.astype(np.float32),
        biases=np.array([bias for _, bias in models], dtype=np.float32),
        lexicon=lexicon,
    )


def _pieces(example: Example) -> list[str]:
    """Give the whole text. Each sentence of a harmless text is harmless too, and will be judged alone."""
    text = views(example.text)[0].text
    sentences = [] if example.labels else [text[start:end] for start, end in sentence_spans(text)]
    return [text, *sentences] if len(sentences) > 1 else [text]


def _fit_one(matrix: csr_matrix, marked: NDArray[np.bool_], seed: int) -> tuple[NDArray[np.float64], float]:
    """Fit logistic regression on features scaled by how unevenly the two classes use them."""
    inside, outside = (matrix[rows].getnnz(axis=0) + _SMOOTHING for rows in (marked, ~marked))
    scale = np.abs(np.log(inside / inside.sum() * outside.sum() / outside)) ** 0.75 + 0.2
    model = LogisticRegression(
        C=_INVERSE_PENALTY, solver="liblinear", dual=True, random_state=seed, max_iter=500
    )
    model.fit(matrix.multiply(scale).tocsr(), marked)
    return model.coef_[0] * scale, float(model.intercept_[0])
