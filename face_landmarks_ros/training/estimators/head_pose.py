"""Learning the average head, and the regression from shapes to rotations."""

import warnings

import cv2
import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from face_landmarks_ros.core.alignment.cascade import Cascade
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.rotations import from_angles, from_vector
from face_landmarks_ros.core.signals.head_pose import RIGID, HeadModel
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import Photo
from face_landmarks_ros.training.data.shapes import principal_axes
from face_landmarks_ros.training.estimators.generic_head import (
    EYE_DISTANCE,
    fitted_rotation,
    generic_head,
)
from face_landmarks_ros.training.estimators.trials import STEADY

_ENOUGH_ANGLES, _MAX_VIEWS = 200, 5000
_MIRROR = np.array([-1, 1, 1])


def frontal_points(photo: Photo) -> Array | None:
    """A photo's 3D points in metres, turned square to the camera in its optical frame."""
    if photo.points_3d is None or photo.angles is None:
        return None
    points = (photo.points_3d * [1, 1, -1]) @ from_angles(photo.angles)
    scaled: Array = (points - points[RIGID].mean(0)) / np.linalg.norm(points[45] - points[36])
    return scaled * EYE_DISTANCE


def learn_head(
    photos: list[Photo], cascade: Cascade, augment: Augmenter, *, on_fits: bool
) -> HeadModel:
    """Learn from the photos' own 3D points and angles, or else from a generic head."""
    if heads := [points for photo in photos if (points := frontal_points(photo)) is not None]:
        head = np.median(heads, axis=0)
    else:
        head = generic_head(cascade.starts.shapes[0])
    head = (head + head[markup.MIRROR] * _MIRROR) / 2

    posed = [photo for photo in photos if photo.angles is not None]
    photos = posed if len(posed) >= min(_ENOUGH_ANGLES, len(photos) / 2) else photos
    reference, inputs, targets = cascade.starts.reference, [], []
    for index in augment.rng.permutation(2 * len(photos))[:_MAX_VIEWS]:
        photo = photos[index // 2]
        shape = photo.shape[None]
        if on_fits:  # the cascade's own fits have the errors that the regression must stand
            rois = augment.jittered(regions.aligned_rois(photo.shape, reference), STEADY)[None]
            fitted = cascade.run_frontal(cascade.crops(photo.image, rois))
            shape = regions.to_image(fitted.shapes, rois)
        pair, turns = regions.normalised(np.concatenate([shape, markup.mirrored(shape)]), reference)
        known = photo.angles
        rotation = fitted_rotation(head, photo.shape) if known is None else from_angles(known)
        rotation = from_vector(np.array([0.0, 0.0, -np.angle(turns[0])])) @ rotation
        vector = cv2.Rodrigues(rotation)[0].ravel()
        inputs += list(pair)
        targets += [vector, -vector * _MIRROR]

    shapes = np.array(inputs, float)  # in single precision the descent may stop too soon
    mean, axes, spreads = principal_axes(shapes, 30)
    encode = axes / np.sqrt(spreads * spreads[0])
    net = MLPRegressor(hidden_layer_sizes=(32,), activation="tanh", solver="lbfgs", alpha=3.0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        net.set_params(max_iter=500, random_state=0).fit((shapes - mean) @ encode, targets)
    weights = encode @ net.coefs_[0]
    bias = net.intercepts_[0] - mean @ weights
    return HeadModel(head - head[RIGID].mean(0), weights, bias, net.coefs_[1], net.intercepts_[1])
