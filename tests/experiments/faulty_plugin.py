"""Tiny architectures that misbehave at a chosen training step. They leave marks in the folder $FAULTS."""

import os
import time
from pathlib import Path

import torch
from torch import nn

from freddie_core import hookimpl
from freddie_core.contracts import Architecture, Framing, Range

FAULTY_STEP = 15


def _mark(name):
    return Path(os.environ["FAULTS"], name)


def _die_once(outputs):
    if not _mark("died").exists():
        _mark("died").touch()
        os.kill(os.getpid(), 9)
    return outputs


def _wait_at_gate(outputs):
    """The gate file holds how many trainings may still pass. Without one, all may."""
    if not _mark("gate").exists():
        return outputs
    while (passes := int(_mark("gate").read_text() or 0)) == 0:
        _mark("waiting").touch()
        time.sleep(0.1)
    _mark("gate").write_text(str(passes - 1))
    return outputs


def _meet(fault):
    """If the folder `nodes` exists, no training begins until one has on each of two nodes, which are their parents.

    One that is about to fail neither waits nor counts, since no finished trial would name its node.
    """
    will_fail = fault is _spoil or (fault is _die_once and not _mark("died").exists())
    if _mark("nodes").exists() and not will_fail:
        (_mark("nodes") / str(os.getppid())).touch()
        while len(list(_mark("nodes").iterdir())) < 2:
            time.sleep(0.1)


def _raise(outputs):
    raise ValueError("a bug in the plugin")


def _spoil(outputs):
    """As a failed assertion in a kernel does, this leaves CUDA started and of no use until the process ends."""
    global _spoiled
    _spoiled, torch.cuda.is_initialized, torch.cuda.current_device = True, lambda: True, lambda: 99
    raise RuntimeError("CUDA error: device-side assert triggered")


_spoiled = False
FAULTS = {
    "tiny": lambda outputs: outputs,
    "raises": _raise,
    "spoils": _spoil,
    "diverges": lambda outputs: outputs * torch.nan,
    "exhausts": lambda outputs: torch.empty(2**50),
    "misshapen": lambda outputs: outputs[:, :4],
    "dies-once": _die_once,
    "waits": _wait_at_gate,
}


class Network(nn.Sequential):
    def __init__(self, channels, fault):
        super().__init__(nn.Conv1d(channels, 8, 3, padding=1), nn.ReLU(), nn.Dropout(0.1), nn.Conv1d(8, 5, 1))
        self.fault, self.steps_left = fault, FAULTY_STEP

    def forward(self, inputs):
        assert not _spoiled, "the worker of a spoiled GPU was used again"
        if self.training and self.steps_left == FAULTY_STEP:
            _meet(self.fault)
        self.steps_left -= self.training
        outputs = super().forward(inputs)
        return self.fault(outputs) if self.training and self.steps_left == 0 else outputs


@hookimpl
def register_architectures():
    for name, fault in FAULTS.items():
        yield Architecture(
            name=name,
            summary="",
            build=lambda channels, framing, fault=fault: Network(channels, fault),
            framing=Framing(window=512, hop=512, step=8),
            features=("position", "field-shape"),
            settings={"batch_size": 8},
            space={"learning_rate": Range(1e-4, 1e-1, log=True)},
        )
