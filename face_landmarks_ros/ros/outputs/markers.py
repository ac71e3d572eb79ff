"""Faces as RViz markers."""

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.media.drawing import confidence_colours, gaze_colour
from face_landmarks_ros.ros.messages import point_message

_GAZE_METRES = 0.2
_INDICES = range(markup.POINTS)
_LINE_ENDS = [
    end
    for contour in (*markup.OPEN_CONTOURS, *markup.CLOSED_CONTOURS)
    for points in [list(_INDICES[contour])]
    for line in zip(points, points[1:] + points[: contour in markup.CLOSED_CONTOURS], strict=False)
    for end in line
]


def face_markers(header: Header, faces: list[Face]) -> MarkerArray:
    """Each face's contours, coloured by confidence, its id and its gaze, in place of all before."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for face in faces:
        if face.pose is None:
            continue
        points = [point_message(point) for point in face.pose.points.tolist()]
        colours = [
            ColorRGBA(r=red, g=green, b=blue, a=1.0)
            for blue, green, red in (confidence_colours(face.confidence) / 255).tolist()
        ]
        above = face.pose.position + 0.1 * face.pose.rotation[:, 2]
        shared = {
            "header": header,
            "id": face.id,
            "color": ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
            "lifetime": Duration(sec=1),  # in case the camera stops
        }
        markers += [
            Marker(
                ns="contours",
                type=Marker.LINE_LIST,
                scale=Vector3(x=0.002),
                points=[points[end] for end in _LINE_ENDS],
                colors=[colours[end] for end in _LINE_ENDS],
                **shared,
            ),
            Marker(
                ns="ids",
                type=Marker.TEXT_VIEW_FACING,
                scale=Vector3(z=0.03),
                pose=Pose(position=point_message(above.tolist())),
                text=f"#{face.id}",
                **shared,
            ),
        ]
        if face.gaze is not None:
            ends = face.pose.position, face.pose.position + _GAZE_METRES * face.gaze
            blue, green, red = (each / 255 for each in gaze_colour(face))
            markers.append(
                Marker(
                    ns="gaze",
                    type=Marker.ARROW,
                    scale=Vector3(x=0.005, y=0.012),  # the shaft's and the head's width
                    points=[point_message(end.tolist()) for end in ends],
                    **shared | {"color": ColorRGBA(r=red, g=green, b=blue, a=1.0)},
                )
            )
    return MarkerArray(markers=markers)
