"""A tokenizer and a transformer on ONNX Runtime, which the embedder and the reranker both are."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from memvet.classifiers.model_files import TOKENIZER, ModelFiles
from memvet.errors import InvalidInput, MemvetError, Unavailable

# Read on import, which otherwise stores a device id and starts a thread that reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

# Small runs of similar length waste little on padding and stay in the processor's cache.
_TOKENS_PER_RUN = 256


@contextmanager
def loading(model: str) -> Iterator[None]:
    try:
        yield
    except MemvetError:
        raise
    except Exception as error:  # The libraries raise nothing narrower.
        raise InvalidInput(f"The model {model} does not load: {error}") from error


class Encoder:
    def __init__(self, files: ModelFiles, most_tokens: int, threads: int = 1) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        onnxruntime.disable_telemetry_events()  # In case the host program imported it first.
        self._session = onnxruntime.InferenceSession(
            str(files.graph()), options, providers=["CPUExecutionProvider"]
        )
        self._inputs = [given.name for given in self._session.get_inputs()]
        self.tokenizer = Tokenizer.from_file(str(files.folder / TOKENIZER))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(most_tokens)

    def outputs(self, texts: Sequence[str | tuple[str, str]]) -> Iterator[tuple[int, NDArray[np.float32]]]:
        """Each text's or pair's row and the graph's output for it, without padding, in no set order."""
        encoded = [self.tokenizer.encode(*([text] if isinstance(text, str) else text)) for text in texts]
        longest_first = sorted(range(len(texts)), key=lambda row: -len(encoded[row]))
        start = 0
        while start < len(texts):
            rows = longest_first[
                start : start + max(1, _TOKENS_PER_RUN // len(encoded[longest_first[start]]))
            ]
            for row, output in zip(rows, self._run([encoded[row] for row in rows]), strict=True):
                yield row, output[: len(encoded[row])]
            start += len(rows)

    def _run(self, encoded: list[Encoding]) -> NDArray[np.float32]:
        ids, mask, types = np.zeros((3, len(encoded), len(encoded[0])), dtype=np.int64)
        for row, text in enumerate(encoded):
            ids[row, : len(text)], mask[row, : len(text)], types[row, : len(text)] = (
                text.ids,
                1,
                text.type_ids,
            )
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        output: NDArray[np.float32] = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        if not np.isfinite(output).all():  # Qdrant Edge would store NaN without complaint.
            raise Unavailable("The model returned a number that is not finite.")
        return output
