import numpy as np
import pytest
import torch
from scenes import shape_of
from skimage import feature

from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import crop, from_crop_pixels, to_crop_pixels
from face_landmarks_ros.core.geometry.rotations import from_angles, to_angles
from face_landmarks_ros.training.data import warps
from face_landmarks_ros.training.estimators import generic_head
from face_landmarks_ros.training.papers import patch_net


def skimage_blocks(image, cell, block):
    return feature.hog(image.astype(float), 9, (cell, cell), (block, block), feature_vector=False)


def test_the_patches_hog_agrees_with_scikit_image(astronaut):
    image, hog = crop(astronaut.image, astronaut.roi, 125), patch_net.Histograms(sift=False)
    ours = hog(hog.prepare(torch.from_numpy(image)[None]))[0, :, ::5, ::5].numpy()
    theirs = skimage_blocks(image, 5, 5)[::4, ::4].transpose(4, 2, 3, 0, 1)
    assert ours == pytest.approx(theirs.reshape(ours.shape), abs=1e-3)


def test_sift_turns_with_its_patch_and_ignores_contrast(astronaut):
    patch, sift = (
        torch.from_numpy(crop(astronaut.image, astronaut.roi, 25)),
        patch_net.Histograms(sift=True),
    )
    plain, turned = sift(sift.prepare(torch.stack([patch, 0.3 * patch.rot90(-1) + 9]))).reshape(
        2, 8, 4, 4
    )
    assert turned.numpy() == pytest.approx(plain.rot90(-1, (1, 2)).roll(2, 0).numpy(), abs=1e-4)


def test_the_search_finds_a_known_peak():
    maps = torch.full((1, 68, 67, 67), -9.0)
    maps[..., 30, 35] = 9
    peak = as_xy(from_crop_pixels(np.array(4 * (35 + 30j) + 12 + 12j), patch_net.CROP_SIZE))
    measured, _, _ = patch_net.PeakSearch()(maps, torch.zeros(1, 68, 2))
    assert measured[0].numpy() == pytest.approx(np.tile(peak, (68, 1)), abs=1e-3)


def test_a_morph_of_two_views_has_its_labels_on_its_pixels(landmarker, astronaut):
    shape = shape_of(landmarker.detect(astronaut.image)[0])
    rois = np.array([astronaut.roi, astronaut.roi * [1, 0.9 + 0.1j] + [4, 0]])
    crops = np.array([crop(astronaut.image, roi, 96) for roi in rois])
    picture, between = warps.morphed(crops, regions.to_roi(shape, rois), 0.4)
    (face,) = landmarker.fit(picture, [(10, 10, 86, 86)])
    assert np.abs(shape_of(face) - to_crop_pixels(between, 96)).mean() < 0.8


@pytest.mark.parametrize("angles", [(0, 0, 0), (20, -40, 10), (-25, 60, -80)])
def test_the_generic_heads_rotation_is_recovered(landmarker, angles):
    head = generic_head.generic_head(landmarker.models.cascade.starts.shapes[0])
    seen = 900 * head @ from_angles(np.array(angles)).T
    rotation = generic_head.fitted_rotation(head, seen[:, 0] + 1j * seen[:, 1] + 50)
    assert to_angles(rotation) == pytest.approx(angles, abs=1)
