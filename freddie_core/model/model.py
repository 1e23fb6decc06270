"""A model: inputs, one network or an ensemble of them, a head, and the card that describes them."""

from __future__ import annotations

import copy
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from freddie_core import registry
from freddie_core.contracts import Planet, Windows
from freddie_core.contracts.progress import Progress, silent
from freddie_core.contracts.series import Channels, spoken
from freddie_core.errors import InputError, first_line
from freddie_core.model.adapting import Adaptation, Correction, Schedule, adapted
from freddie_core.model.calibration import Calibration
from freddie_core.model.card import Card
from freddie_core.model.detection import MARGIN, Annotation, Catalogue, Detection, detected
from freddie_core.model.devices import precision, send
from freddie_core.model.ends import Inputs, Readout
from freddie_core.model.stitching import SIDES, OnWindows, stitched
from freddie_core.plugin_options import configured, resolved
from freddie_core.recording import Recording, Stretch
from freddie_core.regions import NAMES, common_spans, merge_spans

if TYPE_CHECKING:
    from freddie_core.store import Orbit, Store

log = logging.getLogger(__name__)

_FINE_ENOUGH, _COPED_WITH = 1.5, 5.5  # times the coarsest cadence of its training
_TRACK_STRIDE = 64  # ticks between the positions that tell how a track lies
_NO_LEAK = 0.05  # of an orbit; different sources cut orbits some minutes apart
_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d)
_DROPOUTS = (nn.Dropout, nn.Dropout1d, nn.Dropout2d)


