"""Building a lean 8-bit ONNX graph from the safetensors and configuration of a BERT or XLM-RoBERTa model.

Published 8-bit models scale their activations by the batch at hand, so a text's vector depends on its neighbours.
Here each channel has a fixed scale, measured once on the float32 model. Integer products are exact, so a text gets
the same bits alone and in any batch. Batches hold texts of one length, so the graph needs no masks.
"""

import json
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16, in which some models are published)
import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, external_data_helper, helper, numpy_helper
from safetensors import safe_open

from faqcluster.encoders.builtin_models import Model

Array = NDArray[Any]
Ranges = dict[str, tuple[Array, Array, Array]]
"""For each dense layer, the least, mean and greatest value that each channel of its input takes."""

_TABLE = "embeddings.word_embeddings.weight"
_ROLES = ("query", "key", "value")
_MICROSOFT = "com.microsoft"
_EXTERNAL_BYTES = 1024
"""Smaller constants, such as shapes, stay in the graph, where the runtime needs them to plan."""
_HEADROOM = 1.08
"""Real texts go a little past the ranges of made-up ones."""
_SMOOTHING = 0.75
"""How much of the unevenness between channels moves from the activations into the weights, as in SmoothQuant."""


def write_model(model: Model, published: dict[str, Path], folder: Path, *, quantized: bool) -> None:
    """Write model.onnx with its weights and embeddings, and known.npy: a known text's float32 vector."""
    config = json.loads(published["config.json"].read_bytes())
    with safe_open(published["model.safetensors"], "numpy") as file:
        _write_embeddings(file.get_slice(_TABLE), folder / "embeddings")
        weights = {name: _for_matmul(name, file.get_tensor(name)) for name in set(file.keys()) - {_TABLE}}
    _join_attention(weights, _layers(config))
    exact = _Graph(config, model.pooling, weights, None)
    onnx.save_model(exact.model(also=list(exact.dense_inputs.values())), folder / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
    known = session.run(["vectors"], {"tokens": np.array([model.known_tokens], np.int64)})[0][0]
    np.save(folder / "known.npy", known)
    ranges = _measure_ranges(model, session, exact.dense_inputs) if quantized else None
    del session, exact  # They hold two copies of the weights.
    if ranges:
        _centre(weights, ranges, _layers(config))
    final = _Graph(config, model.pooling, weights, ranges).model(also=[])
    (folder / "weights").touch()  # Left to onnx, it would be readable by this user alone.
    for tensor in final.graph.initializer:  # save_model would do this, but not if the working folder has "weights".
        if len(tensor.raw_data) >= _EXTERNAL_BYTES:
            external_data_helper.set_external_data(tensor, "weights")
    onnx.save_model(final, folder / "model.onnx")


def _write_embeddings(table: Any, path: Path) -> None:
    """Copy the tokens' embeddings as float16, a block at a time.

    A file of their own is mapped into memory, so only the embeddings of tokens in use take any room.
    """
    rows = table.get_shape()[0]
    with path.open("wb") as file:
        for start in range(0, rows, 8192):
            file.write(table[start : min(start + 8192, rows)].astype("<f2").tobytes())


def _for_matmul(name: str, tensor: Array) -> Array:
    """Return a tensor as float32, and a dense layer's matrix with the shape (inputs, outputs)."""
    return np.ascontiguousarray(tensor if name.startswith("embeddings.") else tensor.T, np.float32)


def _layers(config: dict[str, Any]) -> list[str]:
    return [f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])]


def _join_attention(weights: dict[str, Array], layers: list[str]) -> None:
    """Make one dense layer of each layer's queries, keys and values."""
    for layer, part in product(layers, ["weight", "bias"]):
        name = f"{layer}.attention.self"
        weights[f"{name}.{part}"] = np.hstack([weights.pop(f"{name}.{role}.{part}") for role in _ROLES])


