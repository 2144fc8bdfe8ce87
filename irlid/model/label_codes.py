"""Replaces columns of labels by indices into their sorted, distinct values."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from irlid._kernels.grouping import mark_present
from irlid.array_gate import as_array
from irlid.arrays import Array, States
from irlid.errors import InputError
from irlid.labels import Indices, Integers, Label, Labels, Objects, plain, quote, sort_key
from irlid.model.fields import Fields, intern, look_up
from irlid.sparse_gate import is_sparse

SIGN_BIT = np.int64(-(2**63))


def as_column(values: Any, what: str) -> Array | list[Label]:
    """An int32 or int64 array if the labels are integers that fit; otherwise a list."""
    # A set has no order of its own, and a mapping would give its keys.
    is_unordered = isinstance(values, set | frozenset | Mapping)
    is_listed = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    if is_unordered or not is_listed or is_sparse(values):
        raise InputError(f"{what} must be a sequence of labels, not {quote(values)}")
    if hasattr(values, "__array__"):
        array = as_array(values, what)
        if array.ndim == 2:
            return list(map(tuple, array.tolist()))
        if array.ndim != 1:
            raise InputError(f"{what} must be a sequence of labels, not of shape {array.shape}")
        if array.dtype in (np.int32, np.int64):
            # `encode` may hand an int32 column on as it is, and the domain would keep it.
            return array.copy() if array.dtype == np.int32 else np.require(array, None, ("C", "A"))
        kind = array.dtype.kind
        if kind in "iuf" and np.all((np.abs(array) < 2**53) & (array == np.round(array))):
            return array.astype(np.int64)
        values = array.tolist()
    labels = list(values)
    types = set(map(type, labels))
    if type(None) in types:
        row = next(row for row, label in enumerate(labels) if label is None)
        raise InputError(f"entry {row} of {what} is None, and a missing value is no label")
    return compact(labels, types)


def compact(labels: list[Label], types: set[type] | None = None) -> Array | list[Label]:
    """The labels as an int64 array, if they are integers that fit. `types` are theirs."""
    types = set(map(type, labels)) if types is None else types
    if types & {np.datetime64, np.timedelta64}:  # they hash unlike the Python values they become
        return list(map(plain, labels))
    if all(kind is int or issubclass(kind, np.signedinteger) for kind in types):
        try:
            return np.array(labels, np.int64)
        except OverflowError:
            pass
    return labels


def encode(*columns: Array | list[Label]) -> tuple[Labels, list[States]]:
    """The labels that occur in any of the columns, and each column as indices into them."""
    arrays = [column for column in columns if isinstance(column, np.ndarray)]
    if len(arrays) == len(columns):
        return _encode_integers(arrays)
    lists = [column if isinstance(column, list) else column.tolist() for column in columns]
    if len(lists[0]) > 1000 and set(map(type, chain(*lists))) == {str}:
        with suppress(UnicodeEncodeError):
            return intern(*map(Fields.of_strings, lists))
    labels = sorted_labels(chain(*lists))
    index_of = dict(zip(labels, range(len(labels)), strict=True)).__getitem__
    codes = [np.fromiter(map(index_of, column), np.int32, len(column)) for column in lists]
    return Objects(labels), codes


def encode_column(values: Any, what: str) -> tuple[Labels, States]:
    """The distinct labels of a column, and the column as indices into them."""
    texts = arrow_texts(values, what)
    labels, (codes,) = encode(as_column(values, what)) if texts is None else intern(texts)
    return labels, codes


def arrow_texts(values: Any, what: str) -> Fields | None:
    """A column of strings from Arrow, polars or pandas, in its own buffers; None for any other."""
    if isinstance(values, np.ndarray | list):
        return None
    kind = str(getattr(values, "type", None) or getattr(values, "dtype", ""))
    if kind.lower() not in ("str", "string", "large_string", "string_view", "string[pyarrow]"):
        return None
    import pyarrow as pa

    column = values.to_arrow() if hasattr(values, "to_arrow") else getattr(values, "array", values)
    column = column if isinstance(column, pa.ChunkedArray | pa.Array) else pa.array(column)
    if column.null_count:
        raise InputError(f"{what} has a missing label")
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return Fields.of_arrow(pa.chunked_array(chunks, column.type).cast(pa.large_string()), np.int64)


def sorted_labels(labels: Iterable[Label]) -> list[Label]:
    """The distinct labels as plain Python values, in order."""
    try:
        distinct = list(dict.fromkeys(labels))
    except TypeError as error:
        raise InputError(f"labels must be hashable, as tuples are ({error})") from None
    types = set(map(type, distinct))
    if not types <= {int, str}:
        distinct = list(map(plain, distinct))
        if any(map(_is_missing, distinct)):
            raise InputError("a label is missing (NaN)")
    if len(types) > 1 and (texts := {label for label in distinct if isinstance(label, str)}):
        for label in distinct:
            if type(label) is int and abs(label) < 2**63 and str(label) in texts:
                raise InputError(
                    f"the labels {label} and '{label}' may be one or two; give the labels one type"
                )
    if frozenset not in types:
        try:
            return sorted(distinct)
        except TypeError:
            pass
    return sorted(distinct, key=sort_key)


def _is_missing(label: Label) -> bool:
    if isinstance(label, tuple):
        return any(type(part) is not int and _is_missing(part) for part in label)
    return (label != label) is not False  # pandas' NA is neither equal nor unequal to itself


def _encode_integers(columns: list[Array]) -> tuple[Labels, list[States]]:
    size = sum(map(len, columns))
    if size == 0:
        return Indices(0), [np.empty(0, np.int32) for _ in columns]
    low = min(int(column.min()) for column in columns if len(column))
    high = max(int(column.max()) for column in columns if len(column))
    if high - low > 4 * size + 1024:
        # With the sign bit flipped and the high byte first, byte order is numeric order.
        keys = [(column ^ SIGN_BIT).astype(">i8") for column in columns]
        distinct, codes = intern(*map(Fields.of_items, keys))
        return Integers(distinct.data.view(">i8") ^ SIGN_BIT), codes
    offsets = [column - np.int64(low) if low else column for column in columns]
    present = np.zeros(high - low + 1, np.bool_)
    for column in offsets:
        mark_present(column, present)
    if present.all():
        labels = Integers(np.arange(len(present)) + low) if low else Indices(len(present))
        return labels, [column.astype(np.int32, copy=False) for column in offsets]
    rank = np.cumsum(present, dtype=np.int32) - 1
    return Integers(np.flatnonzero(present) + low), [look_up(rank, column) for column in offsets]
