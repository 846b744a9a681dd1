"""A model's files: found in a folder or fetched from the hub, identified, and converted where they must be."""

import hashlib
import json
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock

from memvet.errors import InvalidInput, Unavailable
from memvet.schemas.settings import DEFAULT_MODEL, DEFAULT_RERANKER, SMALL_MODEL, SMALL_RERANKER

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
MODULES = "modules.json"
PROMPTS = "config_sentence_transformers.json"
LENGTH = "sentence_bert_config.json"
_CONFIG = "config.json"
_SAFETENSORS = "model.safetensors"
# The int8 file first: it is over twice as fast, and recalls as well.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
    _SAFETENSORS,
)
# A revision and a file each, so that every host has the same vectors, whatever its mirror offers.
_PINNED = {
    DEFAULT_MODEL: ("d6cffd338414d6a1c1f5decfad5fec62eebc90d5", _SAFETENSORS),
    SMALL_MODEL: ("751bff37182d3f1213fa05d7196b954e230abad9", _WEIGHTS[0]),
    DEFAULT_RERANKER: ("1427fd652930e4ba29e8149678df786c240d8825", _SAFETENSORS),
    SMALL_RERANKER: ("233902d25c440f23af6f7d6e94d2946bac0bee0a", _SAFETENSORS),
}
# Names a cached graph. Raise it whenever `conversion` writes another.
_CONVERSION = 1


@dataclass(frozen=True)
class ModelFiles:
    name: str
    """Finds the same files again."""

    folder: Path
    weights: Path

    @property
    def is_converted(self) -> bool:
        return self.weights.name == _SAFETENSORS

    @cached_property
    def digest(self) -> str:
        """Of the published files, and never of the converted graph, whose bytes vary with the libraries."""
        digest = hashlib.sha256()
        for path in (self.folder / TOKENIZER, self.weights, *[self.folder / _CONFIG] * self.is_converted):
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()

    def settings(self, name: str) -> Any:
        """What a JSON file holds. One that the model lacks is empty."""
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def graph(self) -> Path:
        """The ONNX file. Safetensors are converted once, into the hub client's folder for derived files."""
        if not self.is_converted:
            return self.weights
        from huggingface_hub.constants import HF_ASSETS_CACHE

        folder = Path(HF_ASSETS_CACHE, "memvet", f"{self.digest}-{_CONVERSION}")
        if not folder.exists():
            try:
                with FileLock(folder.with_suffix(".lock")):
                    if not folder.exists():
                        self._convert(folder)
            except OSError as error:
                raise Unavailable(
                    f"Cannot keep the converted model in {folder.parent}: {error.strerror}. "
                    "Make room, or name another folder with HF_ASSETS_CACHE."
                ) from error
        return folder / "model.onnx"

    def _convert(self, folder: Path) -> None:
        from memvet.classifiers.conversion import convert

        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        convert(self.folder / _CONFIG, self.weights, draft / "model.onnx")
        for path in draft.iterdir():
            with path.open("r+b") as stream:
                os.fsync(stream.fileno())
        draft.rename(folder)


def find_model(model: str, needed: Sequence[str] = (), weights: Sequence[str] = ()) -> ModelFiles:
    """A folder, or a hub model as NAME or NAME@REVISION. A cached one costs no request.

    `needed` are further files that safetensors must come with. `weights` are the files to prefer.
    """
    if Path(model).is_dir():
        folder = Path(model).resolve()
        name = str(folder)
    else:
        repository, _, revision = model.partition("@")
        if (pin := _PINNED.get(repository)) and revision in ("", pin[0]):
            revision, weights = pin[0], weights or pin[1:]
        folder = _snapshot(repository, revision or None, weights or _WEIGHTS, needed)
        name = f"{repository}@{folder.name}"  # The hub's cache names a snapshot's folder for its commit.
    if lacking := _lacking(folder, weights or _WEIGHTS, needed):
        raise InvalidInput(f"The model {model} has no {lacking}.")
    return ModelFiles(name, folder, next(filter(Path.is_file, map(folder.joinpath, weights or _WEIGHTS))))


def _lacking(folder: Path, weights: Sequence[str], needed: Sequence[str]) -> str | None:
    found = next((name for name in weights if (folder / name).is_file()), " or ".join(weights))
    names = [TOKENIZER, found, *([_CONFIG, *needed] if found == _SAFETENSORS else [])]
    return next((name for name in names if not (folder / name).is_file()), None)


def _snapshot(repository: str, revision: str | None, weights: Sequence[str], needed: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, TOKENIZER, revision=revision)
        if isinstance(cached, str) and not _lacking(Path(cached).parent, weights, needed):
            return Path(cached).parent
        offered = list_repo_files(repository, revision=revision)
        chosen = [name for name in weights if name in offered][:1]
        # The settings and a graph's external weights come first, so a download that was cut short never passes for whole.
        for name in (
            _CONFIG,
            MODULES,
            POOLING,
            PROMPTS,
            LENGTH,
            *(f"{name}_data" for name in chosen),
            *chosen,
        ):
            if name in offered:
                hf_hub_download(repository, name, revision=revision)
        return Path(hf_hub_download(repository, TOKENIZER, revision=revision)).parent
    except Exception as error:
        raise Unavailable(
            f"Cannot download the model {repository} ({type(error).__name__}). "
            "Check the name and the network, or name a local folder in its place."
        ) from error
