"""A tiny run of the whole training, on model-labelled views of one photo."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from scenes import ROOT, apart, scene, shape_of

from face_landmarks_ros import InputError, Landmarker, ModelError
from face_landmarks_ros.cli.main import main
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.detection.detector import Detector, Thresholds
from face_landmarks_ros.core.graphs import Graph
from face_landmarks_ros.core.model_folder import SHIPPED, read_folder
from face_landmarks_ros.training.data.augment import Augmenter
from face_landmarks_ros.training.data.dataset import load_data, person_of
from face_landmarks_ros.training.estimators.calibration import learn_limits
from face_landmarks_ros.training.export import folder, graphs
from face_landmarks_ros.training.networks.detector_batches import DetectorBatches
from face_landmarks_ros.training.networks.detector_net import DetectorLoss, DetectorNet
from face_landmarks_ros.training.networks.landmark_batches import LandmarkBatches
from face_landmarks_ros.training.networks.landmark_loss import LandmarkLoss
from face_landmarks_ros.training.networks.landmark_net import student_net
from face_landmarks_ros.training.networks.trainer import Networks
from face_landmarks_ros.training.recipe import Design, Schedule, parse_recipe, read_recipe
from face_landmarks_ros.training.report import write_report

RECIPE = """
faces: [{folder: faces}]
scenes: [{folder: faces, boxes: boxes.txt}]
backgrounds: [backgrounds]
landmarks: {steps: 250, batch: 12}
detector: {steps: 250, batch: 16, learning_rate: 1e-2}
held_out: 0.25
shape_model_epochs: 3
"""


@pytest.fixture(scope="module")
def root(labelled):
    (labelled / "recipe.yaml").write_text(RECIPE)
    return labelled


def train(root, output, *options):
    return main(
        ["train", str(root / "recipe.yaml"), "--data", str(root), "--output", str(output), *options]
    )


@pytest.fixture(scope="module")
def trained(root):
    assert train(root, root / "model") == 0
    return root / "model"


def test_the_trained_models_find_and_fit_the_face(trained, landmarker, astronaut):
    placement = (150 + 110j, 100, 10)
    truth = as_xy(astronaut.place(shape_of(landmarker.detect(astronaut.image)[0]), *placement))
    faces = Landmarker(model=trained, min_score=0).detect(
        scene((astronaut, *placement), size=(320, 240))
    )
    best = max(faces, key=lambda face: face.score)
    assert apart(best.points, truth) < 4
    assert 0.2 < best.pose.position[2] < 0.5


def test_the_report_shows_the_curves_and_the_worst_faces(trained, root):
    report = root / "model.work/report"
    pictures = re.findall(r'src="(.*?)"', (report / "index.html").read_text())
    assert pictures == ["errors.png", "losses.png", *(f"worst-{rank}.jpg" for rank in range(4))]
    assert all(cv2.imread(str(report / name)).std() > 10 for name in pictures)


def test_a_files_name_stays_text_in_the_report(trained, root, tmp_path):
    photo = load_data(read_recipe(root / "recipe.yaml"), root, tmp_path).held_out.photos[0]
    write_report(tmp_path, trained, [replace(photo, name="<script>")], {"a": np.ones((2, 2))})
    assert "&lt;script&gt;" in (tmp_path / "index.html").read_text()


def test_the_pictures_are_kept_on_disk_and_leave_no_file(root, tmp_path):
    data = load_data(read_recipe(root / "recipe.yaml"), root, tmp_path).training
    owners = {type(each.image.base.base) for each in data.photos + data.scenes + data.backgrounds}
    assert (owners, list(tmp_path.iterdir())) == ({np.memmap}, [])


def test_training_goes_on_from_a_folder_which_labels_more_faces(
    root, tmp_path, landmarker, astronaut
):
    options = ["--from", "shipped", "--set", "unlabelled=[{folder: faces}]"]
    options += ["--set", "detector.steps=0", "--set", "landmarks={steps: 3, learning_rate: 1e-5}"]
    assert train(root, tmp_path / "tuned", *options) == 0
    (before,) = landmarker.detect(astronaut.image)
    (after,) = Landmarker(model=tmp_path / "tuned", refine=False).fit(astronaut.image, [before.box])
    assert apart(after.points, before.points) < 1.5
    ours, theirs = (
        json.loads((each / "manifest.json").read_text())["training"]
        for each in (tmp_path / "tuned", SHIPPED)
    )
    assert ours["from"] == theirs
    assert ours["recipe"]["design"] == theirs["recipe"]["design"]
    proposal = astronaut.roi[None] * [1, 1.2], np.array([0.5])
    kept, shipped = (
        each.models.detector.verify(astronaut.image, *proposal)[0]
        for each in (Landmarker(model=tmp_path / "tuned"), landmarker)
    )
    assert kept == pytest.approx(shipped, abs=2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--device", "cuda:99"], "the device 'cuda:99' cannot be used"),
        (["--device", "gpu"], "the device 'gpu' cannot be used"),
        (["--set", "detector.steps=0"], "needs --from"),
        (["--set", "verifier.steps=0"], "needs --from"),
        (["--only", "verifier"], "has no 'verifier'"),
        (["--only", "teacher"], "has no 'teacher'"),
        (["--set", "views"], "KEY=VALUE"),
        (["--from", "nowhere"], "manifest.json"),
        (
            ["--from=shipped", "--set=landmarks.steps=0", "--set=design.large_crop_size=192"],
            "0 steps cannot teach",
        ),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(root, tmp_path, capsys, options, cause):
    assert train(root, tmp_path / "model", *options) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_trained_verifier_tells_the_face_and_finds_its_place(root, tmp_path, astronaut):
    recipe = read_recipe(
        root / "recipe.yaml", ["detector.steps=6", "verifier={steps: 200, batch: 16}"]
    )
    net, crops = Networks(load_data(recipe, root, tmp_path), recipe, tmp_path).verifier()
    graph = Graph(graphs.export_finder("verifier", net, crops[:4]))
    detector = Detector(graph, graph, Thresholds(*np.zeros(4)))
    proposals = np.array([(162 + 102j, 64), (40 + 200j, 30)]), np.full(2, 0.5)
    image = scene((astronaut, 150 + 110j, 100), size=(320, 240))
    ((centre, _), _), (face, other) = detector.verify(image, *proposals)
    assert abs(centre - (150 + 110j)) < 8
    assert face > 0.5 > other


def test_the_losses_keep_to_their_networks_device(root, tmp_path):
    """The meta device refuses tensors of the CPU, as a GPU does."""
    split, rng = (
        load_data(read_recipe(root / "recipe.yaml"), root, tmp_path),
        np.random.default_rng(0),
    )
    poses = np.tile(split.reference, (3, 1))
    for loss, make in (
        (
            LandmarkLoss(student_net(Design()), 1, bfloat16=False),
            LandmarkBatches(split.training, split.reference, poses, 112, 0.1),
        ),
        (
            DetectorLoss(DetectorNet(), bfloat16=False),
            DetectorBatches(split.training, split.reference),
        ),
    ):
        batch = make(rng, 4)
        loss.to("meta")(batch._make(each.to("meta") for each in batch)).backward()
        assert {each.grad.device.type for each in loss.parameters()} == {"meta"}


def test_a_kill_at_any_moment_leaves_the_old_models_or_the_new(trained, tmp_path, monkeypatch):
    old, new = (read_folder(each)[1] for each in (SHIPPED, trained))
    manifest, output = (trained / "manifest.json").read_bytes(), tmp_path / "models"
    shutil.copytree(SHIPPED, output)
    seen, move = [], Path.replace

    def watched(source, target):
        seen.append(read_folder(output)[1])
        folder.check_output(output, tmp_path / "work", overwrite=True)
        move(source, target)

    monkeypatch.setattr(Path, "replace", watched)
    folder._replace(output, new, manifest)
    assert seen == [old] * (len(new) + 1) + [new] * len(new)
    assert {path.name for path in output.iterdir()} == {*new, "manifest.json"}


def test_the_folder_says_how_it_was_trained_but_not_where(trained, root):
    training = json.loads((trained / "manifest.json").read_text())["training"]
    assert training["faces"] == {"fitted": 12, "held_out": 4}
    assert training["recipe"]["landmarks"]["steps"] == 250
    for path in trained.iterdir():
        assert not any(
            str(place).encode() in path.read_bytes() for place in (root, ROOT, "site-packages")
        )


def test_a_folder_is_replaced_only_when_asked_and_only_if_it_is_all_ours(trained, root, capsys):
    before = {path.name: path.read_bytes() for path in trained.iterdir()}
    assert train(root, trained) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert train(root, root / "faces", "--overwrite") == 1
    assert "which training did not put there" in capsys.readouterr().err
    assert train(root, trained, "--overwrite") == 0
    assert (trained / "local.onnx").read_bytes() == before["local.onnx"]


def test_an_interrupted_run_ends_as_a_whole_one_does(root, tmp_path, monkeypatch):
    recipe = replace(
        read_recipe(root / "recipe.yaml"), landmarks=Schedule(6, 4), detector=Schedule(6, 4)
    )
    split = load_data(recipe, root, tmp_path)
    for name in ("whole", "parts"):
        (tmp_path / name).mkdir()
    whole = Networks(split, recipe, tmp_path / "whole").landmarks().net.state_dict()
    make, made = LandmarkBatches.__call__, []

    def interrupted_once(*arguments):
        made.append(None)
        if len(made) == 5:
            raise KeyboardInterrupt
        return make(*arguments)

    monkeypatch.setattr("face_landmarks_ros.training.networks.optimise._SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(LandmarkBatches, "__call__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        Networks(split, recipe, tmp_path / "parts").landmarks()
    resumed = Networks(split, recipe, tmp_path / "parts").landmarks().net.state_dict()
    assert len(made) == 7 + 1  # a run ends with a batch of examples
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_a_detector_stopped_between_its_rounds_ends_as_a_whole_one_does(root, tmp_path):
    changes = [
        "detector={steps: 12, batch: 4}",
        "landmarks.steps=1",
        "unlabelled=[{folder: faces}]",
    ]
    recipe = read_recipe(root / "recipe.yaml", changes)
    split = load_data(recipe, root, tmp_path)
    (tmp_path / "parts").mkdir()
    Networks(split, recipe, tmp_path / "parts").landmarks()  # which needs the first rounds
    whole, resumed = (
        Networks(split, recipe, work).detector()[0].state_dict()
        for work in (tmp_path, tmp_path / "parts")
    )
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_the_finish_replaces_the_last_fifth_and_a_worker_changes_nothing(
    root, tmp_path, monkeypatch
):
    changes = [f"{name}={{steps: 5, batch: 4}}" for name in ("landmarks", "finish", "detector")]
    recipe = read_recipe(root / "recipe.yaml", changes)
    split = load_data(recipe, root, tmp_path)
    alone = Networks(split, recipe, tmp_path)
    expected = alone.landmarks().net.state_dict()
    assert (alone.losses["landmarks"][-1, 0], alone.losses["finish"][-1, 0]) == (4, 5)
    monkeypatch.setattr("face_landmarks_ros.training.networks.feeding._WORTH_A_WORKER", 1)
    got = Networks(split, recipe, tmp_path / "worker").landmarks().net.state_dict()
    assert all(torch.equal(got[name], expected[name]) for name in got)


def test_a_graph_that_differs_from_its_network_is_refused(trained):
    untrained = DetectorNet().eval()
    image = np.ones((1, 32, 32), np.float32)
    with pytest.raises(ModelError, match="differs from the trained"):
        graphs.check_agreement(
            "detector", untrained, (trained / "detector.onnx").read_bytes(), [image]
        )


def test_all_unusable_files_are_reported_together(tmp_path):
    for name in ("faces", "backgrounds"):
        (tmp_path / name).mkdir()
    for name in ("faces/a.pts", "faces/b.pts", "backgrounds/c.png", "boxes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    with pytest.raises(InputError, match=r"(?s)4 problems.*a\.pts.*b\.pts.*boxes\.txt.*c\.png"):
        load_data(read_recipe(tmp_path / "recipe.yaml"), tmp_path, tmp_path)


def test_views_of_one_photo_stay_on_one_side_of_the_split():
    assert person_of("AFW_1051618982_1_12") == person_of("1051618982_1") != person_of("111076519_1")
    assert person_of("image_0001") != person_of("image_0002")


def test_the_shipped_models_go_back_through_the_two_recipes_to_no_other_models():
    training = json.loads((SHIPPED / "manifest.json").read_text())["training"]
    for name in ("large_crop", "default"):
        recipe = read_recipe(ROOT / f"config/recipes/{name}.yaml")
        assert parse_recipe(training["recipe"], "the manifest") == recipe
        training = training["from"]
    assert training is None


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("held_out", "heldout", "unknown key 'heldout'"),
        ("steps: 250, batch: 12", "batch: 12", "'steps' is missing"),
        ("batch: 12", "batch: 1.5", "batch: expected int"),
        ("batch: 12", "batch: 0", "at least 1"),
        ("[backgrounds]", "backgrounds", "expected a list"),
        ("0.25", "25", "between 0 and 1"),
        ("held_out: 0.25", "hog_cascade: {}", "exactly one of"),
        ("held_out: 0.25", "shape_model: {x: real}", "one of gaussian, binary"),
        ("held_out: 0.25", "teacher: {steps: 5}", "a 'teacher' needs"),
        ("held_out: 0.25", "distilled: 0.5", "needs a 'teacher'"),
        ("held_out: 0.25", "design: {large_crop_size: 96}", "above crop_size"),
        ("held_out: 0.25", "design: {large_crop_size: 150}", "multiple of 16"),
        ("0.25", "[", "not valid YAML"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "recipe.yaml").write_text(RECIPE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_recipe(tmp_path / "recipe.yaml")


def test_views_of_one_person_are_not_taken_for_strangers(root, tmp_path, landmarker):
    data = load_data(read_recipe(root / "recipe.yaml"), root, tmp_path).training
    photos = [replace(photo, name=f"1051618982_{n}") for n, photo in enumerate(data.photos)]
    augment = Augmenter(np.random.default_rng(0), data.backgrounds)
    assert learn_limits(landmarker.models, [], photos, augment).stranger < 0.4
