"""A loss that costs more the farther off a guess is, since the regions lie in a row."""

from torch.nn import functional

from freddie_core import hookimpl
from freddie_core.contracts import Loss, Option, Range


def transport(logits, targets, transport_weight):
    surplus = logits.softmax(1) - functional.one_hot(targets, 5).movedim(2, 1)
    moved = surplus.cumsum(1).square().sum(1)
    return functional.cross_entropy(logits, targets, reduction="none") + transport_weight * moved


@hookimpl
def register_losses():
    options = {"transport_weight": Option(float, 1.0, vary=Range(0.1, 10, log=True))}
    return [Loss(name="transport", summary="Far regions cost more", compute=transport, options=options)]
