"""What the landmark networks minimise."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from face_landmarks_ros.core.geometry import markup
from face_landmarks_ros.training.networks.landmark_batches import POSE_TERMS, Batch
from face_landmarks_ros.training.networks.landmark_net import LandmarkNet
from face_landmarks_ros.training.networks.layers import precision

# Corners and tips have a place of their own. The other points can slide along their contour.
_ANCHORS = (17, 21, 22, 26, 30, 31, 33, 35, 36, 39, 42, 45, 48, 51, 54, 57, 60, 64)
_FORGIVEN_ALONG_CONTOUR = 0.6
# What is not a face is taught as a face with errors of this size, in ROI coordinates.
_NON_FACE_ERROR = 0.4
_UPPER, _LOWER = [37, 38, 43, 44, 62], [41, 40, 47, 46, 66]
_BIAS_UNIT = 0.03
_BIAS_RATE = 0.04  # while the offsets learn alone


class LandmarkLoss(nn.Module):
    """Distances after each stage, the likelihood of the local errors, and the judge's errors.

    Annotators have biases, and a mirror reverses those that favour one side. So every style of
    label but the first is first moved by a learned offset, and the networks imitate that one alone.
    """

    neighbours: Tensor
    importance: Tensor
    quarter_turn: Tensor
    gaps: Tensor

    def __init__(self, net: LandmarkNet, labellers: int, *, bfloat16: bool) -> None:
        super().__init__()
        self.net = net
        self._bfloat16 = bfloat16
        self.biases = nn.Parameter(torch.zeros((2 * labellers - 1) * POSE_TERMS, markup.POINTS * 2))
        points = torch.arange(markup.POINTS)
        neighbours = torch.stack([points, points])
        for contour in markup.OPEN_CONTOURS:
            neighbours[0, contour][1:] -= 1
            neighbours[1, contour][:-1] += 1
        for contour in markup.CLOSED_CONTOURS:
            neighbours[:, contour] = torch.stack([points[contour].roll(by) for by in (1, -1)])
        neighbours[:, _ANCHORS] = 0
        importance = torch.ones(markup.POINTS)
        importance[markup.RIGHT_EYE] = importance[markup.LEFT_EYE] = 1.5
        self.register_buffer("neighbours", neighbours, persistent=False)
        self.register_buffer("importance", importance, persistent=False)
        self.register_buffer("quarter_turn", torch.tensor([-1.0, 1]), persistent=False)
        self.register_buffer("gaps", torch.tensor([_UPPER, _LOWER]), persistent=False)

    def fit_biases(self, next_batch: Callable[[], Batch], steps: int) -> None:
        """Learn the offsets alone, or a trained network would move towards the other styles.

        One more takes up what all styles share, which the network is to learn afterwards.
        """
        self.cpu().eval()
        offsets = torch.zeros(1 + len(self.biases), 2 * markup.POINTS, requires_grad=True)
        optimiser = torch.optim.Adam([offsets])
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = _BIAS_RATE * (1 - step / steps)
            batch = next_batch()
            batch = batch._replace(biases=functional.pad(batch.biases, (1, 0), value=1))
            torch.func.functional_call(self, {"biases": offsets}, (batch,)).backward(
                inputs=[offsets]
            )
            optimiser.step()
            optimiser.zero_grad()
        self.biases.data[:] = offsets.detach()[1:]

    def forward(self, batch: Batch) -> Tensor:
        with precision(batch.crops.device, bfloat16=self._bfloat16):
            maps = self.net.features(batch.crops)
        maps = [each.float() for each in maps]
        offsets = _BIAS_UNIT * batch.biases @ self.biases[: batch.biases.shape[1]]
        across, down = torch.split(offsets.reshape(batch.shapes.shape), 1, -1)
        truth = batch.shapes - across * batch.axes - down * batch.axes.flip(-1) * self.quarter_turn
        before, after = batch.shapes[:, self.neighbours].unbind(1)
        tangents = functional.normalize(after - before, dim=-1)

        def distance(shapes: Tensor) -> Tensor:
            error = shapes - truth
            along = (error * tangents).sum(-1).square()
            length = (error.square().sum(-1) - _FORGIVEN_ALONG_CONTOUR * along + 1e-5).sqrt()
            # The logarithm keeps hopeless points from crowding out the rest.
            return 2.5 * ((length / 0.1).log1p() * batch.weights * self.importance).mean()

        fits, loss = [batch.starts], batch.starts.new_zeros(())
        for stage, features, share in zip(self.net.stages, maps, (0.4, 0.6, 1.0), strict=True):
            fits.append(stage(features, fits[-1].detach()))
            loss = loss + share * distance(fits[-1])

        # The ranking also meets unfinished fits, so every fourth is one. The noise makes the
        # detectors look at the image, where they could otherwise trust the cascade.
        unfinished = (torch.arange(len(truth), device=truth.device) % 4 == 0)[:, None, None]
        centres = torch.where(unfinished, fits[-2], fits[-1]).detach() + batch.noise
        measured, factors, appearance, visible = self.net.local(maps[-1], centres)
        loss = loss + 1.5 * distance(measured)
        # The gaps between lids and between lips are small, but they are what expression is read by.
        for error in (fits[-1] - truth, measured - truth):
            upper, lower = (error.index_select(1, points) for points in self.gaps)
            gaps = (upper - lower).square().sum(-1).add(1e-5).sqrt()
            loss = loss + 3 * (gaps * batch.weights[:, self.gaps[0]]).mean()

        non_face = 1 - batch.is_face[:, None]
        known = batch.weights + 0.3 * non_face
        x, y = (measured - truth).detach().unbind(-1)
        first, shear, second = factors.unbind(-1)
        squared = (first * x + shear * y).square() + (second * y).square()
        lost = _NON_FACE_ERROR**2 * factors.square().sum(-1)
        laplace = (torch.lerp(squared, lost, non_face) + 1e-4).sqrt() * 3**0.5
        loss = loss + 0.25 * ((laplace - (first * second).log()) * known).mean()

        face_logit, log_error = self.net.judge(appearance).unbind(-1)
        error = torch.where(batch.is_face > 0, torch.hypot(x, y).mean(1), _NON_FACE_ERROR)
        judged = ((log_error - (error / 0.05).log()).abs() * known.mean(1)).mean()
        told = functional.binary_cross_entropy_with_logits(face_logit, batch.is_face)
        seen = functional.binary_cross_entropy_with_logits(visible, batch.visible, batch.flagged)
        total: Tensor = loss + 0.1 * judged + 0.4 * told + 1.2 * seen
        return total
