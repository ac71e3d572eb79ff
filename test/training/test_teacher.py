"""The teacher's backbone, and what trained networks add to the data."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from scenes import apart, shape_of

from face_landmarks_ros import InputError
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import to_grey
from face_landmarks_ros.core.model_folder import SHIPPED
from face_landmarks_ros.training.data.dataset import Data, Portrait, Scene, load_data
from face_landmarks_ros.training.networks import trainer
from face_landmarks_ros.training.networks.detector_net import DetectorLoss
from face_landmarks_ros.training.networks.labelling import Labeller, model_labelled
from face_landmarks_ros.training.networks.mining import mine, with_mined
from face_landmarks_ros.training.networks.teacher_net import backbone_file, teacher_net
from face_landmarks_ros.training.networks.weights import read_origin
from face_landmarks_ros.training.recipe import parse_recipe

CPU = torch.device("cpu")


@pytest.fixture
def portraits(astronaut):
    face = to_grey(astronaut.image[20:240, 115:335])
    return [Portrait(face, 0.5, "face"), Portrait(0 * face, 1, "none")]


def mined(data):
    detector = DetectorLoss(read_origin(SHIPPED).detector(None), bfloat16=False)
    detect = partial(detector.cells, device=CPU)
    return with_mined(data, mine(detect, data, np.random.default_rng(0)))


def test_mining_locates_portraits_and_takes_only_unboxed_faces_as_false(portraits, astronaut):
    image = portraits[0].image
    face = astronaut.roi - [115 + 20j, 0]
    boxed = Scene(image, regions.face_boxes(face[None]), np.ones(1, bool), "boxed")
    unboxed = Scene(image, np.zeros((0, 4)), np.zeros(0, bool), "unboxed")
    data = mined(Data([], [boxed, unboxed] * 10, [], portraits))
    assert np.abs(data.portraits[0].roi - face).max() < 0.25 * abs(face[1])
    assert data.portraits[1].roi is None
    on_the_face = {each.name for each, roi in data.false_detections if abs(roi[0] - face[0]) < 15}
    assert on_the_face == {"unboxed"}


def test_an_unlabelled_face_gets_the_networks_points(portraits, landmarker, astronaut):
    starts = landmarker.models.cascade.starts
    net = read_origin(SHIPPED).landmarks(None)
    labeller = Labeller(net, starts.reference, starts.shapes[0], CPU, bfloat16=False)
    located = [replace(each, roi=np.array([105 + 100j, 70])) for each in portraits]
    (photo,) = model_labelled(located, labeller.label(located), flags=False)
    assert (photo.name, photo.labellers, photo.weight, photo.visible) == ("face", 0, 0.5, None)
    truth = shape_of(landmarker.detect(astronaut.image)[0])
    assert apart(as_xy(photo.shape + 115 + 20j), as_xy(truth)) < 1


def test_distilling_moves_a_batchs_labels_towards_the_teachers(labelled, tmp_path, landmarker):
    folders = {"faces": [{"folder": "faces"}], "backgrounds": ["backgrounds"]}
    recipe = parse_recipe(folders | {"landmarks": {"steps": 1}, "detector": {"steps": 1}}, "recipe")
    data, starts = load_data(recipe, labelled, tmp_path).training, landmarker.models.cascade.starts
    batches = trainer.LandmarkBatches(data, starts.reference, starts.shapes[:3], 96, 1e-9)
    batch = batches(np.random.default_rng(0), 16)
    net = read_origin(SHIPPED).landmarks(None)
    labeller = Labeller(net, starts.reference, starts.shapes[0], CPU, bfloat16=False)
    moved = labeller.distil(0.25, batch._replace(shapes=batch.shapes + 1)).shapes
    assert (moved - batch.shapes).median().item() == pytest.approx(0.75, abs=0.005)


def test_the_student_learns_from_the_teachers_labels(labelled, backbone, tmp_path, monkeypatch):
    schedules = {name: {"steps": 2, "batch": 4} for name in ("teacher", "landmarks", "detector")}
    folders = {"faces": [{"folder": "faces"}], "unlabelled": [{"folder": "faces"}]}
    recipe = parse_recipe(schedules | folders | {"backgrounds": ["backgrounds"]}, "recipe")
    split = load_data(recipe, labelled, tmp_path)
    seen, batches = [], trainer.LandmarkBatches

    def watched(data, *rest):
        seen.append(
            sum(photo.model_labelled and photo.visible is not None for photo in data.photos)
        )
        return batches(data, *rest)

    monkeypatch.setattr(trainer, "LandmarkBatches", watched)
    monkeypatch.setattr("face_landmarks_ros.training.networks.labelling._LARGEST_SPREAD", 9)
    weights = backbone_file(backbone.name, backbone.parent)
    trainer.Networks(split, recipe, tmp_path, read_origin(SHIPPED), weights).landmarks()
    assert (seen[0], seen[-1]) == (0, len(split.training.portraits))


def test_the_verifier_gets_the_portraits_rois_from_the_teachers_points(
    labelled, backbone, tmp_path, monkeypatch
):
    names = "teacher", "landmarks", "detector", "verifier"
    schedules = {name: {"steps": 2, "batch": 4} for name in names}
    folders = {"faces": [{"folder": "faces"}], "unlabelled": [{"folder": "faces"}]}
    recipe = parse_recipe(schedules | folders | {"backgrounds": ["backgrounds"]}, "recipe")
    split, roi = load_data(recipe, labelled, tmp_path), np.array([60 + 50j, 40 + 9j])
    frontal = regions.to_roi(split.reference, regions.aligned_rois(*[split.reference] * 2))
    seen, batches, label = [], trainer.VerifierBatches, Labeller.label

    def labelled_in_the_roi(self, portraits):
        shapes, spreads, visible = label(self, portraits)
        shapes[:] = torch.from_numpy(regions.to_image(frontal, roi))
        return shapes, 0 * spreads, visible

    def watched(data, *rest):
        seen.extend(portrait.roi for portrait in data.portraits)
        return batches(data, *rest)

    monkeypatch.setattr(Labeller, "label", labelled_in_the_roi)
    monkeypatch.setattr(trainer, "VerifierBatches", watched)
    weights = backbone_file(backbone.name, backbone.parent)
    trainer.Networks(split, recipe, tmp_path, read_origin(SHIPPED), weights).verifier()
    assert np.array(seen) == pytest.approx(
        np.tile(roi, (len(split.training.portraits), 1)), abs=0.01
    )


def test_a_wrong_backbone_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"holds no model\.safetensors"):
        backbone_file(tmp_path.name, tmp_path.parent)
    with pytest.raises(InputError, match="'no/such/folder' is not a folder in"):
        backbone_file("no/such/folder", tmp_path)
    path = tmp_path / "model.safetensors"
    for write in (path.touch, partial(save_file, {"other": torch.zeros(1)}, path)):
        write()
        with pytest.raises(InputError, match="expected the weights of a ResNet"):
            teacher_net(path, 128)


def test_going_on_first_learns_how_other_labellers_differ_from_the_first(labelled, tmp_path):
    schedules = {"landmarks": {"steps": 80, "batch": 4, "learning_rate": 1e-9}}
    folders = {"faces": [{"folder": "faces"}], "backgrounds": ["backgrounds"]}
    recipe = parse_recipe(schedules | folders | {"detector": {"steps": 0}}, "recipe")
    split = load_data(recipe, labelled, tmp_path)
    lowered = [
        replace(photo, shape=photo.shape + 1j * (1 + group), labellers=group)
        for photo in split.training.photos
        for group in (0, 1)
    ]
    split = replace(split, training=replace(split.training, photos=lowered))
    trainer.Networks(split, recipe, tmp_path, read_origin(SHIPPED)).landmarks()
    (checkpoint,) = tmp_path.glob("landmarks-*.pt")
    offsets = torch.load(checkpoint)[1]["biases"].reshape(3, -1, 68, 2)
    mirrored_first, *second = offsets[:, 0, :, 1].mean(1).tolist()
    assert abs(mirrored_first) < 0.2 < 0.3 < min(second)
