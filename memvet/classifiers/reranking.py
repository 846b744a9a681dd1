"""A cross-encoder, which reads a question and a passage together."""

from collections.abc import Sequence

from memvet.classifiers.encoder import Encoder, loading
from memvet.classifiers.model_files import find_model
from memvet.errors import InvalidInput

_MOST_TOKENS = 320


class Reranker:
    def __init__(self, model: str) -> None:
        with loading(model):
            self._encoder = Encoder(find_model(model), _MOST_TOKENS)
            ((_, output),) = self._encoder.outputs([("a", "b")])
        if output.shape != (1,):
            raise InvalidInput(f"The model {model} is no reranker: it does not give one score for a pair.")

    def scores(self, query: str, passages: Sequence[str]) -> list[float]:
        """How well each passage answers the query, as a logit."""
        outputs = dict(self._encoder.outputs([(query, passage) for passage in passages]))
        return [float(outputs[row][0]) for row in range(len(passages))]
