"""Training the expression and gaze models, on the points that the other models give."""

import io
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from face_landmarks_ros.core.arrays import Array, as_complex
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.landmarker import Landmarker
from face_landmarks_ros.core.model_folder import ARRAYS, GAZE
from face_landmarks_ros.core.signals import gaze
from face_landmarks_ros.core.signals.expression import ExpressionModel
from face_landmarks_ros.core.signals.eyes import Eyes, eye_centres
from face_landmarks_ros.evaluation.expression import central_face
from face_landmarks_ros.labels.samples import read_samples
from face_landmarks_ros.labels.signals import read_blendshapes, read_looks, read_smiles
from face_landmarks_ros.training.data.dataset import Photo
from face_landmarks_ros.training.export.folder import write_folder
from face_landmarks_ros.training.export.graphs import export_gaze
from face_landmarks_ros.training.networks.weights import Origin
from face_landmarks_ros.training.recipe import Recipe
from face_landmarks_ros.training.signals.expression import learn_expression
from face_landmarks_ros.training.signals.gaze import (
    learn_eye_contact,
    portrait_looks,
    train_gaze_net,
)

_RECORDS = ("expression.", "eye_contact.")
_MOST_PHOTOS = 3000  # for the scale of lids and lips


class SignalTrainer:
    """Reads its data at once, so that a fault in it does not wait for the other networks."""

    def __init__(self, recipe: Recipe, root: Path, origin: Origin | None, most: int | None) -> None:
        self._recipe = recipe
        self._earlier = origin.files if origin and GAZE in origin.files else {}
        if not (own := recipe.signals):
            return
        if not own.gaze_network.steps and not self._earlier:
            raise InputError("a gaze network with 0 steps needs a --from that has one")
        self._blendshapes = read_blendshapes(root / own.head_model)
        smiles = list(read_smiles(root / own.smiles))
        sides = [[each for each in smiles if each[1] == side][:most] for side in (True, False)]
        if not all(sides):
            raise InputError(f"{root / own.smiles}: needs faces with and without a smile")
        self._smiles = sides[0] + sides[1]
        self._studio = list(islice(read_looks(root / own.gaze), most))
        folders = (read_samples(root / folder, _refuse) for folder in own.portraits)
        self._portraits = portrait_looks(islice(chain.from_iterable(folders), most))

    def add_models(
        self,
        files: dict[str, bytes],
        records: dict[str, Any],
        photos: list[Photo],
        work: Path,
        device: torch.device,
    ) -> None:
        """Add them to the other models' files and records; without data, those of ``--from``."""
        if not (own := self._recipe.signals):
            if self._earlier:
                files[GAZE], arrays = (
                    self._earlier[GAZE],
                    np.load(io.BytesIO(self._earlier[ARRAYS])),
                )
                records |= {key: arrays[key] for key in arrays if key.startswith(_RECORDS)}
            return
        if own.gaze_network.steps:
            looks = self._studio, self._portraits
            net = train_gaze_net(*looks, own.gaze_network, self._recipe, work, device)
            files[GAZE] = export_gaze(net, np.array([self._studio[0].eyes.crops()] * 2))
        else:
            files[GAZE] = self._earlier[GAZE]
        with TemporaryDirectory() as folder:
            write_folder(Path(folder), files, records, {})
            landmarker = Landmarker(model=folder)
        images, smiles = zip(*self._smiles, strict=True)
        faces = [_face(landmarker, image) for image in tqdm(images, "smiles", mininterval=5)]
        labelled = [
            (landmarker.fit(photo.image, regions.bounding_boxes(photo.shape))[0], photo.shape)
            for photo in [each for each in photos if each.labellers == 0][:_MOST_PHOTOS]
        ]
        portraits, seed = list(zip(faces, smiles, strict=True)), self._recipe.seed
        model = learn_expression(self._blendshapes, portraits, labelled, own.expression_steps, seed)
        graph = Graph(files[GAZE])
        rows = [_angles(model, graph, *pair) for pair in zip(faces, images, strict=True)]
        # The models of a quick trial may find no readable eyes.
        gazes, heads, _ = zip(*([row for row in rows if row[2]] or rows), strict=True)
        records["expression"] = model
        records["eye_contact"] = learn_eye_contact(np.array(gazes), np.array(heads))


def _face(landmarker: Landmarker, image: Array) -> Face:
    middle = np.tile(image.shape[1::-1], 2) * [0.2, 0.2, 0.8, 0.8]
    return central_face(landmarker, image) or landmarker.fit(image, middle)[0]


def _angles(
    model: ExpressionModel, graph: Graph, face: Face, image: Array
) -> tuple[Array, Array, bool]:
    """The gaze's and the head's angles, and whether both eyes can be read."""
    assert face.pose
    shape = as_complex(face.points)
    eyes = Eyes.cut(image, *eye_centres(shape))
    head = gaze.to_angles(gaze.lens_frame(face.pose) @ face.pose.rotation[:, 0])
    are_open = bool((model.weights(shape, face.visibility)[:2] < 0.5).all())
    angles = gaze.gaze_angles(gaze.read_eyes(graph, eyes), head)
    return angles, head, are_open and gaze.is_readable(eyes, head)


def _refuse(error: InputError) -> None:
    raise error
