"""However an array lies in memory, the answer is the same, and the array stays the caller's."""

import math

import numpy as np
import pytest
from scipy import sparse

import irlid
from irlid import BitMatrix, Domain, Expert
from tests.workloads import grid_table, slippery

RNG = np.random.default_rng(0)
TABLE = grid_table(25)
GRID, SLIPPERY = Domain.from_successors(TABLE, initial=0), slippery(TABLE)
CHANCES = SLIPPERY.dynamics.matrix().toarray().reshape(25, 4, 25)
EDGES = (*np.nonzero(CHANCES), CHANCES[CHANCES > 0])
SQUARE = (RNG.random((70, 70)) < 0.03) * RNG.integers(1, 9, (70, 70))
ROWS = sparse.csr_array(SQUARE)
REWARD, FEATURES = RNG.random(100), RNG.random((100, 3)) @ RNG.integers(0, 2, (3, 4))
KNOWN = np.where(RNG.random(100) < 0.1, REWARD, np.nan)
EXPERT = Expert(SLIPPERY, math.inf, 0.9)
POLICY = irlid.soft_policy(SLIPPERY, REWARD, math.inf, 0.9)
REPORT = irlid.audit(GRID, 4)


def unaligned(array, _):
    moved = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def read_only(array, _):
    array = array.copy()
    array.setflags(write=False)
    return array


def mapped(array, folder):
    np.save(path := folder / f"{len(list(folder.iterdir()))}.npy", array)
    return np.load(path, mmap_mode="r")


LAYOUTS = {
    "plain": lambda array, _: array.copy(),
    "read-only": read_only,
    "strided": lambda array, _: array.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda array, _: array[::-1].copy()[::-1],
    "Fortran": lambda array, _: array.copy("F"),
    "big-endian": lambda array, _: array.astype(array.dtype.newbyteorder(">")),
    "int32": lambda array, _: array.astype(np.int32 if array.dtype.kind == "i" else array.dtype),
    "unaligned": unaligned,
    "memory-mapped": mapped,
    "masked": lambda array, _: np.ma.array(array, copy=True),
    "matrix": lambda array, _: array.copy().view(np.matrix if array.ndim == 2 else np.ndarray),
}


def holding(data, indices, indptr):
    """A CSR matrix with these very arrays."""
    matrix = sparse.csr_array((len(indptr) - 1, 70))
    matrix.data, matrix.indices, matrix.indptr = data, indices, indptr
    return matrix


CSR = ROWS.data, ROWS.indices, ROWS.indptr
TALL = sparse.csr_array(np.pad(FEATURES, ((0, 0), (0, 66))))
CALLS = {
    "from_successors": (lambda t, i: Domain.from_successors(t, initial=i), TABLE, np.arange(3)),
    "mask": (lambda mask: GRID.replace(initial=mask, terminal=~mask), np.arange(25) < 20),
    "from_transitions": (lambda P: Domain.from_transitions(P, initial=0), CHANCES),
    "from_edges": (lambda *columns: Domain.from_edges(*columns, initial=0), *EDGES),
    "far labels": (
        lambda x, y: Domain.from_edges(x, None, y, initial=0),
        *(column << 20 for column in np.nonzero(CHANCES.any(axis=1))),
    ),
    "from_graph": (lambda graph: Domain.from_graph(graph, initial=0), SQUARE),
    "sparse graph": (lambda *csr: Domain.from_graph(holding(*csr), initial=0), *CSR),
    "period": (irlid.period, SQUARE),
    "sparse period": (lambda *csr: irlid.period(holding(*csr)), *CSR),
    "BitMatrix": (BitMatrix, SQUARE),
    "boolean BitMatrix": (BitMatrix, SQUARE > 0),
    "sparse BitMatrix": (lambda *csr: BitMatrix(holding(*csr)), *CSR),
    "exact_rank": (irlid.exact_rank, SQUARE + 1),
    "rank of floats": (irlid.exact_rank, SQUARE / 3),
    "sparse rank": (lambda *csr: irlid.exact_rank(holding(*csr)), *CSR),
    "features": (lambda features: irlid.audit(GRID, 6, reward=features), FEATURES),
    "whole features": (
        lambda features: irlid.audit(GRID, 6, reward=features),
        TABLE.reshape(-1, 1),
    ),
    "sparse features": (
        lambda *csr: irlid.audit(GRID, 6, reward=holding(*csr)),
        *(TALL.data, TALL.indices, TALL.indptr),
    ),
    "known": (lambda known: irlid.audit(GRID, 6, known=known), KNOWN),
    "identifies": (REPORT.identifies, REWARD),
    "verify": (REPORT.verify, REPORT.witness),
    "soft_policy": (lambda reward: irlid.soft_policy(SLIPPERY, reward, 3), REWARD),
    "stationary": (lambda reward: irlid.soft_policy(GRID, reward, math.inf, 0.9), REWARD),
    "recover": (lambda p, known: irlid.recover(EXPERT, p, known=known), POLICY, KNOWN),
    "recover features": (lambda p, f: irlid.recover(EXPERT, p, reward=f), POLICY, FEATURES),
}


def contents(result):
    """Plain values, for which every lazy part has been read."""
    if isinstance(result, irlid.Recovery):
        return result.reward.round(6).tolist(), contents(result.report)
    if isinstance(result, irlid.Report):
        return result.ambiguity, result.reason, result.basis().round(6).tolist(), result.verify()
    if isinstance(result, BitMatrix):
        return result.to_dense().tolist()
    return result.fingerprint if isinstance(result, Domain) else np.asarray(result).tolist()


@pytest.mark.parametrize("name", CALLS)
def test_layout_and_later_changes_do_not_matter(name, tmp_path):
    function, *arrays = CALLS[name]
    expected = contents(function(*arrays))
    for layout, arrange in LAYOUTS.items():
        given = [arrange(array, tmp_path) for array in arrays]
        writable = [array.flags.writeable for array in given]
        result = function(*given)
        assert [array.flags.writeable for array in given] == writable, layout
        for array, original in zip(given, arrays, strict=True):
            np.testing.assert_array_equal(array, original, layout)
            if array.flags.writeable:
                array[...] = 7
        assert contents(result) == expected, layout
