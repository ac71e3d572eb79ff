"""The tracker on public test data, with default settings. Run with -s to see the figures."""

import itertools

import cv2
import numpy as np
import pytest
from scenes import samples, scene, shape_of, sprite_of

from face_landmarks_ros import Landmarker, Tracker
from face_landmarks_ros.core.arrays import as_xy
from face_landmarks_ros.core.geometry import markup, regions
from face_landmarks_ros.core.geometry.pixels import crop, to_crop_pixels
from face_landmarks_ros.evaluation import metrics
from face_landmarks_ros.evaluation.accuracy import matching_face
from face_landmarks_ros.media.video import Video
from face_landmarks_ros.training.data.warps import close_eye, deformed, morphed

SIZE = (480, 320)
MIDDLE = 240 + 160j


@pytest.fixture(scope="module")
def photos(data):
    return samples(data / "300w/helen/testset")[::11]


def follow(tracker, frames, truths):
    """The face on the truth, or None, in each frame of a new stream."""
    tracker.reset()
    results = (tracker.update(frame, number / 30) for number, frame in enumerate(frames))
    return [matching_face(faces, truth) for faces, truth in zip(results, truths, strict=False)]


def placed(photo, centre, size=160):
    return sprite_of(photo).place(photo.truth, centre, size)


def acting(photo, size, rng):
    """A second of noisy frames and their labels, in which a face sways, bends and blinks."""
    side, roi = 2 * size, sprite_of(photo).roi * [1, 2 / regions.MARGIN]
    first = crop(photo.image, roi, side), regions.to_roi(photo.truth, roi)
    pictures, shapes = map(np.array, zip(first, deformed(*first, rng), strict=True))
    for number, phase in enumerate(np.linspace(0, 2 * np.pi, 30) + rng.uniform(0, 7)):
        picture, shape = morphed(pictures, shapes, number / 30)
        shape = to_crop_pixels(shape, side)
        for eye in markup.EYES:
            close_eye(picture, shape[eye], max(0, 1 - abs(number - 20) / 3))
        view = size * np.array([1 + 1j + 0.1 * np.exp(1j * phase), 1 + 0.1j * np.sin(phase)])
        frame = crop(picture, view, side) + rng.normal(0, 3, picture.shape)
        truth = to_crop_pixels(regions.to_roi(shape, view), side)
        yield frame.clip(0, 255).astype(np.uint8), truth


@pytest.mark.parametrize("large_crop", ["never", "always"])
def test_a_photo_held_still_does_not_drift(photos, large_crop):
    landmarker, tracker = Landmarker(large_crop=large_crop), Tracker(large_crop=large_crop)
    errors = []
    for image, truth, *_ in photos:
        last = follow(tracker, [image] * 100, [truth] * 100)[-1]
        single = matching_face(landmarker.detect(image), truth)
        errors.append([metrics.nme(shape_of(face), truth) for face in (last, single)])
    tracked, detected = np.mean(errors, 0)
    print(f"error after 100 frames over detect's: {tracked / detected:.3f}")
    assert tracked == pytest.approx(detected, rel=0.03)


def test_jitter(photos):
    noises = np.random.default_rng(0).normal(0, 4, (30, *SIZE[::-1], 1))
    tracker, jitters = Tracker(), []
    for photo in photos:
        still = scene((sprite_of(photo), MIDDLE, 160), size=SIZE)
        frames = np.rint(still + noises).clip(0, 255).astype(np.uint8)
        faces = follow(tracker, frames, [placed(photo, MIDDLE)] * 30)
        shapes = np.array([shape_of(face) for face in faces if face])
        jitters.append(
            100 * np.abs(np.diff(shapes, axis=0)).mean() / markup.eye_distance(shapes[0])
        )
    print(f"jitter: {np.mean(jitters):.3f}")
    assert np.mean(jitters) <= 0.06


