"""Fewer bits for a graph: 8 nearly halve its convolutions' time, and 16 its matrices' size."""

import itertools
import logging
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import onnx
from onnxruntime import quantization

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import ModelError
from face_landmarks_ros.core.graphs import Graph

_TOLERANCE = 0.2
_LARGE_MATRIX = 4096  # numbers


def quantised(graph: bytes, examples: Array, *, float_layers: tuple[int, ...] = ()) -> bytes:
    """The graph with ranges that suit some inputs, checked against the original.

    The convolutions with the indices ``float_layers`` stay as they are. Weights use 7 bits, with
    which processors that lack VNNI cannot overflow.
    """
    original, nodes = Graph(graph), onnx.load_from_string(graph).graph.node
    convolutions = [node.name for node in nodes if node.op_type == "Conv"]
    # The quantiser merges a ReLU into the layer before, even if that layer is an output too.
    kept = [n.name for n in nodes if n.op_type == "Relu" and n.input[0] in original.outputs]
    # The normalisation before the first layer needs its precision.
    early = itertools.takewhile(lambda node: node.op_type != "Conv", nodes)
    kept += [node.name for node in early if node.op_type == "Add"]
    batches = np.array_split(examples, len(examples) // 16 + 1)
    feeds = ({original.inputs[0]: batch} for batch in batches)
    logging.disable(logging.WARNING)  # advice on preparing graphs, which the export has done
    try:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "graph.onnx"
            path.write_bytes(graph)
            quantization.quantize_static(
                path,
                path,
                SimpleNamespace(get_next=lambda: next(feeds, None)),
                op_types_to_quantize=[
                    "Add",
                    "Concat",
                    "Conv",
                    "Relu",
                    "Reshape",
                    "Sigmoid",
                    "Transpose",
                ],
                nodes_to_exclude=kept + [convolutions[index] for index in float_layers],
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
            )
            result = path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)
    pairs = zip(original.outputs, Graph(result)(batches[0]), original(batches[0]), strict=True)
    for name, got, want in pairs:
        if (share := np.linalg.norm(got - want) / np.linalg.norm(want)) > _TOLERANCE:
            raise ModelError(f"8 bits change the output {name!r} by {share:.0%}: turn quantise off")
    return result


def stored_in_16_bits(graph: bytes) -> bytes:
    """The graph with its large matrices so stored. The runtime widens them once, as it loads."""
    model = onnx.load_from_string(graph)
    for stored in model.graph.initializer:
        name, matrix = stored.name, onnx.numpy_helper.to_array(stored)
        if matrix.dtype == np.float32 and matrix.size >= _LARGE_MATRIX:
            stored.CopyFrom(onnx.numpy_helper.from_array(matrix.astype(np.float16), f"{name}_16"))
            widen = onnx.helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    serialised: bytes = model.SerializeToString()
    return serialised
