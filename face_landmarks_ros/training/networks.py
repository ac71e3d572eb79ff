"""Training the two networks, each with a checkpoint that belongs to its data and schedule."""

import hashlib
from pathlib import Path

import numpy as np
import torch

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.training.data import Split
from face_landmarks_ros.training.detector_batches import DetectorBatches
from face_landmarks_ros.training.detector_net import DetectorLoss, DetectorNet
from face_landmarks_ros.training.landmark_batches import LandmarkBatches
from face_landmarks_ros.training.landmark_loss import LandmarkLoss
from face_landmarks_ros.training.landmark_net import LandmarkNet
from face_landmarks_ros.training.optimise import optimise
from face_landmarks_ros.training.recipe import Recipe, Schedule
from face_landmarks_ros.training.shapes import levelled, starting_shapes


def starts_of(split: Split) -> Array:
    """The cascade's starting shapes for this data."""
    shapes = np.array([photo.shape for photo in split.fitted.photos])
    return starting_shapes(levelled(shapes, split.reference))


def train_landmarks(split: Split, recipe: Recipe, work: Path) -> LandmarkNet:
    """Train the feature map, the cascade and the local detectors, or finish doing so."""
    torch.manual_seed(recipe.seed)
    net = LandmarkNet()
    batches = LandmarkBatches(split.fitted, split.reference, starts_of(split))
    checkpoint = work / f"landmarks-{_fingerprint(split, recipe, recipe.landmarks)}.pt"
    loss = LandmarkLoss(net, bfloat16=recipe.bfloat16)
    optimise(loss, batches, recipe.landmarks, recipe, checkpoint)
    return net


def train_detector(split: Split, recipe: Recipe, work: Path) -> DetectorNet:
    """Train the face detector, or finish doing so."""
    torch.manual_seed(recipe.seed)
    net = DetectorNet()
    batches = DetectorBatches(split.fitted, split.reference)
    checkpoint = work / f"detector-{_fingerprint(split, recipe, recipe.detector)}.pt"
    loss = DetectorLoss(net, bfloat16=recipe.bfloat16)
    optimise(loss, batches, recipe.detector, recipe, checkpoint)
    return net


def _fingerprint(split: Split, recipe: Recipe, schedule: Schedule) -> str:
    """Changes with anything that would make an earlier checkpoint the wrong one to resume."""
    digest = hashlib.sha256(repr((schedule, recipe.seed)).encode())
    for photo in split.fitted.photos:
        for part in (photo.image, photo.shape[photo.labelled], np.array(photo.weight)):
            digest.update(part.tobytes())
    for scene in split.fitted.scenes + split.fitted.backgrounds:
        for part in (scene.image, scene.boxes, scene.clear):
            digest.update(part.tobytes())
    return digest.hexdigest()[:8]
