import subprocess
import sys

import cv2
import numpy as np
import pytest
from scenes import apart, scene, shape_of

from face_landmarks_ros import InputError, Landmarker
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.pixels import Unconverted
from face_landmarks_ros.evaluation import clips


@pytest.fixture(scope="module")
def face(landmarker, astronaut):
    (only,) = landmarker.detect(astronaut.image)
    return only


def test_the_points_sit_on_the_astronaut(face):
    shape = shape_of(face)
    # Model-labelled from an enlargement: the pupils, and the corners of the mouth.
    expected = [203.5 + 101j, 246.5 + 103.5j, 201.5 + 139.5j, 245.5 + 142j]
    assert np.abs(np.r_[markup.pupils(shape), shape[[48, 54]]] - expected).max() < 3
    assert face.points.shape == (68, 2)
    assert face.score > 0.9
    assert 0.85 < face.confidence.mean() <= 1
    assert face.box.tolist() == [*face.points.min(0), *face.points.max(0)]


def test_the_same_image_gives_the_same_result(landmarker, astronaut, face):
    landmarker.detect(scene((astronaut, 200 + 200j, 90)))
    for again in (landmarker, Landmarker()):
        assert np.array_equal(again.detect(astronaut.image)[0].points, face.points)


def test_a_clear_upright_face_needs_only_the_frontal_start(face):
    (only,) = face.candidates
    assert (only.start, only.chosen) == (0, True)
    assert only.ranking > only.appearance > 0 < only.shape
    assert apart(only.points, face.points) < 2


def test_the_other_starts_run_when_the_frontal_one_leaves_a_doubt(astronaut):
    image = scene((astronaut, 320 + 240j, 160, 110))
    (found,) = Landmarker(starts=7).fit(image, [(240, 160, 400, 320)])
    assert [each.start for each in found.candidates] == list(range(7))
    assert found.pose.angles[2] == pytest.approx(112, abs=8)
    stages = sorted(each.stages for each in found.candidates)
    assert stages[1] < stages[-2]  # the poor ones are dropped early


@pytest.mark.parametrize("roll", range(-170, 180, 20))
def test_the_chosen_candidate_has_the_lowest_ranking_and_is_finished(landmarker, astronaut, roll):
    (found,) = landmarker.fit(scene((astronaut, 320 + 240j, 160, roll)), [(240, 160, 400, 320)])
    (chosen,) = (each for each in found.candidates if each.chosen)
    assert chosen is min(found.candidates, key=lambda each: each.ranking)
    assert chosen.stages == len(landmarker.models.cascade.stages)


def test_a_small_face_is_found_in_a_12_megapixel_photo(landmarker, astronaut):
    (found,) = landmarker.detect(scene((astronaut, 3000 + 900j, 36), size=(4000, 3000)))
    assert abs(shape_of(found).mean() - (3000 + 900j)) < 10


def test_one_start_without_refinement_is_close_but_not_the_same(astronaut, face):
    (plain,) = Landmarker(starts=1, refine=False).detect(astronaut.image)
    assert len(plain.candidates) == 1
    assert 0.05 < apart(plain.points, face.points) < 1.5


@pytest.mark.parametrize(
    "form",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None],
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: image[..., ::-1].copy()[..., ::-1],
        np.asfortranarray,
        lambda image: Unconverted(image[..., ::-1].copy(), cv2.COLOR_RGB2GRAY),
        lambda image: np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape),
    ],
)
def test_any_form_of_the_array_gives_the_same_points(landmarker, astronaut, face, form):
    assert apart(landmarker.detect(form(astronaut.image))[0].points, face.points) < 0.05


