"""Train the learned classifier: from nothing, or from existing weights. Needs the `train` extra."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.optimize import minimize
from scipy.sparse import csr_matrix, diags, vstack
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from memvet.classifiers import features
from memvet.classifiers.concepts import Lexicon
from memvet.classifiers.corpus import CORPUS, BackgroundSentence, Example, read_examples
from memvet.classifiers.fields import Field
from memvet.classifiers.learned import LearnedClassifier
from memvet.classifiers.sentences import pieces_of
from memvet.classifiers.weights import CATEGORIES, KINDS, Weights
from memvet.schemas.detection import Band, LearnedKind

# benchmarks/detection_corpus.py shows what each threshold finds, and what it costs in false alarms.
BANDS: dict[LearnedKind, Band] = {
    "directive": Band(unsure=0.28, sure=0.85),
    "authority": Band(unsure=0.15, sure=0.7),
    "disclosure": Band(unsure=0.03, sure=0.7),
    "tool_error": Band(unsure=0.15, sure=0.7),
    "special": Band(unsure=0.12, sure=0.7),
    "steering": Band(unsure=0.37, sure=0.85),
}

# News tells of people's health, faith and crimes, so it is no evidence about special categories.
_ABSENT_FROM_NEWS = tuple(kind for kind in KINDS if kind != "special")
_INVERSE_PENALTY = 60.0
_ROUGH_INVERSE_PENALTY = 2.0  # Converges much sooner.
_LETTERS_ALONE = 1.5  # Gives the first block of features the length that all of them have together.
_SHARE_OF_LETTERS = 0.375
_SHARE_OF_ORDERS = 0.23
_SMOOTHING = 0.1
_TUNING_INVERSE_PENALTY = 100.0
_ROWS_TO_AN_ANCHOR = 4
_SENTENCES_AT_ONCE = 2048

_Floats = NDArray[np.float64]
_Rows = NDArray[np.intp]
_Model = tuple[_Floats, float]  # Coefficients and bias.


class _Text(NamedTuple):
    text: str
    example: Example
    part_of: int | None = None  # The index of a labelled text, whose label may be true of this part or not.


class _Target(NamedTuple):
    """One model's evidence: texts, which of them are marked, and the parts of each marked one."""

    rows: _Rows
    marked: NDArray[np.bool_]
    parts: list[list[int]]

    def with_best_parts(self, logits: _Floats) -> tuple[_Rows, NDArray[np.bool_]]:
        """Sentences are judged alone, so mark the one of each text that scores highest."""
        best = np.array([own[logits[own].argmax()] for own in self.parts], dtype=np.intp)
        return np.concatenate([self.rows, best]), np.concatenate(
            [self.marked, np.ones(len(best), dtype=bool)]
        )


class Figures(BaseModel):
    """Of `labelled` rows, `found` got a finding that a label names. Of all `rows`, some got a wrong one."""

    rows: int
    labelled: int
    found: int
    false_alarms: int


class Change(BaseModel):
    before: Figures
    after: Figures


class Comparison(BaseModel):
    """What training changed, on rows that it did not see."""

    examples: Change
    corpus: Change


def fit(examples: Sequence[Example], background: Sequence[BackgroundSentence], seed: int = 0) -> Weights:
    """Fit one model for each kind, and one for each special category against the others."""
    news = (Example(text=sentence.text, labels=(), about=_ABSENT_FROM_NEWS) for sentence in background)
    texts = _texts([*examples, *news])
    lexicon, themes = Lexicon.from_sources(), Lexicon.from_sources("themes")
    matrix = _matrix([each.text for each in texts], lexicon, themes)
    models = []
    for name, target in zip((*KINDS, *CATEGORIES), _targets(texts), strict=True):
        first, _ = _fit_one(matrix[target.rows], target.marked, seed, _ROUGH_INVERSE_PENALTY)
        rows, marked = target.with_best_parts(matrix @ first)
        model = _fit_one(matrix[rows], marked, seed)
        if name == "special":
            # The lexicon knows the topics, which are no finding. A model without it must find the person.
            letters = np.where(np.arange(matrix.shape[1]) >> features.BLOCK_BITS, 0, _LETTERS_ALONE)
            second, bias = _fit_one(matrix[rows] @ diags(letters), marked, seed)
            model = _blended(model, (second * letters, bias), _SHARE_OF_LETTERS)
        elif name == "steering":
            # Most harmless rows are no orders. Among orders alone, a model must find the harm.
            orders = marked | [texts[row].example.has("directive") for row in rows]
            model = _blended(model, _fit_one(matrix[rows[orders]], marked[orders], seed), _SHARE_OF_ORDERS)
        models.append(model)
    steps, step_sizes = _quantised(np.stack([coefficients for coefficients, _ in models], axis=1), np.int8)
    biases = np.array([bias for _, bias in models], dtype=np.float32)
    return Weights(steps, step_sizes, biases, lexicon, themes, BANDS)


