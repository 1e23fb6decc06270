"""The check of options that every kind of plugin shares."""

import inspect
from dataclasses import fields
from typing import Any, TypeVar

from freddie_core import registry
from freddie_core.contracts import Choice, Option, Range
from freddie_core.contracts.options import Configurable
from freddie_core.model.settings import TrainingSettings
from freddie_core.plugin_options import configured, options_in_use, resolved
from freddie_core.testing.samples import as_assertion, require

C = TypeVar("C", bound=Configurable)


def with_checked_options(entries: registry.Registry[C], name: str) -> C:
    """The entry at its defaults, if its options are typed, used, free to take, and of their type wherever varied."""
    entry, title = entries[name], entries.title(name)
    functions = [value for field in fields(entry) if callable(value := getattr(entry, field.name))]
    parameters = [parameter for function in functions for parameter in _parameters(function) if entry.options]
    for key, option in entry.options.items():
        require(isinstance(option, Option), f"{title}: {key} is no Option")
        taken = any(parameter.name == key or parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
        require(taken, f"{title}: none of its functions has a parameter {key}")
        require(not option.vary or option.default in option.vary, f"{title}: the default of {key} is never tried")
        with as_assertion():
            for value in extremes(option.vary) if option.vary else ():
                resolved(entry.options, {key: value})
    with as_assertion():
        options_in_use([(entries, name)], {}, TrainingSettings.model_fields)
    return configured(entry, {})


def extremes(values: Range | Choice) -> list[Any]:
    return list(values.values) if isinstance(values, Choice) else [values.low, values.high]


def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # some built-in functions have no signature
        return []
