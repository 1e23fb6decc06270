"""Training windows: drawn from stores, augmented, and gathered where the model runs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from freddie_core import registry
from freddie_core.contracts import Augmentation, Draw, Framing, Replay, Windows
from freddie_core.contracts.series import FIELD, POSITION
from freddie_core.errors import FreddieError, InputError
from freddie_core.model.devices import free_memory, send
from freddie_core.model.model import Model
from freddie_core.model.settings import TrainingSettings, augmentations_of
from freddie_core.plugin_options import configured
from freddie_core.regions import BOUNDARIES, UNKNOWN, Region, runs, sides_outside_crossings
from freddie_core.store import Orbit, Store

_SHARE_OF_FREE_MEMORY = 0.4  # that a store may take on a GPU
_SAMPLE_BATCHES, _SAMPLE_WINDOWS = 8, 24


class Batch(NamedTuple):
    windows: Windows
    targets: Tensor
    """As the model's head wants them."""


class Variety(NamedTuple):
    """What the windows of a training hold, and so what its model will know."""

    coarsest_cadence: float
    always_placed: bool
    grazes: bool


class Sampler:
    """Draws windows: `edge_share` of them around an edge, the rest by class frequency to the power -`balance`.

    That repeats the ticks of rare classes. `undersample` instead keeps one fixed part of each commoner run.
    """

    def __init__(
        self,
        store: Store,
        orbits: Sequence[Orbit],
        framing: Framing,
        edge_share: float = 0,
        balance: float = 0,
        undersample: bool = False,
    ) -> None:
        self.store, self.framing = store, framing
        tables = []
        for orbit in orbits:
            if framing.padded or orbit.ticks >= framing.span:
                rows = store.rows(orbit)
                start, stop, label = runs(store.labels[rows])
                shared = np.tile([rows.start, rows.stop, orbit.start - rows.start], (len(start), 1))
                tables.append(np.column_stack([rows.start + start, rows.start + stop, label, shared]))
        table = np.concatenate(tables) if tables else np.zeros((0, 6), np.int64)
        self._start, self._stop, label, self._low, self._high, self._epoch = table[table[:, 2] != UNKNOWN].T
        if not len(label):
            window = framing.span * store.contents.tick
            raise InputError(f"{store.path}: no labelled orbit is as long as one window of {window} s")

        ticks = self._stop - self._start
        self.class_ticks = np.bincount(label, ticks, len(Region))
        class_weight = np.maximum(self.class_ticks, 1) ** -balance
        self._run_share = np.cumsum(ticks * class_weight[label])
        self._kept_start, self._kept_stop = self._start, self._stop
        if undersample:
            kept = np.ceil(ticks * class_weight[label] / class_weight[label].max()).astype(np.int64)
            self._kept_start = self._start + np.random.default_rng(0).integers(np.maximum(ticks - kept, 0) + 1)
            self._kept_stop = np.minimum(self._kept_start + kept, self._stop)
        self._crossings = np.flatnonzero(np.isin(label, BOUNDARIES))
        self._edge_share = edge_share if len(self._crossings) else 0

    def draw(self, count: int, rng: np.random.Generator) -> Draw:
        span = self.framing.span
        run = np.searchsorted(self._run_share, rng.random(count) * self._run_share[-1])
        middle = rng.integers(self._kept_start[run], self._kept_stop[run])
        edge, inward = middle, np.zeros(count, np.int64)
        if self._edge_share:
            at_edge = rng.random(count) < self._edge_share
            run = np.where(at_edge, rng.choice(self._crossings, count), run)
            inward = at_edge * rng.choice([-1, 1], count)
            edge = np.where(inward > 0, self._start[run], self._stop[run] - 1)
            middle = np.where(at_edge, edge + rng.integers(-2 * span // 5, 2 * span // 5 + 1, count), middle)
        first = middle - span // 2
        if not self.framing.padded:
            first = np.clip(first, self._low[run], self._high[run] - span)
        time = self._epoch[run] + first + self.framing.window // 2
        return Draw(first, self._low[run], self._high[run], time, edge, inward, self.framing, self.store.labels)


class Feeder:
    """The host draws where the windows lie. With `resident`, a GPU that has room holds the measurements."""

    def __init__(
        self, model: Model, store: Store, orbits: Sequence[Orbit], settings: TrainingSettings, resident: bool = False
    ) -> None:
        model.require_channels(store.contents.channels, str(store.path))
        self.store, self._model, self._device, self._options = store, model, model.device, settings.plugin_options
        framing = replace(model.card.framing, future=model.head.horizon, step=1)
        self.sampler = Sampler(
            store, orbits, framing, settings.edge_share, settings.balance, settings.sampling == "under"
        )
        self._resident = None
        if resident and _has_room(self._device, store.values.nbytes):
            self._resident = torch.tensor(store.values, device=self._device)

    def batch(self, count: int, rng: np.random.Generator, augment: bool | Sequence[str] = False) -> Batch:
        model, store, draw = self._model, self.store, self.sampler.draw(count, rng)
        augmentations = [configured(one, self._options) for one in augmentations_of(augment)]
        replaying = next((one for one in augmentations if one.replay), None)
        replay = _replayed(replaying, draw, rng) if replaying else _as_stored(draw)
        channels = tuple(dict.fromkeys([*store.contents.channels, *(c for one in augmentations for c in one.supplies)]))
        values, labels = self._gather(replay, len(channels)), replay.labels
        time, sides = draw.time * store.planet.tick, self._sides(replay)
        windows = Windows(time, values, model.card.framing.step, channels, store.planet, sides)
        for one in augmentations:
            if one.alter:
                windows, labels = _altered(one, windows, labels, rng)
        return Batch(windows, model.head.targets(send(labels, self._device)))

    def _gather(self, replay: Replay, channels: int) -> Tensor:
        """[batch, channels, ticks], with NaN in the channels that the store lacks."""
        if self._resident is None:
            stored = send(_gathered(self.store.values, replay), self._device)
        else:
            position, stored = (
                self._resident[send(rows, self._device).clamp(0, len(self._resident) - 1)]
                for rows in (replay.position_rows, replay.field_rows)
            )
            stored[:, :, POSITION] = position[:, :, POSITION]
            stored.masked_fill_(send(replay.missing, self._device)[:, :, None], torch.nan)
        count, ticks, own = stored.shape
        values = stored.new_empty(count, channels, ticks)
        values[:, :own], values[:, own:] = stored.transpose(1, 2), torch.nan
        return values

    def _sides(self, replay: Replay) -> np.ndarray:
        """Those that the store lists, or else those that follow from its regions. Hidden labels hide them too."""
        regions = self.store.labels.take(replay.field_rows, mode="clip")
        sides = sides_outside_crossings(regions)
        if self.store.sides is not None:
            listed = self.store.sides.take(replay.field_rows, mode="clip")
            sides = np.where((listed == UNKNOWN) | (regions == UNKNOWN), sides, listed)
        sides[replay.missing] = UNKNOWN
        return sides


class Feed:
    """The windows of every step: from the store, and from those in `further_data`."""

    def __init__(self, model: Model, store: Store, orbits: Sequence[Orbit], settings: TrainingSettings) -> None:
        self._settings = settings
        self.own = Feeder(model, store, orbits, settings, resident=True)
        stores = [Store(Path(path)) for path in settings.further_data]
        self.further = [Feeder(model, one, one.required_split("train"), settings, resident=True) for one in stores]
        self._shares = np.array(list(settings.further_data.values()))

    def batches(self, rng: np.random.Generator) -> list[Batch]:
        size, augment = self._settings.batch_size, self._settings.augment
        if not self.further:
            return [self.own.batch(size, rng, augment)]
        # One further store a step, since each costs a pass through augmentations and features, however few its windows.
        count = int(rng.binomial(size, self._shares.sum()))
        further = self.further[rng.choice(len(self.further), p=self._shares / self._shares.sum())]
        return [one.batch(part, rng, augment) for one, part in ((further, count), (self.own, size - count)) if part]

    def variety(self) -> Variety:
        """Judged by a sample."""
        rng, feeders = np.random.default_rng(0), (self.own, *self.further)
        cadence, placed, grazes = max(one.store.contents.coarsest_cadence for one in feeders), True, False
        for feeder in feeders:
            for _ in range(_SAMPLE_BATCHES):
                windows, targets = feeder.batch(_SAMPLE_WINDOWS, rng, self._settings.augment)
                cadence = max(cadence, float(windows.cadence.max()))
                placed &= not (windows.position[:, 0].isnan() & ~windows.values[:, FIELD.start].isnan()).any()
                grazes |= any(_has_graze(regions) for regions in targets.cpu().numpy())
        return Variety(cadence, placed, grazes)


def _has_graze(regions: np.ndarray) -> bool:
    order = runs(regions)[2]
    return bool(((order[:-2] == order[2:]) & (order[2:] != UNKNOWN) & np.isin(order[1:-1], BOUNDARIES)).any())


def _replayed(augmentation: Augmentation, draw: Draw, rng: np.random.Generator) -> Replay:
    assert augmentation.replay
    replay, framing = augmentation.replay(draw, rng), draw.framing
    for part, ticks in zip(replay, (*[framing.window] * 3, framing.span), strict=True):
        registry.augmentations.check_shape(augmentation.name, part, (len(draw.first), ticks))
    return replay


def _altered(
    augmentation: Augmentation, windows: Windows, labels: np.ndarray, rng: np.random.Generator
) -> tuple[Windows, np.ndarray]:
    assert augmentation.alter
    name, before = augmentation.name, labels.copy()
    altered = augmentation.alter(windows, labels, rng)
    if not (isinstance(altered, tuple) and len(altered) == 2 and isinstance(altered[0], Windows)):
        raise FreddieError(f"{registry.augmentations.title(name)} must give the windows and their labels")
    registry.augmentations.check_shape(name, altered[0].values, windows.values.shape)
    registry.augmentations.check_shape(name, altered[1], labels.shape)
    if altered[0].sides is None or not np.array_equal(before, altered[1]):
        # It may have moved the field in time, and knows nothing of the sides.
        sides = sides_outside_crossings(altered[1][:, : windows.values.shape[2]])
        return replace(altered[0], sides=sides), altered[1]
    return altered


def _as_stored(draw: Draw) -> Replay:
    rows = draw.rows()
    read = rows[:, : draw.framing.window]
    return Replay(read, read, ~draw.inside(read), draw.labels(rows))


def _gathered(stored: np.ndarray, replay: Replay) -> np.ndarray:
    values = stored.take(replay.field_rows, axis=0, mode="clip")
    if (moved := np.flatnonzero(replay.position_rows != replay.field_rows)).size:
        elsewhere = stored.take(replay.position_rows.flat[moved], axis=0, mode="clip")
        _rows(values.reshape(-1, stored.shape[1])[:, POSITION])[moved] = _rows(elsewhere[:, POSITION])
    _rows(values)[replay.missing] = _rows(np.full(stored.shape[1], np.nan, stored.dtype))
    return values


def _rows(values: np.ndarray) -> np.ndarray:
    """A view with each row as one item: NumPy is slow along an axis as short as a row."""
    return values.view(f"V{values.shape[-1] * values.itemsize}")[..., 0]


def _has_room(device: torch.device, size: int) -> bool:
    return device.type == "cuda" and size < _SHARE_OF_FREE_MEMORY * free_memory(device)
