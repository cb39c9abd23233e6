"""Builds an 8-bit ONNX graph from a BERT-family model's safetensors, one tensor at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from memveil_redaction.errors import DetectorError

Array = NDArray[Any]

# With all 8 bits, a CPU that has AVX2 and no VNNI overflows, and finds half of the names without any error.
_WEIGHT_RANGE = 63


@dataclass(frozen=True)
class _Names:
    """What a family of models calls the tensors of one layer."""

    layer: str
    projections: tuple[str, str, str]
    attended: str
    attended_norm: str
    widen: str
    narrow: str
    output_norm: str


_BERT = _Names(
    "encoder.layer",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
_DISTILBERT = _Names(
    "transformer.layer",
    ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
)
_FAMILIES = {"bert": _BERT, "distilbert": _DISTILBERT, "roberta": _BERT, "xlm-roberta": _BERT}


def build(weights: Path, config: Mapping[str, Any], target: Path) -> None:
    """Write a graph from `ids` (1 × tokens) to `scores` (1 × tokens × labels)."""
    family = config.get("model_type")
    if family not in _FAMILIES or config.get("hidden_act", config.get("activation", "gelu")) != "gelu":
        raise DetectorError(f"A {family!r} model can't be run. Use one of these, with GELU: {', '.join(_FAMILIES)}.")
    with safe_open(weights, "np") as file:
        # A tensor's name may start with its family's, and old checkpoints call a norm's tensors gamma and beta.
        stored = {
            key.removeprefix(family.removeprefix("xlm-") + ".")
            .replace(".gamma", ".weight")
            .replace(".beta", ".bias"): key
            for key in file.keys()  # noqa: SIM118 - not a dict
        }
    if "classifier.weight" not in stored:
        raise DetectorError("The model has no head that labels tokens. Use one trained for entity recognition.")

    def tensor(name: str) -> Array:
        # Opened anew each time, so that the whole file is never resident at once.
        with safe_open(weights, "np") as file:
            return np.asarray(file.get_tensor(stored[name]), np.float32)

    graph = _Graph(tensor, config.get("layer_norm_eps", 1e-12))
    first_position = config.get("pad_token_id", 1) + 1 if "roberta" in family else 0
    hidden = graph.embed(first_position, typed="embeddings.token_type_embeddings.weight" in stored)
    for index in range(config.get("num_hidden_layers") or config["n_layers"]):
        hidden = graph.layer(hidden, _FAMILIES[family], index, config.get("num_attention_heads") or config["n_heads"])
    graph.finish(hidden, target)


def _quantise(rows: Array, limit: int) -> tuple[Array, Array]:
    scales = (np.maximum(rows.max(axis=1), -rows.min(axis=1)).clip(1e-8) / limit).astype(np.float32)
    rows /= scales[:, None]
    return np.rint(rows, out=rows).astype(np.int8), scales


class _Graph:
    def __init__(self, tensor: Callable[[str], Array], epsilon: float) -> None:
        self._tensor = tensor
        self._epsilon = epsilon
        self._model = helper.make_model(
            helper.make_graph(
                [],
                "encoder",
                [helper.make_tensor_value_info("ids", TensorProto.INT64, [1, "tokens"])],
                [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, "tokens", "labels"])],
            ),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )

    def embed(self, first_position: int, *, typed: bool) -> str:
        words, scales = _quantise(self._tensor("embeddings.word_embeddings.weight"), 127)
        positions = self._tensor("embeddings.position_embeddings.weight")[first_position:]
        if typed:
            positions += self._tensor("embeddings.token_type_embeddings.weight")[0]
        rows = self._op("Cast", self._op("Gather", words, "ids"), to=TensorProto.FLOAT)
        rows = self._op("Mul", rows, self._op("Gather", scales[:, None], "ids"))
        length = self._op("Shape", "ids", start=1)
        places = self._op("Slice", positions[None], np.array([0], np.int64), length, np.array([1], np.int64))
        return self._add_and_norm(rows, places, "embeddings.LayerNorm")

    def layer(self, hidden: str, names: _Names, index: int, heads: int) -> str:
        at = f"{names.layer}.{index}."
        projected = [self._dense(hidden, at + name) for name in names.projections]
        attended = self._op("MultiHeadAttention", *projected, domain="com.microsoft", num_heads=heads)
        hidden = self._add_and_norm(self._dense(attended, at + names.attended), hidden, at + names.attended_norm)
        wide = self._op("Gelu", self._dense(hidden, at + names.widen), domain="com.microsoft")
        return self._add_and_norm(self._dense(wide, at + names.narrow), hidden, at + names.output_norm)

    def finish(self, hidden: str, target: Path) -> None:
        logits = self._op("MatMul", hidden, self._tensor("classifier.weight").T)
        logits = self._op("Add", logits, self._tensor("classifier.bias"))
        self._model.graph.node.append(helper.make_node("Softmax", [logits], ["scores"], axis=-1))
        onnx.save(self._model, target)

    def _dense(self, source: str, name: str) -> str:
        rows, scales = _quantise(self._tensor(name + ".weight"), _WEIGHT_RANGE)
        bias = self._tensor(name + ".bias")
        return self._op("DynamicQuantizeMatMul", source, rows.T, scales, "", bias, domain="com.microsoft")

    def _add_and_norm(self, first: str, second: str, name: str) -> str:
        weight, bias = self._tensor(name + ".weight"), self._tensor(name + ".bias")
        return self._op(
            "SkipLayerNormalization", first, second, weight, bias, domain="com.microsoft", epsilon=self._epsilon
        )

    def _op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        graph = self._model.graph
        output = f"{kind}{len(graph.node)}"
        names = [given if isinstance(given, str) else f"{output}.{index}" for index, given in enumerate(inputs)]
        for name, given in zip(names, inputs, strict=True):
            if not isinstance(given, str):
                graph.initializer.append(numpy_helper.from_array(np.ascontiguousarray(given), name))
        graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output
