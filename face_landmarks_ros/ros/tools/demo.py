"""Play a clip through the real nodes, and save what ``~/debug_image`` shows."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from sensor_msgs.msg import Image, PointCloud2

from face_landmarks_ros.core.errors import FaceLandmarksError
from face_landmarks_ros.evaluation.clips import demo_clip
from face_landmarks_ros.media.encodings import read_frame, seconds
from face_landmarks_ros.media.files import write_image
from face_landmarks_ros.media.video import DEFAULT_RATE, Video, VideoWriter, is_video
from face_landmarks_ros.ros.messages import read_candidates
from face_landmarks_ros.ros.tools.harness import harness


def play(source: Path, output: Path, rate: float) -> str:
    """Write ``annotated.mp4`` and ``annotated.jpg`` in ``output``, and return a summary."""
    video, still = output / "annotated.mp4", output / "annotated.jpg"
    if source.resolve() in (video.resolve(), still.resolve()):
        raise FaceLandmarksError(f"{source} would be overwritten; copy it elsewhere first")
    rate = rate or (Video(source).rate if is_video(source) else DEFAULT_RATE)
    counts: list[int] = []
    searches: list[PointCloud2] = []
    pictures: list[Image] = []

    def on_candidates(cloud: PointCloud2) -> None:
        if cloud.width and not searches:
            searches.append(cloud)

    def on_picture(picture: Image) -> None:
        writer.write(read_frame(picture, colour=True), seconds(picture.header))
        if not pictures or any(counts[-1:]):
            pictures[:] = [picture]

    with harness() as ros, VideoWriter(video, rate) as writer:
        subscribe = ros.node.create_subscription
        subscriptions = [
            subscribe(
                PointCloud2, "face_landmarks/landmarks", lambda m: counts.append(m.height), 50
            ),
            subscribe(PointCloud2, "face_landmarks/candidates", on_candidates, 50),
            subscribe(Image, "face_landmarks/debug_image", on_picture, 50),
        ]
        ros.start("landmarks_node", hri_namespace="")
        ros.wait(lambda: all(each.get_publisher_count() for each in subscriptions), "the node")
        replay = ros.start("replay_node", source=source.absolute(), rate=rate)
        ros.spin(float("inf"), lambda: replay.poll() is not None)
        ros.spin(1)
    if not pictures:
        raise FaceLandmarksError(f"{source} could not be played")
    write_image(still, read_frame(pictures[0], colour=True))
    if replay.returncode:
        raise FaceLandmarksError(f"{source} could be played only in part, which {video} shows")
    lines = [f"{len(counts)} frames, {sum(map(bool, counts))} with a face."]
    for cloud in searches:
        lines.append("The first candidates (the lowest ranking wins):")
        lines += [
            f"  face {row['face_id']} start {row['start']}: ranking {row['ranking']:.4f} "
            f"after {row['stages']} stages{', chosen' if row['chosen'] else ''}"
            for row in read_candidates(cloud)
        ]
    return "\n".join([*lines, f"Look at {video} and {still}"])


def main() -> int:
    """Run the demo."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", nargs="?", type=Path, help="a video, picture or folder")
    parser.add_argument("--output", type=Path, default=Path("demo"))
    parser.add_argument("--rate", type=float, default=0.0, help="frames a second")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        source = options.input.expanduser() if options.input else Path(scratch) / "astronaut.mp4"
        try:
            if not options.input:
                with VideoWriter(source, DEFAULT_RATE) as writer:
                    for frame in demo_clip():
                        writer.write(frame)
            print(play(source, options.output, options.rate))
        except FaceLandmarksError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