class Model(nn.Module):
    def __init__(self, card: Card) -> None:
        super().__init__()
        architecture = registry.architectures[card.arch]
        # An option that the architecture has gained since the card was written is at its default.
        self.card = card = card.model_copy(update={"options": resolved(architecture.options, {}) | card.options})
        self.version = "unsaved"
        self.planet = registry.planets[card.planet]
        self.inputs = Inputs([configured(registry.features[name], card.plugin_options) for name in card.features])
        self.head = Readout(configured(registry.heads[card.head], card.plugin_options), card.framing, card.horizon)
        try:
            self.members = nn.ModuleList(
                architecture.build(self.inputs.channels, card.framing, **card.options) for _ in range(card.members)
            )
        except (TypeError, ValueError, RuntimeError, AssertionError) as error:
            raise InputError(f"{card.arch} cannot be built with {card.options} ({first_line(error)})") from error

    def annotate(self, stretch: Stretch, hop: int | None = None, on_windows: OnWindows | None = None) -> Annotation:
        """The probabilities of each tick of clean measurements, from windows that lie `hop` ticks apart."""
        return stitched(self, [stretch], hop, on_windows)[0]

    def annotate_each(self, stretches: Sequence[Stretch]) -> list[Annotation]:
        """Quicker than one by one, if they are short."""
        return stitched(self, stretches)

    def detect(
        self,
        recording: Recording,
        decoder: str | None = None,
        *,
        within: Sequence[tuple[int, int]] | None = None,
        context: int = MARGIN,
        progress: Progress = silent,
        on_detection: Callable[[Detection], None] | None = None,
    ) -> Catalogue:
        """The crossings of a recording, or those that start `within` some spans of its ticks.

        With fewer ticks of `context` around each span, the answer is quicker and may differ.
        """
        return detected(self, recording, decoder, within, context, progress, on_detection)

    def adapt(
        self,
        corrections: Sequence[Correction],
        *,
        quick: bool = False,
        steps: int | None = None,
        learning_rate: float | None = None,
        progress: Progress = silent,
    ) -> Adaptation:
        """Another model that has learned from the corrections, if it does better on those that it was not shown.

        `quick` stops at the last layer. `steps` and `learning_rate` are those of the whole network.
        """
        return adapted(self, corrections, None if quick else Schedule(steps, learning_rate), progress)

    def folded(self) -> Model:
        """A copy that can only predict, and does so faster: each batch norm is part of the convolution before it."""
        quick = copy.deepcopy(self).eval()
        for layers in [module for module in quick.modules() if type(module) is nn.Sequential]:
            for index in reversed(range(1, len(layers))):
                convolution, norm = layers[index - 1], layers[index]
                if (
                    type(convolution) in (nn.Conv1d, nn.Conv2d)
                    and isinstance(norm, _NORMS)
                    and norm.track_running_stats
                ):
                    layers[index - 1] = fuse_conv_bn_eval(convolution, norm)  # type: ignore[type-var]
                    del layers[index]
                    if index < len(layers) and type(layers[index]) is nn.ReLU:
                        layers[index] = nn.ReLU(inplace=True)
        for module in quick.modules():
            if isinstance(module, nn.RNNBase):
                module.flatten_parameters()  # a copy's weights lie apart, and cuDNN would gather them at every call
        return quick

    def forward(self, windows: Windows, jitter: bool = False, mixed_precision: bool = False) -> Tensor:
        """[members, batch, 5, steps]"""
        return self.outputs(windows, jitter, mixed_precision)[:, :, : len(NAMES)]

    def outputs(self, windows: Windows, jitter: bool = False, mixed_precision: bool = False) -> Tensor:
        """[members, batch, 5 regions and then any sides, steps]"""
        return self.answers(self.read(windows, jitter), mixed_precision)

    def read(self, windows: Windows, jitter: bool = False) -> Tensor:
        """What the networks are given: [batch, channels, steps]."""
        windows = windows if windows.planet else replace(windows, planet=self.planet)
        return self.inputs(_low_in_the_north(windows) if self.card.mirrors else windows, jitter)

    def answers(self, inputs: Tensor, mixed_precision: bool = False) -> Tensor:
        framing = self.card.framing
        shape = (len(inputs), len(NAMES) + SIDES * self.card.sides, framing.span // framing.step)
        with precision(inputs.device, mixed_precision):
            outputs = [member(inputs) for member in self.members]
        registry.architectures.check_shape(self.card.arch, outputs[0], shape)
        return torch.stack(outputs).float()

    def dropouts(self) -> list[nn.Dropout | nn.Dropout1d | nn.Dropout2d]:
        return [module for module in self.modules() if isinstance(module, _DROPOUTS)]

    def set_dropouts(self, rates: Sequence[float]) -> None:
        for layer, rate in zip(self.dropouts(), rates, strict=True):
            layer.p = rate

    @property
    def device(self) -> torch.device:
        return self.inputs.mean.device

    @property
    def title(self) -> str:
        return self.card.name + " (trained on simulated orbits)" * self.card.simulated

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def windows(self, middles: np.ndarray, values: np.ndarray | Tensor, channels: Channels) -> Windows:
        """From the tick in the middle of each and [batch, ticks, channels], as a store and a recording hold them."""
        tensor = (values if isinstance(values, Tensor) else send(values, self.device)).transpose(1, 2)
        step = self.card.framing.step
        # Averaging over steps is several times faster along rows that are contiguous.
        tensor = tensor if step == 1 else tensor.contiguous()
        return Windows(middles * self.planet.tick, tensor, step, channels, self.planet)

    def move_to(self, planet: Planet, noted: bool = True) -> None:
        """Run it on that planet's data. Its card still says where it was trained."""
        if noted and planet.name not in (self.planet.name, *self.card.planets):
            log.warning(
                "model %s was trained on %s, and is used on %s by scaling; check its answers",
                self.title,
                self.card.planet.title(),
                planet.title,
            )
        self.planet = planet

    def adopt(self, planet: Planet) -> None:
        """Make it that planet's model, since it learns there. Another's calibration says nothing of it."""
        self.move_to(planet)
        if (card := self.card).planet != planet.name:
            elsewhere = {**card.trained_elsewhere, card.planet: card.trained_on}
            self.amend(
                planet=planet.name,
                trained_on=elsewhere.pop(planet.name, ()),
                trained_elsewhere=elsewhere,
                packages=tuple(sorted({*card.packages, registry.planets.package(planet.name)})),
                calibration=Calibration(),
            )

    def require_channels(self, present: Collection[str], source: str) -> None:
        if self.card.needs_position and "x" not in present:
            raise InputError(f"{source}: has no position, which model {self.title} needs")
        for name in (name for feature in self.inputs.features for name in feature.channels_needed):
            if name not in present:
                raise InputError(f"{source}: has no {spoken(name)}, which model {self.title} needs")

    def check_cadence(self, ticks: float) -> None:
        """A model copes with data a few times coarser than any that it was trained on, and then fails."""
        if ticks <= _FINE_ENOUGH * self.card.coarsest_cadence:
            return
        seconds, known = ticks * self.planet.tick, self.card.coarsest_cadence * self.planet.tick
        cause = f"model {self.title} was trained for a sample every {known:g} s at most"
        if ticks > _COPED_WITH * self.card.coarsest_cadence:
            raise InputError(f"one sample every {seconds:g} s is too coarse: {cause}")
        log.warning("the data has a sample every %g s, but %s; its edges are less certain than it says", seconds, cause)

    def unseen(self, store: Store, orbits: Sequence[Orbit]) -> list[Orbit]:
        """Those of the store's orbits that it was not trained on."""
        # Simulated orbits have the dates of real ones.
        if not self.card.simulated if store.contents.simulated else self.card.only_simulated:
            return list(orbits)
        seen, tick = list(self.card.seen_at(store.planet.name)), store.planet.tick

        def share_seen(orbit: Orbit) -> float:
            start, stop = int(orbit.start * tick), int(orbit.stop * tick)
            return sum(b - a for a, b in common_spans([(start, stop)], seen)) / (stop - start)

        return [orbit for orbit in orbits if share_seen(orbit) < _NO_LEAK]

    def amend(self, **facts: Any) -> None:
        self.card = self.card.model_copy(update=facts)

    def forget_simulated_time(self) -> None:
        """Before it notes real time. Simulated orbits have the dates of real ones, which it has not seen."""
        if self.card.only_simulated:
            self.amend(trained_on=(), training={**self.card.training, "simulated": False})

    def add_training_time(self, spans: Sequence[tuple[int, int]]) -> None:
        self.amend(trained_on=tuple(merge_spans([*self.card.trained_on, *spans])))


def ensemble(models: Sequence[Model]) -> Model:
    """One model that averages several with the same inputs."""
    joined = Model(models[0].card)
    joined.inputs = models[0].inputs
    joined.members = nn.ModuleList(member for model in models for member in model.members)
    joined.amend(members=len(joined.members))
    joined.add_training_time([span for model in models for span in model.card.trained_on])
    return joined.eval()


def _low_in_the_north(windows: Windows) -> Windows:
    """Each window or its mirror image in the magnetic equator, whichever comes nearer the planet in the north."""
    assert windows.planet
    place = windows.position[:, :, ::_TRACK_STRIDE] - windows.tensor(windows.planet.centre[:, None])
    distance = torch.linalg.vector_norm(place, dim=1)
    low_in_the_south = (place[:, 2] * (distance - distance.nanmean(1, keepdim=True))).nansum(1) > 0
    sign, values = 1 - 2 * low_in_the_south.to(place)[:, None], windows.values.clone()
    values[:, 2] = values[:, 2] * sign + (1 - sign) * float(windows.planet.centre[2])
    values[:, 3:5] *= sign[:, None]  # the field is an axial vector
    return replace(windows, values=values)
