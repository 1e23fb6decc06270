"""The baseline: the thesis's way of working, written plainly with pandas."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from freddie_core.model.model import Model
from freddie_core.regions import runs

FEATURES = ["X_MSO", "Y_MSO", "Z_MSO", "BX_MSO", "BY_MSO", "BZ_MSO"]
WINDOW, SPAN = 120, 140


class Prediction(NamedTuple):
    regions: np.ndarray
    seconds: float
    slicing_seconds: float


def prepare_orbit(source: Path, labels: np.ndarray, out: Path) -> None:
    frame = pd.read_csv(source, parse_dates=["DATE"], index_col="DATE")
    frame["LABEL"] = 0
    for start, stop, region in zip(*runs(labels), strict=True):
        frame.loc[frame.index[start] : frame.index[stop - 1], "LABEL"] = region
    frame.to_csv(out)


def frame_of(values: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values[:, :6].astype(np.float64), columns=FEATURES).assign(LABEL=labels)


def batch(frame: Any, firsts: Sequence[int]) -> tuple[torch.Tensor, torch.Tensor]:
    """Each window is sliced on its own."""
    windows = [frame.iloc[first : first + SPAN] for first in firsts]
    inputs = [torch.tensor(window[FEATURES].to_numpy()[:WINDOW], dtype=torch.float32) for window in windows]
    targets = [torch.tensor(window["LABEL"].to_numpy(), dtype=torch.long) for window in windows]
    return torch.stack(inputs).transpose(1, 2), torch.stack(targets)


def logits(model: Model, inputs: torch.Tensor) -> torch.Tensor:
    return model.members[0]((inputs.to(model.device) - model.inputs.mean) / model.inputs.deviation)


def train_step(model: Model, optimiser: torch.optim.Optimizer, frame: Any, firsts: Sequence[int]) -> float:
    inputs, targets = batch(frame, firsts)
    loss = torch.nn.functional.cross_entropy(logits(model, inputs), targets.to(model.device))
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    return loss.item()


@torch.no_grad()
def predict_orbit(model: Model, frame: Any, size: int) -> Prediction:
    """The likeliest region of each second, by the mean over every window of stride 1 that holds it."""
    began, slicing = time.perf_counter(), 0.0
    features, total = frame[FEATURES], np.zeros((5, len(frame)), np.float32)
    for firsts in torch.arange(len(frame) - WINDOW + 1).split(size):
        slicing -= time.perf_counter()
        windows = [torch.tensor(features.iloc[n : n + WINDOW].to_numpy(), dtype=torch.float32) for n in firsts.tolist()]
        inputs = torch.stack(windows).transpose(1, 2)
        slicing += time.perf_counter()
        for first, probabilities in zip(firsts.tolist(), logits(model, inputs).softmax(1).cpu().numpy(), strict=True):
            total[:, first : first + WINDOW] += probabilities[:, :WINDOW]
    return Prediction(total.argmax(0), time.perf_counter() - began, slicing)
