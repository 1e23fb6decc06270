"""What the installed plugins offer, by name."""

from __future__ import annotations

import importlib.util
import logging
import sys
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pluggy

from freddie_core import hooks
from freddie_core.errors import FreddieError, InputError, described

if TYPE_CHECKING:
    from freddie_core import contracts

T = TypeVar("T")
log = logging.getLogger(__name__)
loaded_files: list[Path] = []
"""The single files that serve as plugins."""
_loaded_sources: set[bytes] = set()
ALL: list[Registry[Any]] = []


@cache
def _plugins() -> tuple[pluggy.PluginManager, dict[str, str]]:
    manager = pluggy.PluginManager(hooks.ENTRY_POINT)
    manager.add_hookspecs(hooks)
    packages = {}
    found = [(f"{e.dist.name} {e.dist.version}", e) for e in entry_points(group=hooks.ENTRY_POINT) if e.dist]
    # The built-ins come first, so that a stranger cannot take their names.
    for package, entry in sorted(found, key=lambda item: (not _is_built_in(item[0]), item[0], item[1].name)):
        try:
            _register(manager, entry.load(), entry.value, package)
            packages[entry.value] = package
        except (Exception, SystemExit) as error:
            log.warning("plugin %s of %s failed to load: %s", entry.name, package, described(error))
    return manager, packages


def _is_built_in(package: str) -> bool:
    return package.startswith("freddie ")


def _register(manager: pluggy.PluginManager, plugin: object, name: str, shown_as: str) -> None:
    try:
        manager.register(plugin, name)
    except pluggy.PluginValidationError:
        manager.unregister(name=name)  # older versions of pluggy keep the hooks before the faulty one
        raise
    for hook in manager.get_hookcallers(plugin) or ():
        if not hook.has_spec():
            known = ", ".join(known for known in vars(hooks) if known.startswith("register_"))
            log.warning("%s of %s is ignored: the hooks are %s", hook.name, shown_as, known)


def load_file(path: Path) -> None:
    """Add one Python file as a plugin, unless it or a copy of it is loaded already."""
    spec = importlib.util.spec_from_file_location(f"freddie_file_{len(loaded_files)}_{path.stem}", path)
    if not (spec and spec.loader and path.is_file()):
        raise InputError(f"{path}: a plugin file must exist and end in .py")
    if (source := path.read_bytes()) in _loaded_sources:
        return
    if path.resolve() in loaded_files:
        log.warning("%s has changed since it was loaded; its earlier version stays until Python is restarted", path)
        return
    manager, packages = _plugins()
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        _register(manager, module, spec.name, str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path}: this plugin failed to load: {described(error)}") from error
    packages[spec.name] = f"file {path.name}"
    loaded_files.append(path.resolve())
    _loaded_sources.add(source)
    for entries in ALL:
        vars(entries).pop("_entries", None)


def packages() -> list[str]:
    """All that have a plugin loaded, each with its version."""
    return list(dict.fromkeys(_plugins()[1].values()))


def offered(hook: str, **arguments: Any) -> Iterator[tuple[Any, str]]:
    """Each item that a hook gives, with its package. One broken plugin does not stop the others."""
    manager, packages = _plugins()
    for plugin in getattr(manager.hook, hook).get_hookimpls():
        package = packages.get(plugin.plugin_name, plugin.plugin_name)
        try:
            items = list(plugin.function(*(arguments[name] for name in plugin.argnames)))
        except Exception as error:
            log.warning("%s of %s failed: %s", hook, package, described(error))
            continue
        yield from ((item, package) for item in items)


