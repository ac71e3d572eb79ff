"""Video files for the tests."""

from fractions import Fraction

import av
import numpy as np

SIZE = (96, 64)


def numbered(count):
    """Noisy frames, whose upper halves show their numbers in binary."""
    frames = np.random.default_rng(0).integers(0, 256, (count, *SIZE[::-1], 3), np.uint8)
    bits = np.arange(count)[:, None] >> np.arange(SIZE[0]) // 16 & 1
    frames[:, : SIZE[1] // 2] = 255 * bits[:, None, :, None]
    return list(frames)


def numbers_of(frames):
    return [(frame[8, 8::16, 1] > 127) @ (1 << np.arange(6)) for frame in frames]


def encode(path, frames, rate, codec="libx264", pixels="yuv420p", ticks=None, sound=0, aspect=1):
    """Write a video with B-frames, and ``sound`` seconds of silence, as other programs do."""
    muxing = {".mp4": {"movflags": "faststart"}, ".mkv": {"cluster_time_limit": "300"}}
    with av.open(str(path), "w", options=muxing.get(path.suffix, {})) as container:
        codec = "wmv2" if path.suffix == ".wmv" else codec
        x264 = {"crf": "12", "x264-params": "bframes=2:b-adapt=0:keyint=10:scenecut=0"}
        options = x264 if codec == "libx264" else {"qmax": "4", "qmin": "2", "b": "2M", "g": "10"}
        video = container.add_stream(codec, rate, options=options)
        context = video.codec_context
        context.height, context.width = frames[0].shape[:2]
        context.pix_fmt, context.sample_aspect_ratio = pixels, Fraction(aspect)
        audio = container.add_stream("aac", 8000) if sound else None
        for tick, image in zip(ticks or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(image, format="bgr24")
            frame.pts, frame.time_base = tick, Fraction(1, rate)
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        if audio:
            silence = np.zeros((1, 8000 * sound), np.float32)
            frame = av.AudioFrame.from_ndarray(silence, format="fltp", layout="mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux(audio.encode(frame) + audio.encode(None))
    return path
