import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scenes import apart, scene

from face_landmarks_ros import Landmarker, ModelError, Tracker
from face_landmarks_ros.core.model_folder import SHIPPED, checksum

# Tiny networks, trained on model-labelled views of the astronaut by the releases that wrote each
# version. The JSON files hold what those releases made of the picture below.
OLDER = [Path(__file__).parent / f"version_{number}" for number in (1, 2, 3)]


@pytest.mark.parametrize("folder", OLDER, ids=lambda folder: folder.name)
def test_an_older_folder_gives_what_its_own_release_did(astronaut, folder):
    image = scene((astronaut, 150 + 110j, 100), size=(320, 240))
    expected = json.loads(folder.with_suffix(".json").read_text())
    (face,) = Landmarker(model=folder, starts=1).fit(image, [(100, 60, 200, 160)])
    assert apart(face.points, expected["points"]) < 0.1
    assert np.array_equal(face.visibility, face.confidence) == ("visibility" not in expected)
    assert face.visibility == pytest.approx(expected.get("visibility", face.confidence), abs=0.03)
    assert face.confidence == pytest.approx(expected["confidence"], abs=0.03)
    assert face.score == pytest.approx(expected["score"], abs=0.03)
    assert face.pose.angles == pytest.approx(expected["angles"], abs=0.5)
    tracker = Tracker(model=folder, starts=7, min_score=0.3)
    faces = [tracker.update(image, number / 30) for number in range(10)][-1]
    assert min(apart(each.points, expected["points"]) for each in faces) < 3


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (shutil.rmtree, "manifest.json.*No such file"),
        (lambda folder: (folder / "local.onnx").unlink(), "local.onnx.*No such file"),
        (lambda folder: (folder / "stage_2.onnx").write_bytes(b"cut"), "stage_2.onnx is damaged"),
        (lambda folder: (folder / "arrays.npz").write_bytes(b""), "arrays.npz is damaged"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json is damaged"),
        (lambda folder: (folder / "manifest.json").write_text("[]"), "manifest.json is damaged"),
        (lambda folder: edit_manifest(folder, lambda m: m.update(format_version=5)), "version 5"),
        (lambda folder: edit_manifest(folder, lambda m: m["files"].pop("local.onnx")), "lacks"),
    ],
)
def test_a_damaged_model_folder_is_refused_with_its_cause(tmp_path, damage, cause):
    folder = shutil.copytree(SHIPPED, tmp_path / "models")
    damage(folder)
    with pytest.raises(ModelError, match=cause):
        Landmarker(model=folder)


def test_the_shipped_models_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 6_000_000


def test_loading_a_folder_runs_no_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    folder, archive = shutil.copytree(OLDER[0], tmp_path / "models"), io.BytesIO()
    np.savez(archive, trap=np.array([Trap()]))
    (folder / "arrays.npz").write_bytes(archive.getvalue())
    digest = {"arrays.npz": checksum(archive.getvalue())}
    edit_manifest(folder, lambda manifest: manifest["files"].update(digest))
    with pytest.raises(ModelError, match="damaged"):
        Landmarker(model=folder)
    assert not (tmp_path / "sprung").exists()


def test_inference_does_without_the_training_weights(tmp_path, astronaut):
    folder = shutil.copytree(SHIPPED, tmp_path / "models", ignore=lambda *_: ["weights.npz"])
    assert len(Landmarker(model=folder).detect(astronaut.image)) == 1
