"""What the installed plugins offer, by name."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pluggy

from freddie_core import hooks
from freddie_core.errors import InputError, first_line

if TYPE_CHECKING:
    from freddie_core import contracts

T = TypeVar("T")
log = logging.getLogger(__name__)


@cache
def _plugins() -> tuple[pluggy.PluginManager, dict[str, str]]:
    manager = pluggy.PluginManager(hooks.ENTRY_POINT)
    manager.add_hookspecs(hooks)
    packages = {}
    found = [(f"{e.dist.name} {e.dist.version}", e) for e in entry_points(group=hooks.ENTRY_POINT) if e.dist]
    # The built-ins come first, so that a stranger cannot take their names.
    for package, entry in sorted(found, key=lambda item: (not item[0].startswith("freddie "), item)):
        try:
            manager.register(entry.load(), entry.value)
            packages[entry.value] = package
        except Exception as error:
            log.warning("plugin %s of %s failed to load: %s", entry.name, package, first_line(error))
    return manager, packages


def offered(hook: str, **arguments: Any) -> Iterator[tuple[Any, str]]:
    """Each item that a hook gives, with its package. One broken plugin does not stop the others."""
    manager, packages = _plugins()
    for plugin in getattr(manager.hook, hook).get_hookimpls():
        package = packages.get(plugin.plugin_name, plugin.plugin_name)
        try:
            items = list(plugin.function(*(arguments[name] for name in plugin.argnames)))
        except Exception as error:
            log.warning("%s of %s failed: %s", hook, package, first_line(error))
            continue
        yield from ((item, package) for item in items)


class Registry(Generic[T]):
    def __init__(self, kind: str, hook: str) -> None:
        self.kind = kind
        self._hook = hook

    @cached_property
    def _entries(self) -> dict[str, tuple[T, str]]:
        entries: dict[str, tuple[T, str]] = {}
        for item, package in offered(self._hook):
            if item.name in entries:
                owner = entries[item.name][1]
                log.warning("%s %r of %s is ignored: %s has that name", self.kind, item.name, package, owner)
            else:
                entries[item.name] = (item, package)
        return entries

    def __iter__(self) -> Iterator[T]:
        return (item for item, _ in self._entries.values())

    def __getitem__(self, name: str) -> T:
        for spelling in (name, name.strip().lower()):
            if spelling in self._entries:
                return self._entries[spelling][0]
        raise InputError(f"unknown {self.kind} {name!r}; choose from: {', '.join(self.names())}")

    def names(self) -> list[str]:
        return list(self._entries)

    def package(self, name: str) -> str:
        return self._entries[name][1]

    def select(self, names: str) -> list[T]:
        """The items in a comma-separated list, each once; `all` stands for every one."""
        if names.strip().lower() == "all":
            return list(self)
        items = [self[name] for name in names.strip(", ").split(",")]
        return list({id(item): item for item in items}.values())

    def default(self) -> T:
        for item in self:
            if getattr(item, "default", False):
                return item
        raise InputError(f"no installed plugin offers a default {self.kind}")

    def get(self, name: str | None) -> T:
        return self.default() if name is None else self[name]


datasets: Registry[contracts.Dataset] = Registry("dataset", "register_datasets")
architectures: Registry[contracts.Architecture] = Registry("architecture", "register_architectures")
acquisitions: Registry[contracts.Acquisition] = Registry("acquisition function", "register_acquisitions")
schedules: Registry[contracts.Schedule] = Registry("schedule", "register_schedules")
features: Registry[contracts.Feature] = Registry("feature", "register_features")
planets: Registry[contracts.Planet] = Registry("planet", "register_planets")
list_formats: Registry[contracts.ListFormat] = Registry("list format", "register_list_formats")
models: Registry[contracts.ShippedModel] = Registry("model", "register_models")
