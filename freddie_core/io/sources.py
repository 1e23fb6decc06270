"""The files under a path: in folders, compressed, or inside archives, all read where they lie."""

import bz2
import gzip
import io
import logging
import lzma
import os
import tarfile
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NoReturn

from freddie_core.errors import InputError, first_line

log = logging.getLogger(__name__)

_MOST_OF_A_KIND = 10  # notes
# Real tables shrink to between a third and a tenth.
MOST_EXPANSION = 100
ALWAYS_ALLOWED = 256 * 2**20
LARGEST_WHOLE_TABLE = 64 * 2**20  # bytes; the published lists have 2 MB
_LARGEST_LABEL = 2**20
_PACKED: dict[str, Callable[[Any], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TAR_ENDINGS = (".tar", ".tgz", ".tbz2", *(f".tar{ending}" for ending in _PACKED))
_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, RuntimeError)


class OtherKindOfFile(InputError):
    """It is not what was looked for, rather than a faulty one of those."""


class PassedOver(InputError):
    """It is not needed, so that leaving it out is no fault."""


class Notes:
    """Of which a whole mission's files would otherwise give thousands.

    They wait until the reading is done, since files may be tried for several planets and time scales.
    """

    def __init__(self) -> None:
        self._given: dict[str, list[str]] = defaultdict(list)

    def give(self, kind: str, text: str, most: int = _MOST_OF_A_KIND) -> None:
        if len(given := self._given[kind]) < most and text not in given:
            given.append(text + " (further such notes are left out)" * (len(given) + 1 == _MOST_OF_A_KIND))

    def log(self) -> None:
        for given in self._given.values():
            for text in sorted(given):
                log.warning("%s", text)


def expansion_limit(packed_size: int) -> int:
    return max(ALWAYS_ALLOWED, MOST_EXPANSION * packed_size)


def too_expanded(name: str) -> InputError:
    limit = f"{ALWAYS_ALLOWED // 2**20} MiB and {MOST_EXPANSION} times its packed size"
    return InputError(f"{name}: expands past the limit of {limit}")


@dataclass(frozen=True)
class InputFile:
    name: str
    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    size: int
    """Bytes on disk, before any decompression."""
    named: bool = True
    """Whether the user named this very file, and not a folder or an archive that holds it."""
    compressed: bool = True
    """False once a name that ends in `.gz` or the like stands for bytes that are already unpacked."""
    in_archive: bool = True
    beside: Callable[[str], bytes | None] = lambda name: None
    """The contents of a small file in the same folder, such as a label, by its name in lower case."""

    @classmethod
    def at(cls, path: Path, named: bool = True) -> "InputFile":
        if named and not path.is_file():
            raise InputError(f"{path}: {'is not a file' if path.exists() else 'no such file'}")
        size = path.stat().st_size if path.exists() else 0
        return cls(str(path), lambda: path.open("rb"), size, named, in_archive=False, beside=partial(_beside, path))

    @property
    def basename(self) -> str:
        """In lower case, without any `.gz` or the like."""
        return Path(self.name).name.lower().removesuffix(self._packing)

    @property
    def _packing(self) -> str:
        return next((ending for ending in _PACKED if self.name.lower().endswith(ending)), "")

    @property
    def suffix(self) -> str:
        return Path(self.basename).suffix

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with self.opener() as stream:
                yield _PACKED[self._packing](stream) if self.compressed and self._packing else stream
        except _READ_ERRORS as error:
            raise _unreadable(self.name, error) from error

    def blocks(self, size: int) -> Iterator[bytes]:
        total = 0
        with self.open() as stream:
            while block := stream.read(size):
                total += len(block)
                if total > expansion_limit(self.size):
                    raise too_expanded(self.name)
                yield block

    def read(self, limit: int) -> bytes:
        data = bytearray()
        for block in self.blocks(2**22):
            data += block
            if len(data) > limit:
                raise OtherKindOfFile(f"{self.name}: larger than the limit of {limit // 2**20} MiB for its kind")
        return bytes(data)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For a library that needs a file of its own. What is packed is copied to a temporary one."""
        if not self.in_archive and not self._packing:
            yield Path(self.name)
            return
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder) / "unpacked").open("wb") as file:
                file.writelines(self.blocks(2**22))
            yield path

    def in_memory(self, limit: int) -> "InputFile":
        """A copy that can be read again, as a member of a tar archive cannot."""
        data = self.read(limit)
        return replace(self, opener=lambda: io.BytesIO(data), size=len(data), compressed=False)


def find_files(paths: Iterable[Path]) -> Iterator[InputFile]:
    """Each file once, in name order. Read one before asking for the next: a tar archive only runs forward.

    A damaged archive gives a last file that raises when it is opened.
    """
    paths = list(paths)
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    seen: set[Path] = set()
    for path in paths:
        for found in files_on_disk(path, seen):
            lowered = found.name.lower()
            if not lowered.endswith((".zip", *_TAR_ENDINGS)):
                yield InputFile.at(found, named=found == path)
                continue
            try:
                yield from _zip_members(found) if lowered.endswith(".zip") else _tar_members(found)
            except InputError as error:
                yield _broken(found, error)
            except _READ_ERRORS as error:
                yield _broken(found, _unreadable(str(found), error))


def files_of_list(path: Path) -> Iterator[InputFile]:
    """Without the notes that lie beside the parts of a published list."""
    return (file for file in find_files([path]) if file.named or not file.basename.startswith(("readme", "licen")))


def files_on_disk(path: Path, seen: set[Path]) -> Iterator[Path]:
    real = Path(os.path.realpath(path))
    if real in seen:
        return
    seen.add(real)
    if not path.is_dir():
        yield path
        return
    for child in sorted(path.iterdir()):
        if not _is_hidden(child.name):
            yield from files_on_disk(child, seen)


def _beside(path: Path, name: str) -> bytes | None:
    names = _names_in(folder := path.parent, folder.stat().st_mtime_ns)
    found = folder / own if (own := names.get(name) or names.get(f"{name}.gz")) else None
    is_small = found and found.is_file() and found.stat().st_size <= _LARGEST_LABEL
    return InputFile.at(found).read(LARGEST_WHOLE_TABLE) if found and is_small else None


@lru_cache(4)
def _names_in(folder: Path, changed: int) -> dict[str, str]:
    """By their lower case, since archives write names in either."""
    try:
        return {child.name.lower(): child.name for child in folder.iterdir()}
    except PermissionError:
        return {}


def _in_archive(members: Mapping[str, Callable[[], bytes]], member: str, name: str) -> bytes | None:
    read = members.get(str(PurePosixPath(member.lower()).parent / name))
    return read() if read else None


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in PurePosixPath(name).parts)


def _zip_members(path: Path) -> Iterator[InputFile]:
    with zipfile.ZipFile(path) as archive:
        members = sorted(archive.infolist(), key=lambda member: member.filename)
        if sum(member.file_size for member in members) > expansion_limit(path.stat().st_size):
            raise too_expanded(str(path))
        small = {m.filename.lower(): partial(archive.read, m) for m in members if m.file_size <= _LARGEST_LABEL}
        for member in members:
            if not member.is_dir() and not _is_hidden(member.filename):
                opener, beside = partial(archive.open, member), partial(_in_archive, small, member.filename)
                yield InputFile(f"{path}/{member.filename}", opener, member.file_size, False, beside=beside)


def _tar_members(path: Path) -> Iterator[InputFile]:
    limit = expansion_limit(path.stat().st_size)
    labels: dict[str, Callable[[], bytes]] = {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.offset_data + member.size > limit:
                raise too_expanded(str(path))
            if member.isfile() and not _is_hidden(member.name):
                opener: Any = partial(archive.extractfile, member)
                beside = partial(_in_archive, labels, member.name)
                file = InputFile(f"{path}/{member.name}", opener, member.size, False, beside=beside)
                if file.suffix in (".lbl", ".xml", ".fmt") and member.size <= _LARGEST_LABEL:
                    # Only one that comes before its table can serve it.
                    file = file.in_memory(LARGEST_WHOLE_TABLE)
                    labels[str(PurePosixPath(member.name.lower()))] = partial(file.read, LARGEST_WHOLE_TABLE)
                yield file
        # gzip checks its checksum only at the very end, which tarfile stops short of.
        stream: Any = archive.fileobj
        stream.read(2**20)


def _broken(path: Path, error: InputError) -> InputFile:
    def refuse() -> NoReturn:
        raise error

    return InputFile(str(path), refuse, 0)


def _unreadable(name: str, error: BaseException) -> InputError:
    return InputError(f"{name}: truncated, damaged or unreadable ({first_line(error)})")
