"""Drawing faces on a picture."""

import cv2
import numpy as np

from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.face import Face
from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.core.geometry.camera import Camera
from face_landmarks_ros.core.signals.expression import FROM_POINTS
from face_landmarks_ros.core.signals.gaze import pupil_points

_Colour = tuple[int, ...]
_SHIFT = 4  # OpenCV draws at fractions of a pixel when given points with this many binary places
_AXIS_METRES, _GAZE_METRES = 0.07, 0.08
_MOST_WEIGHTS = 4
_AXIS_COLOURS = ((60, 60, 255), (60, 220, 60), (255, 120, 40))  # x, y and z, as in RViz
_LOSER_COLOURS: tuple[_Colour, ...] = (
    (255, 80, 255),
    (255, 255, 0),
    (0, 160, 255),
    (255, 170, 170),
)
_WHITE: _Colour = (255, 255, 255)


def confidence_colours(confidence: Array) -> Array:
    """BGR colours, from red at 0 through yellow to green at 1."""
    channels = [0 * confidence, 2 * confidence, 2 - 2 * confidence]
    colours: Array = (255 * np.clip(np.stack(channels, -1), 0, 1)).astype(np.uint8)
    return colours


def gaze_colour(face: Face) -> _Colour:
    """Cyan for eye contact, orange for a look elsewhere, and grey if the eyes were not read."""
    if not face.gaze_from_eyes:
        return 160, 160, 160
    return (255, 255, 0) if (face.eye_contact or 0) > 0.5 else (0, 160, 255)


def draw_faces(
    image: Array, faces: list[Face], camera: Camera, *, candidates: bool = False
) -> Array:
    """A BGR copy with points, ids, scores, pose axes, gaze and the strongest expressions.

    Points are coloured by confidence, and hidden ones are rings. With ``candidates``, the starts
    that lost are drawn too, each with its ranking score.
    """
    canvas = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image[..., :3].copy()
    for face in faces:
        left, top, right, bottom = face.box.tolist()
        size = max(right - left, bottom - top)
        weight, font = max(1, round(size / 250)), max(0.35, size / 330)
        losers = [each for each in face.candidates if candidates and not each.chosen]
        scores = []
        for line, loser in enumerate(losers):
            colour = _LOSER_COLOURS[line % len(_LOSER_COLOURS)]
            draw_contours(canvas, loser.points, colour, weight)
            scores.append((f"start {loser.start}: {loser.ranking:.3f}", colour))
        draw_contours(canvas, face.points, (220, 220, 220), weight)
        if face.pose:
            ends = face.pose.position + _AXIS_METRES * np.r_[np.zeros((1, 3)), face.pose.rotation.T]
            origin, *tips = _fixed(camera.project(ends)).tolist()
            for tip, axis_colour in zip(tips, _AXIS_COLOURS, strict=True):
                cv2.line(canvas, origin, tip, axis_colour, weight, cv2.LINE_AA, _SHIFT)
        radius = round(max(1.0, size / 90) * 2**_SHIFT)
        colours = confidence_colours(face.confidence).tolist()
        points, hidden = _fixed(face.points).tolist(), (face.visibility < 0.5).tolist()
        for point, point_colour, ring in zip(points, colours, hidden, strict=True):
            style = (radius * 3 // 2, point_colour, 1) if ring else (radius, point_colour, -1)
            cv2.circle(canvas, point, *style, cv2.LINE_AA, _SHIFT)
        _draw_gaze(canvas, face, camera, weight)
        captions, step = _captions(face) + scores, 28 * font
        first = min(bottom + 1.5 * step, len(canvas) - (len(captions) - 0.7) * step)
        for line, (text, colour) in enumerate(captions):
            _label(canvas, text, (left, first + line * step), 0.75 * font, colour)
        _label(canvas, f"#{face.id} {face.score:.2f}", (left, top - 0.12 * size), font, _WHITE)
    return canvas


def _draw_gaze(canvas: Array, face: Face, camera: Camera, weight: int) -> None:
    """An arrow from each pupil. They are kept parallel, as perspective would splay them."""
    if face.pose and face.gaze is not None:
        pupils = pupil_points(face.pose, face.gaze)
        step = pupils.mean(0) + np.outer([0, _GAZE_METRES / 10], face.gaze)
        pixels = camera.project(np.r_[pupils, step])
        for pupil in pixels[:2]:
            start, tip = _fixed(np.array([pupil, pupil + 10 * (pixels[3] - pixels[2])])).tolist()
            cv2.arrowedLine(canvas, start, tip, gaze_colour(face), weight, cv2.LINE_AA, _SHIFT, 0.2)


def _captions(face: Face) -> list[tuple[str, _Colour]]:
    """Eye contact, and the strongest weights above 0.5. The arrows show where the eyes look."""
    if not face.expression:
        return []
    shown = [(w, name) for name, w in face.expression.items() if w > 0.5 and name in FROM_POINTS]
    lines = [f"{name} {weight:.2f}" for weight, name in sorted(shown, reverse=True)[:_MOST_WEIGHTS]]
    return [(f"eye contact {face.eye_contact:.2f}", gaze_colour(face))] + [
        (line, _WHITE) for line in lines
    ]


def _fixed(points: Array) -> Array:
    fixed: Array = np.rint(np.clip(points, -1e5, 1e5) * 2**_SHIFT).astype(np.int32)
    return fixed


def draw_contours(canvas: Array, points: Array, colour: _Colour, weight: int) -> None:
    """Join ``(68, 2)`` points along the parts of the face."""
    fixed = _fixed(points)
    for closed, contours in ((False, markup.OPEN_CONTOURS), (True, markup.CLOSED_CONTOURS)):
        lines = [fixed[contour] for contour in contours]
        cv2.polylines(canvas, lines, closed, colour, weight, cv2.LINE_AA, _SHIFT)


def _label(
    canvas: Array, text: str, place: tuple[float, float], font: float, colour: _Colour
) -> None:
    style, weight = cv2.FONT_HERSHEY_SIMPLEX, max(1, round(1.5 * font))
    (width, height), below = cv2.getTextSize(text, style, font, weight)
    x = max(0, min(int(place[0]), canvas.shape[1] - width))
    y = max(height, min(int(place[1]), canvas.shape[0] - below))
    cv2.rectangle(canvas, (x - 1, y - height - 1), (x + width + 1, y + below), (0, 0, 0), -1)
    cv2.putText(canvas, text, (x, y), style, font, colour, weight, cv2.LINE_AA)
