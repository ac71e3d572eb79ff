"""The shape deviation Theta of the multiple-pose paper: a pose-DBM and a conditional front-RBM.

The visible units are Gaussian with unit variance, and all hidden units are binary.
"""

from dataclasses import dataclass

from face_landmarks_ros.core.arrays import Array, lengths, sigmoid


@dataclass(frozen=True)
class PoseDbm:
    """Two hidden layers on a shape S. The upper one, Z2, stands for the head's pose."""

    w1: Array  # S to Z1
    b1: Array
    w2: Array  # Z1 to Z2
    b2: Array

    def pose(self, visible: Array) -> Array:
        """The expected Z2, from one pass upwards."""
        return sigmoid(sigmoid(visible.dot(self.w1) + self.b1).dot(self.w2) + self.b2)


@dataclass(frozen=True)
class FrontRbm:
    """An RBM on S whose two biases the pose units shift."""

    w3: Array  # S to H
    a: Array
    b: Array
    pose_to_a: Array
    pose_to_b: Array

    def hidden(self, visible: Array, pose: Array) -> Array:
        """P(H = 1 | S, Z2)."""
        return sigmoid(visible.dot(self.w3) + pose.dot(self.pose_to_b) + self.b)

    def visible(self, hidden: Array, pose: Array) -> Array:
        """The mean of S given H and Z2."""
        mean: Array = hidden.dot(self.w3.T) + pose.dot(self.pose_to_a) + self.a
        return mean


@dataclass(frozen=True)
class ShapePrior:
    """Scores shapes by how far they lie from their reconstruction."""

    mean: Array  # (136,)
    encode: Array  # (136, k): from a normalised shape to the visible units
    decode: Array  # (k, 136)
    dbm: PoseDbm
    rbm: FrontRbm

    def deviation(self, shapes: Array) -> Array:
        """Theta = ||S - R(S)|| for ``(n, 136)`` normalised shapes.

        R is one Gibbs step up and down, with expectations for samples so that it is repeatable.
        """
        offsets = shapes - self.mean
        visible = offsets.dot(self.encode)
        pose = self.dbm.pose(visible)
        residual = offsets - self.rbm.visible(self.rbm.hidden(visible, pose), pose).dot(self.decode)
        return lengths(residual)
