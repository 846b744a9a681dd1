"""Sentence embeddings, pooled and prefixed as the model's own files say."""

import hashlib
import json
import re
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memvet.classifiers.encoder import Encoder, loading
from memvet.classifiers.model_files import LENGTH, MODULES, POOLING, PROMPTS, ModelFiles, find_model

Vectors = NDArray[np.float32]

_USUAL_TOKENS, _MOST_TOKENS = 256, 512
_UNKNOWN = ("[UNK]", "<unk>")
_QUESTIONS = ("Why do leaves turn brown?", "Who invented the zip?", "Where is marble quarried?")
_FACTS = ("Collects old postcards", "The vote was postponed", "Sings in a choir", "The parcel is late")
# Vowel marks and the stretching line are optional, and they break a word into rare tokens.
_ARABIC_MARKS = re.compile("[\u064b-\u0652\u0640]")
_ABJAD = re.compile("[\u0590-\u06ff]")  # In Hebrew and Arabic, a token of one letter is spelling.
_SCRAP = re.compile("[A-\u058f\u1e00-\u1eff]{1,3}")  # Of a word in an alphabet.
# The share of letters in scraps: up to the first in the model's own languages, and from the second in Wolof.
_FEW_SCRAPS, _ALL_SCRAPS = 0.3, 0.6
_POOLINGS = {"cls": "cls", "cls_token": "cls", "mean": "mean", "mean_tokens": "mean"}


class Embedder(Protocol):
    name: str
    """Loads the same model again."""

    digest: str
    """Equal only for models whose vectors can be compared."""

    size: int

    baseline: float
    """The cosine of two texts that have nothing in common. It differs widely between models."""

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector a stored text."""

    def embed_query(self, query: str) -> Vectors: ...

    def fluency(self, text: str) -> float:
        """How well the model reads a text, from 0 to 1."""


class OnnxEmbedder:
    """A hub model, as NAME or NAME@REVISION, or a folder with the same layout."""

    def __init__(self, model: str, *, threads: int = 1, graphs: Sequence[str] = ()) -> None:
        with loading(model):
            files = find_model(model, [MODULES, POOLING], graphs)
            self._pooling = _pooling(files)
            prompts = files.settings(PROMPTS).get("prompts") or {}
            self._query_prefix: str = prompts.get("query") or ""
            self._prefix: str = (
                prompts.get("document") or prompts.get("passage") or prompts.get("corpus") or ""
            )
            tokens = min(files.settings(LENGTH).get("max_seq_length") or _USUAL_TOKENS, _MOST_TOKENS)
            self._encoder = Encoder(files, tokens, threads)
            ((_, states),) = self._encoder.outputs([""])
            if states.ndim != 2:
                raise ValueError("it gives no vector for each token, so it is no embedding model")
        self.name, self.digest = files.name, files.digest
        self.size: int = states.shape[1]
        self.baseline = float(
            np.mean([self.embed_query(query) for query in _QUESTIONS] @ self.embed(_FACTS).T)
        )
        if (reading := [self._pooling, self._prefix]) != ["mean", ""]:
            self.digest = hashlib.sha256(json.dumps([files.digest, *reading]).encode()).hexdigest()

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._vectors([self._prefix + text for text in texts])

    def embed_query(self, query: str) -> Vectors:
        vector: Vectors = self._vectors([self._query_prefix + query])[0]
        return vector

    def fluency(self, text: str) -> float:
        """Judge by the tokens: a language that the model barely knows falls into unknowns, letters and scraps."""
        encoded = self._encoder.tokenizer.encode(text, add_special_tokens=False)
        letters = known = scraps = 0
        for token, (start, end) in zip(encoded.tokens, encoded.offsets, strict=True):
            if (piece := text[start:end].strip()).isalpha():
                start = end - len(piece)
                is_part = text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
                letters += len(piece)
                known += len(piece) * (token not in _UNKNOWN and (len(piece) > 1 or not _ABJAD.match(piece)))
                scraps += len(piece) * (is_part and bool(_SCRAP.fullmatch(piece)))
        if not letters:
            return 1
        whole = (_ALL_SCRAPS - scraps / letters) / (_ALL_SCRAPS - _FEW_SCRAPS)
        return known / letters * min(max(whole, 0.1), 1)

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), self.size), dtype=np.float32)
        for row, states in self._encoder.outputs([_ARABIC_MARKS.sub("", text) for text in texts]):
            vectors[row] = states[0] if self._pooling == "cls" else states.sum(axis=0)
        unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return unit


def _pooling(files: ModelFiles) -> str:
    steps = {module["type"].rpartition(".")[2] for module in files.settings(MODULES)}
    if files.is_converted and (others := steps - {"Transformer", "Pooling", "Normalize"}):
        raise ValueError(f"its {', '.join(sorted(others))} step is not supported")
    settings = files.settings(POOLING)
    flagged = [
        name.removeprefix("pooling_mode_") for name in settings if settings[name] is True and "mode" in name
    ]
    mode = str(settings.get("pooling_mode") or " and ".join(flagged) or "mean")
    if mode not in _POOLINGS:
        raise ValueError(f"it pools by {mode}, and only the first token and the mean are supported")
    return _POOLINGS[mode]