@pytest.mark.parametrize("widths_a_second", [0.05, 0.25, 1.0])
def test_smoothing_adds_little_error_to_a_moving_face(photos, widths_a_second):
    centres = 170 + 160j + 160 * widths_a_second * np.arange(24) / 30
    trackers, errors = (Tracker(), Tracker(smoothing=0)), ([], [])
    for photo in photos:
        frames = [scene((sprite_of(photo), centre, 160), size=SIZE) for centre in centres]
        truths = [placed(photo, centre) for centre in centres]
        for tracker, own in zip(trackers, errors, strict=True):
            pairs = zip(follow(tracker, frames, truths), truths, strict=True)
            own += [metrics.nme(shape_of(face), truth) for face, truth in pairs if face]
    print(f"error with smoothing over without: {np.mean(errors[0]) / np.mean(errors[1]):.3f}")
    assert np.mean(errors[0]) <= 1.1 * np.mean(errors[1])


@pytest.fixture(scope="module")
def one_face(data):
    """Its frames, and the shapes that are tracked in them with and without refinement."""
    frames = list(Video(data / "videos/one_face.wmv"))
    return frames, [tracked_shapes(Tracker(refine=each), frames)[0] for each in (True, False)]


def tracked_shapes(tracker, frames):
    results = [tracker.update(frame, number / 15) for number, frame in enumerate(frames)]
    shapes = [shape_of(faces[0]) if faces else np.full(68, np.nan) for faces in results]
    return np.array(shapes), {face.id for faces in results for face in faces}


