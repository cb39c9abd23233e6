"""Builds an 8-bit ONNX graph from a BERT-family model's safetensors, one tensor at a time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open
from safetensors.numpy import load_file

from memveil_redaction._errors import DetectorError

Array = NDArray[Any]

# With all 8 bits, a CPU that has AVX2 and no VNNI overflows, and finds half of the names without any error.
_WEIGHT_RANGE = 63
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class _Names:
    """What a family of models calls the tensors of one layer."""

    layer: str
    projections: tuple[str, str, str]
    attended: str
    attended_norm: str
    widen: str
    shrink: str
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
    """Write a graph from `ids` (1 × tokens) to what the model's head gives.

    That is `scores` for each token's labels, the `relevance` of a pair of texts whose tokens have `types`, or with
    no head the `meaning` of the text.
    """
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
    scores_pairs = any(name.endswith("ForSequenceClassification") for name in config.get("architectures", ()))

    def rows(name: str, start: int) -> Array:
        with safe_open(weights, "np") as file:
            whole = file.get_slice(stored[name])
            end = min(start + _ROWS_AT_ONCE, whole.get_shape()[0])
            return np.asarray(whole[start:end], np.float32) if start < end else np.empty((0, 0))

    def tensor(name: str) -> Array:
        # Opened anew each time, so that the whole file is never resident at once.
        with safe_open(weights, "np") as file:
            return np.asarray(file.get_tensor(stored[name]), np.float32)

    graph = _Graph(tensor, config.get("layer_norm_eps", 1e-12))
    first_position = config.get("pad_token_id", 1) + 1 if "roberta" in family else 0
    words = takewhile(len, (rows("embeddings.word_embeddings.weight", start) for start in count(0, _ROWS_AT_ONCE)))
    typed = "embeddings.token_type_embeddings.weight" in stored
    hidden = graph.embed(words, first_position, typed=typed, paired=scores_pairs)
    for index in range(config.get("num_hidden_layers") or config["n_layers"]):
        hidden = graph.layer(hidden, _FAMILIES[family], index, config.get("num_attention_heads") or config["n_heads"])
    head = graph.score_pair if scores_pairs else graph.label_tokens if "classifier.weight" in stored else graph.pool
    head(hidden)
    graph.save(target)


def merge(model: Path, adapter: Path) -> bytes:
    """The adapter has `down.N` and `up.N` for the Nth matrix. The graph ends with the last layer that has them.

    It starts from the 8-bit weights, so that a folder of prepared models serves with no further download.
    """
    whole, weights = onnx.load(model, load_external_data=False), load_file(adapter)
    tensors = {each.name: each for each in whole.graph.initializer}
    for number, node in enumerate(each for each in whole.graph.node if each.op_type == "DynamicQuantizeMatMul"):
        if f"down.{number}" in weights:
            last, (columns, scales) = node.output[0], (tensors[name] for name in node.input[1:3])
            down, up = (weights[f"{name}.{number}"].astype(np.float32) for name in ("down", "up"))
            exact = numpy_helper.to_array(columns) * numpy_helper.to_array(scales) + down @ up
            for tensor, rounded in zip((columns, scales), _quantise(exact.T, _WEIGHT_RANGE), strict=True):
                tensor.CopyFrom(numpy_helper.from_array(np.ascontiguousarray(rounded.T), tensor.name))
    nodes = [*whole.graph.node]
    end = next(at for at, node in enumerate(nodes) if last in node.input and node.op_type == "SkipLayerNormalization")
    nodes[end].output[0] = whole.graph.output[0].name = "states"
    del whole.graph.node[end + 1 :]
    for name in tensors.keys() - {name for node in whole.graph.node for name in node.input}:
        whole.graph.initializer.remove(tensors[name])
    whole.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "texts"
    return bytes(whole.SerializeToString())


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
                [],
            ),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        )

    def embed(self, table: Iterable[Array], first_position: int, *, typed: bool, paired: bool) -> str:
        words, scales = map(np.concatenate, zip(*(_quantise(rows, 127) for rows in table), strict=True))
        positions = self._tensor("embeddings.position_embeddings.weight")[first_position:]
        rows = self._op("Cast", self._op("Gather", words, "ids"), to=TensorProto.FLOAT)
        rows = self._op("Mul", rows, self._op("Gather", scales[:, None], "ids"))
        if paired:
            self._model.graph.input.append(helper.make_tensor_value_info("types", TensorProto.INT64, [1, "tokens"]))
            types = self._op("Gather", self._tensor("embeddings.token_type_embeddings.weight"), "types")
            rows = self._op("Add", rows, types)
        elif typed:
            positions += self._tensor("embeddings.token_type_embeddings.weight")[0]
        length = self._op("Shape", "ids", start=1)
        places = self._op("Slice", positions[None], np.array([0], np.int64), length, np.array([1], np.int64))
        return self._add_and_norm(rows, places, "embeddings.LayerNorm")

    def layer(self, hidden: str, names: _Names, index: int, heads: int) -> str:
        at = f"{names.layer}.{index}."
        projected = [self._dense(hidden, at + name) for name in names.projections]
        attended = self._op("MultiHeadAttention", *projected, domain="com.microsoft", num_heads=heads)
        hidden = self._add_and_norm(self._dense(attended, at + names.attended), hidden, at + names.attended_norm)
        wide = self._op("Gelu", self._dense(hidden, at + names.widen), domain="com.microsoft")
        return self._add_and_norm(self._dense(wide, at + names.shrink), hidden, at + names.output_norm)

    def label_tokens(self, hidden: str) -> None:
        self._output("scores", self._op("Softmax", self._exact(hidden, "classifier"), axis=-1))

    def score_pair(self, hidden: str) -> None:
        first = self._op("Gather", hidden, np.array([0], np.int64), axis=1)
        self._output("relevance", self._exact(self._op("Tanh", self._exact(first, "pooler.dense")), "classifier"))

    def pool(self, hidden: str) -> None:
        self._output("meaning", self._op("ReduceMean", hidden, axes=[1], keepdims=0))

    def save(self, target: Path) -> None:
        # The table of words goes in a file of its own, which is mapped, so only the rows in use are resident.
        onnx.save(self._model, target, save_as_external_data=True, location="words.bin", size_threshold=2**22)

    def _output(self, name: str, source: str) -> None:
        self._model.graph.node.append(helper.make_node("Identity", [source], [name]))
        self._model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))

    def _exact(self, source: str, name: str) -> str:
        return self._op(
            "Add", self._op("MatMul", source, self._tensor(name + ".weight").T), self._tensor(name + ".bias")
        )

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