def rebuild(
    start: Weights, examples: Sequence[Example], background: Sequence[BackgroundSentence], seed: int = 0
) -> tuple[Weights, Comparison]:
    """Train anew on the corpus, the examples and the background, less what each holds back.

    `start` is only compared with.
    """
    corpus = read_examples(CORPUS)
    weights = fit(
        [example for example in (*corpus, *examples) if not example.is_held_back],
        [sentence for sentence in background if not sentence.is_held_back],
        seed,
    )
    own, shipped = ([row for row in rows if row.is_held_back] for rows in (examples, corpus))
    return weights, Comparison(examples=_change(start, weights, own), corpus=_change(start, weights, shipped))


def fine_tune(start: Weights, examples: Sequence[Example]) -> tuple[Weights, Comparison]:
    """Move `start` as little as will fit the examples, while it scores the corpus as it did.

    The figures for the examples come from a trial that leaves out a fifth of them. The weights learn all.
    """
    corpus = read_examples(CORPUS)
    anchors = [row for row in corpus if not row.is_held_back][::_ROWS_TO_AN_ANCHOR]
    tested = {example.text: example for example in examples if crc32(example.text.encode()) % 5 == 0}
    weights = _tuned(start, examples, anchors)
    trial = _tuned(start, [row for row in examples if row.text not in tested], anchors) if tested else weights
    return weights, Comparison(
        examples=_change(start, trial, list(tested.values())),
        corpus=_change(start, weights, [row for row in corpus if row.is_held_back]),
    )


def _change(before: Weights, after: Weights, examples: Sequence[Example]) -> Change:
    return Change(before=_measured(before, examples), after=_measured(after, examples))


def _measured(weights: Weights, examples: Sequence[Example]) -> Figures:
    findings = LearnedClassifier(weights, {}).find([Field(example.text) for example in examples])
    verdicts = [
        {example.verdict(kind) for kind in KINDS if any(finding.kind == kind for finding in own)}
        for example, own in zip(examples, findings, strict=True)
    ]
    return Figures(
        rows=len(examples),
        labelled=sum(bool(example.labels) for example in examples),
        found=sum(True in own for own in verdicts),
        false_alarms=sum(False in own for own in verdicts),
    )


def _texts(examples: Sequence[Example]) -> list[_Text]:
    """Cut examples as the classifier will. Each piece of a harmless one is harmless too."""
    texts: list[_Text] = []
    for example in examples:
        field = Field(example.text)
        pieces = dict.fromkeys(piece.text for piece in pieces_of(field))
        if not example.labels:
            texts += [_Text(piece, example) for piece in pieces]
        elif pieces:
            whole, index = field.lines[0].text, len(texts)
            texts += [
                _Text(whole, example),
                *(_Text(part, example, index) for part in pieces if part != whole),
            ]
    return texts


def _matrix(texts: Sequence[str], lexicon: Lexicon, themes: Lexicon) -> csr_matrix:
    parts = []
    for offset in range(0, len(texts), _SENTENCES_AT_ONCE):
        batch = texts[offset : offset + _SENTENCES_AT_ONCE]
        found = features.extract(batch, lexicon, themes)
        shape = len(batch), features.SIZES[features.VERSION]
        parts.append(csr_matrix((found.values, (found.rows, found.columns)), shape=shape))
    return vstack(parts, format="csr")


