"""The trained head that judges proposals, and its file: plain NumPy arrays, never a pickle."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from memvet.errors import InvalidInput

SHIPPED = Path(__file__).parent / "value_head.npz"
STEP = 1 / 256  # Weights are whole multiples of this, which keeps the file small.


def hashed(names: Iterable[str]) -> NDArray[np.uint32]:
    return np.array([crc32(name.encode()) for name in names], np.uint32)


@dataclass(frozen=True)
class ValueHead:
    """Two logistic models, for secrets and for identifiers. A feature that they have not seen counts for nothing."""

    hashes: NDArray[np.uint32]  # Sorted.
    steps: NDArray[np.int16]  # A row for each hash, and a column for each model.

    def scores(self, features: dict[str, float]) -> list[float]:
        wanted = hashed(features)
        rows = self.hashes.searchsorted(wanted).clip(max=len(self.hashes) - 1)
        values = np.fromiter(features.values(), float) * (self.hashes[rows] == wanted)
        logits = (values[:, None] * self.steps[rows]).sum(axis=0) * STEP
        return [float(score) for score in (1 + np.tanh(logits / 2)) / 2]

    def digest(self) -> str:
        return hashlib.sha256(self.hashes.tobytes() + self.steps.tobytes()).hexdigest()[:12]

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez_compressed(file, hashes=self.hashes, steps=self.steps)

    @classmethod
    def load(cls, path: Path = SHIPPED) -> Self:
        try:
            with np.load(path, allow_pickle=False) as stored:
                return cls(stored["hashes"], stored["steps"])
        except OSError as error:
            raise InvalidInput(f"cannot read {path}: {error.strerror}; reinstall memvet") from error
