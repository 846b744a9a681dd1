"""The secret rotation under which an owner's vectors are stored. Stored vectors depend on every step of it."""

import hashlib

import numpy as np
from numpy.typing import ArrayLike, NDArray

_ROUNDS = 3


class Rotation:
    """An orthogonal map, so that it keeps every distance. Each round shuffles, flips signs and mixes.

    The shuffles and signs come from SHAKE-256, and the mixing is the Hartley transform, which exists for every
    size. Both are fixed by their definitions, where numpy's random generators may change between versions.
    """

    def __init__(self, key: bytes, owner: str, size: int) -> None:
        stream = hashlib.shake_256(b"memvet rotation 1" + key + owner.encode()).digest(4 * _ROUNDS * size)
        draws = np.frombuffer(stream, "<u4").reshape(_ROUNDS, size).astype(np.int64)
        # With its position in the low half, no two draws are equal, so every sort gives the same order.
        self._orders = np.sort((draws >> 1 << 32) | np.arange(size)) & 0xFFFFFFFF
        self._signs = 1.0 - 2 * (draws & 1)

    def apply(self, vectors: ArrayLike) -> NDArray[np.float64]:
        """Rotate one vector, or each row."""
        turned = np.asarray(vectors, np.float64)
        for order, signs in zip(self._orders, self._signs, strict=True):
            turned = _hartley(turned[..., order] * signs)
        return turned

    def undo(self, vectors: ArrayLike) -> NDArray[np.float64]:
        turned = np.array(vectors, np.float64)
        for order, signs in zip(self._orders[::-1], self._signs[::-1], strict=True):
            turned[..., order] = _hartley(turned) * signs
        return turned


class NoRotation(Rotation):
    """For an index from before rotations, which answers until its successor is built."""

    def __init__(self) -> None:
        self._orders = self._signs = np.empty((0, 0), np.int64)


def _hartley(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    """Its own inverse."""
    spectrum = np.fft.fft(vectors, norm="ortho")
    return spectrum.real - spectrum.imag
