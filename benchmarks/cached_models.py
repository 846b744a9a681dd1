"""`memvet` that screens, reads and embeds each distinct text once, so that a million records fit in an hour.

Usage: python -m benchmarks.cached_models VECTORS worker …
"""

import functools
import sys
from pathlib import Path

import numpy as np

from memvet.classifiers import statements
from memvet.classifiers.detectors import Detectors
from memvet.classifiers.embedding import OnnxEmbedder
from memvet.cli.main import main


def save_vectors(path: Path, embedder, texts) -> None:
    """Spare each new worker the embedding."""
    np.savez(path, texts=texts, vectors=embedder.embed(texts))


def once_each(work, known):
    def cached(self, items):
        texts = [getattr(item, "text", item) for item in items]
        if new := {text: item for text, item in zip(texts, items, strict=True) if text not in known}:
            known.update(zip(new, work(self, list(new.values())), strict=True))
        return [known[text] for text in texts]

    return cached


if __name__ == "__main__":
    with np.load(sys.argv.pop(1)) as saved:
        embed = once_each(
            OnnxEmbedder.embed, dict(zip(saved["texts"].tolist(), saved["vectors"], strict=True))
        )
    OnnxEmbedder.embed = lambda self, texts: np.array(embed(self, texts))
    Detectors.scan = once_each(Detectors.scan, {})
    statements.read_statement = functools.cache(statements.read_statement)
    main()
