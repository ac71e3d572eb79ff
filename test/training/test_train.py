"""A tiny run of the whole training, on model-labelled views of one photo."""

import json
from dataclasses import asdict, replace

import cv2
import numpy as np
import pytest
from scenes import ROOT, apart, scene, shape_of, write_labelled

from face_landmarks_ros import InputError, Landmarker, ModelError
from face_landmarks_ros.cli.main import main
from face_landmarks_ros.core.arrays import as_xy

torch = pytest.importorskip("torch")

from face_landmarks_ros.training import export, networks  # noqa: E402
from face_landmarks_ros.training.data import load_data, person_of  # noqa: E402
from face_landmarks_ros.training.landmark_batches import LandmarkBatches  # noqa: E402
from face_landmarks_ros.training.recipe import Schedule, read_recipe  # noqa: E402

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
def root(tmp_path_factory, landmarker, astronaut):
    root, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    angles, points, boxes = ["name,pitch,yaw,roll"], {}, []
    for number in range(16):
        image = scene(
            (astronaut, 100 + 100j, rng.uniform(80, 120), rng.uniform(-20, 20)), size=(200, 200)
        )
        (face,) = landmarker.detect(image)
        shape = shape_of(face).copy()
        shape[: 4 * (number % 5 == 0)] = np.nan
        write_labelled(root / "faces" / f"f{number}", image, shape)
        angles.append(",".join([f"f{number}", *map(str, face.pose.angles)]))
        points[f"f{number}"] = face.pose.points * [1, 1, -1]
        x0, y0, x1, y1 = face.box
        boxes += [
            f"f{number}.png",
            "1",
            f"{x0} {1.28 * y0 - 0.28 * y1} {x1 - x0} {1.28 * (y1 - y0)}",
        ]
    (root / "faces/faces.csv").write_text("\n".join(angles))
    np.savez(root / "faces/points_3d.npz", names=list(points), points=list(points.values()))
    (root / "boxes.txt").write_text("\n".join(boxes))
    (root / "backgrounds").mkdir()
    for number in range(4):
        cv2.imwrite(str(root / f"backgrounds/{number}.png"), astronaut.image[250:, 80 * number :])
    (root / "recipe.yaml").write_text(RECIPE)
    return root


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
    recipe = replace(read_recipe(root / "recipe.yaml"), landmarks=Schedule(6, 4))
    split = load_data(recipe, root)
    for name in ("whole", "parts"):
        (tmp_path / name).mkdir()
    whole = networks.train_landmarks(split, recipe, tmp_path / "whole").state_dict()
    make, made = LandmarkBatches.__call__, []

    def interrupted_once(*arguments):
        made.append(None)
        if len(made) == 4:
            raise KeyboardInterrupt
        return make(*arguments)

    monkeypatch.setattr("face_landmarks_ros.training.optimise._SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(LandmarkBatches, "__call__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        networks.train_landmarks(split, recipe, tmp_path / "parts")
    resumed = networks.train_landmarks(split, recipe, tmp_path / "parts").state_dict()
    assert len(made) == 7
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_a_graph_that_differs_from_its_network_is_refused(trained):
    untrained = networks.DetectorNet().eval()
    image = np.ones((1, 32, 32), np.float32)
    with pytest.raises(ModelError, match="differs from the trained"):
        export.check_agreement(
            "detector", untrained, (trained / "detector.onnx").read_bytes(), [image]
        )


def test_all_unusable_files_are_reported_together(tmp_path):
    for name in ("faces", "backgrounds"):
        (tmp_path / name).mkdir()
    for name in ("faces/a.pts", "faces/b.pts", "backgrounds/c.png", "boxes.txt"):
        (tmp_path / name).touch()
    (tmp_path / "recipe.yaml").write_text(RECIPE)
    with pytest.raises(InputError, match=r"(?s)3 files.*a\.pts.*b\.pts.*c\.png"):
        load_data(read_recipe(tmp_path / "recipe.yaml"), tmp_path)


def test_views_of_one_photo_stay_on_one_side_of_the_split():
    assert person_of("AFW_1051618982_1_12") == person_of("1051618982_1") != person_of("111076519_1")
    assert person_of("image_0001") != person_of("image_0002")


def test_the_shipped_models_were_trained_by_the_default_recipe():
    manifest = json.loads((ROOT / "face_landmarks_ros/models/manifest.json").read_text())
    recipe = json.dumps(asdict(read_recipe(ROOT / "config/recipes/default.yaml")))
    assert manifest["training"]["recipe"] == json.loads(recipe)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("held_out", "heldout", "unknown key 'heldout'"),
        ("steps: 250, batch: 12", "batch: 12", "'steps' is missing"),
        ("batch: 12", "batch: 1.5", "batch: expected int"),
        ("batch: 12", "batch: 0", "at least 1"),
        ("[backgrounds]", "backgrounds", "expected a list"),
        ("0.25", "25", "between 0 and 1"),
        ("0.25", "[", "not valid YAML"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "recipe.yaml").write_text(RECIPE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_recipe(tmp_path / "recipe.yaml")
