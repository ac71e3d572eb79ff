"""What is remembered of each person, and which fit belongs to whom."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from face_landmarks_ros.core.alignment.fitting import Fit
from face_landmarks_ros.core.arrays import Array
from face_landmarks_ros.core.geometry.markup import NOSE_TIP
from face_landmarks_ros.core.geometry.pixels import contrast, middle
from face_landmarks_ros.core.geometry.regions import FACE_SIZE
from face_landmarks_ros.core.tracking.reidentification import Embedder, unit
from face_landmarks_ros.core.tracking.smoothing import smoothed

# The least product of one person's signatures, in the same view and in a much changed one.
# On held-out faces, 1 in 1,000 pairs of strangers reach 0.42 and 0.3 there, and 95% of
# people still reach 0.6 in the same view after a sudden change of light or sharpness.
_ALIKE = (0.55, 0.3)
# Crops whose middles differ by less than this share of their contrast show one person.
_UNCHANGED = 0.3
_FLOW_SMOOTHING = 0.5  # the share that carried points need, as flow is steadier than fitting
_GAP = 0.25  # seconds
# A fit with a lower score that is also unlike its person is followed for only these seconds.
_SURELY_A_FACE = 0.9
_BENEFIT_OF_DOUBT = 0.15
# A fit with a lower mean confidence is partly hidden or blurred.
_CLEAR = 0.75
# In half-sides of an ROI: the speed a second from which a camera blurs a face; how far a face
# may be from its expected place; and how much further with each second unseen.
_BLURRING = 1.5
_REACH = 1.5
_REACH_PER_SECOND = 6.0


class Sighting(NamedTuple):
    """A fit, with what its texture says of who it is."""

    fit: Fit
    signature: Array
    described: Array  # the crop that the signature was made of
    clear: bool  # wholly in the image and sharp, so that an unlike signature means another person


def sighting_of(
    fit: Fit, likeness: Embedder, size: tuple[int, int], before: Sighting | None = None
) -> Sighting:
    """Describe a fit in an image of a width and height. An unchanged crop keeps its signature."""
    width, height = size
    centre, axis = fit.roi.tolist()
    room = min(centre.real, centre.imag, width - centre.real, height - centre.imag)
    clear = room > abs(axis) * FACE_SIZE / 2 and fit.confidence.sum() > _CLEAR * len(fit.confidence)
    if before and _same_picture(fit.crop, before.described):
        return Sighting(fit, before.signature, before.described, bool(clear))
    return Sighting(fit, likeness.signature(fit.crop, fit.shape_in_crop), fit.crop, bool(clear))


def _same_picture(first: Array, second: Array) -> bool:
    face = middle(first)
    return cv2.norm(face, middle(second)) < _UNCHANGED * contrast(first) * len(face)


@dataclass
class Track:
    """One person's face, in view or recently so."""

    shape: Array  # smoothed
    roi: Array
    first_seen: float
    seen: float
    fitted: float  # when the face was last fitted, and not just carried on
    vouched: float  # when a fit last showed beyond doubt that there is a face to follow
    last: Sighting
    usual_signature: Array
    id: int | None = None  # None while the track is on trial, and is not reported
    velocity: complex = 0j  # pixels a second
    visible: bool = True

    @classmethod
    def start(cls, sighting: Sighting, now: float) -> "Track":
        """A track on trial."""
        fit, signature, _, _ = sighting
        return cls(fit.shape, fit.roi, now, now, now, now, sighting, signature)

    @property
    def established(self) -> bool:
        """Whether the last frame reported this face."""
        return self.visible and self.id is not None

    def expected_roi(self, now: float) -> Array:
        """Where the face should be, had it kept its speed for up to half a second."""
        roi = self.roi.copy()
        roi[0] += self.velocity * min(now - self.seen, 0.5)
        return roi

    def update(self, sighting: Sighting, now: float, smoothing: float) -> None:
        """Take a new sighting of this person."""
        fit, signature, _, clear = sighting
        seconds = now - self.seen
        centre, axis = fit.roi.tolist()
        velocity = (centre - complex(self.roi[0])) / max(seconds, 0.01)
        self.velocity += (velocity - self.velocity) * (1 - math.exp(-seconds / 0.08))
        strength = smoothing * (_FLOW_SMOOTHING if fit.origin else 1)
        self.shape = smoothed(self.shape, fit.shape, abs(axis), seconds, strength)
        self.roi, self.seen, self.last = fit.roi, now, sighting
        self.visible = True
        if fit.origin is None:
            self.fitted = now
        if self._vouches(sighting):
            self.vouched = now
        if clear:
            weight = 1 - math.exp(-min(seconds, 0.1) / 0.5)
            self.usual_signature = unit(self.usual_signature * (1 - weight) + signature * weight)

    def is_stranded(self, sighting: Sighting, now: float) -> bool:
        """Whether the face has gone, and the fit clings to something behind that resembles one."""
        return now - self.vouched > _BENEFIT_OF_DOUBT and not self._vouches(sighting)

    def _vouches(self, sighting: Sighting) -> bool:
        alike = sighting.signature @ self.usual_signature >= _ALIKE[1]
        return bool(alike or sighting.fit.score >= _SURELY_A_FACE)

    def within_reach(self, fit: Fit, now: float) -> bool:
        """Whether this person can have got to a fit's place and size by now."""
        centre, axis = fit.roi.tolist()
        last_centre, last_axis = self.roi.tolist()
        unseen = now - self.seen
        reach = abs(last_axis) * (_REACH + _REACH_PER_SECOND * unseen) + abs(self.velocity) * unseen
        growth = abs(math.log(abs(axis / last_axis)))
        return bool(abs(centre - last_centre) <= reach and growth <= 0.5 + unseen)

    def affinity(self, sighting: Sighting, now: float) -> float:
        """Positive if the sighting can be of this person, and the higher the surer."""
        fit, signature, _, clear = sighting
        if not self.within_reach(fit, now):
            return 0.0
        expected, axis = self.expected_roi(now).tolist()
        distance = abs(complex(fit.roi[0]) - expected) / abs(axis)
        alike = float(max(signature @ self.last.signature, signature @ self.usual_signature))
        on_course = now - self.seen < _GAP and distance < 1
        # Of a blurred or hidden face the texture proves little, so the motion decides.
        blurred = abs(self.velocity) > _BLURRING * abs(axis)
        trusted = on_course and (blurred or (self.visible and not clear))
        if not trusted and alike < _ALIKE[0] and alike < self._least_likeness(fit):
            return 0.0
        alike = max(alike, _ALIKE[1])
        # A known person comes before any track on trial, which may be that person in disguise.
        return float(alike + 0.4 / (1 + distance) + (2 if self.id is not None else 0))

    def _least_likeness(self, fit: Fit) -> float:
        """Less is asked when the head has turned, or the view has become clearer or less so."""
        before = self.last.fit
        turn = abs(fit.shape_in_crop[NOSE_TIP] - before.shape_in_crop[NOSE_TIP])
        change = turn + 3 * abs(fit.confidence.mean() - before.confidence.mean())
        return float(np.interp(change, (0.15, 0.5), _ALIKE))


def assign(tracks: list[Track], sightings: list[Sighting], now: float) -> dict[int, Track]:
    """Pair sightings, by their index, with tracks: the surest pairs first, and each only once."""
    pairs = [
        (tracks[column].affinity(sightings[row], now), row, column)
        for row, column in _neighbours(tracks, sightings)
    ]
    owners: dict[int, Track] = {}
    taken = set()
    for affinity, row, column in sorted(pairs, reverse=True):
        if affinity > 0 and row not in owners and column not in taken:
            owners[row] = tracks[column]
            taken.add(column)
    return owners


def _neighbours(tracks: list[Track], sightings: list[Sighting]) -> list[tuple[int, int]]:
    """Each track with its nearest sightings, so that a crowd does not cost its size squared."""
    if len(sightings) <= 4 or not tracks:
        return [(row, column) for row in range(len(sightings)) for column in range(len(tracks))]
    places = np.array([track.roi[0] for track in tracks])
    apart = np.abs(places[:, None] - np.array([each.fit.roi[0] for each in sightings]))
    return [(row, column) for column, rows in enumerate(apart.argsort(1)[:, :4]) for row in rows]
