"""What training minimises: which cells answer for which person, and how wrong they are."""

# PyTorch's decorators are Any where it is not installed.
# mypy: allow-untyped-decorators

import torch
from torch import Tensor
from torch.nn import functional

from sceneshift_design.training.mosaics import CERTAINTY, SEEN, TRUST, WHOLE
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
    """Task-aligned assignment (Feng et al. 2021). For each picture and cell: its person, its target, and if it counts.

    A cell that answers for nobody has a target of 0. It does not count where there may or may not be somebody.
    """
    whole, seen, trusted = people[..., None, WHOLE], people[..., None, SEEN], people[..., None, TRUST] > 0
    # A person thinner than a cell still gets the nearest column of cells.
    reach = ((seen[..., 2:] - seen[..., :2]) / 2).clamp(min=STRIDES[0] / 2 + 0.01)
    inside = ((cells[:, :2] - (seen[..., :2] + seen[..., 2:]) / 2).abs() < reach).all(-1) & trusted
    iou = overlap(whole, boxes[:, None])[0]
    fit = (scores[:, None].sqrt() * iou.square().square() + 1e-12) * inside
    chosen = (fit >= fit.topk(CELLS_PER_PERSON).values[..., -1:]) & inside
    fit, iou = fit * chosen, (iou + 1e-6) * chosen
    quality = fit / (fit.amax(2, keepdim=True) + 1e-12) * iou.amax(2, keepdim=True)
    owners = iou.argmax(1)
    wanted = people.take_along_dim(owners[..., None], 1)
    targets = quality.take_along_dim(owners[:, None], 1)[:, 0] * wanted[..., CERTAINTY]
    unsure = (((cells[:, :2] > seen[..., :2]) & (cells[:, :2] < seen[..., 2:])).all(-1) & ~trusted).any(1)
    return wanted, targets, (targets > 0) | ~unsure


def detection_loss(outputs: Tensor, people: Tensor, cells: Tensor) -> Tensor:
    """Two losses: cross-entropy on the scores, and weighted generalised IoU on the boxes.

    `outputs` is the network's (batch, cells, 5). `people` holds each picture's `Mosaic.people`, filled up with rows of
    zeros. No size here depends on a value, so a GPU never waits for the processor.
    """
    logits = outputs[..., 0]
    reach = outputs[..., 1:].clamp(max=LONGEST_LOG_DISTANCE).exp() * cells[:, 2:]
    boxes = torch.cat([cells[:, :2] - reach[..., :2], cells[:, :2] + reach[..., 2:]], -1)
    wanted, targets, counted = assign(logits.sigmoid(), boxes, people, cells)
    # A focal loss would leave clutter with middling scores, and those keep a tracker's dead tracks alive.
    miss_cost = logits.new_full((), MISS_COST)  # filled on the device, since a recorded step can copy nothing to it
    score_loss = functional.binary_cross_entropy_with_logits(logits, targets, pos_weight=miss_cost, reduction="none")
    box_loss = (1 - overlap(boxes, wanted[..., WHOLE])[1]) * targets * wanted[..., TRUST]
    losses = SCORE_WEIGHT * (score_loss * counted).sum(), BOX_WEIGHT * box_loss.sum()
    return torch.stack(losses) / targets.sum().clamp(min=1)
