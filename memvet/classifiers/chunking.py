"""A long text cut into the passages that are embedded and recalled. The cut depends on no model."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from semantic_text_splitter import TextSplitter

if TYPE_CHECKING:
    from memvet.classifiers.embedding import Embedder, Vectors

# In characters. The index numbers a memory's passages, so a change needs `memvet reindex`.
_LONGEST_WHOLE, _LONGEST_PASSAGE = 400, 300
_SHORTEST_PARAGRAPH = 80  # A shorter one, such as a heading, stays with the next.
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
# A passage often leaves its subject to the one before or after.
_NEIGHBOUR_SHARE = 0.25


def passages_of(text: str) -> list[str]:
    """At least one. It cuts between paragraphs, and within a long one between sentences, or else words."""
    if len(text) <= _LONGEST_WHOLE:
        return [text]
    paragraphs, start = [], 0
    for blank in _BLANK_LINE.finditer(text):
        if blank.start() - start >= _SHORTEST_PARAGRAPH:
            paragraphs.append(text[start : (start := blank.end())])
    splitter = TextSplitter(_LONGEST_PASSAGE)
    return [passage for part in (*paragraphs, text[start:]) for passage in splitter.chunks(part)] or [text]


def embed_passages(embedder: "Embedder", texts: Sequence[Sequence[str]]) -> list["Vectors"]:
    """For each text, given as its passages, one unit vector a passage."""
    import numpy as np

    vectors = embedder.embed([passage for passages in texts for passage in passages])
    embedded, start = [], 0
    for passages in texts:
        own = vectors[start : (start := start + len(passages))]
        if len(own) > 1:
            padded = np.pad(own, ((1, 1), (0, 0)))
            own = own + np.float32(_NEIGHBOUR_SHARE) * (padded[:-2] + padded[2:])
            own /= np.linalg.norm(own, axis=1, keepdims=True)
        embedded.append(own)
    return embedded