def _measure_ranges(model: Model, session: onnxruntime.InferenceSession, dense_inputs: dict[str, str]) -> Ranges:
    """Run made-up texts of common and rare tokens. They serve as well as real ones, and favour no subject."""
    random = np.random.RandomState(0)
    seen: dict[str, list[Array]] = {name: [] for name in dense_inputs}
    for shape in [
        (64, 1),
        (64, 2),
        (48, 3),
        (32, 5),
        *[(16, 8), (12, 12), (8, 20), (4, 40)] * 3,
        (1, model.max_tokens),
    ]:
        marks = random.randint(model.marks.start, model.marks.stop, shape)
        words = model.words.start - 1 + (len(model.words) ** random.random_sample(shape)).astype(np.int64)
        tokens = np.where(random.random_sample(shape) < 0.2, marks, words)
        tokens = np.pad(tokens, ((0, 0), (1, 1)), constant_values=(model.known_tokens[0], model.known_tokens[-1]))
        for name, x in zip(seen, session.run(list(dense_inputs.values()), {"tokens": tokens}), strict=True):
            seen[name].append(np.stack([x.min(axis=(0, 1)), x.mean(axis=(0, 1)), x.max(axis=(0, 1))]))
    return {name: (np.min(rows, 0)[0], np.mean(rows, 0)[1], np.max(rows, 0)[2]) for name, rows in seen.items()}


def _centre(weights: dict[str, Array], ranges: Ranges, layers: list[str]) -> None:
    """Shift biases so that the inputs of dense layers lie evenly around zero, which suits 8 bits. No vector changes.

    GELU's outputs stay as they are, since most are near zero.
    """
    norm = "embeddings.LayerNorm"
    for layer in layers:
        attention, mixing = f"{layer}.attention.self", f"{layer}.attention.output.dense"
        for source, dense, residual in [
            (norm, attention, mixing),
            (attention, mixing, None),
            (f"{layer}.attention.output.LayerNorm", f"{layer}.intermediate.dense", f"{layer}.output.dense"),
        ]:
            low, mean, high = ranges[dense]
            middle = (low + high) / 2
            ranges[dense] = low - middle, mean - middle, high - middle
            weights[f"{source}.bias"][-len(middle) :] -= middle  # Of attention, the values come last.
            weights[f"{dense}.bias"] += middle @ weights[f"{dense}.weight"]
            if residual:
                weights[f"{residual}.bias"] += middle
        norm = f"{layer}.output.LayerNorm"


class _Quantized(NamedTuple):
    """A dense layer as `(bytes - zero) @ weight * scales + bias`, where `bytes = round(x / steps) + zero`."""

    steps: Array
    zero: np.uint8
    weight: Array
    scales: Array
    bias: Array


def _quantize(weight: Array, bias: Array, low: Array, mean: Array, high: Array) -> _Quantized:
    width = np.maximum(high - low, np.median(high - low))  # A channel that was quiet may not stay so.
    steps = width**_SMOOTHING / np.linalg.norm(weight, axis=1) ** (1 - _SMOOTHING)
    least, greatest = (low / steps).min(), (high / steps).max()
    steps *= (greatest - least) / 255 * _HEADROOM
    weight = weight * steps[:, None]
    rounded, scales = int8_columns(weight)
    bias = bias + (mean / steps) @ (weight - rounded * scales)  # Cancels the rounding's average effect.
    return _Quantized(steps, np.uint8(round(255 * least / (least - greatest))), rounded, scales, bias)


def int8_columns(weight: Array) -> tuple[Array, Array]:
    """Round a matrix of shape (inputs, outputs) to int8. Also returns the scale of each column.

    An x86 processor without VNNI adds the products of rows 2i and 2i+1 in 16 bits, which saturate. With inputs of up
    to 255 they cannot, as long as such a pair adds up to at most 128 in size: 127 here, and one more from rounding.
    """
    scales = np.abs(np.vstack([weight, weight[::2] + weight[1::2]])).max(axis=0) / 127
    return np.round(weight / scales).astype(np.int8), scales


