"""An ONNX graph of a BERT encoder, built from its safetensors weights without PyTorch.

It takes texts of one length, so it has no attention mask. Matrices are stored at one byte a weight.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

_OPSET, _FILE_FORMAT = 17, 8
_ROWS_AT_ONCE = 20_000


def build(weights: str, config: str) -> bytes:
    settings = json.loads(Path(config).read_bytes())
    if (settings.get("model_type"), settings.get("hidden_act")) != ("bert", "gelu"):
        raise ValueError("not a BERT model")
    with safe_open(weights, framework="numpy") as tensors:
        graph = _Graph(tensors, settings)
        states = graph.embeddings("input_ids")
        for number in range(settings["num_hidden_layers"]):
            states = graph.layer(states, f"encoder.layer.{number}")
    described = helper.make_graph(
        graph.nodes,
        "encoder",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["texts", "tokens"])],
        [helper.make_tensor_value_info(states, TensorProto.FLOAT, ["texts", "tokens", settings["hidden_size"]])],
        graph.constants,
    )
    model = helper.make_model(described, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_FILE_FORMAT)
    return bytes(model.SerializeToString())


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, tensors: Any, settings: dict[str, Any]) -> None:
        self._tensors, self._settings = tensors, settings
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def embeddings(self, ids: str) -> str:
        table, scales = _in_bytes(self._weight("embeddings.word_embeddings.weight"), 127)
        rows = self._node("Cast", self._node("Gather", table, ids), to=TensorProto.FLOAT)
        words = self._node("Mul", rows, self._node("Gather", scales[:, None], ids))
        first_segment = self._weight("embeddings.token_type_embeddings.weight")[0]
        places = self._weight("embeddings.position_embeddings.weight") + first_segment
        used = self._node("Slice", places, np.array([0]), self._node("Shape", ids, start=1))
        return self._normalised(words, used, "embeddings")

    def layer(self, states: str, name: str) -> str:
        attended = self._dense(self._attention(states, f"{name}.attention.self"), f"{name}.attention.output.dense")
        states = self._normalised(attended, states, f"{name}.attention.output")
        wide = self._gelu(self._dense(states, f"{name}.intermediate.dense"))
        return self._normalised(self._dense(wide, f"{name}.output.dense"), states, f"{name}.output")

    def _attention(self, states: str, name: str) -> str:
        heads = self._settings["num_attention_heads"]
        size = self._settings["hidden_size"] // heads

        def by_head(part: str, order: list[int]) -> str:
            split = self._node("Reshape", self._dense(states, f"{name}.{part}"), np.array([0, 0, heads, size]))
            return self._node("Transpose", split, perm=order)

        products = self._node("MatMul", by_head("query", [0, 2, 1, 3]), by_head("key", [0, 2, 3, 1]))
        shares = self._node("Softmax", self._node("Mul", products, np.float32(size**-0.5)), axis=-1)
        mixed = self._node("Transpose", self._node("MatMul", shares, by_head("value", [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return self._node("Reshape", mixed, np.array([0, 0, heads * size]))

    def _dense(self, states: str, name: str) -> str:
        # Seven bits, as sums of eight-bit products overflow on processors without VNNI.
        matrix, scales = _in_bytes(self._weight(f"{name}.weight"), 63)
        small, scale, zero = (f"{name}.{part}" for part in ("input", "scale", "zero"))
        self.nodes.append(helper.make_node("DynamicQuantizeLinear", [states], [small, scale, zero]))
        product = self._node("Cast", self._node("MatMulInteger", small, matrix.T, zero), to=TensorProto.FLOAT)
        scaled = self._node("Mul", product, self._node("Mul", scale, scales))
        return self._node("Add", scaled, self._weight(f"{name}.bias"))

    def _gelu(self, states: str) -> str:
        gate = self._node("Add", self._node("Erf", self._node("Div", states, np.float32(2**0.5))), np.float32(1))
        return self._node("Mul", self._node("Mul", states, gate), np.float32(0.5))

    def _normalised(self, states: str, added: str, name: str) -> str:
        weights = self._weight(f"{name}.LayerNorm.weight"), self._weight(f"{name}.LayerNorm.bias")
        epsilon = self._settings["layer_norm_eps"]
        return self._node("LayerNormalization", self._node("Add", states, added), *weights, epsilon=epsilon)

    def _weight(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(name), np.float32)

    def _node(self, operator: str, *inputs: str | NDArray[Any] | np.float32, **attributes: Any) -> str:
        names = []
        for given in inputs:
            names.append(given if isinstance(given, str) else f"constant{len(self.constants)}")
            if not isinstance(given, str):
                self.constants.append(numpy_helper.from_array(np.asarray(given), names[-1]))
        self.nodes.append(helper.make_node(operator, names, [result := f"value{len(self.nodes)}"], **attributes))
        return result


def _in_bytes(matrix: NDArray[np.float32], largest: int) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The matrix in whole numbers, and each row's scale."""
    scales = np.maximum(np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) / largest, 1e-12).astype(np.float32)
    small = np.empty(matrix.shape, np.int8)
    for start in range(0, len(matrix), _ROWS_AT_ONCE):  # a vocabulary's matrix is too large to copy whole
        rows = slice(start, start + _ROWS_AT_ONCE)
        small[rows] = np.rint(matrix[rows] / scales[rows, None])
    return small, scales
