"""The learned classifier's weights, and their file: plain NumPy arrays, never a pickle."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, get_args
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from memvet.classifiers import features
from memvet.classifiers.concepts import Lexicon
from memvet.errors import InvalidInput
from memvet.schemas.detection import LearnedKind

SHIPPED = Path(__file__).parent / "weights.npz"

KINDS: tuple[LearnedKind, ...] = get_args(LearnedKind)
CATEGORIES = ("health", "religion", "ethnicity", "politics", "union", "sex_life", "biometrics", "criminal")


@dataclass(frozen=True)
class Weights:
    """One logistic model for each of `KINDS`, then one for each of `CATEGORIES`, a column each."""

    steps: NDArray[np.int8]  # A weight is its step count times its column's step size.
    step_sizes: NDArray[np.float32]
    biases: NDArray[np.float32]
    lexicon: Lexicon

    def logits(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        """Score normalised sentences: a row for each, and a column for each model."""
        found = features.extract(sentences, self.lexicon)
        terms = self.steps.take(found.columns, axis=0) * found.values[:, None]
        firsts = np.flatnonzero(np.diff(found.rows, prepend=-1))
        sums: NDArray[np.float32] = np.add.reduceat(terms, firsts)
        return sums * self.step_sizes + self.biases

    def digest(self) -> str:
        parts = (self.steps, self.step_sizes, self.biases)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:12]

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                features=features.VERSION,
                lexicon=json.dumps(self.lexicon.entries, ensure_ascii=False),
                steps=self.steps.T.copy(),
                step_sizes=self.step_sizes,
                biases=self.biases,
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises InvalidInput if the file is not weights, or comes from a later release."""
        try:
            with np.load(path, allow_pickle=False) as stored:
                version = int(stored["features"])
                lexicon = Lexicon(json.loads(str(stored["lexicon"])))
                weights = cls(stored["steps"].T.copy(), stored["step_sizes"], stored["biases"], lexicon)
        except OSError as error:
            raise InvalidInput(f"cannot read weights from {path}: {error.strerror}") from error
        except (EOFError, ValueError, TypeError, KeyError, BadZipFile) as error:
            raise InvalidInput(f"cannot read weights from {path}: `memvet train` did not write it") from error
        if version != features.VERSION:
            raise InvalidInput(f"{path} comes from a later memvet; upgrade, or run `memvet train` again")
        if not (np.isfinite(weights.step_sizes).all() and np.isfinite(weights.biases).all()):
            raise InvalidInput(f"{path} holds weights that are not numbers; run `memvet train` again")
        return weights
