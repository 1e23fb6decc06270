"""The architectures, a file each."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from freddie_core import hookimpl

if TYPE_CHECKING:
    from freddie_core.contracts import Architecture


@hookimpl
def register_architectures() -> Iterable[Architecture]:
    from freddie_networks import cann, cnn, crnn, densenet, fcnn, inception, mlp, resnet, rnn, tcn, transformer, unet

    thesis = [mlp.MLP, cnn.CNN, fcnn.FCNN, rnn.RNN, crnn.CRNN, cann.CANN]
    newer = [resnet.RESNET, tcn.TCN, inception.INCEPTION, densenet.DENSENET, transformer.TRANSFORMER]
    return [*thesis, *newer, unet.UNET]
