"""A head whose five outputs sum to a place between solar wind and magnetosphere."""

import torch

from freddie_core import hookimpl
from freddie_core.contracts import Choice, Head, Option


def logits(outputs, sharpness):
    place = 2 + outputs.sum(1, keepdim=True)
    return -sharpness * (place - torch.arange(5, device=outputs.device)[:, None]).square()


@hookimpl
def register_heads():
    options = {"sharpness": Option(float, 2.0, vary=Choice([1.0, 2.0, 4.0]))}
    return [Head(name="ordinal", summary="A place along the regions", logits=logits, options=options)]
