"""Where a model runs, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import torch
from torch import Tensor

from freddie_core.errors import InputError


def parse_device(name: str) -> torch.device:
    kind, _, number = name.lower().partition(":")
    if kind not in ("cpu", "cuda") or (number and not number.isdigit()):
        raise InputError(f"unknown device {name!r}; choose from: auto, cpu, cuda, cuda:N")
    return torch.device(name.lower())


def leave_gpus_alone() -> None:
    """For a worker that was given no GPU, but can see those of the others."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.device_count() and torch.cuda.is_available() else "cpu"
    device = parse_device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        cause = "sees no such GPU" if torch.version.cuda else "has no such GPU: it is a build without CUDA"
        raise InputError(f"device {name!r}: torch {torch.__version__} {cause}")
    return device


@contextmanager
def shared_threads(workers: int) -> Iterator[None]:
    """Torch's threads, shared out among that many threads that start within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(max(before // max(workers, 1), 1))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """A copy to a GPU waits for all its queued work, unless it comes from pinned memory."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def has_fast_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def precision(device: torch.device, mixed: bool) -> AbstractContextManager:
    """Mixed precision only where the hardware has it; emulated, it is slower than float32."""
    enabled = mixed and has_fast_bfloat16(device)
    return torch.autocast(device.type if enabled else "cpu", torch.bfloat16, enabled)
