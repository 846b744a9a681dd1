"""A BERT or RoBERTa model's safetensors as an int8 ONNX graph. The libraries that do this all need torch."""

import json
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  Lets numpy hold bfloat16.
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_RUNTIME = "com.microsoft"
_FUSED = ("BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention", "SkipLayerNormalization")
# With larger weights, a processor without VNNI overflows as it adds two products.
_LARGEST_WEIGHT = 63
_ROWS_AT_ONCE = 16384


def convert(config_file: Path, weights_file: Path, target: Path) -> None:
    """Write the graph, with its weights in a file beside it. It gives token states, or a classifier's logits."""
    config = json.loads(config_file.read_bytes())
    design = (config["model_type"], config["hidden_act"], config.get("position_embedding_type", "absolute"))
    if design[0] not in ("bert", "roberta", "xlm-roberta") or design[1:] != ("gelu", "absolute"):
        raise ValueError("only BERT and RoBERTa models are converted from safetensors. Export it to ONNX")
    with safe_open(weights_file, "np") as weights:
        model = _Builder(config, weights).model()
    # The runtime maps an outer file into memory, so it reads only the words that it meets.
    onnx.save_model(model, target, save_as_external_data=True, location=f"{target.name}.data")


class _Builder:
    def __init__(self, config: dict[str, Any], weights: Any) -> None:
        self._config, self._weights = config, weights
        stored = weights.keys()
        self._names = {name.removeprefix("bert.").removeprefix("roberta."): name for name in stored}
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> onnx.ModelProto:
        states = self._embeddings()
        mask = self._node("Cast", "attention_mask", to=TensorProto.INT32)
        for layer in range(self._config["num_hidden_layers"]):
            states = self._layer(f"encoder.layer.{layer}", states, mask)
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"])
            for name in ("input_ids", "attention_mask", "token_type_ids")
        ]
        output = helper.make_tensor_value_info(self._head(states), TensorProto.FLOAT, None)
        return helper.make_model(
            helper.make_graph(self._nodes, "encoder", inputs, [output], self._constants),
            opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_RUNTIME, 1)],
            ir_version=8,
        )

    def _embeddings(self) -> str:
        table = self._weights.get_tensor(self._names["embeddings.word_embeddings.weight"])
        pieces = [
            _quantised(table[start : start + _ROWS_AT_ONCE], 127)
            for start in range(0, len(table), _ROWS_AT_ONCE)
        ]
        rows, scales = (
            self._node("Gather", np.concatenate(parts), "input_ids") for parts in zip(*pieces, strict=True)
        )
        words = self._node("Mul", self._node("Cast", rows, to=TensorProto.FLOAT), scales)
        # BERT counts positions from 0, and RoBERTa from after its padding token's id.
        offset = -1 if self._config["model_type"] == "bert" else self._config["pad_token_id"]
        numbers = self._node("Add", self._node("CumSum", "attention_mask", np.int64(1)), np.int64(offset))
        positions = self._node("Gather", self._weight("embeddings.position_embeddings.weight"), numbers)
        types = self._node(
            "Gather", self._weight("embeddings.token_type_embeddings.weight"), "token_type_ids"
        )
        return self._normalised("embeddings", words, self._node("Add", positions, types))

    def _layer(self, name: str, states: str, mask: str) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        attended = self._node(
            "MultiHeadAttention",
            *self._products(states, *parts),
            np.concatenate([self._weight(f"{part}.bias") for part in parts]),
            mask,
            num_heads=self._config["num_attention_heads"],
        )
        states = self._output(f"{name}.attention.output", attended, states)
        (widened,) = self._products(states, f"{name}.intermediate.dense")
        activated = self._node("BiasGelu", widened, self._weight(f"{name}.intermediate.dense.bias"))
        return self._output(f"{name}.output", activated, states)

    def _output(self, name: str, given: str, residual: str) -> str:
        (product,) = self._products(given, f"{name}.dense")
        return self._normalised(name, product, residual, self._weight(f"{name}.dense.bias"))

    def _head(self, states: str) -> str:
        if "classifier.out_proj.weight" in self._names:
            hidden, last = "classifier.dense", "classifier.out_proj"
        elif "classifier.weight" in self._names:
            hidden, last = "pooler.dense", "classifier"
        else:
            return states
        first_token = self._node("Gather", states, np.int64(0), axis=1)
        return self._linear(last, self._node("Tanh", self._linear(hidden, first_token)))

    def _linear(self, name: str, given: str) -> str:
        return self._node(
            "Gemm", given, self._weight(f"{name}.weight"), self._weight(f"{name}.bias"), transB=1
        )

    def _products(self, given: str, *names: str) -> list[str]:
        """`given` times each of these weights. Each token is scaled alone, so no text sways another's vector."""
        largest = self._node("ReduceMax", self._node("Abs", given), np.array([-1]))
        step, zero = np.float32(1 / 127), np.uint8(128)
        rounded = self._node("QuantizeLinear", self._node("Div", given, largest), step, zero)
        products = []
        for name in names:
            rows, scales = _quantised(self._weight(f"{name}.weight"), _LARGEST_WEIGHT)
            product = self._node("MatMulIntegerToFloat", rounded, rows.T, step, scales[:, 0], zero)
            products.append(self._node("Mul", product, largest))
        return products

    def _normalised(self, name: str, given: str, added: str, *bias: NDArray[np.float32]) -> str:
        scale, shift = (self._weight(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._node("SkipLayerNormalization", given, added, scale, shift, *bias, epsilon=epsilon)

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._weights.get_tensor(self._names[name]), np.float32)

    def _node(self, operator: str, *inputs: str | NDArray[Any] | np.generic, **attributes: Any) -> str:
        """Add a node, and give its output's name. An input that is no name becomes a constant."""
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        output, domain = f"{operator}_{len(self._nodes)}", _RUNTIME if operator in _FUSED else None
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, value: NDArray[Any] | np.generic) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


def _quantised(matrix: NDArray[Any], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Whole numbers up to `largest`, and the scale of each row."""
    rows = matrix.astype(np.float32)
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), np.float32(1e-12)) / np.float32(largest)
    return np.rint(rows / scales).astype(np.int8), scales
