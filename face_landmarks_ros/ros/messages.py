"""The layout of ``~/landmarks`` and ``~/candidates``, both ways, and other plain conversions."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face, HeadPose
from face_landmarks_ros.core.geometry.markup import POINTS

_LANDMARK = np.dtype(
    [(name, "<f4") for name in ("x", "y", "z", "u", "v", "confidence")] + [("face_id", "<u4")]
)
_CANDIDATE = np.dtype(
    [("face_id", "<u4"), ("start", "<u4")]
    + [(name, "<f4") for name in ("appearance", "shape", "ranking")]
    + [("stages", "<u4"), ("chosen", "<u4")]
)
_DATATYPES = {"<f4": PointField.FLOAT32, "<u4": PointField.UINT32}
_FIELDS = {
    record: [
        PointField(name=name, offset=4 * index, datatype=_DATATYPES[record[name].str], count=1)
        for index, name in enumerate(record.names or ())
    ]
    for record in (_LANDMARK, _CANDIDATE)
}


def read_landmarks(cloud: PointCloud2) -> tuple[Array, Array, Array, Array]:
    """Turn ``~/landmarks`` into arrays, with one row per face.

    They are ids ``(n,)``, pixels ``(n, 68, 2)``, metres ``(n, 68, 3)`` and confidence ``(n, 68)``.
    """
    records = _records(cloud, _LANDMARK, "~/landmarks").reshape(-1, POINTS)
    values = records.view("<f4").reshape(-1, POINTS, _LANDMARK.itemsize // 4)
    return records["face_id"][:, 0], values[..., 3:5], values[..., :3], values[..., 5]


def read_candidates(cloud: PointCloud2) -> Array:
    """Turn ``~/candidates`` into a NumPy record array with the cloud's field names."""
    return _records(cloud, _CANDIDATE, "~/candidates")


def _records(cloud: PointCloud2, record: np.dtype[Any], topic: str) -> Array:
    names = tuple(field.name for field in cloud.fields)
    if names != record.names or cloud.point_step != record.itemsize:
        raise InputError(f"a cloud with the fields {', '.join(names)} is not from {topic}")
    return np.frombuffer(cloud.data, record).copy()


def landmarks_cloud(header: Header, faces: list[Face]) -> PointCloud2:
    """The ``~/landmarks`` message."""
    values = np.empty((len(faces), POINTS, _LANDMARK.itemsize // 4), "<f4")
    for row, face in zip(values, faces, strict=True):
        row[:, :3] = face.pose.points if face.pose else np.nan
        row[:, 3:5], row[:, 5] = face.points, face.confidence
        row.view("<u4")[:, 6] = face.id
    dense = all(face.pose for face in faces)
    return _cloud(header, values.view(_LANDMARK)[..., 0], dense=dense)


def candidates_cloud(header: Header, faces: list[Face]) -> PointCloud2:
    """The ``~/candidates`` message."""
    rows = [
        (face.id, each.start, each.appearance, each.shape, each.ranking, each.stages, each.chosen)
        for face in faces
        for each in face.candidates
    ]
    return _cloud(header, np.array(rows, _CANDIDATE)[None], dense=True)


def _cloud(header: Header, records: Array, *, dense: bool) -> PointCloud2:
    height, width = records.shape
    cloud = PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=_FIELDS[records.dtype],
        point_step=records.itemsize,
        row_step=width * records.itemsize,
        is_dense=dense,
    )
    cloud.data.frombytes(records.tobytes())
    return cloud


def image_message(header: Header, pixels: Array) -> Image:
    """A ``bgr8`` or ``mono8`` message."""
    height, width = pixels.shape[:2]
    encoding = "mono8" if pixels.ndim == 2 else "bgr8"
    message = Image(
        header=header, height=height, width=width, encoding=encoding, step=pixels.size // height
    )
    message.data.frombytes(np.ascontiguousarray(pixels).data.cast("B"))
    return message


def point_message(point: list[float]) -> Point:
    """A point from Python floats. A NumPy float would arrive as garbage."""
    return Point(x=point[0], y=point[1], z=point[2])


def quaternion_message(pose: HeadPose) -> Quaternion:
    """A head's rotation."""
    x, y, z, w = pose.quaternion.tolist()
    return Quaternion(x=x, y=y, z=z, w=w)


def pose_message(pose: HeadPose) -> Pose:
    """A head's pose."""
    position = point_message(pose.position.tolist())
    return Pose(position=position, orientation=quaternion_message(pose))
