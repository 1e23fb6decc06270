"""The comments in which AMDA, a HAPI server and astropy describe the columns of a text table."""

import json
import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from freddie_core.errors import InputError, first_line
from freddie_core.io.formats.header import is_row
from freddie_core.io.table import Column, Facts, as_facts, described


@dataclass(frozen=True)
class Heading:
    """The columns of a text table, as something other than a row of names describes them."""

    columns: list[Column]
    facts: Facts = field(default_factory=dict)
    names_row: bool = False
    """Whether a row of names must follow."""
    bracketed_vectors: bool = False
    """Whether a vector's components share a cell, as `[1,2,3]`."""
    places: tuple[tuple[int, int], ...] = ()
    """The first letter and the width of each column, where they are fixed."""
    row_word: str = "line"

    def agrees_with(self, columns: list[Column]) -> bool:
        """One that is repeated may state less."""
        return len(self.columns) == len(columns) and all(
            own.name == other.name and own.unit in ("", other.unit) and own.frame in ("", other.frame)
            for own, other in zip(self.columns, columns, strict=True)
        )


def heading_in(name: str, lines: list[str]) -> Heading | None:
    """In the first comments, up to the rows below them."""
    comments: list[str] = []
    for line in map(str.lstrip, lines):
        if line.startswith("#"):
            comments.append(line[1:])
        elif comments and is_row(line):
            break
    try:
        return _hapi(comments) or _ecsv(comments) or _amda(comments)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _amda(comments: list[str]) -> Heading | None:
    """`KEY : value` lines, a block for each parameter, and the names in DATA_COLUMNS."""
    parameters: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    names: list[str] = []
    for entry in filter(None, (re.match(r"\s*(\w+)\s*:(.*)", comment) for comment in comments)):
        key, value = entry[1].upper(), entry[2].strip(" \t,;")
        if key == "PARAMETER_ID":
            current = parameters.setdefault(value.lower(), {})
        elif key == "DATA_COLUMNS":
            names = re.findall(r"(?i)\w+ (?:from|since) [-\d]+(?:[T ][\d:.]+Z?)?|(?:\[[^\]]*\]|[^\s,;|\"])+", value)
        else:
            current[key.removeprefix("PARAMETER_")] = value
    columns = []
    for name in names:
        parameter, _, index = name.lower().removesuffix("]").partition("[")
        attributes = parameters.get(parameter, {})
        if index.isdecimal():
            components = {"COMPONENTS": attributes.get("COMPONENTS", "").split(",")}
            units = {"UNITS": attributes.get("UNITS", "").split(",")}
            column = described(parameter, int(index) + 1, attributes | components | units, {})[-1]
        elif parameter == "amda_time" or " " in name:
            # AMDA's times are text, or else seconds since 1970.
            column = Column(name, unit="unix" * (parameter == "amda_time"), is_time=True)
        else:
            column = described(name, None, attributes | {"COMPONENTS": ""}, {})[0]
        columns.append(replace(column, name=name))
    return Heading(columns) if columns else None


def _hapi(comments: list[str]) -> Heading | None:
    """With `include=header`, the dataset's info as JSON."""
    text = "\n".join(comments)
    if '"hapi"' not in text.lower() or '"parameters"' not in text.lower():
        return None
    try:
        info, _ = json.JSONDecoder(object_hook=as_facts).raw_decode(text.replace("NULL", "null"), text.index("{"))
        columns = []
        for parameter in info["parameters"]:
            size = math.prod(map(int, parameter["size"])) if parameter.get("size") else 1
            attributes = {"description": info.get("description"), **parameter, "name": None}
            own = described(str(parameter["name"]), size if size != 1 else None, attributes, {})
            columns += [replace(column, is_time=str(parameter.get("type")).lower() == "isotime") for column in own]
        return Heading(columns, {key: value for key, value in info.items() if isinstance(value, str)})
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"the JSON of its HAPI header is damaged ({first_line(error)})") from error


def _ecsv(comments: list[str]) -> Heading | None:
    first = next((at for at, line in enumerate(comments) if line.strip().startswith("%ECSV")), None)
    if first is None:
        return None
    return astropy_heading("\n".join(line[1:] for line in comments[first + 1 :] if not line.startswith("#")))


def astropy_heading(text: str) -> Heading:
    """From the YAML that astropy puts in an ECSV's comments, and in a Parquet file's metadata."""
    import yaml

    try:
        # This loader builds only text, lists and mappings, whatever the tags say.
        header = yaml.load(text, yaml.BaseLoader)
        meta = _mapping(header.get("meta", {}))
        objects, facts = meta.get("__serialized_columns__", {}), as_facts(meta)
        columns = [column for entry in header["datatype"] for column in _astropy_columns(entry, objects, facts)]
    except (yaml.YAMLError, LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise InputError(f"the YAML of its ECSV header is damaged ({first_line(error)})") from error
    return Heading(columns, facts, names_row=True, bracketed_vectors=any(c.name.endswith("[0]") for c in columns))


def _mapping(value: Any) -> dict[str, Any]:
    """An ordered mapping is written as a list of one-entry mappings."""
    return dict(value) if isinstance(value, dict) else {key: item for pair in value for key, item in pair.items()}


def _astropy_columns(entry: dict[str, Any], objects: dict[str, Any], facts: Facts) -> list[Column]:
    name = entry["name"]
    time = objects.get(name.removesuffix(".jd1"), {})
    if time.get("__class__", "").endswith(".Time"):
        counted = time["format"] if name in objects and entry["datatype"] != "string" else ""
        # These counts are the same whatever the scale of the time that they were taken from.
        scale = "" if counted in ("unix", "gps") else time["scale"]
        return [Column(name, unit=f"{counted} {scale}".strip(), is_time=True)]
    shape = re.search(r"\[([\d, ]+)\]", entry.get("subtype", ""))
    size = math.prod(map(int, shape[1].split(","))) if shape else None
    return described(name, size, {**_mapping(entry.get("meta", {})), **entry, "name": None}, facts)
