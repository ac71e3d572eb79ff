"""What earlier models add to the data: model-labelled faces, and their false detections."""

from dataclasses import replace

import numpy as np
from tqdm import tqdm

from face_landmarks_ros.core.alignment.cascade import Cascade
from face_landmarks_ros.core.alignment.fitter import Fitter
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.model_folder import Models
from face_landmarks_ros.core.settings import Settings
from face_landmarks_ros.training.data.dataset import Data, Photo, Portrait, Scene
from face_landmarks_ros.training.estimators.detections import detections_in, eager_detector

# A label is the mean of the fits in these changes of the aligned ROI, and in their mirrors.
_VIEWS = np.array([(0.02, 0.94), (-0.02j, 1.0), (0.02j, 0.97 + 0.1j), (-0.02, 0.97 - 0.1j)])
_SURELY_A_FACE = 0.95
_SURE_POINT = 0.6
# Models open eyes that are nearly shut, and must not pass that on.
_NARROW_EYE = 0.2


def model_labelled(models: Models, data: Data) -> list[Photo]:
    """The unlabelled faces that the models are sure of, with a style of label of their own."""
    style = max(photo.labellers for photo in data.photos) + 1
    portraits = tqdm(data.portraits, "unlabelled faces", mininterval=5)
    return [photo for each in portraits if (photo := _label(models, each, style))]


def false_detections(models: Models, data: Data) -> list[tuple[Scene, Array]]:
    """The ROIs in which the detector sees a face where there is none."""
    detector = eager_detector(models.detector.graph)
    found = []
    for scene in tqdm(data.scenes + data.backgrounds, "false finds", mininterval=5):
        rois, _, _, none = detections_in(detector, scene)
        found += [(scene, roi) for roi in rois[none]]
    return found


def taught(models: Models, data: Data, *, faces: bool) -> Data:
    """The data with the false detections, and with the model-labelled faces if those are wanted."""
    photos = data.photos + (model_labelled(models, data) if faces else [])
    return replace(data, photos=photos, false_detections=false_detections(models, data))


def _label(models: Models, portrait: Portrait, style: int) -> Photo | None:
    image = portrait.image
    rois, _ = models.detector.detect(image, min(image.shape[:2]) / 4)
    if not len(rois):
        return None
    central = np.abs(rois[:, 0] - complex(*image.shape[1::-1]) / 2).argmin()
    fitter = Fitter(models, Settings())
    ((fit, _, confidence, _),) = fitter.refine(fitter.multi_start(image, rois[central, None], 5, 0))
    if fit.score < _SURELY_A_FACE:
        return None
    shape = _consensus(models.cascade, image, fit.aligned_roi)
    sure = confidence > _SURE_POINT
    for eye, opening in zip(markup.EYES, markup.eye_openings(shape), strict=True):
        sure[eye] &= opening > _NARROW_EYE
    return Photo(image, shape, sure, portrait.weight, style, "", None, None)


def _consensus(cascade: Cascade, image: Array, level: Array) -> Array:
    rois = regions.make_rois(level[0] + level[1] * _VIEWS[:, 0], level[1] * _VIEWS[:, 1])
    crops = cascade.crops(image, rois)
    maps = cascade.maps(np.concatenate([crops, crops[..., ::-1]]))
    plain, mirror = np.split(cascade.measure(maps, cascade.regress_frontal(maps))[0].shapes, 2)
    shape: Array = regions.to_image((plain + markup.mirrored(mirror)) / 2, rois).mean(0)
    return shape
