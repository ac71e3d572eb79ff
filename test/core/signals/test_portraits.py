import cv2
import numpy as np
import pytest
from scenes import scene, shape_of

from face_landmarks_ros import InputError, aligned_face
from face_landmarks_ros.core.geometry import markup


@pytest.fixture(scope="module", params=[(90, -30), (300, 15)])
def found(request, landmarker, astronaut):
    image = scene((astronaut, 300 + 250j, *request.param))
    return image, landmarker.detect(image)[0]


def test_the_arcface_picture_is_the_usual_five_point_warp(found):
    image, face = found
    points = np.r_[face.points[36:48].reshape(2, 6, 2).mean(1), face.points[[30, 48, 54]]]
    places = np.array([(38.3, 51.7), (73.5, 51.5), (56, 71.7), (41.5, 92.4), (70.7, 92.2)])
    rows = [row for x, y in points for row in ([x, -y, 1, 0], [y, x, 0, 1])]
    a, b, x, y = np.linalg.lstsq(rows, places.ravel(), None)[0]
    expected = cv2.warpAffine(image, np.array([[a, -b, x], [b, a, y]]), (112, 112))
    shift, _ = cv2.phaseCorrelate(1.0 * aligned_face(image, face)[..., 1], 1.0 * expected[..., 1])
    assert np.abs(shift).max() < 0.15
    assert cv2.absdiff(aligned_face(image, face), expected).mean() < 3  # the warp aliases


def test_the_dlib_picture_has_the_eyes_where_its_recogniser_expects_them(found, landmarker):
    (face,) = landmarker.fit(aligned_face(*found, 150, "dlib"), [(22, 30, 128, 135)])
    assert markup.pupils(shape_of(face)) == pytest.approx([47.6 + 46.6j, 100.4 + 46.6j], abs=4.5)


@pytest.mark.parametrize("conversion", [cv2.COLOR_BGR2GRAY, cv2.COLOR_BGR2BGRA])
def test_any_image_gives_bgr_that_is_black_beyond_it(landmarker, astronaut, conversion):
    image = cv2.cvtColor(scene((astronaut, 300 + 62j, 120)), conversion)
    picture = aligned_face(image, landmarker.detect(image)[0])
    assert picture.shape == (112, 112, 3)
    assert picture[0].max() == 0 < picture[56].min()


@pytest.mark.parametrize("options", [{"size": 0}, {"size": 112.0}, {"template": "facenet"}])
def test_a_wrong_size_or_template_is_refused(landmarker, astronaut, options):
    with pytest.raises(InputError, match=next(iter(options))):
        aligned_face(astronaut.image, landmarker.detect(astronaut.image)[0], **options)
