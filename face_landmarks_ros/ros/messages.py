"""The layouts of the node's point clouds, both ways, and other plain conversions."""

from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.errors import InputError
from face_landmarks_ros.core.face import Face, HeadPose
from face_landmarks_ros.core.geometry.markup import POINTS
from face_landmarks_ros.core.geometry.rotations import to_quaternion
from face_landmarks_ros.core.signals.reading import BLENDSHAPES


def _layout(*groups: tuple[str, str]) -> np.dtype[Any]:
    return np.dtype([(name, kind) for kind, names in groups for name in names.split()])


_FLOAT, _UINT = "<f4", "<u4"
_LANDMARK = _layout((_FLOAT, "x y z u v confidence"), (_UINT, "face_id"), (_FLOAT, "visibility"))
_EXPRESSION = _layout((_UINT, "face_id"), (_FLOAT, " ".join(BLENDSHAPES)))
_HEAD = _layout(
    (_FLOAT, "x y z qx qy qz qw gaze_x gaze_y gaze_z eye_contact"),
    (_UINT, "gaze_from_eyes face_id"),
)
_CANDIDATE = _layout(
    (_UINT, "face_id start"), (_FLOAT, "appearance shape ranking"), (_UINT, "stages chosen")
)
_DATATYPES = {_FLOAT: PointField.FLOAT32, _UINT: PointField.UINT32}
_FIELDS = {
    record: [
        PointField(name=name, offset=4 * index, datatype=_DATATYPES[record[name].str], count=1)
        for index, name in enumerate(record.names or ())
    ]
    for record in (_LANDMARK, _EXPRESSION, _HEAD, _CANDIDATE)
}


def read_landmarks(cloud: PointCloud2) -> tuple[Array, Array, Array, Array]:
    """Turn ``~/landmarks`` into arrays, with one row per face.

    They are ids ``(n,)``, pixels ``(n, 68, 2)``, metres ``(n, 68, 3)`` and confidence ``(n, 68)``.
    """
    records = _records(cloud, _LANDMARK, "~/landmarks", fields=7).reshape(-1, POINTS)
    values = records.view(_FLOAT).reshape(-1, POINTS, records.itemsize // 4)
    return records["face_id"][:, 0], values[..., 3:5], values[..., :3], values[..., 5]


def read_visibility(cloud: PointCloud2) -> Array:
    """The ``(n, 68)`` visibility in ``~/landmarks``."""
    return _records(cloud, _LANDMARK, "~/landmarks")["visibility"].reshape(-1, POINTS)


def read_expressions(cloud: PointCloud2) -> Array:
    """Turn ``~/expressions`` into a NumPy record array: ``face_id`` and each blendshape's name."""
    return _records(cloud, _EXPRESSION, "~/expressions")


def read_heads(cloud: PointCloud2) -> Array:
    """Turn ``~/heads`` into a NumPy record array with the cloud's field names."""
    return _records(cloud, _HEAD, "~/heads")


def read_candidates(cloud: PointCloud2) -> Array:
    """Turn ``~/candidates`` into a NumPy record array with the cloud's field names."""
    return _records(cloud, _CANDIDATE, "~/candidates")


def _records(
    cloud: PointCloud2, record: np.dtype[Any], topic: str, fields: int | None = None
) -> Array:
    """Only the first ``fields`` must be there, as a bag may be older than the others."""
    names = tuple(field.name for field in cloud.fields)
    known = np.dtype(record.descr[: len(names)])
    if names[:fields] != (record.names or ())[:fields] or cloud.point_step != known.itemsize:
        raise InputError(f"a cloud with the fields {', '.join(names)} is not from {topic}")
    return np.frombuffer(cloud.data, known).copy()


def landmarks_cloud(header: Header, faces: list[Face]) -> PointCloud2:
    """The ``~/landmarks`` message."""
    values = np.empty((len(faces), POINTS, _LANDMARK.itemsize // 4), _FLOAT)
    for row, face in zip(values, faces, strict=True):
        row[:, :3] = face.pose.points if face.pose else np.nan
        row[:, 3:5], row[:, 5], row[:, 7] = face.points, face.confidence, face.visibility
        row.view(_UINT)[:, 6] = face.id
    dense = all(face.pose for face in faces)
    return _cloud(header, values.view(_LANDMARK)[..., 0], dense=dense)


def expressions_cloud(header: Header, faces: list[Face]) -> PointCloud2:
    """The ``~/expressions`` message."""
    rows = [(face.id, *face.expression.values()) for face in faces if face.expression]
    return _cloud(header, np.array(rows, _EXPRESSION)[None], dense=False)


def heads_cloud(header: Header, faces: list[Face]) -> PointCloud2:
    """The ``~/heads`` message."""
    rows = [
        (
            *face.pose.position,
            *face.pose.quaternion,
            *([np.nan] * 4 if face.gaze is None else [*face.gaze, face.eye_contact]),
            bool(face.gaze_from_eyes),
            face.id,
        )
        for face in faces
        if face.pose
    ]
    return _cloud(header, np.array(rows, _HEAD)[None], dense=False)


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


def quaternion_message(rotation: Array) -> Quaternion:
    """A rotation matrix as a quaternion."""
    x, y, z, w = to_quaternion(rotation).tolist()
    return Quaternion(x=x, y=y, z=z, w=w)


def pose_message(pose: HeadPose) -> Pose:
    """A head's pose."""
    position = point_message(pose.position.tolist())
    return Pose(position=position, orientation=quaternion_message(pose.rotation))
