from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest


@pytest.fixture(scope="module")
def cascade(landmarker):
    return landmarker.models.cascade


@pytest.fixture(scope="module")
def crops(cascade, astronaut):
    return cascade.crops(astronaut.image, astronaut.roi + np.arange(12)[:, None] * [2, 1j])


@pytest.mark.parametrize("count", [1, 3])
def test_each_pass_gives_what_the_graphs_do_one_by_one_and_keeps_it(cascade, crops, count):
    batches, starts = np.split(crops, 12 // count), cascade.starts.shapes[[0] * count]
    for batch, got in zip(batches, list(map(cascade.run_frontal, batches)), strict=True):
        wanted = cascade.run(cascade.maps(batch), starts)
        assert all(map(np.array_equal, got.measurement, wanted.measurement))
        assert np.array_equal(got.features, wanted.features)


def test_threads_do_not_share_arrays(cascade, crops):
    def points(crop):
        return cascade.run_frontal(crop[None]).measurement.shapes

    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(points, [*crops] * 5)), list(map(points, crops)) * 5)


def test_a_fit_on_the_cpu_hands_no_arrays_to_a_session(cascade, crops, monkeypatch):
    first = cascade.run_frontal(crops[:1])
    monkeypatch.delattr(type(cascade.local), "__call__")
    assert np.array_equal(cascade.run_frontal(crops[:1]).features, first.features)
