import itertools

import numpy as np
import pytest

from face_landmarks_ros.core.alignment.ranking import Rating
from face_landmarks_ros.core.geometry.regions import normalised
from face_landmarks_ros.core.shape_model.pose_dbm import FrontRbm


def test_the_front_rbms_conditional_is_exact():
    rng = np.random.default_rng(0)
    rbm = FrontRbm(*(rng.normal(size=shape) for shape in ((2, 3), 2, 3, (2, 2), (2, 3))))
    visible, pose = rng.normal(size=2), np.array([1.0, 0.0])
    hidden = np.array(list(itertools.product([0, 1], repeat=3)))
    weights = np.exp(hidden @ (rbm.b + pose @ rbm.pose_to_b) + hidden @ rbm.w3.T @ visible)
    assert rbm.hidden(visible, pose) == pytest.approx(np.average(hidden, 0, weights))


def test_an_impossible_shape_deviates_far_more_than_a_face(landmarker):
    starts, prior = landmarker.models.cascade.starts, landmarker.models.ranker.prior
    twisted = starts.shapes[3].copy()
    twisted[27:36] = starts.shapes[4, 27:36]  # the nose turns one way and the head the other
    *faces, impossible = prior.deviation(
        normalised(np.r_[starts.shapes, [twisted]], starts.reference)[0]
    )
    assert impossible > 3 * max(faces)


@pytest.mark.parametrize(
    ("rival", "finished", "psi", "order"),
    [
        (0.021, {0, 1}, [0.03, 0.01], [1, 0]),
        (0.08, {0, 1}, [0.02, 0.08], [0, 1]),
        (0.021, {0}, [0.02, 0.021], [0, 1]),
    ],
)
def test_the_second_level_decides_only_between_close_finalists(
    landmarker, rival, finished, psi, order
):
    ratings = [Rating(0.02, 0.03, 1), Rating(rival, 0.01, 1)]
    decided, ordered = landmarker.models.ranker.order(ratings, np.zeros(2), finished)
    assert (decided.tolist(), ordered) == (psi, order)


def test_refinement_overrules_an_unsure_point_and_keeps_a_sure_one(landmarker, astronaut):
    models = landmarker.models
    crops = models.cascade.crops(astronaut.image, astronaut.roi[None])
    measurement = models.cascade.run_frontal(crops).measurement
    before = models.refiner.refine(measurement)[0, 8]
    measurement.shapes[0, 8] += 0.2
    moves = []
    for factor in (1, 2000):
        measurement.factors[0, 8] = (factor, 0, factor)
        moves.append(abs(models.refiner.refine(measurement)[0, 8] - before))
    assert moves[0] < 0.02
    assert moves[1] > 0.17
