"""Send the real node many frames, good and bad, and check that it neither dies nor grows."""

import argparse
import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from face_landmarks_ros.core.errors import FaceLandmarksError
from face_landmarks_ros.evaluation import clips
from face_landmarks_ros.evaluation.timing import resident_megabytes
from face_landmarks_ros.ros.messages import image_message, read_landmarks
from face_landmarks_ros.ros.tools.harness import Harness, harness

MAX_GROWTH = 5.0  # megabytes
# Every kind of frame has come by after this many, and the publisher then restarts.
_ROUND = 600
_SIZES = ((320, 240), (400, 300))
_DAMAGE = ({"encoding": "32FC1"}, {"width": 0}, {"height": 5000}, {"width": 60000, "height": 60000})


@dataclass(frozen=True)
class Outcome:
    """What a soak came to."""

    counts: Counter[str]
    growth: float  # megabytes since the warm-up
    megabytes: float

    @property
    def passed(self) -> bool:
        """Whether faces came and went, nearly every good frame was answered, and memory held."""
        answered = self.counts["answered"] >= 0.98 * self.counts["good"]
        return answered and self.counts["ids"] > 2 and self.growth < MAX_GROWTH


def _frames(count: int) -> Iterator[tuple[Image, bool]]:
    """Frames, and whether each is sound. Two faces cross, each away for some of the time."""
    sprite = clips.astronaut()
    for number in range(count):
        frame = clips.blank(_SIZES[number // (_ROUND // 2) % 2])
        for period, height, size in ((150, 70, 60), (200, 160, 75)):
            if (phase := number % period / period) < 0.7:
                centre = complex(160 + 110 * math.cos(9 * phase), height)
                sprite.paste(frame, centre, size, 25 * math.sin(20 * phase))
        # The stamps start again now and then, as those of a looped recording do.
        stamp = Time(seconds=1 + number % (7 * _ROUND + 50) / 30).to_msg()
        pixels = frame if number % 3 else np.ascontiguousarray(frame[..., 1])
        message = image_message(Header(stamp=stamp, frame_id="camera"), pixels)
        damage = _DAMAGE[number // 53 % len(_DAMAGE)] if number % 53 == 52 else {}
        for name, value in damage.items():
            setattr(message, name, value)
        yield message, not damage


def soak(ros: Harness, frames: int) -> Outcome:
    """Send each frame once the last is answered. Half of a short run is its warm-up."""
    node = ros.start("landmarks_node", hri_namespace=f"{ros.namespace}/faces")
    counts: Counter[str] = Counter()

    def on_landmarks(cloud: PointCloud2) -> None:
        counts["answered"] += 1
        counts["ids"] = max(counts["ids"], *(read_landmarks(cloud)[0] + 1).tolist(), 0)

    answers = ros.node.create_subscription(
        PointCloud2, "face_landmarks/landmarks", on_landmarks, 10
    )
    others = {"debug_image": Image, "candidates": PointCloud2, "markers": MarkerArray}
    for topic, kind in others.items():
        ros.node.create_subscription(kind, f"face_landmarks/{topic}", lambda _: None, 1, raw=True)
    ros.wait(answers.get_publisher_count, "the node")
    warm_up, baseline, camera = min(frames // 2, 5 * _ROUND), 0.0, None
    for number, (message, sound) in enumerate(_frames(frames)):
        if camera is None or number % _ROUND == 0:
            if camera:
                ros.node.destroy_publisher(camera)
            ways = (ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT)
            qos = QoSProfile(depth=1, reliability=ways[counts["restarts"] % 2])
            camera = ros.node.create_publisher(Image, "image", qos)
            counts["restarts"] += 1
            ros.wait(camera.get_subscription_count, "the node to subscribe")
            ros.spin(0.3)
        before = counts["answered"]
        camera.publish(message)
        counts["good" if sound else "bad"] += 1
        ros.spin(0.5 if sound else 0.003, lambda: counts["answered"] > before)  # noqa: B023
        if node.poll() is not None:
            raise FaceLandmarksError(f"the node died at frame {number}")
        if number == warm_up:
            baseline = resident_megabytes(node.pid)
    return Outcome(counts, resident_megabytes(node.pid) - baseline, resident_megabytes(node.pid))


def main() -> int:
    """Run the soak."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000)
    frames = parser.parse_args().frames
    with harness() as ros:
        outcome = soak(ros, frames)
    print(", ".join(f"{name}: {count}" for name, count in outcome.counts.items()))
    print(f"memory: {outcome.megabytes:.1f} MB, of which {outcome.growth:.1f} since the warm-up")
    print("passed" if outcome.passed else "FAILED")
    return 0 if outcome.passed else 1


if __name__ == "__main__":
    sys.exit(main())
