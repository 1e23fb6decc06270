"""Whether CUDA agrees with the CPU, and how fast it trains and predicts beside the baseline.

    python benchmarks/gpu.py [--store STORE] [--device cuda] [--compile]

Needs no Ray or MLflow: `pip install --no-deps .` beside torch, NumPy, SciPy, h5py, pydantic, pluggy, safetensors
and filelock. Without a store it simulates six orbits, and without pandas it leaves the baseline out.
"""

import argparse
import copy
import importlib.util
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

from freddie_core import registry
from freddie_core.catalogue import labels_of
from freddie_core.model.devices import choose_device
from freddie_core.model.feeding import Feeder
from freddie_core.model.model import Model
from freddie_core.model.model_file import load_model
from freddie_core.model.optimising import new_optimiser
from freddie_core.model.settings import training_settings
from freddie_core.model.training import learn, new_model
from freddie_core.store import Contents, Orbit, Store, write_store
from freddie_simulator.orbits import mission, simulate_orbit
from timing import calls_a_second

LEAST_AGREEMENT, LARGEST_LOSS_GAP = 0.995, 0.02
SIX_FEATURES = {"features": ["position", "field"]}


def simulated_store(path: Path) -> Store:
    planet = registry.planets.default()
    made = [simulate_orbit(plan, planet) for plan in mission(planet, 6, 0)]
    orbits = [Orbit(start=series.time[0], stop=series.time[-1] + 1, split="train") for series, _ in made]
    contents = Contents(
        dataset="simulated", planet=planet.name, simulated=True, channels=made[0][0].channels, orbits=tuple(orbits)
    )
    write_store(
        path,
        contents,
        ((s.values, labels_of(regions.catalogue(planet).stays, s.time[0], s.time[-1] + 1)) for s, regions in made),
    )
    return Store(path)


def agrees(store: Store, device: torch.device) -> bool:
    """In the shipped model's regions, and in the loss of one batch that each side gathers for itself."""
    stretch, settings = store.stretch(store.orbits[0]), training_settings({"arch": "crnn", **SIX_FEATURES})
    fresh, regions, losses = new_model(store, store.split("train"), settings), [], []
    for place in (torch.device("cpu"), device):
        regions.append(load_model().to(place).annotate(stretch).probabilities.argmax(1))
        model = copy.deepcopy(fresh).to(place).train()
        batch = Feeder(model, store, store.split("train"), settings, resident=True).batch(64, np.random.default_rng(0))
        step = partial(learn, model, new_optimiser(model, settings), [batch], torch.ones(5, device=place), settings)
        losses.append([float(step()) for _ in range(3)])
    same, gap = (regions[0] == regions[1]).mean(), np.abs(np.subtract(*losses)).max()
    print(f"{device} beside the CPU: {same:.2%} of seconds the same; losses differ by {gap:.1e}")
    return bool(same >= LEAST_AGREEMENT and gap <= LARGEST_LOSS_GAP)


class Bench:
    def __init__(self, store: Store, device: torch.device, seconds: float, compiled: bool) -> None:
        self.store, self.device, self.compiled, self.orbits = store, device, compiled, store.split("train")
        self.rate = partial(calls_a_second, seconds=seconds, wait=getattr(torch, device.type).synchronize)
        self.rng, self.stretch = np.random.default_rng(0), store.stretch(self.orbits[0])
        self.sizes = (256, 1_024, 4_096) if device.type == "cuda" else (32,)

    def model(self, **given: object) -> Model:
        return new_model(self.store, self.orbits, training_settings(given)).to(self.device)

    def training(self, size: int, **given: object) -> float:
        settings, model = training_settings(given), self.model(**given).train()
        if self.compiled:
            model.members[0].compile()
        feeder, optimiser = Feeder(model, self.store, self.orbits, settings, True), new_optimiser(model, settings)
        weights = torch.ones(5, device=self.device)
        return size * self.rate(
            lambda: learn(model, optimiser, [feeder.batch(size, self.rng, settings.augment)], weights, settings)
        )

    def prediction(self, model: Model) -> float:
        return len(self.stretch.values) * self.rate(partial(model.annotate, self.stretch))

    def baseline(self) -> tuple[float, float]:
        import plain

        model, windows = self.model(arch="crnn", **SIX_FEATURES), 4 * max(self.sizes)
        frame = plain.frame_of(self.stretch.values, self.store.labels_of(self.orbits[0]))
        predict = partial(plain.predict_orbit, model, frame[: windows + plain.WINDOW - 1])
        predicted = max(self.rate(partial(predict, size)) for size in self.sizes)
        step = partial(plain.train_step, model.train(), torch.optim.Adam(model.parameters()), frame)
        trained = max(size * self.rate(partial(step, range(size))) for size in self.sizes)
        return trained, predicted * windows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=3, help="for each measurement")
    parser.add_argument("--compile", action="store_true", help="train through torch.compile")
    arguments = parser.parse_args()
    device = choose_device(arguments.device)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(arguments.store) if arguments.store else simulated_store(Path(folder, "store.h5"))
        agreed, bench = agrees(store, device), Bench(store, device, arguments.seconds, arguments.compile)
        slow = bench.baseline() if importlib.util.find_spec("pandas") else (None, None)
        crnn = {"arch": "crnn", **SIX_FEATURES}
        for name, rate, baseline in (
            ("CRNN training, windows", max(bench.training(size, **crnn) for size in bench.sizes), slow[0]),
            ("U-Net training, windows", bench.training(16, arch="unet"), None),
            ("CRNN prediction, seconds of data", bench.prediction(bench.model(**crnn)), slow[1]),
            ("shipped model, seconds of data", bench.prediction(load_model().to(device)), slow[1]),
        ):
            print(f"{name}: {rate:,.0f} a second" + (f", {rate / baseline:.1f} times the baseline" if baseline else ""))
    sys.exit(0 if agreed else f"{device} does not agree with the CPU")


if __name__ == "__main__":
    main()