def patched(frames, shapes, part, level):
    """Frames in whose odd seconds a square half as wide as the face covers a part; and what."""
    for number, (frame, shape) in enumerate(zip(frames, shapes, strict=True)):
        side = round(np.ptp(shape.real) / 2) * (number // 15 % 2)
        left, top = (as_xy(shape[part].mean(keepdims=True))[0] - side / 2).astype(int)
        frame, inside = frame.copy(), as_xy(shape) - (left, top)
        frame[top : top + side, left : left + side] = level
        yield frame, ((inside >= 0) & (inside < side)).all(1)


def test_a_patch_costs_no_id_and_the_points_under_it_are_remembered(one_face):
    (frames, clear), errors = one_face, []
    for part, level in itertools.product((markup.LIPS, markup.RIGHT_EYE), (40, 128)):
        spoiled, covered = zip(*patched(frames, clear[1], part, level), strict=True)
        for refine, truth in zip((True, False), clear, strict=True):
            shapes, ids = tracked_shapes(Tracker(refine=refine), spoiled)
            assert ids == {0}
            assert np.isfinite(shapes).mean() > 0.95
            errors.append(np.nanmean(np.abs(shapes - truth)[np.array(covered)]))
    ours, plain = np.reshape(errors, (-1, 2)).T
    print(f"covered points' error over that without refine: {ours.sum() / plain.sum():.2f}")
    assert ours.sum() <= 0.7 * plain.sum()


@pytest.mark.parametrize(("step", "pan"), [(6, 0), (15, 0), (30, 0), (1, 107)])
def test_three_people_keep_their_ids_at_low_rates_and_through_a_pan(data, step, pan):
    """107 pixels are 11 degrees. The camera swings by them in 0.13 s, and back 2 s later."""
    tracker, ids = Tracker(), set()
    for number, frame in itertools.islice(
        enumerate(Video(data / "videos/three_faces.avi")), 0, None, step
    ):
        shift = pan * np.interp(number % 120, [56, 60, 116, 120], [0, 1, 1, 0])
        wide = cv2.warpAffine(frame, np.array([[1, 0, shift], [0, 1, 0]]), (640 + pan, 480))
        ids |= {face.id for face in tracker.update(wide, number / 30)}
    assert ids == {0, 1, 2}


@pytest.mark.parametrize("size", [60, 160])
def test_optical_flow_adds_no_error_to_faces_that_move_and_change(photos, size):
    rng = np.random.default_rng(0)
    clips = [list(zip(*acting(photo, size, rng), strict=True)) for photo in photos]
    truths = [truth for _, each in clips for truth in each]
    default, always = (
        [face for clip in clips for face in follow(tracker, *clip)]
        for tracker in (Tracker(), Tracker(fit_interval=0))
    )
    assert sum(map(bool, default)) >= sum(map(bool, always)) > 0.95 * len(truths)
    rows = [row for row in zip(default, always, truths, strict=True) if row[0] and row[1]]
    errors = [[metrics.nme(shape_of(face), truth) for face in pair] for *pair, truth in rows]
    ratio = np.divide(*np.mean(errors, 0))
    carried = [not face.candidates[0].stages for face, *_ in rows]
    print(f"error with flow over without: {ratio:.3f}, with {np.mean(carried):.0%} carried")
    assert np.mean(carried) > 0.25
    assert ratio <= 1.01


def test_ids_survive_a_crossing(photos):
    tracker = Tracker()
    for back, front in itertools.pairwise(photos):
        tracker.reset()
        ids = {0: set(), 1: set()}
        for number, x in enumerate(np.linspace(90, 390, 30)):
            people = [(back, complex(x, 160), 90), (front, complex(480 - x, 165), 100)]
            frame = scene(*((sprite_of(photo), *place) for photo, *place in people), size=SIZE)
            faces = tracker.update(frame, number / 30)
            found = [matching_face(faces, placed(*person)) for person in people]
            for person, face in enumerate(found):
                if face and (person == 1 or abs(x - 240) > 40):
                    ids[person].add(face.id)
            assert (
                sum(abs(shape_of(face).mean() - placed(*people[1]).mean()) < 20 for face in faces)
                <= 1
            )
        assert all(found)
        assert len(ids[0]) == len(ids[1]) == 1
        assert ids[0] != ids[1]


@pytest.mark.parametrize(("gap", "speed"), [(0, 0), (3, 0), (15, 0), (0, 8), (6, 8)])
def test_a_stranger_in_the_same_place_gets_a_new_id(photos, gap, speed):
    tracker = Tracker()
    for pair in itertools.pairwise(photos):
        views = [(pair[0], MIDDLE + speed * (number - 8 - gap)) for number in range(8 + gap)]
        views += [(pair[1], MIDDLE)] * 9
        frames = [scene((sprite_of(photo), centre, 160), size=SIZE) for photo, centre in views]
        frames[8 : 8 + gap] = [scene(size=SIZE)] * gap
        truths = [placed(*view) for view in views]
        faces = follow(tracker, frames, truths)
        assert faces[-1]
        assert faces[7].id not in {face.id for face in faces[8:] if face}


@pytest.mark.parametrize(
    ("name", "people"), [("one_face.wmv", 1), ("changing_light.wmv", 1), ("three_faces.avi", 3)]
)
def test_the_clips_keep_one_id_per_person_and_a_steady_pose(data, name, people):
    video, tracker = Video(data / "videos" / name), Tracker()
    results = [tracker.update(frame, number / video.rate) for number, frame in enumerate(video)]
    assert {face.id for faces in results for face in faces} == set(range(people))
    assert np.mean([len(faces) == people for faces in results]) >= 0.95
    for person in range(people):
        angles = [face.pose.angles for faces in results for face in faces if face.id == person]
        steps = np.diff(angles, axis=0)
        there_and_back = np.minimum(np.abs(steps[1:]), np.abs(steps[:-1])) * (
            steps[1:] * steps[:-1] < 0
        )
        assert there_and_back.max() < 20


def test_output_stops_within_a_fifth_of_a_second_of_a_face_leaving_a_cluttered_scene(data, photos):
    tracker = Tracker()
    for number, path in enumerate(sorted((data / "backgrounds/test").iterdir())):
        photo, centre = photos[number % len(photos)], complex(120 + 2 * number, 160)
        background = cv2.resize(cv2.imread(str(path)), SIZE)
        frame = background.copy()
        sprite_of(photo).paste(frame, centre, 60 + number)
        truths = [placed(photo, centre, 60 + number)] * 12
        faces = follow(tracker, [frame] * 5 + [background] * 7, truths)
        assert faces[-1] is None, path.name
