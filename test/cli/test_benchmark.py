import json
import subprocess
import sys

import pytest
from scenes import shape_of, write_labelled

from face_landmarks_ros import Landmarker
from face_landmarks_ros.cli import benchmark
from face_landmarks_ros.cli.main import make_parser


def test_the_benchmark_counts_faces_and_reports_every_figure(astronaut):
    command = [sys.executable, "-m", "face_landmarks_ros", "benchmark", "--json", "--peers"]
    tables = json.loads(subprocess.check_output(command))
    ours = {title: table["face_landmarks"] for title, table in tables.items()}
    found = {title: round(figures["faces_per_frame"]) for title, figures in ours.items()}
    assert found == {"astronaut clip": 1, "empty scene": 0, "VGA photos": 1}
    assert round(tables["astronaut clip"]["face_landmarks_without_flow"]["faces_per_frame"]) == 1
    assert {"mean_ms", "p99_ms", "cpu_ms", "added_megabytes"} <= ours["empty scene"].keys()


@pytest.mark.parametrize(("given", "in_streams"), [("photos", "never"), ("always", "always")])
def test_the_error_is_that_of_the_crops_that_are_timed(tmp_path, astronaut, given, in_streams):
    (face,) = Landmarker(large_crop=in_streams).detect(astronaut.image)
    write_labelled(tmp_path / "a", astronaut.image, shape_of(face))
    arguments = ["--accuracy", str(tmp_path), str(tmp_path), "--large-crop", given, "--peers"]
    errors = benchmark._accuracy(make_parser().parse_args(["benchmark", *arguments]))
    assert errors["face_landmarks"]["nme"] < 0.05
