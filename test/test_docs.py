import dataclasses
import json
import re
import shlex
from contextlib import closing

import cv2
import pytest
from scenes import ROOT, shape_of, write_labelled

from face_landmarks_ros.cli.main import make_parser
from face_landmarks_ros.media.video import VideoWriter
from face_landmarks_ros.ros.settings import NodeSettings
from face_landmarks_ros.training.recipe import read_recipe

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_librarys_example_runs(tmp_path, monkeypatch, astronaut):
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("photo.jpg", astronaut.image)
    names = {}
    exec(code, names)
    assert [face.id for face in names["faces"]] == [0]


def commands(page):
    """The arguments of each of our commands in a page's code blocks."""
    blocks = re.findall(r"```bash\n(.*?)```", page.read_text().replace("\\\n", ""), re.DOTALL)
    lines = re.findall(r"^face-landmarks ([^>\n]*)", "".join(blocks), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def test_the_commands_examples_run(run, tmp_path, monkeypatch, landmarker, astronaut):
    pytest.importorskip("matplotlib")
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("photo.jpg", astronaut.image)
    shape = shape_of(landmarker.detect(astronaut.image)[0])
    write_labelled(tmp_path / "folder/a", astronaut.image, shape)
    with closing(VideoWriter(tmp_path / "clip.mp4", 30)) as writer:
        writer.write(astronaut.image)
    examples = [each for each in commands(ROOT / "docs/command.md") if "--topic" not in each]
    assert [run(*each)[0] for each in examples] == [0] * 4


@pytest.mark.parametrize("arguments", [c for page in PAGES for c in commands(page)], ids=" ".join)
def test_every_command_has_options_and_recipe_keys_that_exist(arguments):
    options = make_parser().parse_args(arguments)
    if arguments[0] == "train":
        assert read_recipe(ROOT / options.recipe, options.set).faces


def test_the_parameter_table_is_true():
    def row(field):
        text, limits, choices, live = (
            field.metadata[key] for key in ("text", "limits", "choices", "live")
        )
        allowed = " to ".join(map(str, limits)) if limits else ", ".join(map(str, choices))
        meaning = text if live else f"{text} Read once."
        return f"| `{field.name}` | `{json.dumps(field.default)}` | {allowed} | {meaning} |"

    section = (ROOT / "docs/node.md").read_text().split("## Parameters")[1].split("##")[0]
    assert re.findall(r"^\| `.*", section, re.MULTILINE) == list(
        map(row, dataclasses.fields(NodeSettings))
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