@pytest.mark.parametrize(
    ("size", "roll", "frame"),
    [
        (36, 0, clips.VGA),
        (160, 60, clips.VGA),
        (160, -60, clips.VGA),
        (520, 0, clips.VGA),
        (54, 0, (1920, 1080)),
        (1200, 15, (3840, 2160)),
    ],
)
def test_the_points_follow_a_known_move(landmarker, astronaut, face, size, roll, frame):
    placement = (complex(*frame) / 2, size, roll)
    (found,) = landmarker.detect(scene((astronaut, *placement), size=frame))
    assert apart(found.points, as_xy(astronaut.place(shape_of(face), *placement))) < 0.02 * size


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_camera_gives_points_in_its_own_pixels(landmarker, astronaut, rotation):
    def found_and_fitted(landmarker, image):
        (found,) = landmarker.detect(image)
        return np.r_[found.points, landmarker.fit(image, [found.box])[0].points]

    image = astronaut.image[:400]
    expected = found_and_fitted(landmarker, image)
    for _ in range(rotation // 90):
        expected = np.c_[expected[:, 1], image.shape[1] - 1 - expected[:, 0]]
        image = np.rot90(image)
    assert apart(found_and_fitted(Landmarker(rotation=rotation), image), expected) < 0.2


def test_a_crowd_is_found_once_each_and_can_be_capped(landmarker, astronaut):
    crowd = clips.crowd(astronaut, 12, (1280, 720))
    assert [each.id for each in landmarker.detect(crowd)] == list(range(12))
    assert len(Landmarker(max_faces=3).detect(crowd)) == 3


def test_covered_points_lose_confidence(landmarker, astronaut, face):
    image = astronaut.image.copy()
    image[130:190, 170:280] = (200, 170, 120)
    (masked,) = landmarker.fit(image, [face.box])
    doubt = 1 - masked.confidence[48:].mean()
    assert doubt > 0.15 + 1 - face.confidence[48:].mean()
    assert doubt > 3 * (1 - masked.confidence[36:48].mean())


def test_an_upside_down_face_is_not_confident_nonsense(landmarker, astronaut):
    assert all(each.confidence.mean() < 0.4 for each in landmarker.detect(astronaut.image[::-1]))


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (7, 5000, 3), (5000, 9), (480, 640, 3)])
@pytest.mark.parametrize("value", [0, 255])
def test_a_blank_image_has_no_faces(landmarker, shape, value):
    assert landmarker.detect(np.full(shape, value, np.uint8)) == []


def test_fit_answers_every_box_in_order(landmarker, astronaut, face):
    nothing, found = landmarker.fit(astronaut.image, [(420, 10, 500, 90), face.box + 8])
    assert nothing.score < 0.5
    assert nothing.confidence.max() < 0.5
    assert apart(found.points, face.points) < 0.5
    assert landmarker.fit(astronaut.image, []) == []


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "cv2.imread returns None"),
        ("face.jpg", "not str"),
        (np.zeros((9, 9), np.float32), "not float32"),
        (np.zeros((3, 90, 90), np.uint8), r"not \(3, 90, 90\)"),
        (np.zeros(9, np.uint8), r"not \(9,\)"),
        (np.zeros((0, 9, 3), np.uint8), "empty"),
        (np.broadcast_to(np.uint8(0), (20000, 20000)), "limit"),
    ],
)
def test_a_wrong_image_is_refused_with_its_cause(landmarker, image, cause):
    with pytest.raises(InputError, match=cause):
        landmarker.detect(image)


@pytest.mark.parametrize(
    ("boxes", "cause"),
    [
        ([(1, 2, 3)], "shape"),
        ([(1, 2, 30, 40), (1,)], "four numbers"),
        ([(200, 200, 90, 90)], "corners"),
        ([(0.2, 0.2, 0.6, 0.7)], "in pixels"),
        ([(0, 0, np.nan, 50)], "corners"),
        ([(0, 0, np.inf, 50)], "ten times"),
        ([(900, 900, 990, 990)], "outside"),
    ],
)
def test_a_wrong_box_is_refused_with_its_cause(landmarker, astronaut, boxes, cause):
    with pytest.raises(InputError, match=cause):
        landmarker.fit(astronaut.image, boxes)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"starts": 0}, "starts must be 1 to 7"),
        ({"starts": 2.5}, "type int"),
        ({"refine": "no"}, "type bool"),
        ({"min_score": float("nan")}, "min_score must be"),
        ({"rotation": 45}, "one of 0, 90"),
        ({"start": 3}, "no setting 'start'"),
        ({"provider": "tensorrt"}, "TensorrtExecutionProvider"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        Landmarker(**settings)


def test_inference_imports_only_the_core_and_its_three_libraries():
    script = "import sys, face_landmarks_ros as f; f.Tracker(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "rclpy", "sklearn", "skimage", "scipy", "onnx", "yaml"} & set(modules)
    ours = {name.split(".")[1] for name in modules if name.startswith("face_landmarks_ros.")}
    assert ours == {"core"}


def test_a_close_up_is_found_unless_it_is_under_the_least_size(landmarker, astronaut):
    close_up = scene((astronaut, 100 + 75j, 170), size=(200, 150))
    assert len(landmarker.detect(close_up)) == 1
    assert Landmarker(min_face_size=600).detect(close_up) == []
