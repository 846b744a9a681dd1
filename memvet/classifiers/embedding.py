"""Sentence embeddings, pooled and prefixed as the model's own files say."""

import hashlib
import json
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
        """The share of a text that the model can read."""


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
        """The share of a text that the model reads as words or parts of words, not as unknowns or letters."""
        if text.isascii():
            return 1
        encoded = self._encoder.tokenizer.encode(text, add_special_tokens=False)
        lengths = [end - start for start, end in encoded.offsets]
        known = (
            n for n, token in zip(lengths, encoded.tokens, strict=True) if n > 1 and token not in _UNKNOWN
        )
        return sum(known) / max(1, sum(lengths))

    def _vectors(self, texts: Sequence[str]) -> Vectors:
        vectors = np.empty((len(texts), self.size), dtype=np.float32)
        for row, states in self._encoder.outputs(texts):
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