class _Graph:
    """A transformer and its pooling, from "tokens" to unit "vectors". It is 8-bit if given ranges, else float32."""

    def __init__(self, config: dict[str, Any], pooling: str, weights: dict[str, Array], ranges: Ranges | None) -> None:
        self._config = config
        self._weights = weights
        self._ranges = ranges
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self.dense_inputs: dict[str, str] = {}

        gelu = "Gelu" if ranges is None else "FastGelu"  # Its error is far below that of 8 bits.
        x = self._embed("tokens")
        layers = _layers(config)
        for layer in layers:
            context = self._attend(x, f"{layer}.attention.self")
            if pooling == "cls" and layer == layers[-1] and ranges:  # Ranges are better measured on all tokens.
                x, context = (self._op("Gather", each, np.zeros(1, np.int64), axis=1) for each in (x, context))
            attended = self._dense(context, f"{layer}.attention.output.dense")
            x = self._add_and_norm(x, attended, f"{layer}.attention.output.LayerNorm")
            wide = self._op(gelu, self._dense(x, f"{layer}.intermediate.dense"), domain=_MICROSOFT)
            x = self._add_and_norm(x, self._dense(wide, f"{layer}.output.dense"), f"{layer}.output.LayerNorm")
        if pooling == "mean":  # A running total adds in one order, while ReduceMean's depends on the batch's size.
            x = self._op("CumSum", x, np.int64(1))
        self._op("LpNormalization", self._op("Gather", x, np.int64(-1 if pooling == "mean" else 0), axis=1))
        self._nodes[-1].output[0] = "vectors"

    def model(self, also: list[str]) -> onnx.ModelProto:
        tokens = helper.make_tensor_value_info("tokens", TensorProto.INT64, ["texts", "length"])
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ["vectors", *also]]
        graph = helper.make_graph(self._nodes, "encoder", [tokens], outputs, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def _embed(self, tokens: str) -> str:
        config = self._config
        table = TensorProto(name="embeddings", data_type=TensorProto.FLOAT16, data_location=TensorProto.EXTERNAL)
        table.dims.extend([config["vocab_size"], config["hidden_size"]])
        table.external_data.add(key="location", value="embeddings")
        self._constants.append(table)
        embedded = self._op("Cast", self._op("Gather", table.name, tokens), to=TensorProto.FLOAT)
        first_position = {"bert": 0, "xlm-roberta": config["pad_token_id"] + 1}[config["model_type"]]
        positions = self._weights["embeddings.position_embeddings.weight"][first_position:]
        kinds = self._weights["embeddings.token_type_embeddings.weight"]
        placed = self._op("Slice", positions + kinds[0], np.zeros(1, np.int64), self._op("Shape", tokens, start=1))
        return self._add_and_norm(embedded, placed, "embeddings.LayerNorm")

    def _attend(self, x: str, name: str) -> str:
        self.dense_inputs[name] = x
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        heads = self._config["num_attention_heads"]
        if self._ranges is None:
            return self._op("Attention", x, weight, bias, num_heads=heads, domain=_MICROSOFT)
        q = _quantize(weight, bias, *self._ranges[name])
        inputs = self._to_bytes(x, q), q.weight, q.bias, np.float32(1), q.scales, "", q.zero
        return self._op("QAttention", *inputs, num_heads=heads, domain=_MICROSOFT)

    def _dense(self, x: str, name: str) -> str:
        self.dense_inputs[name] = x
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        if self._ranges is None:
            return self._op("Add", self._op("MatMul", x, weight), bias)
        q = _quantize(weight, bias, *self._ranges[name])
        inputs = self._to_bytes(x, q), q.weight, np.float32(1), q.scales, q.zero, "", q.bias
        return self._op("MatMulIntegerToFloat", *inputs, domain=_MICROSOFT)

    def _to_bytes(self, x: str, layer: _Quantized) -> str:
        # Quicker than giving QuantizeLinear a scale for each channel.
        return self._op("QuantizeLinear", self._op("Mul", x, 1 / layer.steps), np.float32(1), layer.zero)

    def _add_and_norm(self, x: str, y: str, name: str) -> str:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", self._op("Add", x, y), weight, bias, epsilon=epsilon)

    def _op(self, kind: str, *inputs: str | Array | np.generic, **attributes: Any) -> str:
        """Add a node, whose inputs are constants or the names of other nodes' outputs, and name its output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, names, [f"{kind}{len(self._nodes)}"], **attributes))
        return self._nodes[-1].output[0]

    def _constant(self, value: Array | np.generic) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self._constants)}"))
        return self._constants[-1].name
