"""A few model-labelled views of one photo, to train on."""

from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from scenes import scene, shape_of, write_labelled

from face_landmarks_ros.core.signals.expression import REGRESSED

collect_ignore_glob = [] if find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def labelled(tmp_path_factory, landmarker, astronaut):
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
    moves = rng.normal(0, 0.001, (len(REGRESSED) + 3, 68, 3))
    head = {"neutral": landmarker.models.head.head * [1, 1, -1], "names": REGRESSED}
    np.savez(root / "head_model.npz", **head, expression=moves[3:], identity=moves[:3])
    (root / "boxes.txt").write_text("\n".join(boxes))
    (root / "backgrounds").mkdir()
    for number in range(4):
        cv2.imwrite(str(root / f"backgrounds/{number}.png"), astronaut.image[250:, 80 * number :])
    write_signals(root)
    return root


def write_signals(root):
    """Eyes whose dark spots follow their gaze, and faces that are called smiling if narrowed."""
    (root / "gaze").mkdir()
    (root / "smiles").mkdir()
    points = ",".join(f"x{point},y{point}" for point in range(36, 48))
    looks, smiles = [f"name,head_right,gaze_right,gaze_up,{points}"], ["name,smile"]
    for number in range(16):
        strip, right = np.full((70, 140), 200, np.uint8), 4 * number - 30
        for x in (40, 100):
            cv2.circle(strip, (x + right // 4, 35), 6, 0, -1)
        cv2.imwrite(str(root / f"gaze/{number}.png"), strip)
        eyes = ",".join(f"{x + dx},35" for x in (40, 100) for dx in (-12, -4, 4, 12, 4, -4))
        looks.append(f"{number},0,{right},0,{eyes}")
        face = cv2.imread(str(root / f"faces/f{number}.png"))
        face = cv2.resize(face, None, fx=1 - 0.2 * (number % 2), fy=1)
        cv2.imwrite(str(root / f"smiles/{number}.png"), face)
        smiles.append(f"{number},{number % 2}")
    (root / "gaze/gaze.csv").write_text("\n".join(looks))
    (root / "smiles/smiles.csv").write_text("\n".join(smiles))


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """A folder with the random weights of a shallow ResNet, named as timm names them."""
    from safetensors.torch import save_file
    from torch import nn

    shapes = {"conv1": (3, 64, 7)}
    for layer, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256)], 1):
        shapes[f"layer{layer}.0.conv1"] = inputs, outputs, 3
        shapes[f"layer{layer}.0.conv2"] = outputs, outputs, 3
        shapes[f"layer{layer}.0.downsample.0"] = inputs, outputs, 1
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = nn.Conv2d(*shape).weight.data
        normalisation = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
        weights |= nn.BatchNorm2d(shape[1]).state_dict(prefix=f"{normalisation}.")
    folder = tmp_path_factory.mktemp("backbone")
    save_file(weights, folder / "model.safetensors")
    return folder
