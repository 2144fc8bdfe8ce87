"""Opens text files, and splits those that are not tables into words."""

import mmap
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irlid._kernels.parsing import split_words
from irlid.arguments import is_one_of
from irlid.arrays import Array
from irlid.budget import check
from irlid.errors import InputError, Option
from irlid.labels import quote
from irlid.model.fields import Chunk, Fields

FORMATS = (
    "csv",
    "tsv",
    "parquet",
    "xlsx",
    "json",
    "npy",
    "npz",
    "mat",
    "tntp",
    "map",
    "tra",
    "pexp",
    "drn",
)
OTHER_SUFFIXES = {"txt": "csv", "edges": "csv", "edgelist": "csv", "tab": "tsv", "pq": "parquet"}
MAX_RATIO = 200  # of a gzip file's contents to its size; lists of transitions stay far below it
ALWAYS_UNZIPPED = 2**25
MAX_BYTES = 2**33  # of a table or an array, once unpacked
MAPPED_BYTES = 2**20
MAX_WORD_BYTES = 2**31 - 2  # of the other text formats, whose positions are int32


class NotAModelError(InputError):
    """Nothing in the file suggests that it is meant to hold a model."""


class InFile(NamedTuple):
    """The first part of a message about a file."""

    name: str

    def __str__(self) -> str:
        return f"{self.name if self.name.isprintable() else repr(self.name)}: "


def in_file(name: str, error: InputError | OSError) -> InputError:
    """The error with the file's name as its first part, and with control characters escaped."""
    if isinstance(error, OSError):
        error = InputError(error.strerror or str(error))
    parts = (repr(p)[1:-1] if isinstance(p, str) and not p.isprintable() else p for p in error.args)
    return type(error)(InFile(name), *parts)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the name of the source, if it is a path, before any fault that is found in it."""
    try:
        yield
    except (InputError, OSError) as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise in_file(os.fspath(source), error) from None


def require_bytes(size: int, limit: int = MAX_BYTES) -> None:
    if size > limit:
        raise InputError(f"its contents exceed the limit of {limit / 2**30:.3g} GiB")


def format_of(path: str | os.PathLike[str]) -> str | None:
    """The format that a file's name shows, or None if `load` knows none."""
    stem, _, suffix = Path(path).name.lower().removesuffix(".gz").rpartition(".")
    suffix = OTHER_SUFFIXES.get(suffix, suffix)
    return suffix if stem and suffix in FORMATS else None


def choose_format(file: Path, given: str | None, formats: Sequence[str] = FORMATS) -> str:
    if "\0" in str(file) or not file.exists():
        raise InputError("there is no such file")
    chosen = format_of(file) if given is None else given
    if file.is_dir() and not is_one_of(chosen, ["parquet"]):
        raise InputError("it is a folder, not a file")
    if chosen is None or not is_one_of(chosen, formats):
        cause = (
            "its suffix names no format" if given is None else f"there is no format {quote(given)}"
        )
        raise InputError(f"{cause}; the formats are {', '.join(formats)}")
    return chosen


def read_text(path: Path, encoding: str | None, limit: int = MAX_BYTES) -> bytes:
    """The file as UTF-8 without byte-order marks, unzipped if its name ends in .gz."""
    require_bytes(path.stat().st_size, limit)
    data = unzip(path, limit) if path.suffix.lower() == ".gz" else path.read_bytes()
    if encoding is None and data.isascii() and b"\0" not in data[:64]:
        return data
    try:
        text = data.decode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError):
        raise InputError(f"there is no text encoding {quote(encoding)}") from None
    except ValueError as error:
        raise _not_text(1 + data.count(b"\n", 0, getattr(error, "start", 0)), encoding) from None
    if (place := text.find("\0", 0, 64)) >= 0:
        raise _not_text(1 + text.count("\n", 0, place), encoding, ", as it has a NUL character")
    # Files that were joined each bring their own mark.
    return text.replace("\n\ufeff", "\n").removeprefix("\ufeff").encode(errors="replace")


def _not_text(line: int, encoding: str | None, cause: str = "") -> InputError:
    return InputError(
        f"line {line} is not {encoding or 'UTF-8'} text{cause}; ",
        "pass the file's own encoding, as in ",
        *(Option("encoding", "cp1252"), " or ", Option("encoding", "utf-16")),
    )


def map_text(path: Path, encoding: str | None) -> bytes | mmap.mmap:
    """As `read_text`, but a large ASCII file is mapped, which costs a fraction of a copy."""
    if encoding is None and MAPPED_BYTES < path.stat().st_size <= MAX_BYTES:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if np.frombuffer(mapped, np.int8).min() > 0:
            return mapped
    return read_text(path, encoding)


def unzip(path: Path, limit: int = MAX_BYTES) -> bytes:
    import gzip

    blocks, size = [], 0
    plausible = max(ALWAYS_UNZIPPED, MAX_RATIO * path.stat().st_size)
    try:
        with gzip.open(path) as file:
            while block := file.read(1 << 22):
                blocks.append(block)
                size += len(block)
                require_bytes(size, limit)
                if size > plausible:
                    raise InputError(
                        f"it unpacks to more than {MAX_RATIO} times its size; if it is a model, "
                        "unzip it first"
                    )
                check()
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"it is not a whole gzip file ({error})") from None
    return b"".join(blocks)


def read_lines(path: Path, encoding: str | None = None) -> bytes:
    """The file's text, with each line ended by LF alone."""
    text = read_text(path, encoding, MAX_WORD_BYTES)
    return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text


class Words:
    """The lines of a text that hold words. Line k has `count[k]` of them, from word `first[k]`."""

    def __init__(self, text: bytes, comment: str, separators: bytes = b"") -> None:
        self.data = np.frombuffer(text, np.uint8)
        separators += b" \t\f\x1a"
        self.begin, self.end, first, self.number = split_words(self.data, separators, ord(comment))
        self.first, self.count = first[:-1], np.diff(first)

    def __len__(self) -> int:
        return len(self.first)

    def pop(self) -> list[str]:
        """Remove the first line, and return its first few words."""
        if len(self) == 0:
            raise InputError("it is empty")
        words = self.fields(self.first[0] + np.arange(min(self.count[0], 100)))
        self.keep(slice(1, None))
        return [words[i] for i in range(len(words))]

    def keep(self, lines: Array | slice) -> None:
        self.number, self.first = self.number[lines], self.first[lines]
        self.count = self.count[lines]

    def place(self, word: int) -> str:
        return f"line {self.number[np.searchsorted(self.first, word, 'right') - 1]}"

    def refuse(self, lines: Array, cause: str) -> None:
        """Raise for the first line that the mask marks, if any."""
        if lines.any():
            raise InputError(f"line {self.number[lines.argmax()]} {cause}")

    def fields(self, words: Array) -> Fields:
        return Fields([Chunk(self.data, self.begin[words], self.end[words])])

    def integers(self, words: Array, what: str, limit: int = 10**18) -> Array:
        """The words as numbers from 0 to limit - 1."""
        fields = self.fields(words)
        values = fields.integers()
        if not isinstance(values, int):
            outside = (values < 0) | (values >= limit)
            if not outside.any():
                return values
            values = int(outside.argmax())
        bound = f"from 0 to {limit - 1}" if limit < 10**18 else "of 0 or more"
        raise InputError(
            f"{self.place(words[values])}: the {what} {quote(fields[values])} is not a whole "
            f"number {bound}"
        )
