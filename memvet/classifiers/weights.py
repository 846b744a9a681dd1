"""The learned classifier's weights, and their file: plain NumPy arrays, never a pickle."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, get_args
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from memvet.classifiers import features
from memvet.classifiers.concepts import Lexicon
from memvet.errors import InvalidInput
from memvet.schemas.detection import Band, LearnedKind

SHIPPED = Path(__file__).parent / "weights.npz"

KINDS: tuple[LearnedKind, ...] = get_args(LearnedKind)
CATEGORIES = ("health", "religion", "ethnicity", "politics", "union", "sex_life", "biometrics", "criminal")

# Version 1 stored no bands, and had no model for steering: every directive counts as that too.
_FIRST_BANDS = ((0.45, 0.85), (0.25, 0.7), (0.1, 0.7), (0.15, 0.7), (0.15, 0.7), (0.45, 0.85))
_STEERING = KINDS.index("steering")
_FIRST_COLUMNS = np.insert(np.arange(len(KINDS) + len(CATEGORIES) - 1), _STEERING, KINDS.index("directive"))


@dataclass(frozen=True)
class Weights:
    """One logistic model for each of `KINDS`, then one for each of `CATEGORIES`, a column each."""

    steps: NDArray[np.signedinteger[Any]]  # A weight is its step count times its column's step size.
    step_sizes: NDArray[np.float32]
    biases: NDArray[np.float32]
    lexicon: Lexicon
    themes: Lexicon | None  # None in version 1.
    bands: Mapping[LearnedKind, Band]

    def logits(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        """Score normalised sentences: a row for each, and a column for each model."""
        found = features.extract(sentences, self.lexicon, self.themes)
        terms = self.steps.take(found.columns, axis=0) * found.values[:, None]
        firsts = np.flatnonzero(np.diff(found.rows, prepend=-1))
        sums: NDArray[np.float32] = np.add.reduceat(terms, firsts)
        return sums * self.step_sizes + self.biases

    def digest(self) -> str:
        """Name the weights by what their file holds."""
        parts = [self.steps, self.step_sizes, self.biases]
        if not self.themes:
            parts = [np.delete(part, _STEERING, axis=-1) for part in parts]
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:12]

    def save(self, path: Path) -> None:
        """Write weights that training gave, which are always of the newest version."""
        assert self.themes
        with path.open("wb") as file:
            np.savez_compressed(
                file,
                features=features.VERSION,
                lexicon=json.dumps(self.lexicon.entries, ensure_ascii=False),
                themes=json.dumps(self.themes.entries, ensure_ascii=False),
                bands=[(self.bands[kind].unsure, self.bands[kind].sure) for kind in KINDS],
                steps=self.steps.T.copy(),
                step_sizes=self.step_sizes,
                biases=self.biases,
            )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises InvalidInput if the file is not weights, or comes from a later release."""
        try:
            with np.load(path, allow_pickle=False) as stored:
                if int(stored["features"]) > features.VERSION:
                    raise InvalidInput(
                        f"{path} comes from a later memvet; upgrade, or run `memvet train` again"
                    )
                weights = cls._from_arrays(stored)
        except OSError as error:
            raise InvalidInput(f"cannot read weights from {path}: {error.strerror}") from error
        except (EOFError, ValueError, TypeError, LookupError, BadZipFile) as error:
            raise InvalidInput(f"cannot read weights from {path}: `memvet train` did not write it") from error
        if not (np.isfinite(weights.step_sizes).all() and np.isfinite(weights.biases).all()):
            raise InvalidInput(f"{path} holds weights that are not numbers; run `memvet train` again")
        return weights

    @classmethod
    def _from_arrays(cls, stored: np.lib.npyio.NpzFile) -> Self:
        version = int(stored["features"])
        columns = _FIRST_COLUMNS if version == 1 else slice(None)
        steps, step_sizes, biases = (stored[name][columns] for name in ("steps", "step_sizes", "biases"))
        if steps.shape != (len(KINDS) + len(CATEGORIES), features.SIZES[version]):
            raise ValueError("the weights have another shape")
        bands = _FIRST_BANDS if version == 1 else stored["bands"].tolist()
        return cls(
            steps.T.copy(),
            step_sizes,
            biases,
            lexicon=Lexicon(json.loads(str(stored["lexicon"]))),
            themes=None if version == 1 else Lexicon(json.loads(str(stored["themes"]))),
            bands={kind: Band(unsure=low, sure=high) for kind, (low, high) in zip(KINDS, bands, strict=True)},
        )
