import pickle

import numpy as np
import onnxruntime
import pytest

from face_landmarks_ros import InputError, Landmarker, Tracker
from face_landmarks_ros.core import graphs


@pytest.fixture
def idle_provider(monkeypatch):
    """Makes every provider's name stand for a real one that takes no operator of ours."""
    if "AzureExecutionProvider" not in onnxruntime.get_available_providers():
        pytest.skip("this build of ONNX Runtime has no second provider")
    for name in ("cuda", "tensorrt"):
        monkeypatch.setitem(graphs._PROVIDERS, name, "AzureExecutionProvider")


def test_tensorrt_is_refused_for_8_bit_graphs(idle_provider):
    with pytest.raises(InputError, match="symmetric quantisation"):
        Landmarker(provider="tensorrt")


def test_work_that_a_provider_leaves_to_the_cpu_is_named(idle_provider):
    with pytest.warns(UserWarning, match="'cuda' leaves some operators to the CPU"):
        Landmarker(provider="cuda")


@pytest.mark.filterwarnings("ignore:provider 'cuda' leaves")
def test_another_provider_fits_without_bound_arrays(
    idle_provider, landmarker, astronaut, monkeypatch
):
    (wanted,) = landmarker.detect(astronaut.image)
    monkeypatch.delattr(graphs.Graph, "bound")
    (face,) = Landmarker(provider="cuda").detect(astronaut.image)
    assert face.points == pytest.approx(wanted.points, abs=0.01)


def test_a_landmarker_can_be_pickled(landmarker, astronaut):
    (ours,), (theirs,) = (
        detect(astronaut.image)
        for detect in (landmarker.detect, pickle.loads(pickle.dumps(landmarker.detect)))
    )
    assert np.array_equal(ours.points, pickle.loads(pickle.dumps(theirs)).points)


def test_a_pickled_tracker_goes_on_where_it_was(astronaut):
    tracker = Tracker()
    tracker.update(astronaut.image, 0)
    tracker.reset()
    tracker.update(astronaut.image, 1)
    (ours,), (theirs,) = (
        each.update(astronaut.image, 1.03)
        for each in (pickle.loads(pickle.dumps(tracker)), tracker)
    )
    assert ours.id == theirs.id == 1
    assert np.array_equal(ours.points, theirs.points)
