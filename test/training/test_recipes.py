"""Each recipe trains with --quick, and its models run in the library."""

import shutil

import numpy as np
import pytest
from scenes import ROOT, apart, scene, shape_of

from face_landmarks_ros import Landmarker, Tracker
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.training.recipe import read_recipe

MULTI_POSE = ROOT / "config/recipes/multi_pose.yaml"
WU_JI = ROOT / "config/recipes/wu_ji.yaml"
RECIPES = sorted(set((ROOT / "config/recipes").glob("*.yaml")) - {MULTI_POSE, WU_JI})
WU_JI_VARIANTS = [
    (),
    ("patch_detectors={features: sift, classifier: logistic}", "shape_model.h2=0"),
    ("patch_detectors={features: hog, classifier: logistic}", "shape_model={x: binary, h1: 0}"),
]


def lay_out(recipe, labelled, backbone, data):
    """The recipe's folders, with nothing but pictures and their points in those of faces."""
    extras = shutil.ignore_patterns("*.csv", "*.npz")
    if signals := recipe.signals:
        shutil.copytree(labelled / "smiles", data / signals.smiles)
        shutil.copytree(labelled / "gaze", data / signals.gaze)
    for each in recipe.faces + recipe.scenes + recipe.unlabelled:
        if not (data / each.folder).exists():
            shutil.copytree(labelled / "faces", data / each.folder, ignore=extras)
    for each in recipe.scenes:
        shutil.copy(labelled / "boxes.txt", data / each.boxes)
    for each in recipe.backgrounds:
        shutil.copytree(labelled / "backgrounds", data / each)
    shutil.copy(labelled / "head_model.npz", data)
    if recipe.teacher:
        shutil.copytree(backbone, data / recipe.teacher.backbone)


def test_the_multi_pose_recipe_fits_far_better_than_its_starts(
    run, labelled, backbone, tmp_path, landmarker, astronaut
):
    lay_out(read_recipe(MULTI_POSE), labelled, backbone, tmp_path)
    model = tmp_path / "model"
    assert run("train", MULTI_POSE, "--data", tmp_path, "--output", model, "--quick")[0] == 0

    ours, shape = Landmarker(model=model), shape_of(landmarker.detect(astronaut.image)[0])
    for roll in (-35, 35, 0):
        image = scene((astronaut, 150 + 110j, 100, roll), size=(320, 240))
        truth = as_xy(astronaut.place(shape, 150 + 110j, 100, roll))
        box = np.r_[truth.min(0), truth.max(0)] + 6
        starts = as_xy(regions.to_image(ours.models.cascade.starts.shapes, regions.box_rois(box)))
        (face,) = ours.fit(image, [box])
        assert min(apart(start, truth) for start in starts) > 6
        assert min(apart(each.points, truth) for each in face.candidates) < 1.5
    # Two held-out faces cannot teach the ranking, so only the upright face's choice is checked.
    assert apart(face.points, truth) < 1.5
    assert 0.15 < face.pose.position[2] < 0.6
    tracker = Tracker(model=model, min_score=0, max_faces=1)
    followed = [tracker.update(image, number / 10) for number in range(3)]
    assert all(np.isfinite(each.points).all() for faces in followed for each in faces)


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_a_recipe_trains_quickly_and_runs(
    run, labelled, backbone, tmp_path, landmarker, astronaut, path
):
    recipe, model = read_recipe(path), tmp_path / "model"
    lay_out(recipe, labelled, backbone, tmp_path)
    origin = [] if recipe.detector.steps else ["--from", "shipped"]
    assert run("train", path, "--data", tmp_path, "--output", model, "--quick", *origin)[0] == 0

    placement = (150 + 110j, 100)
    image = scene((astronaut, *placement), size=(320, 240))
    truth = as_xy(astronaut.place(shape_of(landmarker.detect(astronaut.image)[0]), *placement))
    (face,) = Landmarker(model=model).fit(image, [np.r_[truth.min(0), truth.max(0)]])
    assert apart(face.points, truth) < 12  # 20 steps teach nothing; test_train.py has the accuracy
    assert 0.15 < face.pose.position[2] < 0.6
    tracker = Tracker(model=model, min_score=0, max_faces=1)
    followed = [tracker.update(image, number / 10) for number in range(3)]
    assert all(np.isfinite(each.points).all() for faces in followed for each in faces)


@pytest.mark.parametrize("changes", WU_JI_VARIANTS, ids=" ".join)
def test_wu_and_jis_recipe_fits_a_face_that_the_mean_shape_misses(
    run, labelled, backbone, tmp_path, landmarker, astronaut, changes
):
    lay_out(read_recipe(WU_JI), labelled, backbone, tmp_path)
    options, model = [part for change in changes for part in ("--set", change)], tmp_path / "model"
    assert run("train", WU_JI, "--data", tmp_path, "--output", model, "--quick", *options)[0] == 0

    placement = (150 + 110j, 100, 12)
    image = scene((astronaut, *placement), size=(320, 240))
    truth = as_xy(astronaut.place(shape_of(landmarker.detect(astronaut.image)[0]), *placement))
    box, fitted = np.r_[truth.min(0), truth.max(0)] + 5, Landmarker(model=model)
    unfitted = regions.to_image(fitted.models.cascade.starts.shapes[0], regions.box_rois(box))
    (face,) = fitted.fit(image, [box])
    assert apart(face.points, truth) < 2 < apart(as_xy(unfitted), truth) / 4
    assert 0.15 < face.pose.position[2] < 0.6
    tracker = Tracker(model=model, min_score=0, max_faces=1)
    followed = [tracker.update(image, number / 10) for number in range(3)]
    assert all(np.isfinite(each.points).all() for faces in followed for each in faces)
