"""Steps 3 and 4 for new faces: the cascade from several starting poses, and the pick of one."""

from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core.alignment.cascade import Cascade, Maps, select
from face_landmarks_ros.core.alignment.ranking import Ranker, Ranks
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.face import Candidate
from face_landmarks_ros.core.geometry import regions
from face_landmarks_ros.core.geometry.pixels import Image

# All candidates run this many stages. Only each face's two best run the rest.
EARLY_STAGES = 2
FINALISTS = 2


class Winner(NamedTuple):
    """A face's best candidate, with all that were tried."""

    shape: Array  # (68,) in the image
    score: float
    candidates: tuple[Candidate, ...]


def launch(cascade: Cascade, image: Image, rois: Array, starts: Array) -> tuple[Array, Maps, Array]:
    """The ROI, maps and early shape of each of the ``starts``, face by face."""
    rolls, crop_of_start = np.unique(cascade.starts.rolls[starts], return_inverse=True)
    rolled = regions.rolled_rois(rois, rolls)
    rows = (np.arange(len(rois))[:, None] * len(rolls) + crop_of_start).ravel()
    maps = cascade.maps(cascade.crops(image, rolled))
    maps = select(maps, rows) if len(rows) > len(rolled) or len(rolls) > 1 else maps
    shapes = cascade.starts.shapes[np.tile(starts, len(rois))]
    return rolled[rows], maps, cascade.regress(maps, shapes, slice(EARLY_STAGES))


def search(
    cascade: Cascade, ranker: Ranker, image: Image, rois: Array, starts: Array
) -> list[Winner]:
    """Find the best candidate in each ROI, of those from the starts with the given indices."""
    faces, count, reference = len(rois), len(starts), cascade.starts.reference
    rois, maps, shapes = launch(cascade, image, rois, starts)
    finalists = np.arange(faces * count).reshape(faces, count)
    appearance, shape, score = np.zeros((3, faces * count))
    if count > FINALISTS:
        appearance, _, shape, score = ranker.rank(cascade.measure(maps, shapes), reference)
        order = ranker.total(appearance, shape).reshape(faces, count).argsort(1)
        finalists = order[:, :FINALISTS] + finalists[:, :1]
        maps = select(maps, finalists.ravel())

    rows = finalists.ravel()
    shapes[rows] = cascade.regress(maps, shapes[rows], slice(EARLY_STAGES, None))
    late = ranker.rank(cascade.measure(maps, shapes[rows]), reference)
    late = Ranks(*(each.reshape(faces, -1) for each in late))
    appearance[finalists] = ranker.deciding_appearance(late)
    shape[finalists], score[finalists] = late.shape, late.score
    total = ranker.total(appearance, shape)
    best = finalists[np.arange(faces), total[finalists].argmin(1)]

    shapes = regions.to_image(shapes, rois)
    stages = np.full(len(shapes), min(EARLY_STAGES, len(cascade.stages)))
    stages[rows] = len(cascade.stages)
    columns = (starts.tolist() * faces, as_xy(shapes), appearance.tolist(), shape.tolist())
    chosen = np.arange(len(shapes)) == best.repeat(count)
    candidates = list(map(Candidate, *columns, total.tolist(), stages.tolist(), chosen.tolist()))
    return [
        Winner(shapes[row], float(score[row]), tuple(candidates[face * count :][:count]))
        for face, row in enumerate(best)
    ]
