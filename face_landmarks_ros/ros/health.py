"""What the node says of itself on ``/diagnostics``."""

import math
import time
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from face_landmarks_ros.core.face import Face
from face_landmarks_ros.ros.inputs.camera_input import LOSS_ADVICE

SILENCE = 5.0  # seconds without a frame before the node says why
_TOLERATED_LOSS = 0.1  # the share of frames
_FADE = 0.7  # of the counts behind that share, at each report; a slow camera's must add up


@dataclass
class Health:
    """Counts frames. Rate and times are means since the last report."""

    last_arrival: float = field(default_factory=time.monotonic)
    calibration: str = "none"
    complaint: str = ""  # about an input, since the last report
    _faces: list[Face] = field(default_factory=list)
    _last_result: float = -math.inf
    _interval: float = 0.0  # between the last two results
    _skipped: int = 0
    _lost: int = 0
    _lately_sent: float = 0.0
    _lately_lost: float = 0.0
    _timings: list[tuple[float, float]] = field(default_factory=list)  # since the last report
    _processed: int = 0
    _refused: int = 0
    _since: float = field(default_factory=time.monotonic)

    @property
    def silent_for(self) -> float:
        """Seconds since a frame last arrived."""
        return time.monotonic() - self.last_arrival

    @property
    def report_is_due(self) -> bool:
        """Whether about a second has passed since the last report."""
        return time.monotonic() - self._since > 0.9

    @property
    def result_lifetime(self) -> float:
        """Seconds for which a frame's faces count as present: one, or more for a slow camera."""
        return max(1.0, 2 * self._interval) if self._interval < SILENCE else 1.0

    def arrived(self, passed_over: int, lost: int) -> None:
        """Count a frame, those before it that were not seen, and those of them lost on the way."""
        self.last_arrival = time.monotonic()
        self._skipped += passed_over
        self._lost += lost
        self._lately_sent += 1 + passed_over
        self._lately_lost += lost

    def skipped(self) -> None:
        """Count the frame that last arrived as one over the rate cap."""
        self._skipped += 1

    def processed(self, faces: list[Face], latency: float) -> None:
        """Count the frame that last arrived, whose results left ``latency`` s after its stamp."""
        now = time.monotonic()
        self._faces, self._interval, self._last_result = faces, now - self._last_result, now
        self._processed += 1
        self._timings.append((now - self.last_arrival, latency))

    def refused(self, reason: str) -> None:
        """Count a frame that could not be used."""
        self._refused += 1
        self.complaint = reason

    def report(self, name: str, *, error: str = "", warning: str = "") -> DiagnosticStatus:
        """The status now, given what else is known to be wrong."""
        now, count = time.monotonic(), len(self._timings)
        loss = self._lately_lost / max(self._lately_sent, 1)
        warnings = [warning, self.complaint]
        if count and self._lately_lost > 2 and loss > _TOLERATED_LOSS:
            warnings.append(f"{loss:.0%} of the frames are lost on the way: {LOSS_ADVICE}")
        level, message = DiagnosticStatus.OK, "processing frames" if count else "waiting for frames"
        if error:
            level, message = DiagnosticStatus.ERROR, error
        elif any(warnings):
            level, message = DiagnosticStatus.WARN, ". ".join(filter(None, warnings))
        work, latency = (1e3 * sum(t[i] for t in self._timings) / max(count, 1) for i in (0, 1))
        faces = self._faces if now - self._last_result < self.result_lifetime else []
        sources = sorted({face.pose.distance_source for face in faces if face.pose})
        values = {
            "rate_hz": f"{count / (now - self._since):.1f}",
            "processing_ms": f"{work:.2f}",
            "latency_ms": f"{latency:.2f}",
            "faces": len(faces),
            "processed_frames": self._processed,
            "skipped_frames": self._skipped,
            "lost_frames": self._lost,
            "refused_frames": self._refused,
            "calibration": self.calibration,
            "distance": ", ".join(sources) or "none",
        }
        self._since, self._timings, self.complaint = now, [], ""
        self._lately_sent *= _FADE
        self._lately_lost *= _FADE
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        return DiagnosticStatus(level=level, name=name, message=message, values=pairs)
