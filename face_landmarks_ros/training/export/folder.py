"""Writing a model folder, so that at every moment it holds either the old models or the new."""

import io
import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from face_landmarks_ros.core import model_folder
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.settings import Settings


def check_output(output: Path, work: Path, *, overwrite: bool) -> None:
    """Refuse a place where writing models would lose something that was not meant to go."""
    if work.resolve().is_relative_to(output.resolve()):
        raise InputError(f"the work folder {work} must lie outside the model folder {output}")
    names = {path.name for path in output.iterdir()} if output.exists() else set()
    names = {name for name in names if not name.endswith(".pending")}
    if names and not overwrite:
        raise InputError(f"{output} is not empty; give --overwrite to replace the models in it")
    if others := {
        name for name in names if not (model_folder.MANIFEST in names and _is_ours(name))
    }:
        raise InputError(f"{output} holds {min(others)}, which training did not put there")
    output.mkdir(parents=True, exist_ok=True)


def _is_ours(name: str) -> bool:
    ours = (model_folder.MANIFEST, model_folder.ARRAYS, model_folder.WEIGHTS)
    return name in ours or name.endswith((".onnx", ".pending"))


def write_folder(
    output: Path, others: dict[str, bytes], records: dict[str, Any], training: dict[str, Any]
) -> None:
    """Write the records as arrays, beside the other files and a manifest, once they load."""
    arrays: dict[str, Any] = {}
    for name, record in records.items():
        arrays |= {} if record is None else model_folder.flatten(name, record)
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    files = others | {model_folder.ARRAYS: archive.getvalue()}
    manifest = {
        "format_version": model_folder.FORMAT_VERSION,
        "files": {name: model_folder.checksum(data) for name, data in files.items()},
        "training": training,
    }
    listed = (json.dumps(manifest, indent=2) + "\n").encode()
    with tempfile.TemporaryDirectory() as trial:
        _replace(Path(trial), files, listed)
        model_folder.load_models(Settings(model=trial))
    _replace(output, files, listed)


def _replace(folder: Path, files: dict[str, bytes], manifest: bytes) -> None:
    """The new files wait under pending names, which readers know, until the manifest is theirs."""
    pending = {
        name: model_folder.pending_name(name, model_folder.checksum(files[name])) for name in files
    }
    for name, data in files.items():
        _write_whole(folder / pending[name], data)
    _write_whole(folder / model_folder.MANIFEST, manifest)
    for name in files:
        (folder / pending[name]).replace(folder / name)
    for path in list(folder.iterdir()):
        if _is_ours(path.name) and path.name not in {*files, model_folder.MANIFEST}:
            path.unlink()


def _write_whole(path: Path, data: bytes) -> None:
    partial = path.with_name("partial.pending")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
