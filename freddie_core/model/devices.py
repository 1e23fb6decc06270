"""Where a model runs, and in what precision."""

import json
import logging
import os
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import numpy as np
import torch
from torch import Tensor

from freddie_core.errors import InputError, first_line

log = logging.getLogger(__name__)


def parse_device(name: str) -> torch.device:
    # Torch refuses a leading zero, and keeps the number in one signed byte.
    if not re.fullmatch(r"(cpu|cuda)(:[1-9]?[0-9])?", name.lower()):
        raise InputError(f"unknown device {name!r}; choose from: auto, cpu, cuda, cuda:N")
    return torch.device(name.lower())


def leave_gpus_alone() -> None:
    """For a worker that was given no GPU, but can see those of the others."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def gpu_fault(index: int) -> str | None:
    """Only an operation proves a GPU: torch also counts one whose card or driver is too old for it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(2, device=f"cuda:{index}").sum().item()
    except (RuntimeError, AssertionError) as error:
        return first_line(error)
    return None


def usable_gpus() -> list[int]:
    return [index for index in range(torch.cuda.device_count()) if not gpu_fault(index)]


def usable_gpus_seen_from_outside(required: bool = False) -> list[int]:
    """By a process that then ends. Whoever touches a GPU keeps a context there, and an exclusive card allows one."""
    if not (count := torch.cuda.device_count()):
        return []
    code = f"import json, {__name__} as devices; print(json.dumps(list(map(devices.gpu_fault, range({count})))))"
    probe = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True, check=False)
    crash = f"the test ended with status {probe.returncode}"
    faults = [crash] * count if probe.returncode else json.loads(probe.stdout.splitlines()[-1])
    if all(faults):
        if required:
            raise InputError(f"torch {torch.__version__} cannot use the GPU ({faults[0]})")
        _note_fallback(faults[0])
    return [index for index, fault in enumerate(faults) if not fault]


def only_these_gpus(indices: list[int]) -> dict[str, str]:
    """The environment in which a new process sees no other."""
    if len(indices) in (0, torch.cuda.device_count()):
        return {}
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    return {"CUDA_VISIBLE_DEVICES": ",".join(visible.split(",")[at] if visible else str(at) for at in indices)}


def gpu_is_spoiled() -> bool:
    """After some errors, such as a failed assertion in a kernel, CUDA fails until the process ends."""
    return torch.cuda.is_initialized() and bool(gpu_fault(torch.cuda.current_device()))


def require_gpu(name: str) -> None:
    """Torch counts its GPUs without touching them."""
    if (parse_device(name).index or 0) >= torch.cuda.device_count():
        cause = "sees no such GPU" if torch.version.cuda else "has no such GPU: it is a build without CUDA"
        raise InputError(f"device {name!r}: torch {torch.__version__} {cause}")


def choose_device(name: str) -> torch.device:
    if name.lower() == "auto":
        return _best_device()
    device = parse_device(name)
    if device.type != "cuda":
        return device
    require_gpu(name)
    if fault := gpu_fault(device.index or 0):
        raise InputError(f"device {name!r}: torch {torch.__version__} cannot use it ({fault})")
    return device


def _best_device() -> torch.device:
    fault = None
    for index in range(torch.cuda.device_count()):
        if not (fault := gpu_fault(index)):
            return torch.device("cuda", index)
    if fault:
        _note_fallback(fault)
    return torch.device("cpu")


@cache
def _note_fallback(fault: str) -> None:
    log.warning("torch %s cannot use the GPU (%s), so the CPU is used", torch.__version__, fault)


def device_name(device: torch.device) -> str:
    return f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type


def free_memory(device: torch.device) -> int:
    """Bytes of a GPU. The driver counts as used what torch only keeps for its next tensors."""
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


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
