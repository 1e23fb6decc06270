"""When training is checked, and when it ends. Results hold the checks, so this module needs no torch."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from freddie_core.errors import InputError
from freddie_core.model.settings import TrainingSettings
from freddie_core.spelling import option

_STALE_CHECKS, _CUT = 2, 0.3  # on a plateau of so many checks, the rate falls to this share
_SETTLED = 0.01  # the gain in macro F1, at most, over the second half of a training that has converged


@dataclass(frozen=True)
class Check:
    number: int
    step: int
    seconds: float
    train_loss: float
    loss: float
    macro_f1: float
    time: float

    def metrics(self) -> dict[str, float]:
        return {"train_loss": self.train_loss, "check_loss": self.loss, "check_macro_f1": self.macro_f1}


def best_check(checks: Sequence[Check], settings: TrainingSettings) -> Check:
    return max(reversed(checks), key=lambda check: check.macro_f1 if settings.monitor == "macro_f1" else -check.loss)


def checks_without_gain(checks: Sequence[Check], settings: TrainingSettings) -> int:
    return len(checks) - best_check(checks, settings).number if checks else 0


def rate_left(checks: Sequence[Check], settings: TrainingSettings) -> float:
    """The share of its rate that the schedule `plateau` has after these checks."""
    if settings.rate_schedule != "plateau":
        return 1
    stale = (checks_without_gain(checks[: last + 1], settings) for last in range(len(checks)))
    return _CUT ** sum(count > 0 and count % _STALE_CHECKS == 0 for count in stale)


def has_converged(checks: Sequence[Check], settings: TrainingSettings) -> bool | None:
    """Whether it stopped for lack of gain, or gained next to nothing in its second half. None if few checks."""
    if checks_without_gain(checks, settings) >= settings.patience:
        return True
    if len(checks) < 4:
        return None
    scores = [check.macro_f1 for check in checks]
    return max(scores) - max(scores[: len(scores) // 2]) <= _SETTLED


class Budget:
    def __init__(
        self, settings: TrainingSettings, flops: Callable[[], int], windows: int, can_stop_early: bool
    ) -> None:
        """`flops` counts those of one window, and `windows` are an epoch's."""
        self._settings = settings
        self._steps = _steps_allowed(settings, flops)
        self._began = time.monotonic()
        self._epoch = max(windows // settings.batch_size, 1)
        self._checks_done = 0
        self._open_ended = not (self._steps or settings.minutes)
        if self._open_ended and not (can_stop_early and settings.checks == "epoch"):
            raise InputError(f"nothing would end this training; give {option('steps')} or {option('minutes')}")

    def resume(self, step: int, seconds: float) -> None:
        self._began = time.monotonic() - seconds
        self.check_due(step)

    def seconds(self) -> float:
        return time.monotonic() - self._began

    def share_used(self, step: int) -> float:
        steps, minutes = self._steps, self._settings.minutes
        by_time = self.seconds() / (60 * minutes) if minutes and step else 0
        return max(step / steps if steps else 0, by_time)

    def shown(self, step: int) -> tuple[float, float | None]:
        return (step, None) if self._open_ended else (self.share_used(step), 1)

    def check_due(self, step: int) -> bool:
        checks, share = self._settings.checks, self.share_used(step)
        reached = step // self._epoch if checks == "epoch" else int(share * checks + 1e-9)
        due, self._checks_done = reached > self._checks_done or share >= 1, reached
        return due


def _steps_allowed(settings: TrainingSettings, flops: Callable[[], int]) -> int | None:
    """The most whole steps that keep within every budget."""
    limits = [settings.steps] if settings.steps else []
    for name, budget in (("windows", settings.windows), ("flops", settings.flops)):
        if budget:
            a_step = settings.batch_size * (flops() if name == "flops" else 1)
            if not a_step:
                raise InputError(f"{option(name)}: {settings.arch} has no operations that torch can count")
            if budget < a_step:
                raise InputError(
                    f"{option(name, f'{budget:g}')} is less than one step of {settings.arch}, {a_step:.3g}"
                )
            limits.append(int(budget // a_step))
    return min(limits, default=None)
