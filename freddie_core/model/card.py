"""What a model file says of itself. Whatever would change a released model's answers is off by default."""

from __future__ import annotations

from typing import Any

from pydantic import Field, model_validator

from freddie_core.contracts import Decoding, Framing
from freddie_core.model.calibration import Calibration
from freddie_core.regions import NAMES
from freddie_core.validation import Frozen


class Card(Frozen):
    name: str
    arch: str
    options: dict[str, Any]
    features: tuple[str, ...]
    framing: Framing
    planet: str
    head: str = "regions"
    horizon: int = 0
    decoder: str = "ordered"
    plugin_options: dict[str, Any] = Field(default_factory=dict)
    """Of its features, head and decoder."""
    packages: tuple[str, ...] = ()
    """Those whose plugins the model needs."""
    classes: tuple[str, ...] = NAMES
    members: int = Field(default=1, ge=1, le=100)
    simulated: bool = False
    trained_on: tuple[tuple[int, int], ...] = ()
    """Spans of seconds, at its planet."""
    trained_elsewhere: dict[str, tuple[tuple[int, int], ...]] = Field(default_factory=dict)
    """The same for each other planet that it was trained on; none if that was on simulated orbits."""
    coarsest_cadence: float = 1
    """In ticks, of the data that it was trained on."""
    needs_position: bool = True
    """Whether every window that it was trained on had one."""
    mirrors: bool = False
    """Whether it is shown each window's mirror image where that is the one that is low in the north."""
    sides: bool = False
    """Whether three more outputs tell solar wind, sheath and magnetosphere apart within crossings too."""
    decoding: Decoding = Decoding()
    training: dict[str, Any] = Field(default_factory=dict)
    calibration: Calibration = Calibration()

    @model_validator(mode="before")
    @classmethod
    def _without_former_facts(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if k != "overlap_within"} if isinstance(given, dict) else given

    @property
    def planets(self) -> tuple[str, ...]:
        """All that it was trained on."""
        return (self.planet, *self.trained_elsewhere)

    @property
    def only_simulated(self) -> bool:
        return self.simulated and bool(self.training.get("simulated"))

    def seen_at(self, planet: str) -> tuple[tuple[int, int], ...]:
        """The spans of seconds that it was trained on there."""
        return self.trained_on if planet == self.planet else self.trained_elsewhere.get(planet, ())
