"""What the node says of itself on ``/diagnostics``."""

import time
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

from face_landmarks_ros.ros.inputs.camera_input import LOSS_ADVICE

SILENCE = 5.0  # seconds without a frame before the node says why


@dataclass
class Health:
    """Counts frames. Rate and times are means since the last report."""

    last_arrival: float = field(default_factory=time.monotonic)
    faces: int = 0
    calibration: str = "none"
    _skipped: int = 0
    _passed_over: int = 0  # since the last report, like the next three
    _arrived: int = 0
    _refusal: str = ""
    _timings: list[tuple[float, float]] = field(default_factory=list)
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

    def arrived(self, passed_over: int) -> None:
        """Count a frame, and those before it that the middleware dropped."""
        self.last_arrival = time.monotonic()
        self._arrived += 1
        self._passed_over += passed_over
        self._skipped += passed_over

    def skipped(self) -> None:
        """Count the frame that last arrived as one over the rate cap."""
        self._skipped += 1

    def processed(self, latency: float) -> None:
        """Count the frame that last arrived, whose results left ``latency`` s after its stamp."""
        self._processed += 1
        self._timings.append((self.silent_for, latency))

    def refused(self, reason: str) -> None:
        """Count a frame that could not be used."""
        self._refused += 1
        self._refusal = reason

    def report(self, name: str, silence: str) -> DiagnosticStatus:
        """The status now. ``silence`` says why nothing arrives, if nothing does."""
        now, count = time.monotonic(), len(self._timings)
        level, message = DiagnosticStatus.OK, "processing frames" if count else "waiting for frames"
        if silence:
            level, message = DiagnosticStatus.ERROR, silence
        elif self._refusal:
            level, message = DiagnosticStatus.WARN, f"refused a frame: {self._refusal}"
        elif self._passed_over > 2 * self._arrived and sum(t[0] for t in self._timings) < 0.3:
            # The node was idle, so these frames were not dropped in favour of newer ones.
            level, message = (
                DiagnosticStatus.WARN,
                f"most frames are lost on the way: {LOSS_ADVICE}",
            )
        work, latency = (1e3 * sum(t[i] for t in self._timings) / max(count, 1) for i in (0, 1))
        values = {
            "rate_hz": f"{count / (now - self._since):.1f}",
            "processing_ms": f"{work:.2f}",
            "latency_ms": f"{latency:.2f}",
            "faces": self.faces,
            "processed_frames": self._processed,
            "skipped_frames": self._skipped,
            "refused_frames": self._refused,
            "calibration": self.calibration,
        }
        self._since, self._timings, self._refusal = now, [], ""
        self._arrived = self._passed_over = 0
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        return DiagnosticStatus(level=level, name=name, message=message, values=pairs)
