"""Files appear whole or not at all, and never in place of somebody's work.

`whole_file` serves what lies in the workspace. A file that the user names goes through `check_outputs` before the
work, and `output_file` after it. The workspace keeps a digest of each output, which tells it from an edited copy.
"""

import glob
import hashlib
import logging
import os
import re
import socket
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from freddie_core.errors import InputError, first_line
from freddie_core.workspace import home

log = logging.getLogger(__name__)

OutputKind = Literal["result", "review", "orbits", "model", "store"]
"""An output replaces only its like, so that a prediction never takes the place of a review's export."""
SetAside = Callable[[Path, Path], None]
"""Is told an output's name, and where the file that had it now lies."""

_DIGESTS = "outputs.sha256"
_HEAD_BYTES = 2**14
_HDF5 = b"\x89HDF\r\n\x1a\n"
_RESULT = re.compile(
    rb"start,stop,(boundary,direction|region)\b|time,(boundary,direction|IMF,SK),"
    rb"|<\?xml[^>]*>\s*<VOTABLE|\x89PNG|%PDF|(<\?xml[^>]*>\s*)?<(!DOCTYPE )?(svg|html)",
    re.IGNORECASE,
)


def check_outputs(
    outputs: Iterable[Path | None],
    inputs: Iterable[object] = (),
    *,
    measurements: Iterable[object] = (),
    kind: OutputKind = "result",
) -> None:
    """Refuse, before any long work, outputs that cannot be written, that are inputs, or that are somebody else's files.

    A folder among `inputs` stands for every file in it. One among `measurements` does not, since a result is no
    measurement. What is not a path, such as a DataFrame, is passed over.
    """
    paths = list(filter(None, outputs))
    read, measured = (
        [Path(path) for path in given if isinstance(path, str | Path)] for given in (inputs, measurements)
    )
    targets: set[Path] = set()
    for path in paths:
        if (target := replaceable(path)) in targets:
            raise InputError(f"{path}: this command already writes that file; choose another name")
        targets.add(target)
        _refuse_inputs(path, read, measured)
        if _holds_something(target) and not _looks_like(target, kind) and not _is_as_written(target, kind):
            found = file_kind(target)
            what = f"is a freddie {found}" if found else "is not as freddie wrote it, so it may be somebody's work"
            what = f"is not a freddie {kind}" if kind in ("model", "store") else what
            raise InputError(f"{path}: exists and {what}; choose another name, or delete it first")
    for path in paths:
        _begin(path).unlink()


def warn_of_set_aside(path: Path, kept: Path) -> None:
    log.warning("%s was changed, or written by something else; it is kept as %s", path, kept.name)


@contextmanager
def output_file(path: Path, kind: OutputKind = "result", on_set_aside: SetAside = warn_of_set_aside) -> Iterator[Path]:
    """Give a temporary path to write. A file at `path` that is not just as freddie wrote it is kept beside it."""
    with output_files([path], kind, on_set_aside) as parts:
        yield parts[path]


