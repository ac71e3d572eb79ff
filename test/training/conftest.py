"""A few model-labelled views of one photo, to train on."""

from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from scenes import scene, shape_of, write_labelled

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
    (root / "boxes.txt").write_text("\n".join(boxes))
    (root / "backgrounds").mkdir()
    for number in range(4):
        cv2.imwrite(str(root / f"backgrounds/{number}.png"), astronaut.image[250:, 80 * number :])
    return root
