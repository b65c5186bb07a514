"""What training minimises: which cells answer for which person, and how wrong they are."""

# PyTorch's decorators are Any where it is not installed.
# mypy: allow-untyped-decorators

import torch
from torch import Tensor
from torch.nn import functional

from sceneshift_design.training.shapes import STRIDES

CELLS_PER_PERSON = 10
SCORE_WEIGHT = 0.45
MISS_COST = 2.0  # against a false box; it doubles the odds, and keeps half-hidden people above the usual floor
BOX_WEIGHT = 4.0
LONGEST_LOG_DISTANCE = 4.0


def cell_grid(width: int, height: int) -> Tensor:
    """(cells, 3): the centre and the stride of each cell, in the network's order."""
    return torch.tensor(
        [
            ((column + 0.5) * stride, (row + 0.5) * stride, stride)
            for stride in STRIDES
            for row in range(height // stride)
            for column in range(width // stride)
        ]
    )


def overlap(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of corner boxes that broadcast against each other."""
    (left, top, right, bottom), (left2, top2, right2, bottom2) = first.unbind(-1), second.unbind(-1)
    shared_width = (right.minimum(right2) - left.maximum(left2)).clamp(min=0)
    shared = shared_width * (bottom.minimum(bottom2) - top.maximum(top2)).clamp(min=0)
    union = (right - left) * (bottom - top) + (right2 - left2) * (bottom2 - top2) - shared + 1e-6
    hull = (right.maximum(right2) - left.minimum(left2)) * (bottom.maximum(bottom2) - top.minimum(top2)) + 1e-6
    return shared / union, shared / union - (hull - union) / hull


@torch.no_grad()
def assign(scores: Tensor, boxes: Tensor, people: Tensor, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Task-aligned assignment (Feng et al. 2021) in one picture: chosen cells, their people, their target scores."""
    whole, seen = people[:, None, 0:4], people[:, None, 4:8]
    # A person thinner than a cell still gets the nearest column of cells.
    reach = ((seen[..., 2:] - seen[..., :2]) / 2).clamp(min=STRIDES[0] / 2 + 0.01)
    inside = ((cells[:, :2] - (seen[..., :2] + seen[..., 2:]) / 2).abs() < reach).all(-1)
    iou = overlap(whole, boxes)[0]
    fit = (scores.sqrt() * iou.square().square() + 1e-12) * inside
    chosen = (fit >= fit.topk(CELLS_PER_PERSON).values[:, -1:]) & inside
    fit, iou = fit * chosen, (iou + 1e-6) * chosen
    quality = fit / (fit.amax(1, keepdim=True) + 1e-12) * iou.amax(1, keepdim=True)
    taken = chosen.any(0).nonzero()[:, 0]
    owners = iou[:, taken].argmax(0)
    return taken, people[owners], quality[owners, taken]


def detection_loss(outputs: Tensor, truth: list[Tensor], cells: Tensor) -> tuple[Tensor, Tensor]:
    """Cross-entropy on the scores and weighted generalised-IoU loss on the boxes.

    `outputs` is the network's (batch, cells, 5); `truth` holds each picture's `Mosaic.people`.
    """
    logits = outputs[..., 0]
    reach = outputs[..., 1:].clamp(max=LONGEST_LOG_DISTANCE).exp() * cells[:, 2:]
    boxes = torch.cat([cells[:, :2] - reach[..., :2], cells[:, :2] + reach[..., 2:]], -1)
    scores, targets = logits.sigmoid(), torch.zeros_like(logits)
    wanted = outputs.new_zeros((*logits.shape, 10))
    ignored = torch.zeros_like(logits, dtype=torch.bool)
    for picture, rows in enumerate(truth):
        people, unsure = rows[rows[:, 8] > 0], rows[rows[:, 8] == 0, None]
        ignored[picture] = ((cells[:, :2] > unsure[..., 4:6]) & (cells[:, :2] < unsure[..., 6:8])).all(-1).any(0)
        if len(people):
            taken, owners, quality = assign(scores[picture], boxes[picture], people, cells)
            wanted[picture, taken], targets[picture, taken] = owners, quality * owners[:, 9]
    total, positive = targets.sum().clamp(min=1), targets > 0
    # A focal loss would leave clutter with middling scores, and those keep a tracker's dead tracks alive.
    miss_cost = logits.new_tensor(MISS_COST)
    score_loss = functional.binary_cross_entropy_with_logits(
        logits, targets, (positive | ~ignored).float(), reduction="sum", pos_weight=miss_cost
    )
    box_loss = (1 - overlap(boxes[positive], wanted[positive][:, :4])[1]) * targets[positive] * wanted[positive][:, 8]
    return SCORE_WEIGHT * score_loss / total, BOX_WEIGHT * box_loss.sum() / total
