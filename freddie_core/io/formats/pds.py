"""Tables of the Planetary Data System, whose columns a label beside them describes: `.LBL` in PDS3, `.xml` in PDS4."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from freddie_core.errors import InputError, first_line
from freddie_core.io.formats import text
from freddie_core.io.formats.exports import Heading
from freddie_core.io.sources import InputFile
from freddie_core.io.table import Column, Table, Wanted, as_facts, described
from freddie_core.io.times import SINCE

LABEL_ENDINGS = (".lbl", ".xml", ".lblx")
_STATEMENT = re.compile(r'(?m)^[ \t]*(?:(\^?[\w:]+)[ \t]*=\s*("[^"]*"|\([^()]*\)|\{[^{}]*\}|[^\s]+)|(END_OBJECT)\b)')
_PDS4_KEYS = {"field_location": "START_BYTE", "field_length": "BYTES"}
Attributes = dict[str, Any]


def tables(file: InputFile, wanted: Wanted) -> Iterator[Table]:
    """Without a label that describes columns, it is a text table like any other."""
    stem = file.basename.removesuffix(file.suffix)
    labels = (label for ending in LABEL_ENDINGS if (label := file.beside(stem + ending)))
    try:
        heading = _heading(file, label) if (label := next(labels, None)) else None
    except (ElementTree.ParseError, ValueError, InputError) as error:
        raise InputError(f"{file.name}: its label is damaged ({first_line(error)})") from error
    return text.tables(file, wanted, heading)


def _heading(file: InputFile, label: bytes) -> Heading | None:
    fields, of_file = _pds4(label) if label.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"<") else _pds3(file, label)
    facts = as_facts(of_file)
    columns: list[Column] = []
    places = []
    for attributes in fields:
        items = int(attributes.get("ITEMS", 1))
        own = described(attributes.get("NAME", ""), items if items > 1 else None, attributes | {"NAME": ""}, facts)
        if "TIME" in attributes.get("DATA_TYPE", "").upper():
            own = [replace(own[0], is_time=True)]
        elif since := SINCE.search(own[0].about.partition("\n")[0]):
            own = [replace(own[0], unit=since.string)]
        columns += own
        width = int(attributes.get("ITEM_BYTES", int(attributes.get("BYTES", 0)) // items))
        first, step = int(attributes.get("START_BYTE", 0)) - 1, int(attributes.get("ITEM_OFFSET", width))
        places += [(first + at * step, width) for at in range(len(own)) if width]
    return Heading(columns, facts, places=tuple(places) * (len(places) == len(columns))) if columns else None


def _pds3(file: InputFile, label: bytes) -> tuple[list[Attributes], Attributes]:
    statements = _STATEMENT.findall(label.decode(errors="replace"))
    for key, value, _ in list(statements):
        if key.upper() == "^STRUCTURE" and (structure := file.beside(value.strip('"').lower())):
            statements += _STATEMENT.findall(structure.decode(errors="replace"))
    fields: list[Attributes] = []
    of_file: Attributes = {}
    current = of_file
    for key, value, end in statements:
        key, value = (key or end).upper(), " ".join(value.strip("\"'").split())
        if key == "OBJECT" and value.upper() in ("COLUMN", "FIELD"):
            fields.append(current := {})
        elif key == "END_OBJECT":
            current = of_file
        else:
            current.setdefault(key, value)
    return fields, of_file


def _pds4(label: bytes) -> tuple[list[Attributes], Attributes]:
    root = ElementTree.fromstring(label)
    fields = []
    for element in (*root.iterfind(".//{*}Field_Character"), *root.iterfind(".//{*}Field_Delimited")):
        entries = ((child.tag.rpartition("}")[2], " ".join((child.text or "").split())) for child in element.iter())
        fields.append({_PDS4_KEYS.get(tag, tag.upper()): value for tag, value in entries})
    targets = [name.text or "" for name in root.iterfind(".//{*}Target_Identification/{*}name")]
    of_file = {"title": root.findtext(".//{*}title"), "version": root.findtext(".//{*}version_id")}
    return fields, of_file | {"target": ", ".join(targets)}
