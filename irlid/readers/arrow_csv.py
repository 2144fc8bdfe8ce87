"""Reads large CSV text through pyarrow, in blocks that stay in the processor's cache."""

import os
from collections.abc import Iterator, Set
from mmap import mmap

import numpy as np

from irlid.arrays import Array
from irlid.budget import check
from irlid.readers.fields import Fields
from irlid.readers.table import Column

BLOCK_BYTES = 1 << 20


def cut_at_lines(text: bytes | mmap, begin: int) -> Iterator[slice]:
    while begin < len(text):
        end = text.find(b"\n", begin + BLOCK_BYTES) + 1 or len(text)
        yield slice(begin, end)
        begin = end


def read_columns(
    text: bytes | mmap, offset: int, delimiter: str, width: int, integers: Set[int]
) -> list[Column] | None:
    """The columns of `text[offset:]`: int32 for those in `integers`, and the others as text.

    None if the rows are ragged, the quotes doubtful, or one of `integers` holds anything else.
    """
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa
    from pyarrow import csv

    blocks = list(cut_at_lines(text, offset))
    if quoted := text.find(b'"', offset) >= 0:
        # Arrow neither notices an unclosed quote nor skips the space before an opening one.
        whole: list[slice] = []
        is_open = False
        for block in blocks:
            if f"{delimiter} ".encode() in (piece := text[block]) and b' "' in piece:
                return None
            whole.append(slice(whole.pop().start, block.stop) if is_open else block)
            is_open ^= bool(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord('"')) % 2)
        if is_open:
            return None
        blocks = whole
    buffer, names = pa.py_buffer(text), list(map(str, range(width)))
    options = (
        csv.ReadOptions(use_threads=False, block_size=2 * BLOCK_BYTES + 4096, column_names=names),
        csv.ParseOptions(delimiter=delimiter, newlines_in_values=quoted),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary())),
    )

    def read(block: slice) -> list[Fields | Array | int]:
        table = csv.read_csv(pa.BufferReader(buffer[block]), *options)
        fields = map(Fields.of_arrow, table.columns)
        return [f.integers() if column in integers else f for column, f in enumerate(fields)]

    # A row takes a byte for each field at least; pages that are never written cost nothing.
    numbers = {column: np.empty(len(text) // width + 1, np.int32) for column in integers}
    texts = [Fields([]) for _ in names]
    rows = [0] * width
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 8))
    try:
        for parts in pool.map(read, blocks):
            for column, part in enumerate(parts):
                if isinstance(part, Fields):
                    texts[column].chunks += part.chunks
                elif isinstance(part, int) or part.dtype != np.int32:
                    return None
                else:
                    numbers[column][rows[column] :][: len(part)] = part
                    rows[column] += len(part)
            check()
    except pa.ArrowInvalid:
        return None
    finally:
        pool.shutdown(cancel_futures=True)
    return [numbers[i][: rows[i]] if i in integers else texts[i] for i in range(width)]
