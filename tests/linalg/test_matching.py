import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import structural_rank

from irlid._kernels.matching import match_rows
from irlid.linalg.csr import Csr


def test_the_matching_is_a_largest_one():
    rng = np.random.default_rng(0)
    for _ in range(500):
        height, width = rng.integers(1, 40, 2)
        dense = rng.random((height, width)) < rng.uniform(0.5, 4) / width
        matrix = sparse.csr_array(dense.astype(float))
        match = match_rows(*Csr.from_scipy(matrix)[:2], width)
        rows = np.flatnonzero(match >= 0)
        assert dense[rows, match[rows]].all()
        assert len(set(match[rows])) == len(rows) == structural_rank(matrix)