class Registry(Generic[T]):
    def __init__(self, kind: str, hook: str, contract: str, replaceable: bool = False) -> None:
        """If `replaceable`, a plugin's entry takes the place of a built-in one of its name, but for the default."""
        self.kind = kind
        self.plural = hook.removeprefix("register_")
        """Its name in this module."""
        self._hook, self._contract, self._replaceable = hook, contract, replaceable
        ALL.append(self)

    @cached_property
    def _entries(self) -> dict[str, tuple[T, str]]:
        contract = getattr(importlib.import_module("freddie_core.contracts"), self._contract)
        entries: dict[str, tuple[T, str]] = {}
        for item, package in offered(self._hook):
            if not isinstance(item, contract):
                log.warning("%s of %s gave a %s, not %s", self._hook, package, type(item).__name__, self._contract)
            elif item.name in entries and not self._gives_way(*entries[item.name]):
                owner = entries[item.name][1]
                log.warning("%s %r of %s is ignored: %s has that name", self.kind, item.name, package, owner)
            else:
                entries[item.name] = (item, package)
        return entries

    def _gives_way(self, item: Any, package: str) -> bool:
        return self._replaceable and _is_built_in(package) and not item.default

    def __iter__(self) -> Iterator[T]:
        return (item for item, _ in self._entries.values())

    def __getitem__(self, name: str) -> T:
        """In any letter case."""
        for known in (name, *(known for known in self._entries if known.lower() == name.strip().lower())):
            if known in self._entries:
                return self._entries[known][0]
        raise InputError(f"unknown {self.kind} {name!r}; choose from: {', '.join(self.names())}")

    def names(self) -> list[str]:
        return list(self._entries)

    def package(self, name: str) -> str:
        return self._entries[self[name].name][1]  # type: ignore[attr-defined]

    def title(self, name: str) -> str:
        return f"{self.kind} {name!r}" + (f" of {self.package(name)}" if name in self._entries else "")

    def check_shape(self, name: str, result: Any, expected: tuple[int, ...]) -> None:
        if getattr(result, "shape", None) != expected:
            given = f"the shape {list(result.shape)}" if hasattr(result, "shape") else f"a {type(result).__name__}"
            raise FreddieError(f"{self.title(name)} gave {given}, not the shape {list(expected)}")

    def spelled(self, names: str) -> list[str]:
        """The entries of a comma-separated list, each once; `all` stands for every name."""
        if names.strip().lower() == "all":
            return self.names()
        return list(dict.fromkeys(name.strip() for name in names.strip(", ").split(",")))

    def default(self) -> T:
        for item in self:
            if getattr(item, "default", False):
                return item
        raise InputError(f"no installed plugin offers a default {self.kind}")

    def get(self, name: str | None) -> T:
        return self.default() if name is None else self[name]


datasets: Registry[contracts.Dataset] = Registry("dataset", "register_datasets", "Dataset")
architectures: Registry[contracts.Architecture] = Registry("architecture", "register_architectures", "Architecture")
acquisitions: Registry[contracts.Acquisition] = Registry("acquisition function", "register_acquisitions", "Acquisition")
schedules: Registry[contracts.Schedule] = Registry("schedule", "register_schedules", "Schedule")
features: Registry[contracts.Feature] = Registry("feature", "register_features", "Feature")
heads: Registry[contracts.Head] = Registry("head", "register_heads", "Head")
losses: Registry[contracts.Loss] = Registry("loss", "register_losses", "Loss")
augmentations: Registry[contracts.Augmentation] = Registry("augmentation", "register_augmentations", "Augmentation")
decoders: Registry[contracts.Decoder] = Registry("decoder", "register_decoders", "Decoder")
searchers: Registry[contracts.Searcher] = Registry("searcher", "register_searchers", "Searcher")
# Stores and models are scaled by a planet's numbers, so a user's own Venus must stay theirs.
planets: Registry[contracts.Planet] = Registry("planet", "register_planets", "Planet", replaceable=True)
list_formats: Registry[contracts.ListFormat] = Registry("list format", "register_list_formats", "ListFormat")
models: Registry[contracts.ShippedModel] = Registry("model", "register_models", "ShippedModel")
archives: Registry[contracts.Archive] = Registry("archive", "register_archives", "Archive")
CONFIGURABLE: tuple[Registry[Any], ...] = (
    features,
    heads,
    losses,
    augmentations,
    decoders,
    searchers,
    acquisitions,
    schedules,
)
"""Those whose options are settings. An architecture has its own table."""
