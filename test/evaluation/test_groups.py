import json

import cv2
import numpy as np
import pytest


def test_faces_found_are_counted_by_group(run, tmp_path, astronaut):
    face, table = astronaut.image[65:185, 165:285], tmp_path / "groups.csv"
    for name, image in {"a": face, "b": face, "c": np.full_like(face, 90)}.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
    table.write_text("Name;age\na;40\nb.png;50\n\nc;50\nd;60\n", "utf-8-sig")
    status, output, errors = run("evaluate", tmp_path, "--groups", table, "--json")
    figures = json.loads(output)
    assert figures["faces"] == {"age 40": 1, "age 50": 2, "all": 3}
    assert figures["found"] == {"age 40": 100, "age 50": 50, "all": 66.7}
    assert figures["confidence"]["age 50"] == figures["confidence"]["age 40"] > 0.8
    assert status == 1
    assert "'d' names 0 pictures" in errors


@pytest.mark.parametrize(("text", "cause"), [("", "line 1 must"), ("name,age", "no usable")])
def test_a_table_without_faces_is_refused(run, tmp_path, text, cause):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((9, 9), np.uint8))
    (tmp_path / "groups.csv").write_text(text)
    status, _, errors = run("evaluate", tmp_path, "--groups", tmp_path / "groups.csv")
    assert status == 1
    assert cause in errors
