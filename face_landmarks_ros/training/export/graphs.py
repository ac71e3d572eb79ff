"""Exporting the networks as ONNX graphs, and checking that the graphs agree with them."""

import logging
import warnings
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from torch import nn

from face_landmarks_ros.core.alignment.cascade import Starts
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.errors import ModelError
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.model_folder import LARGE_FEATURES, Plan
from face_landmarks_ros.training.export.packing import with_packed_stem
from face_landmarks_ros.training.networks.detector_net import DetectorNet, VerifierNet
from face_landmarks_ros.training.networks.landmark_net import FeatureMap, LandmarkNet

_OPSET = 18
_IR_VERSION = 8  # the oldest that holds this opset, so that old runtimes open the graphs
_TOLERANCE = 2e-3


class LargeMap(NamedTuple):
    """The feature map for large crops, and examples of those."""

    features: nn.Module
    crops: Array


class PointNetworks(NamedTuple):
    """Trained networks that fit the points, with what their export and their use need."""

    net: Any  # has ``features``, a stage for each map unless there are none, and ``local``
    starts: Starts
    plan: Plan
    crops: Array  # examples of its input
    quantisable: bool
    knows_visibility: bool = False
    large: LargeMap | None = None


def export_landmarks(points: PointNetworks) -> dict[str, bytes]:
    """The graphs by file name. Each is checked on what the one before makes of real inputs."""
    net, graphs = points.net, {}
    crops = np.concatenate([points.crops[:3], 0 * points.crops[:1]])  # as beyond an image's edge

    def export(name: str, part: nn.Module, outputs: list[str], **inputs: Array) -> list[Array]:
        quicker = with_packed_stem(part) if isinstance(part, FeatureMap) else part
        sides = (2, 3) if points.large and "shapes" in inputs else ()  # of the map that it reads
        graphs[name] = _export(quicker, inputs, outputs, sides)
        return check_agreement(name, part, graphs[name], list(inputs.values()))

    names = [f"map_{number + 1}" for number in range(max(1, len(net.stages)))]
    if points.large:
        export(LARGE_FEATURES, points.large.features, names, crops=points.large.crops[:4])
    maps = export("features.onnx", net.features, names, crops=crops)
    shapes = as_xy(np.tile(points.starts.shapes[0], (len(crops), 1)))
    for index, stage in enumerate(net.stages):
        inputs = {names[index]: maps[index], "shapes": shapes}
        (shapes,) = export(f"stage_{index + 1}.onnx", stage, ["moved"], **inputs)
    inputs = {names[-1]: maps[-1], "shapes": shapes}
    outputs = ["measured", "factors", "appearance"] + ["visibility"] * isinstance(net, LandmarkNet)
    export("local.onnx", net.local, outputs, **inputs)
    if not points.knows_visibility:
        local = onnx.load_from_string(graphs["local.onnx"])
        del local.graph.output[3:]
        graphs["local.onnx"] = local.SerializeToString()
    return graphs


def export_finder(name: str, net: DetectorNet | VerifierNet, examples: Array) -> bytes:
    """The detector's or the verifier's graph, checked on some inputs."""
    sides = (1, 2) if isinstance(net, DetectorNet) else ()
    graph = _export(with_packed_stem(net), {"images": examples}, ["cells"], sides)
    check_agreement(f"{name}.onnx", net, graph, [examples])
    return graph


def export_gaze(net: nn.Module, crops: Array) -> bytes:
    """The eye network's graph, checked on some inputs."""
    graph = _export(net, {"crops": crops}, ["eyes"])
    check_agreement("gaze.onnx", net, graph, [crops])
    return graph


def check_agreement(name: str, net: nn.Module, graph: bytes, inputs: list[Array]) -> list[Array]:
    """Return a graph's outputs, or refuse it if they are not the network's."""
    with torch.no_grad():
        expected = net(*map(torch.from_numpy, inputs))
    outputs = Graph(graph)(*inputs)
    for got, want in zip(
        outputs, expected if isinstance(expected, tuple) else [expected], strict=True
    ):
        if not np.allclose(got, want.numpy(), rtol=_TOLERANCE, atol=_TOLERANCE):
            difference = np.abs(got - want.numpy()).max()
            raise ModelError(f"{name} differs from the trained network by up to {difference:.3g}")
    return outputs


def _export(
    net: nn.Module, inputs: dict[str, Array], outputs: list[str], sides: tuple[int, ...] = ()
) -> bytes:
    """A graph for batches of any size. So are the axes ``sides`` of its first input."""
    free = [(0, *sides)] + [(0,)] * (len(inputs) - 1)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            net,
            tuple(map(torch.from_numpy, inputs.values())),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=[dict.fromkeys(axes, torch.export.Dim.DYNAMIC) for axes in free],
            opset_version=_OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = _IR_VERSION
    graph = model.graph
    # The exporter's notes hold stack traces, with the paths of the machine that ran it.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    serialised: bytes = model.SerializeToString()
    return serialised
