"""Names and places, from the trained spaCy pipeline that the policy names."""

import threading
from collections.abc import Sequence

from memvet.errors import InvalidInput
from memvet.schemas.finding import Finding

_LABELS = {"PERSON": "name", "PER": "name", "GPE": "place", "LOC": "place", "FAC": "place"}
_UNUSED = ["tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer"]


class NameFinder:
    """One pipeline reads every text, whatever its language."""

    def __init__(self, pipeline: str) -> None:
        import spacy
        from spacy.pipeline.tok2vec import Tok2Vec

        try:
            self._nlp = spacy.load(pipeline, exclude=_UNUSED)
        except OSError as error:
            raise InvalidInput(
                f"cannot load the spaCy pipeline {pipeline!r}; install it, or change detection.spacy_pipeline"
            ) from error
        # The shared encoder costs as much as the entity model, which often has its own.
        encoder = dict(self._nlp.pipeline).get("tok2vec")
        if isinstance(encoder, Tok2Vec) and not encoder.listening_components:
            self._nlp.remove_pipe("tok2vec")
        meta = self._nlp.meta
        self.name = f"spacy/{meta['lang']}_{meta['name']}-{meta['version']}"
        self._lock = threading.Lock()

    def find(self, texts: Sequence[str]) -> list[list[Finding]]:
        # The zone frees each batch's words; spaCy would otherwise keep every word it has ever read.
        with self._lock, self._nlp.memory_zone():
            return [
                [
                    Finding(
                        kind="personal",
                        label=_LABELS[entity.label_],
                        detector="spacy",
                        start=entity.start_char,
                        end=entity.end_char,
                        score=0.85,
                    )
                    for entity in document.ents
                    if entity.label_ in _LABELS
                ]
                for document in self._nlp.pipe(texts, batch_size=16)
            ]
