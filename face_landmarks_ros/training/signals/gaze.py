"""Training the gaze network, and learning what its angles say of eye contact."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture

from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.signals.eyes import Eyes, eye_centres
from face_landmarks_ros.core.signals.gaze import ContactCurve, EyeContact, to_angles
from face_landmarks_ros.evaluation.expression import OPEN_EYE, SHUT_EYE
from face_landmarks_ros.labels.samples import Sample
from face_landmarks_ros.labels.signals import MARGIN, Look
from face_landmarks_ros.training.data.warps import close_eye
from face_landmarks_ros.training.estimators.generic_head import generic_head
from face_landmarks_ros.training.networks.optimise import optimise
from face_landmarks_ros.training.recipe import Recipe, Schedule
from face_landmarks_ros.training.signals.gaze_net import GazeLoss, GazeNet, gaze_batch

_LEAST_EYE_DISTANCE = 40  # pixels
# A head alone says little, so its curve would mostly repeat the share of eye contact in posed
# portraits. It is weighted to this share, which is about that in ordinary photos.
_PRIOR = 2 / 3
_DRAWN_SHUT = 12  # one face in so many
_INNER = slice(17, 55)  # what the jaw does not move
_TEMPLES = [0, 1, 15, 16]  # they show a nod, which the inner points mistake for a long nose


def portrait_looks(samples: Iterable[Sample]) -> list[Look]:
    """The labelled faces whose eyes are plain to see, and a few copies with the lids drawn shut.

    No fit is used, so no other network is needed.
    """
    eyes, shapes = [], []
    for number, (image, shape, _, covered, *_) in enumerate(samples):
        if (
            not np.isfinite(shape[_INNER]).all()
            or (covered is not None and covered[36:48].any())
            or markup.eye_distance(shape) < _LEAST_EYE_DISTANCE
        ):
            continue
        views = [(image, shape)]
        if number % _DRAWN_SHUT == 0:
            views.append((image.copy(), shape.copy()))
            for eye in markup.EYES:
                close_eye(views[-1][0], views[-1][1][eye], 1.0)
        right, left = eye_centres(shape)
        eyes += [Eyes.cut(picture, right, left, MARGIN) for picture, _ in views]
        shapes += [(points - (right + left) / 2) / (left - right) for _, points in views]
    whole = [shape for shape in shapes if np.isfinite(shape).all()]
    if not whole:
        return []
    head = generic_head(np.median(whole, 0))
    shut = np.interp(markup.eye_openings(np.array(shapes)), (SHUT_EYE, OPEN_EYE), (1, 0))
    angles = [_head_angles(head, shape) for shape in shapes]
    return list(map(Look, eyes, angles, np.zeros_like(shut), shut))


def _head_angles(head: Array, shape: Array) -> Array:
    """Where a head points, by the affine camera that best shows it as a shape with level eyes."""
    used = [point for point in np.r_[_INNER, _TEMPLES] if np.isfinite(shape[point])]
    camera = np.linalg.lstsq(np.c_[head[used], np.ones(len(used))], as_xy(shape[used]), None)[0]
    across, down = (camera[:3] / np.linalg.norm(camera[:3], axis=0)).T
    return to_angles(-np.array([across[2], down[2], np.cross(across, down)[2]]))


def train_gaze_net(
    studio: list[Look],
    portraits: list[Look],
    schedule: Schedule,
    recipe: Recipe,
    work: Path,
    device: torch.device,
) -> GazeNet:
    """Train the network, or finish doing so from its checkpoint in ``work``."""
    labels = np.array(
        [[look.eyes.right, look.eyes.left, *look.gaze] for look in studio + portraits]
    )
    digest = hashlib.sha256(repr((schedule, recipe.seed)).encode() + labels.tobytes()).hexdigest()
    torch.manual_seed(recipe.seed)
    loss = GazeLoss(GazeNet(), bfloat16=recipe.bfloat16)
    pools = [[look for look in portraits if look.shut.any() == side] for side in (False, True)]
    batches, plain = partial(gaze_batch, [studio, *pools]), replace(recipe, compile=False)
    optimise(loss, batches, schedule, plain, work / f"gaze-{digest[:8]}.pt", device)
    return loss.net


def learn_eye_contact(gazes: Array, heads: Array) -> EyeContact:
    """From the gaze's and the head's angles in portraits that have no labels.

    Their gazes are a tight cluster of those who look at the lens, within a wide one of the others.
    """
    spreads = np.radians([4, 20])
    mixture = GaussianMixture(
        2,
        covariance_type="spherical",
        weights_init=[0.5, 0.5],
        means_init=np.zeros((2, 2)),
        precisions_init=spreads**-2,
        tol=1e-4,
        random_state=0,
    )
    gazes, heads = (np.r_[angles, angles * [-1, 1]] for angles in (gazes, heads))
    at_lens = mixture.fit(gazes).predict_proba(gazes)[:, 0].clip(1e-6, 1 - 1e-6)
    away = 1 - at_lens
    ordinary = np.r_[_PRIOR * at_lens / at_lens.mean(), (1 - _PRIOR) * away / away.mean()]

    def curve(angles: Array, weights: Array) -> ContactCurve:
        centre = np.average(angles, 0, at_lens)
        distances = np.tile(np.linalg.norm(angles - centre, axis=1), 2)[:, None]
        fitted = LogisticRegression().fit(distances, np.repeat([1, 0], len(angles)), 10 * weights)
        return ContactCurve(centre, fitted.intercept_[0], fitted.coef_[0, 0])

    return EyeContact(curve(gazes, np.r_[at_lens, away]), curve(heads, ordinary))
