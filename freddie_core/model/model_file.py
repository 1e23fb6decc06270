"""The model file: safetensors, with the card as JSON in its header. It holds no pickle.

Torch is imported late, so that a command can find its model, and read its measurements, meanwhile.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from freddie_core import registry
from freddie_core.contracts import Planet
from freddie_core.errors import InputError, first_line
from freddie_core.model.card import Card
from freddie_core.outputs import whole_file
from freddie_core.regions import NAMES
from freddie_core.spelling import loading_plugin, option

if TYPE_CHECKING:
    import torch

    from freddie_core.model.model import Model

FORMAT, VERSION = "freddie-model", 3


def save_model(model: Model, path: Path, half: bool = False) -> None:
    """`half` rounds the networks' matrices to 16 bits, which halves the file."""
    import safetensors.torch
    import torch

    tensors = {}
    for name, tensor in model.state_dict().items():
        rounded = half and name.startswith("members.") and tensor.dim() > 1
        tensors[name] = tensor.detach().to("cpu", torch.float16 if rounded else None).contiguous().clone()
    card = model.card.model_dump_json()
    model.version = _digest(card, tensors)
    header = {"format": FORMAT, "version": str(VERSION), "card": card, "digest": model.version}
    # One entry, because safetensors writes several in random order and equal models should be equal files.
    with whole_file(path) as part:
        part.write_bytes(safetensors.torch.save(tensors, {"freddie": json.dumps(header)}))


def load_model(name_or_path: str | Path | None = None, planet: Planet | None = None) -> Model:
    """A model file, a shipped model by name, or the default one; for use on `planet`, or else on its own."""
    import safetensors
    import torch

    from freddie_core.model.model import Model

    path = model_path(name_or_path, planet)
    try:
        with safetensors.safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("freddie", "{}"))
            if header.get("format") != FORMAT:
                raise InputError("not a freddie model")
            if int(header["version"]) > VERSION:
                raise InputError(f"model format {header['version']} is newer than {VERSION}; upgrade freddie")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _digest(header["card"], tensors) != header["digest"]:
            raise InputError("damaged (it fails its checksum)")
        card = Card.model_validate_json(header["card"])
        if card.classes != NAMES:
            raise InputError(f"has the classes {', '.join(card.classes)}, not {', '.join(NAMES)}")
        _require_plugins(card)
        with torch.random.fork_rng(devices=[]):
            model = Model(card)
        model.load_state_dict(tensors)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (safetensors.SafetensorError, OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{path}: damaged, or not a freddie model ({first_line(error)})") from error
    model.version = header["digest"]
    if planet:
        model.move_to(planet, noted=not any(s.path == path and planet.name in s.planets for s in registry.models))
    return model.eval()


class ModelChoice:
    """Which model a command uses, once it knows the planet.

    A model meets a planet that it was not made for only if the user has named the model or the planet.
    """

    def __init__(self, name: str | None, planet: str | None, device: str | None) -> None:
        self._name, self._planet, self._device = name, planet, device or "auto"
        model_path(name)  # a wrong name is refused before any long work

    def path(self, planet: Planet) -> Path:
        return model_path(self._name, planet)

    def load(self, planet: Planet) -> Model:
        from freddie_core.model.devices import choose_device

        served = planet.default or any(planet.name in shipped.planets for shipped in registry.models)
        if not (self._name or self._planet or served or planet.name in load_model().card.planets):
            raise InputError(
                f"the data is of {planet.title}, for which no model is shipped; "
                f"give a {option('model')} of your own, or {option('planet', planet.name)} to use the default one"
            )
        return load_model(self._name, planet).to(choose_device(self._device))


def _require_plugins(card: Card) -> None:
    needed: list[tuple[registry.Registry[Any], str]] = [
        (registry.architectures, card.arch),
        (registry.planets, card.planet),
        (registry.heads, card.head),
        (registry.decoders, card.decoder),
    ]
    for entries, name in needed + [(registry.features, name) for name in card.features]:
        if name not in entries.names():
            others = [package for package in card.packages if not package.startswith("freddie ")]
            steps = [
                loading_plugin(package.removeprefix("file ")) if package.startswith("file ") else f"install {package}"
                for package in others
            ]
            raise InputError(f"needs the {entries.kind} {name!r}; {' and '.join(steps) or 'upgrade freddie'}")


def model_path(name_or_path: str | Path | None, planet: Planet | None = None) -> Path:
    if name_or_path is None:
        own = [shipped for shipped in registry.models if planet and planet.name in shipped.planets]
        return (max(own, key=lambda shipped: shipped.default) if own else registry.models.default()).path
    if Path(name_or_path).is_file():
        return Path(name_or_path)
    if str(name_or_path) in registry.models.names():
        return registry.models[str(name_or_path)].path
    raise InputError(
        f"{name_or_path}: no such model file; the shipped models are: {', '.join(registry.models.names())}"
    )


def version_of(model: Model) -> str:
    """The one that it would have if it were saved."""
    return _digest(model.card.model_dump_json(), {name: one.cpu() for name, one in model.state_dict().items()})


def _digest(card: str, tensors: Mapping[str, torch.Tensor]) -> str:
    digest = hashlib.sha256(card.encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()[:12]
