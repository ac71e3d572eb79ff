"""Installing with pip, and running the command away from the source."""

import json
import os
import shutil
import subprocess
import sys

import cv2
import pytest
from scenes import copy_source

PIP = [sys.executable, "-m", "pip", "--quiet"]
ALONE = ["--no-deps", "--no-build-isolation", "--use-pep517"]


def wheel(source):
    subprocess.run([*PIP, "wheel", *ALONE, "--wheel-dir", source / "dist", source], check=True)
    return next(source.glob("dist/*.whl"))


def git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        subprocess.run([*git, *step], cwd=source, check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_installed_command_finds_a_face(tmp_path, astronaut, package):
    source, target = copy_source(tmp_path / "source"), tmp_path / "installed"
    subprocess.run([*PIP, "install", *ALONE, "--target", target, package(source)], check=True)
    shutil.rmtree(source)
    cv2.imwrite(str(tmp_path / "photo.png"), astronaut.image)
    there = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}, "text": True}
    script = "import face_landmarks_ros as f; print(f.__file__)"
    assert subprocess.check_output([sys.executable, "-c", script], **there).startswith(str(target))
    output = subprocess.check_output(
        [target / "bin/face-landmarks", "detect", "photo.png"], **there
    )
    assert len(json.loads(output)["faces"]) == 1
