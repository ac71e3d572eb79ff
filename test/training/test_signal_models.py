"""A tiny training of expression and gaze, on drawn data, under the shipped networks."""

import io
import shutil

import cv2
import numpy as np
import pytest
import torch
from scenes import shape_of

from face_landmarks_ros import InputError, Landmarker
from face_landmarks_ros.core import model_folder
from face_landmarks_ros.core.signals.expression import REGRESSED
from face_landmarks_ros.training.data.dataset import load_data
from face_landmarks_ros.training.export.folder import write_folder
from face_landmarks_ros.training.networks.weights import read_origin
from face_landmarks_ros.training.recipe import read_recipe
from face_landmarks_ros.training.signals.trainer import SignalTrainer

RECIPE = """
faces: [{folder: faces}]
backgrounds: [backgrounds]
landmarks: {steps: 0}
detector: {steps: 0}
signals:
  {head_model: head.npz, smiles: smiles, gaze: gaze, portraits: [faces], expression_steps: 300,
   gaze_network: {steps: 80, batch: 16}}
"""


@pytest.fixture(scope="module")
def root(labelled, tmp_path_factory, landmarker):
    root, rng = tmp_path_factory.mktemp("signals"), np.random.default_rng(0)
    for name in ("faces", "backgrounds", "gaze", "smiles"):
        shutil.copytree(labelled / name, root / name)
    (root / "recipe.yaml").write_text(RECIPE)
    moves = rng.normal(0, 0.002, (len(REGRESSED), 68, 3))
    moves[REGRESSED.index("browInnerUp")] = 0
    moves[REGRESSED.index("browInnerUp"), 20:24, 1] = -0.012
    head = landmarker.models.head.head * [1, 1, -1]
    identity = rng.normal(0, 0.0005, (3, 68, 3))
    np.savez(root / "head.npz", neutral=head, names=REGRESSED, expression=moves, identity=identity)
    return root


def trained(root, output, *changes):
    recipe, origin = read_recipe(root / "recipe.yaml", changes), read_origin(model_folder.SHIPPED)
    files = {name: data for name, data in origin.files.items() if name != model_folder.GAZE}
    arrays = np.load(io.BytesIO(files[model_folder.ARRAYS]))
    records = {key: arrays[key] for key in arrays if not key.startswith(("expression", "eye_"))}
    photos = load_data(recipe, root, root).training.photos
    trainer = SignalTrainer(recipe, root, origin, None)
    trainer.add_models(files, records, photos, root, torch.device("cpu"))
    write_folder(output, files, records, {})
    return Landmarker(model=output)


def test_the_models_learn_their_data_and_are_measured(root, tmp_path, run):
    landmarker = trained(root, tmp_path)
    for signal, source, row, right in (
        ("gaze", "gaze", "error", lambda error: error < 5),
        ("smiles", "smiles", "smiles right", lambda share: share > 85),
        ("lids", "faces", "open right", lambda share: share > 60),
        ("depth", "head.npz", "behind a hand: largest error", lambda error: error < 2),
    ):
        status, out, _ = run("evaluate", "--signal", signal, root / source, "--model", tmp_path)
        figures = dict(line.rsplit(maxsplit=1) for line in out.splitlines()[1:])
        assert (status, right(float(figures[row]))) == (0, True), out
    shape = shape_of(landmarker.detect(cv2.imread(str(root / "smiles/0.png")))[0])
    regress, brow = landmarker.models.signals.expression.regression, REGRESSED.index("browInnerUp")
    raised = shape.copy()
    raised[20:24] -= 0.13j * (shape[45] - shape[36])
    assert regress(shape)[brow] < 0.2 < 0.5 < regress(raised)[brow]


def test_a_recipe_without_the_data_keeps_the_earlier_models(root, tmp_path, landmarker, astronaut):
    (kept,) = trained(root, tmp_path, "signals=null").detect(astronaut.image)
    (face,) = landmarker.detect(astronaut.image)
    assert (kept.expression, kept.eye_contact) == (face.expression, face.eye_contact)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("smiles/smiles.csv", "name;smile\n0;1", "lacks the column"),
        ("smiles/smiles.csv", "name,smile\n0,yes", "line 2"),
        ("smiles/smiles.csv", "name,smile\n0,1", "with and without"),
        ("smiles/smiles.csv", "name,smile\nanna,1", "no picture 'anna'"),
        ("smiles/smiles.csv", "name,smile", "lists no picture"),
        ("head.npz", "text", "expected the arrays"),
    ],
)
def test_faulty_data_is_named_before_any_training(root, tmp_path, name, text, cause):
    copy = shutil.copytree(root, tmp_path / "data")
    (copy / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        SignalTrainer(read_recipe(copy / "recipe.yaml"), copy, None, None)
