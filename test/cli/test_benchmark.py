import json
import subprocess
import sys


def test_the_benchmark_counts_faces_and_reports_every_figure(astronaut):
    command = [sys.executable, "-m", "face_landmarks_ros", "benchmark", "--json", "--peers"]
    tables = json.loads(subprocess.check_output(command))
    ours = {title: table["face_landmarks"] for title, table in tables.items()}
    found = {title: round(figures["faces_per_frame"]) for title, figures in ours.items()}
    assert found == {"astronaut clip": 1, "empty scene": 0, "VGA photos": 1}
    assert round(tables["astronaut clip"]["face_landmarks_without_flow"]["faces_per_frame"]) == 1
    assert {"mean_ms", "p99_ms", "cpu_ms", "added_megabytes"} <= ours["empty scene"].keys()
