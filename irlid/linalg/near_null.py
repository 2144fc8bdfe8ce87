"""The directions that a sparse matrix of inexact floats does not clearly map away from zero.

Rows that tie unknowns together, or that define one, are solved outright. The rest falls into
connected parts. A small one is decomposed in full, and a large one by subspace iteration.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from irlid._kernels.blocks import tie_columns
from irlid.arrays import Array, Floats, Matrix, Positions
from irlid.budget import check
from irlid.errors import IF_EXACT, UndecidedError
from irlid.linalg.csr import Csr
from irlid.linalg.gram import gram
from irlid.linalg.stoppable import eigh, svd
from irlid.tuning import Tuning

BATCH = 32  # columns of small parts that are decomposed together
WIDEST_DENSE = 4000
MOST_DIRECTIONS = 64  # in a part that is too wide for that
PASSES = 6
LEAST_WEIGHT = 1e-4  # a random vector has less of a given direction once in 10,000 times
MOST_CORRECTIONS = 40


class TooManyError(UndecidedError):
    """A large part has more faint directions than can be examined."""


class Noise(NamedTuple):
    """How the entries of a matrix may err."""

    entry: float  # a bound on the error of any one
    scale: (
        Floats  # divided by this, no column's error is likely to have a greater norm than a row's
    )
    threshold: float  # several times the likely norm of the error, with the columns so divided


class _Part(NamedTuple):
    columns: "Array | slice"
    basis: Floats
    solve: Callable[[Floats], Floats]  # about the inverse of AᵀA, on what the basis does not span
    least: float  # a bound under the singular values there


class NearNullSpace:
    """It holds every direction whose singular value is below `noise.threshold`, and perhaps more.

    So `dimension` bounds the nullity of every matrix within the noise from above. `least` is the
    least pivot or singular value that this rests on.
    """

    def __init__(self, matrix: Csr, block_start: Positions, noise: Noise, tuning: Tuning) -> None:
        self._define: Matrix | None = None
        self._basis: Matrix | Floats
        if matrix.width < tuning.presolve_from_columns:
            self._expand: Matrix | Floats = np.diag(1 / noise.scale)
            self._core: Matrix | Floats = matrix.to_dense() / noise.scale
            self._parts = [_dense_part(slice(None), gram(self._core), noise.threshold)]
            self._basis, pivot = self._parts[0].basis, math.inf
        else:
            from scipy.sparse import block_diag, csr_array, eye_array

            core, pivot = self._presolve(matrix, block_start, noise)
            used = np.bincount(core.indices, minlength=core.shape[1]) > 0
            parts = [_solve_part(*part, noise.threshold, tuning) for part in _parts(core, used)]
            bases = [eye_array(int((~used).sum())), *(csr_array(part.basis) for part in parts)]
            order = np.concatenate([np.flatnonzero(~used), *(part.columns for part in parts)])
            self._core, self._parts = core, parts
            self._basis = csr_array(block_diag(bases, format="csr"))[order.argsort()]
        self.dimension: int = self._basis.shape[1]
        self.least = min([pivot, *(part.least for part in self._parts)])

    def vectors(self, coordinates: Floats) -> Floats:
        """The directions with these coordinates, as columns. `corrected` makes them accurate."""
        return np.asarray(self._expand @ (self._basis @ coordinates))

    def corrected(
        self, matrix: Csr, vectors: Floats, is_shaken: bool = False
    ) -> tuple[Floats, Floats]:
        """Move vectors out of this space so that `matrix` maps them as near to zero as it can.

        Returns them, and their images. The matrix is the original, or `is_shaken` within its noise.
        A stall would make a null vector look visible, so for the original it is an error.
        """
        residual, last = matrix.apply(vectors, 0), math.inf
        for _ in range(MOST_CORRECTIONS):
            check()
            gradient = np.asarray(self._core.T @ residual)
            for part in self._parts:
                gradient[part.columns] = part.solve(gradient[part.columns])
            step = np.asarray(self._expand @ gradient)
            if self._define is not None:
                step += self._define @ residual
            vectors = vectors - step
            residual, earlier = matrix.apply(vectors, 0), residual
            size = float(abs(step).max(initial=0))
            if size <= 1e-15 * abs(vectors).max(initial=0) or size > last / 2:
                break
            last = size
        settled = 1e-11 * math.sqrt(len(residual)) * abs(vectors).max(axis=0, initial=0)
        if not is_shaken and (np.linalg.norm(residual - earlier, axis=0) > settled).any():
            raise UndecidedError("the equations are too badly conditioned to solve in floats")
        return vectors, residual

    def _presolve(self, matrix: Csr, block_start: Positions, noise: Noise) -> tuple[Matrix, float]:
        """The rows that are left, on the scaled columns that are left, and the least pivot."""
        from scipy.sparse import coo_array, csr_array, diags_array, eye_array

        root, pivot = tie_columns(matrix, block_start, 8 * noise.entry)
        is_root = root == np.arange(matrix.width)
        label = np.append(is_root.cumsum() - 1, -1)[root]
        merging = Csr.selecting(label, int(is_root.sum()), 0)
        core = (matrix if is_root.all() else matrix.times(merging, 0)).to_scipy()
        scale = np.sqrt(np.bincount(label + 1, noise.scale**2, merging.width + 1)[1:])

        # A row that holds a column of its own just defines that column.
        height, width = core.shape
        row, size = np.repeat(np.arange(height), np.diff(core.indptr)), abs(core.data)
        is_alone = np.bincount(core.indices, minlength=width)[core.indices] == 1
        least = max(1e-3, 8 * noise.entry) * (1 + np.bincount(row, size, height))
        entries = np.flatnonzero(is_alone & (size >= least[row]))
        rows, first = np.unique(row[entries], return_index=True)
        pivots, values = core.indices[entries[first]], core.data[entries[first]]
        is_left, is_kept = np.ones(height), np.ones(width, bool)
        is_left[rows], is_kept[pivots] = 0, False
        solving = coo_array((1 / values, (pivots, rows)), (width, height)).tocsr()
        scaled = diags_array(1 / scale, format="csc")[:, is_kept]
        definitions = (eye_array(width) - solving @ core) @ scaled
        self._expand = csr_array(merging.to_scipy() @ definitions)
        self._define = csr_array(merging.to_scipy() @ solving)
        core = csr_array(diags_array(is_left) @ core @ scaled)
        core.eliminate_zeros()
        return core, float(abs(values).min(initial=pivot))


def _parts(matrix: Matrix, used: Array) -> Iterator[tuple[Array, Matrix]]:
    """The columns and entries of groups of rows that share no column with the others."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not matrix.nnz:
        return
    matrix = matrix[np.diff(matrix.indptr) > 0]
    width, lead = matrix.shape[1], matrix.indices[matrix.indptr[:-1]]
    ends = np.repeat(lead, np.diff(matrix.indptr)), matrix.indices
    links = coo_array((np.ones(matrix.nnz, bool), ends), (width, width))
    label = connected_components(links, directed=False)[1]
    sizes = np.bincount(label, used).astype(np.int64)
    batch = np.where(sizes > BATCH, -1 - np.arange(len(sizes)), (sizes * (sizes <= BATCH)).cumsum())
    batch = np.where(batch < 0, batch, batch // BATCH)[label]
    columns = np.flatnonzero(used)[batch[used].argsort(kind="stable")]
    rows = batch[lead].argsort(kind="stable")
    ordered = matrix[rows][:, columns]
    column_cuts = [0, *np.flatnonzero(np.diff(batch[columns])) + 1, len(columns)]
    row_cuts = [0, *np.flatnonzero(np.diff(batch[lead][rows])) + 1, len(rows)]
    for i in range(len(row_cuts) - 1):
        span = slice(column_cuts[i], column_cuts[i + 1])
        yield columns[span], ordered[row_cuts[i] : row_cuts[i + 1]][:, span]


def _solve_part(columns: Array, matrix: Matrix, threshold: float, tuning: Tuning) -> _Part:
    check(f"looking for faint changes among {len(columns):,} unknowns")
    height, width = matrix.shape
    is_dense, fits = 16 * matrix.nnz > height * width, width <= WIDEST_DENSE
    if width >= tuning.iterate_from_columns and not (fits and is_dense and width > BATCH):
        most = 8 if width <= 1500 else MOST_DIRECTIONS
        if (part := _iterated_part(columns, matrix, max(threshold, 1e-4), most)) is not None:
            return part
        if not fits:
            raise TooManyError(
                f"a connected system of {width:,} unknowns in inexact floats has more than {most} "
                "faint directions, which is too many to examine",
                *IF_EXACT,
            )
    squares = gram(matrix.toarray()) if is_dense else (matrix.T @ matrix).toarray()
    return _dense_part(columns, squares, threshold)


def _dense_part(columns: "Array | slice", squares: Floats, threshold: float) -> _Part:
    values, vectors = eigh(squares)
    count = int(np.count_nonzero(values <= max(threshold**2, 1e-13 * values.max(initial=0))))
    others, values = np.ascontiguousarray(vectors[:, count:]), values[count:, None]

    def solve(gradient: Floats) -> Floats:
        return others @ (others.T @ gradient / values)

    return _Part(columns, vectors[:, :count], solve, math.sqrt(values.min(initial=math.inf)))


def _iterated_part(columns: Array, matrix: Matrix, threshold: float, most: int) -> _Part | None:
    """Filter random vectors by t² (AᵀA + t²)⁻¹, for the threshold t; None if over `most` remain.

    Each pass keeps at least half of any direction whose singular value is at most t, and the
    residual of its solve, which is computed here, bounds its error. So if the filtered vectors
    span two directions fewer than their number, they have missed none, but for a chance of 1e-7.
    """
    from irlid.linalg.normal_equations import NormalEquations

    (height, width), shift, rng = matrix.shape, threshold**2, np.random.default_rng(0)
    if width - height > most:
        return None
    solver, transposed = NormalEquations(matrix, shift), matrix.T.tocsr()

    def filtered(vectors: Floats, is_first: bool) -> tuple[Floats, float]:
        """Also the weight that is left of a direction under the threshold, but for bad luck."""
        weight = LEAST_WEIGHT
        for _ in range(PASSES):
            weight /= 2
            size = float(np.linalg.norm(vectors, axis=0).max())
            result = shift * solver.solve(vectors, weight / 8 / max(size, weight))
            left = result + transposed @ (matrix @ result) / shift - vectors
            errors, sizes = (np.linalg.norm(v, axis=0) for v in (left, result))
            if (errors > weight / 4 + 1e-14 / shift * sizes).any():
                raise UndecidedError(f"the iteration on {width:,} unknowns did not converge")
            vectors = result
            if is_first and svd(vectors)[1][1] <= weight:
                break
        return vectors, weight

    vectors = basis = np.empty((width, 0))
    while vectors.shape[1] < basis.shape[1] + 2:
        random = rng.standard_normal((width, max(3, vectors.shape[1] // 2)))
        fresh, weight = filtered(random, not vectors.size)
        # A null direction adds 1 to a vector's expected square, and a faint one far less.
        squares, images = (np.square(v).sum(axis=0).min() for v in (fresh, matrix @ fresh))
        if basis.shape[1] > most or squares + 100 * images / shift > most + 16:
            return None
        vectors = np.column_stack([vectors, fresh])
        left, weights, _ = svd(vectors)
        basis = left[:, weights > weight]

    @cache
    def sharpened() -> tuple[NormalEquations, Floats]:
        """The inverse would blow up what little of a null vector the filtered basis lacks."""
        sharper = NormalEquations(matrix, shift / 1000, solver.is_formed)
        return sharper, np.linalg.qr(sharper.solve(basis, 1e-9))[0] if basis.size else basis

    def solve(gradient: Floats) -> Floats:
        sharper, sharp = sharpened()
        step = sharper.solve(gradient - sharp @ (sharp.T @ gradient), 1e-6)
        return np.asarray(step - sharp @ (sharp.T @ step))

    return _Part(columns, basis, solve, threshold)
