"""Running ONNX graphs."""

import os
import warnings
from collections.abc import Callable
from typing import Any

# From 1.29, importing ONNX Runtime starts a thread that sends usage data to its makers, and that
# can deadlock as the process exits. Only this variable, set beforehand, prevents both.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError

if os.environ["ORT_DISABLE_TELEMETRY"] == "1":  # for a program that imported it before us
    onnxruntime.disable_telemetry_events()

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
    "openvino": "OpenVINOExecutionProvider",
}


class Graph:
    """One ONNX graph, called with its inputs in order."""

    def __init__(self, model: bytes, threads: int = 1, provider: str = "cpu") -> None:
        self._arguments = model, threads, provider
        self._session = _session(model, threads, provider)
        self.on_cpu = provider == "cpu"
        self.inputs: list[str] = [each.name for each in self._session.get_inputs()]
        self.outputs: list[str] = [each.name for each in self._session.get_outputs()]
        self.input_shape: list[int | str] = self._session.get_inputs()[0].shape

    def __call__(self, *inputs: Array) -> list[Array]:
        feed = dict(zip(self.inputs, inputs, strict=True))
        outputs: list[Array] = self._session.run(self.outputs, feed)
        return outputs

    def bound(self, *inputs: Array) -> tuple[Callable[[], None], list[Array]]:
        """A quicker call that reads these contiguous arrays, and the outputs that it overwrites.

        It is for a graph ``on_cpu``: another provider would copy the inputs once, as they are now.
        """
        outputs, binding = self(*inputs), self._session.io_binding()
        view = onnxruntime.OrtValue.ortvalue_from_numpy
        for name, array in zip(self.inputs, inputs, strict=True):
            binding.bind_ortvalue_input(name, view(array))
        for name, array in zip(self.outputs, outputs, strict=True):
            binding.bind_ortvalue_output(name, view(array))

        def run(_alive: object = (inputs, outputs)) -> None:  # a binding does not own its arrays
            self._session.run_with_iobinding(binding)

        return run, outputs

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, self._arguments


def _session(model: bytes, threads: int, provider: str) -> Any:
    """A session on the provider. Left alone, ONNX Runtime would use the CPU without a word."""
    wanted, available = _PROVIDERS[provider], onnxruntime.get_available_providers()
    if wanted not in available:
        raise InputError(
            f"provider {provider!r} needs {wanted}, but this build of ONNX Runtime has only "
            f"{', '.join(available)}"
        )
    if provider == "tensorrt" and b"QuantizeLinear" in model:
        raise InputError(
            "provider 'tensorrt' takes only symmetric quantisation, and these graphs' is not: "
            "use another provider, or models that were trained with quantise: false"
        )

    def opened(*, whole: bool) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(whole)))
        return onnxruntime.InferenceSession(model, options, providers=[wanted])

    try:
        session = opened(whole=provider != "cpu")
    except Fail:  # a GPU provider leaves even the arithmetic on sizes to the CPU
        session = opened(whole=False)
        warnings.warn(f"provider {provider!r} leaves some operators to the CPU", stacklevel=1)
    if wanted not in session.get_providers():
        raise InputError(f"provider {provider!r} is installed but could not be started")
    session.disable_fallback()
    return session