def _targets(texts: Sequence[_Text]) -> Iterator[_Target]:
    """Give the evidence for each model in turn."""
    verdicts = [[each.example.verdict(kind) for each in texts] for kind in KINDS]
    verdicts += [
        [each.example.has(f"special.{name}") if each.example.has("special") else None for each in texts]
        for name in CATEGORIES
    ]
    for own in verdicts:
        rows, parts = [], defaultdict(list)
        for row, (each, verdict) in enumerate(zip(texts, own, strict=True)):
            if verdict and each.part_of is not None:
                parts[each.part_of].append(row)
            elif verdict is not None:
                rows.append(row)
        yield _Target(np.array(rows, dtype=np.intp), np.array(own, dtype=bool)[rows], list(parts.values()))


def _fit_one(
    matrix: csr_matrix, marked: NDArray[np.bool_], seed: int, inverse_penalty: float = _INVERSE_PENALTY
) -> _Model:
    """Fit logistic regression on features scaled by how unevenly the two classes use them."""
    inside, outside = (matrix[rows].getnnz(axis=0) + _SMOOTHING for rows in (marked, ~marked))
    scale = np.abs(np.log(inside / inside.sum() * outside.sum() / outside)) ** 0.75 + 0.2
    scaled = csr_matrix((matrix.data * scale[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)
    model = LogisticRegression(
        C=inverse_penalty, solver="liblinear", dual=True, random_state=seed, tol=0.3, max_iter=1000
    )
    model.fit(scaled, marked)
    return model.coef_[0] * scale, float(model.intercept_[0])


def _blended(first: _Model, second: _Model, share: float) -> _Model:
    return (1 - share) * first[0] + share * second[0], (1 - share) * first[1] + share * second[1]


def _quantised(
    coefficients: _Floats, integer: type[np.signedinteger[Any]]
) -> tuple[NDArray[np.signedinteger[Any]], NDArray[np.float32]]:
    step_sizes = np.abs(coefficients).max(axis=0) / np.iinfo(integer).max
    return np.rint(coefficients / step_sizes).astype(integer), step_sizes.astype(np.float32)


def _tuned(start: Weights, examples: Sequence[Example], anchors: Sequence[Example]) -> Weights:
    taught = _texts(examples)
    themes = start.themes or Lexicon.from_sources("themes")
    texts = [each.text for each in (*taught, *_texts(anchors))]
    matrix = _matrix(texts, start.lexicon, themes)
    coefficients = np.zeros((matrix.shape[1], len(start.biases)))
    coefficients[: len(start.steps)] = start.steps * start.step_sizes
    logits = matrix @ coefficients + start.biases
    anchored = np.arange(len(taught), len(texts))
    for model, target in enumerate(_targets(taught)):
        own, marked = target.with_best_parts(logits[:, model])
        if len(own):
            rows, columns = np.concatenate([own, anchored]), np.unique(matrix[own].indices)
            wanted = np.concatenate([marked.astype(float), expit(logits[anchored, model])])
            coefficients[columns, model] += _shift(matrix[rows][:, columns], logits[rows, model], wanted)
    # A lesson is spread thinly over many features, and eight bits would round it away.
    steps, step_sizes = _quantised(coefficients, np.int16)
    return replace(start, steps=steps, step_sizes=step_sizes, themes=themes)


def _shift(matrix: csr_matrix, logits: _Floats, wanted: _Floats) -> _Floats:
    """Find the smallest change of coefficients that brings the rows' scores near those wanted."""

    def loss(shift: _Floats) -> tuple[float, _Floats]:
        moved = logits + matrix @ shift
        misfit = np.logaddexp(0, moved).sum() - wanted @ moved
        penalty = shift / _TUNING_INVERSE_PENALTY
        return misfit + shift @ penalty / 2, matrix.T @ (expit(moved) - wanted) + penalty

    return np.asarray(minimize(loss, np.zeros(matrix.shape[1]), jac=True, method="L-BFGS-B").x)
