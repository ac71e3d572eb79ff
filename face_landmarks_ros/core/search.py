"""Steps 3 and 4 for new faces: the cascade from several starting poses, and the pick of one."""

from typing import NamedTuple

import numpy as np

from face_landmarks_ros.core import geometry
from face_landmarks_ros.core.arrays import Array, as_xy
from face_landmarks_ros.core.cascade import Cascade, Maps, select
from face_landmarks_ros.core.face import Candidate
from face_landmarks_ros.core.ranking import Ranker, Ranks

# For each start, its roll in degrees and its starting shape. Starts of one roll share a crop.
STARTS = np.array([(0, 0), (-45, 0), (45, 0), (0, 1), (0, 2), (-90, 0), (90, 0)])
# All candidates run this many stages. Only each face's two best run the rest.
EARLY_STAGES = 2
FINALISTS = 2


class Winner(NamedTuple):
    """A face's best candidate, with all that were tried."""

    shape: Array  # (68,) in the image
    score: float
    candidates: tuple[Candidate, ...]


def launch(
    cascade: Cascade, image: Array, windows: Array, starts: int
) -> tuple[Array, Maps, Array]:
    """The window, maps and early shape of every start of every face, face by face."""
    rolls, crop_of_start = np.unique(STARTS[:starts, 0], return_inverse=True)
    turns = geometry.make_windows(np.ones(len(rolls)), np.exp(1j * np.radians(rolls)))
    rolled = (windows[:, None] * turns).reshape(-1, 2)
    rows = (np.arange(len(windows))[:, None] * len(rolls) + crop_of_start).ravel()
    maps = select(cascade.maps(cascade.crops(image, rolled)), rows)
    shapes = cascade.starts.shapes[np.tile(STARTS[:starts, 1], len(windows))]
    return rolled[rows], maps, cascade.regress(maps, shapes, slice(EARLY_STAGES))


def search(
    cascade: Cascade, ranker: Ranker, image: Array, windows: Array, starts: int
) -> list[Winner]:
    """Find the best of ``starts`` candidates in each window."""
    faces, reference = len(windows), cascade.starts.reference
    windows, maps, shapes = launch(cascade, image, windows, starts)
    early = ranker.rank(cascade.measure(maps, shapes), reference)
    order = ranker.total(early.appearance, early.shape).reshape(faces, starts).argsort(1)
    finalists = order[:, :FINALISTS] + starts * np.arange(faces)[:, None]

    rows = finalists.ravel()
    maps = select(maps, rows)
    shapes[rows] = cascade.regress(maps, shapes[rows], slice(EARLY_STAGES, None))
    late = ranker.rank(cascade.measure(maps, shapes[rows]), reference)
    late = Ranks(*(each.reshape(faces, -1) for each in late))
    appearance, shape, score = early.appearance, early.shape, early.score
    appearance[finalists] = ranker.deciding_appearance(late)
    shape[finalists], score[finalists] = late.shape, late.score
    total = ranker.total(appearance, shape)
    best = finalists[np.arange(faces), total[finalists].argmin(1)]

    shapes = geometry.to_image(shapes, windows)
    stages = np.full(len(shapes), min(EARLY_STAGES, len(cascade.stages)))
    stages[rows] = len(cascade.stages)
    facts = zip(appearance.tolist(), shape.tolist(), total.tolist(), stages.tolist(), strict=True)
    candidates = [
        Candidate(row % starts, as_xy(shapes[row]), *fact, chosen=bool(row == best[row // starts]))
        for row, fact in enumerate(facts)
    ]
    return [
        Winner(shapes[row], float(score[row]), tuple(candidates[face * starts :][:starts]))
        for face, row in enumerate(best)
    ]
