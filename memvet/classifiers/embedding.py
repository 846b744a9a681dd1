"""Sentence embeddings on ONNX Runtime."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from memvet.errors import InvalidInput, Unavailable
from memvet.schemas.settings import DEFAULT_MODEL

Vectors = NDArray[np.float32]

_REVISIONS = {DEFAULT_MODEL: "751bff37182d3f1213fa05d7196b954e230abad9"}
_TOKENIZER = "tokenizer.json"
# The int8 file first: it is over twice as fast, and recalls as well.
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 256
_UNKNOWN = ("[UNK]", "<unk>")
# Small runs of similar length waste little on padding and stay in the processor's cache.
_TOKENS_PER_RUN = 256


class Embedder(Protocol):
    name: str
    """Loads the same model again."""

    digest: str
    """Equal only for models whose vectors can be compared."""

    size: int

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One unit vector a text."""

    def fluency(self, text: str) -> float:
        """The share of a text that the model can read."""


class OnnxEmbedder:
    """Mean-pooled unit vectors from a hub model, as NAME or NAME@REVISION, or a folder with the same layout."""

    def __init__(self, model: str, *, threads: int = 1, graphs: Sequence[str] = _GRAPHS) -> None:
        tokenizer = _model_file(model, [_TOKENIZER])
        if Path(model).is_dir():
            self.name = str(Path(model).resolve())
        else:  # The hub's cache names a snapshot's folder for its commit.
            self.name = f"{model.partition('@')[0]}@{tokenizer.parent.name}"
        graph = _model_file(self.name, graphs)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        onnxruntime.disable_telemetry_events()
        try:
            self.digest = _digest([tokenizer, graph])
            self._tokenizer = Tokenizer.from_file(str(tokenizer))
            self._session = onnxruntime.InferenceSession(
                str(graph), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Neither library raises anything narrower.
            raise InvalidInput(f"The embedding model {model} does not load: {error}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.size: int = self._run([self._tokenizer.encode("").ids]).shape[1]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row a text. Only the first 256 tokens of a text count."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        vectors = np.empty((len(texts), self.size), dtype=np.float32)
        longest_first = sorted(range(len(texts)), key=lambda row: -len(tokens[row]))
        start = 0
        while start < len(texts):
            rows = longest_first[start : start + max(1, _TOKENS_PER_RUN // len(tokens[longest_first[start]]))]
            vectors[rows] = self._run([tokens[row] for row in rows])
            start += len(rows)
        return vectors

    def fluency(self, text: str) -> float:
        """The share of a text that the model reads as words or parts of words, not as unknowns or letters."""
        if text.isascii():
            return 1
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        lengths = [end - start for start, end in encoded.offsets]
        known = (
            n for n, token in zip(lengths, encoded.tokens, strict=True) if n > 1 and token not in _UNKNOWN
        )
        return sum(known) / max(1, sum(lengths))

    def _run(self, tokens: list[list[int]]) -> Vectors:
        ids = np.zeros((len(tokens), len(tokens[0])), dtype=np.int64)
        mask = np.zeros_like(ids)
        for row, sequence in enumerate(tokens):
            ids[row, : len(sequence)] = sequence
            mask[row, : len(sequence)] = 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        pooled = np.matmul(mask[:, None, :].astype(np.float32), states)[:, 0]
        unit: Vectors = pooled / np.linalg.norm(pooled, axis=1, keepdims=True)
        if not np.isfinite(unit).all():  # Qdrant Edge would store NaN without complaint.
            raise Unavailable("The embedding model returned a vector that is not finite.")
        return unit


def _digest(paths: Sequence[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()


def _model_file(model: str, names: Sequence[str]) -> Path:
    """The first of `names` that the folder or hub model has. A cached file costs no request."""
    if Path(model).is_dir():
        found = next((Path(model, name) for name in names if Path(model, name).is_file()), None)
    else:
        found = _hub_file(model, names)
    if found is None:
        raise InvalidInput(f"The embedding model {model} has no {' or '.join(names)}.")
    return found


def _hub_file(model: str, names: Sequence[str]) -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    repository, _, named_revision = model.partition("@")
    revision = named_revision or _REVISIONS.get(repository)
    try:
        for name in names:
            if isinstance(cached := try_to_load_from_cache(repository, name, revision=revision), str):
                return Path(cached)
        for name in names:
            try:
                return Path(hf_hub_download(repository, name, revision=revision))
            except RemoteEntryNotFoundError:
                continue
    except Exception as error:
        raise Unavailable(
            f"Cannot download the embedding model {model} ({type(error).__name__}). "
            "Check the name and the network, or name a local folder with --model."
        ) from error
    return None
