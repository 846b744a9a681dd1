"""An `Embedder` without a model, for `--fast`."""

import re
import zlib

import numpy as np


class FakeEmbedder:
    """Texts are close as far as they share words."""

    size = 64
    baseline = -1.0  # It knows no meaning, so it calls nothing unrelated.

    def __init__(self, model):
        self.name, self.digest = model, "fake"

    def embed(self, texts):
        vectors = np.empty((len(texts), self.size), dtype=np.float32)
        for row, text in enumerate(texts):
            words = ["", *re.findall(r"\w+", text.casefold())]
            vectors[row] = sum(self._direction(word) for word in words)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def embed_query(self, query):
        return self.embed([query])[0]

    def fluency(self, text):
        return 1.0

    def _direction(self, word):
        return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(self.size)