@contextmanager
def output_files(
    paths: Iterable[Path], kind: OutputKind = "result", on_set_aside: SetAside = warn_of_set_aside
) -> Iterator[dict[Path, Path]]:
    """Like `output_file`, but none is replaced until all are safely on disk."""

    def put(part: Path, target: Path) -> None:
        digest = _digest(part)
        if _holds_something(target) and not _is_as_written(target, kind) and (old := _digest(target)) != digest:
            kept = target.with_stem(f"{target.stem}-before-{time.strftime('%Y%m%d-%H%M%S')}-{old[:4]}")
            on_set_aside(target, target.replace(kept))
        part.replace(target)
        # Without its line, the file is merely kept when it might have been replaced.
        with suppress(OSError):
            home().mkdir(parents=True, exist_ok=True)
            with (home() / _DIGESTS).open("a", encoding="ascii") as digests:
                digests.write(f"{kind} {target.stat().st_size} {digest}\n")

    with _parts(paths, put) as parts:
        yield parts


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a temporary path to write, which replaces `path` if the block ends well."""
    with _parts([path], Path.replace) as parts:
        yield parts[path]


def file_kind(path: Path) -> Literal["model", "store"] | None:
    """By its first bytes, whatever its name. A damaged model or store still counts as one."""
    head = _head(path)
    if re.match(rb'\{"__metadata__":\{"freddie":', head[8:]):
        return "model"
    return "store" if head.startswith(_HDF5) and b"freddie-store" in head else None


def is_own_result(path: Path) -> bool:
    """Whether it is of a kind that freddie writes and never takes measurements from."""
    head = _head(path)
    if file_kind(path):
        return True
    if head.startswith(b"PAR1"):
        return _parquet_columns(path)[:3] == ["time", "IMF", "SK"]
    return bool(_RESULT.match(head)) and (b"<VOTABLE" not in head or b"TimeIntervalStart" in head)


def resolved(path: Path) -> Path:
    # Path.resolve() raises on a loop of links in some versions of Python only.
    return Path(os.path.realpath(path))


def replaceable(path: Path) -> Path:
    """The file that writing to `path` would replace."""
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return resolved(path)
    except OSError as error:
        raise _unwritable([path], error) from error
    if not stat.S_ISREG(mode):
        raise InputError(f"{path}: is a folder or a device; give a file name")
    # Renaming needs only the folder's permission, and root may write anything.
    if not mode & 0o222 or not os.access(path, os.W_OK):
        raise InputError(f"{path}: is read-only, so it is not replaced; choose another name")
    return resolved(path)


@contextmanager
def _parts(paths: Iterable[Path], put: Callable[[Path, Path], object]) -> Iterator[dict[Path, Path]]:
    parts: dict[Path, Path] = {}
    try:
        for path in paths:
            parts[path] = _begin(path)
        yield parts
        for part in parts.values():
            with part.open("rb+") as file:
                os.fsync(file.fileno())
        for path, part in parts.items():
            put(part, resolved(path))
    except OSError as error:
        raise _unwritable(parts, error) from error
    finally:
        for part in parts.values():
            part.unlink(missing_ok=True)


def _begin(path: Path) -> Path:
    """Make the empty temporary file that will replace `path`."""
    import psutil

    target = replaceable(path)
    prefix = f".{target.name}.{socket.gethostname()}."
    part = target.with_name(f"{prefix}{os.getpid()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        for leftover in target.parent.glob(f"{glob.escape(prefix)}*.part"):
            writer = leftover.name.removeprefix(prefix).removesuffix(".part")
            if writer.isdigit() and not psutil.pid_exists(int(writer)):
                leftover.unlink(missing_ok=True)
        part.write_bytes(b"")
    except OSError as error:
        raise _unwritable([path], error) from error
    return part


def _unwritable(paths: Iterable[Path], error: OSError) -> InputError:
    names = ", ".join(map(str, paths))
    return InputError(f"{names}: cannot be written ({first_line(error)}); nothing was replaced")


def _refuse_inputs(output: Path, read: list[Path], measured: list[Path]) -> None:
    target = resolved(output)
    for path in (*read, *measured):
        if _same_file(target, path) or (path.is_file() and resolved(path) in target.parents):
            raise InputError(f"{output}: this command already reads that file ({path}); choose another name")
    for path in (read if is_own_result(target) else [*read, *measured]) if target.exists() else ():
        if path.is_dir() and any(_same_file(target, file) for file in path.rglob("*")):
            raise InputError(f"{output}: this command already reads that file (in {path}); choose another name")


def _same_file(target: Path, other: Path) -> bool:
    """Through links of both kinds, and on disks that ignore case."""
    try:
        return target.samefile(other)
    except OSError:
        return target == resolved(other)


def _holds_something(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _looks_like(path: Path, kind: OutputKind) -> bool:
    if kind in ("result", "review"):
        return is_own_result(path) and not file_kind(path)
    return file_kind(path) == kind


def _is_as_written(path: Path, kind: OutputKind) -> bool:
    try:
        digests, start = (home() / _DIGESTS).read_bytes(), f"{kind} {path.stat().st_size} "
        return start.encode() in digests and f"{start}{_digest(path)}".encode() in digests
    except OSError:
        return False


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _parquet_columns(path: Path) -> list[str]:
    import pyarrow.parquet

    try:
        return list(pyarrow.parquet.read_schema(path).names)
    except (pyarrow.ArrowException, OSError):
        return []


def _head(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError:
        return b""
