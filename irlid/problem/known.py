"""Solves a reward class for its known values, in floats."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import block_array, csr_array, diags_array, eye_array

from irlid.arrays import Array, Floats, Matrix
from irlid.budget import check
from irlid.errors import InputError
from irlid.linalg.stoppable import svd
from irlid.model.features import Features

# Known values may disagree by this share of the largest, as single precision would make them.
KNOWN_TOLERANCE = 1e-6
LARGEST_KNOWN = 2.0**900  # below this, no sum of rewards over any horizon overflows
MOST_TIED_ENTRIES = 200_000_000


class Affine(NamedTuple):
    """The coefficients `particular + directions θ` give the reward `offset + matrix θ`."""

    offset: Floats
    matrix: Matrix
    particular: Floats
    directions: Matrix


def solve_table(column_of: Array, known: Floats | None) -> Affine:
    """For rewards that are looked up in a table, where a known pair fixes its whole entry."""
    table = np.full(int(column_of[-1]) + 1, np.nan)
    if known is not None:
        table[column_of[~np.isnan(known)]] = known[~np.isnan(known)]
    is_free = np.isnan(table)
    number = is_free.cumsum(dtype=np.int32) - 1

    def selecting(entries: Array) -> Matrix:
        start = np.zeros(len(entries) + 1, np.int32)
        np.cumsum(kept := is_free[entries], out=start[1:])
        parts = np.ones(start[-1]), number[entries[kept]], start
        return csr_array(parts, (len(entries), number[-1] + 1))

    table[is_free] = 0
    offset = _with_known(table[column_of], known)
    matrix = selecting(column_of)
    is_per_pair = len(table) == len(column_of)
    return Affine(
        offset, matrix, table, matrix if is_per_pair else selecting(np.arange(len(table)))
    )


def solve_features(features: Features, coefficients: Floats | None, known: Floats | None) -> Affine:
    """For combinations of features, where each known pair ties some coefficients together."""
    shape = features.height, features.width
    # With offsets as narrow as the columns, SciPy shares the entries rather than copy them.
    start = features.start.astype(np.int32) if features.start[-1] < 2**31 else features.start
    whole = csr_array((features.numbers.floats, features.column, start), shape)
    particular, directions = np.zeros(features.width), eye_array(features.width, format="csr")
    if coefficients is None and known is None:
        return Affine(np.zeros(features.height), whole, particular, directions)
    if coefficients is not None:
        particular, directions = np.nan_to_num(coefficients), directions[:, np.isnan(coefficients)]
    noise = max(1e-14, min(1e-6, 10 * float((features.columns.rounding / features.scale).max())))
    if known is not None:
        _refuse_huge(known)
        units = diags_array(1 / np.maximum(features.scale, 1e-300))
        rows, directions = ~np.isnan(known), csr_array(units @ directions)
        wanted = known[rows] - whole[rows] @ particular
        solution, free = _solutions(csr_array(whole[rows] @ directions), wanted, noise)
        particular, directions = particular + directions @ solution, csr_array(directions @ free)
    if not np.isfinite(particular).all():
        raise InputError("the coefficients would overflow: scale the features up")
    matrix = csr_array(whole @ directions)
    # What dependent features leave of each other must not pass for a feature.
    is_mixture = np.bincount(directions.indices, minlength=matrix.shape[1]) > 1
    matrix.data[is_mixture[matrix.indices] & (abs(matrix.data) < noise)] = 0
    return Affine(
        _with_known(np.asarray(whole @ particular), known), matrix, particular, directions
    )


def _refuse_huge(known: Floats) -> None:
    if np.nanmax(abs(known)) > LARGEST_KNOWN:
        raise InputError("the reward would overflow: scale the known values down")


def _with_known(reward: Floats, known: Floats | None) -> Floats:
    """The reward with the known values written in, if it has them to within their rounding."""
    if known is None:
        return reward
    _refuse_huge(known)
    gaps = abs(reward - known)
    if np.nanmax(gaps) > KNOWN_TOLERANCE * np.nanmax(abs(known)):
        raise InputError(
            "no reward of the class has all the known values: "
            f"that of pair {np.nanargmax(gaps)} conflicts with others"
        )
    return np.where(np.isnan(known), reward, known)


def _solutions(matrix: Matrix, rhs: Floats, noise: float) -> tuple[Floats, Matrix]:
    """A solution of `matrix x = rhs` and a basis of the null space, one linked part at a time."""
    from scipy.sparse.csgraph import connected_components

    matrix.eliminate_zeros()
    height, width = matrix.shape
    particular, touched = np.zeros(width), np.bincount(matrix.indices, minlength=width) > 0
    bases: list[Any] = [eye_array(width, format="csc")[:, ~touched]]
    if touched.any():
        links: Matrix = block_array([[None, matrix], [matrix.T, None]], format="csr")
        _, part = connected_components(links, directed=False)
        for members in np.split(part.argsort(stable=True), np.bincount(part).cumsum()[:-1]):
            check()
            rows, columns = members[members < height], members[members >= height] - height
            if not (len(rows) and len(columns)):
                continue
            if len(members) * len(columns) > MOST_TIED_ENTRIES:
                raise InputError(
                    f"the known values tie {len(columns):,} features together: too many"
                )
            dense = matrix[rows][:, columns].toarray()
            left, sizes, right = svd(dense, full_matrices=len(rows) < len(columns))
            rank = np.count_nonzero(sizes > noise * sizes[0])
            particular[columns] = (rhs[rows] @ left[:, :rank] / sizes[:rank]) @ right[:rank]
            if rank < len(columns):
                free = csr_array(right[rank:])
                shape = (len(columns) - rank, width)
                bases.append(csr_array((free.data, columns[free.indices], free.indptr), shape).T)
    return particular, block_array([bases], format="csr")
