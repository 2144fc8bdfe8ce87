"""Library calls that cannot poll, made so that the time limit and Ctrl-C still stop them.

A short call is simply made. A long one runs in a child process, which is killed if need be. A
thread could only be abandoned, and LAPACK running behind the caller can crash the interpreter's
exit. Starting the child takes a tenth of a second or two, so it is kept for longer calls.
"""

import pickle
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from irlid import tuning
from irlid.arrays import Array, Floats
from irlid.budget import check
from irlid.errors import UndecidedError

Result = TypeVar("Result")

_CHILD = """
import os, pickle, sys
results = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.path[:] = pickle.load(sys.stdin.buffer)
function, arguments, options = pickle.load(sys.stdin.buffer)
try:
    outcome = function(*arguments, **options), None
except Exception as error:
    outcome = None, error
pickle.dump(outcome, results, 5)
results.close()
"""


def stoppably(
    seconds: float, function: Callable[..., Result], *arguments: Any, **options: Any
) -> Result:
    """The result of a call that is expected to take so many seconds. All of it must pickle."""
    check()
    # A frozen program has no interpreter to start.
    if seconds < tuning.current().child_from_seconds or getattr(sys, "frozen", not sys.executable):
        return function(*arguments, **options)
    import subprocess
    import time
    from tempfile import TemporaryFile

    with TemporaryFile() as call, TemporaryFile() as outcome:
        pickle.dump(sys.path, call)
        pickle.dump((function, arguments, options), call, 5)
        call.seek(0)
        command = [sys.executable, "-P", "-c", _CHILD]
        child = subprocess.Popen(command, stdin=call, stdout=outcome, stderr=subprocess.DEVNULL)
        try:
            while child.poll() is None:
                check()
                time.sleep(0.01)
        finally:
            child.kill()
            child.wait()
        if child.returncode:
            raise UndecidedError(
                f"the process that ran {function.__name__} ended with status {child.returncode}; "
                "it may have run out of memory"
            )
        outcome.seek(0)
        result: Result
        result, error = pickle.load(outcome)
    if error is not None:
        raise error
    return result


def _volume(matrix: Array) -> float:
    """The size to which the work of a dense factorisation is proportional, in billions."""
    return float(matrix.size * min(matrix.shape) / 1e9)


def svd(matrix: Floats, full_matrices: bool = False) -> tuple[Floats, Floats, Floats]:
    """U, the singular values and Vᵀ, as from NumPy."""
    seconds = 0.35 * _volume(matrix) + (max(matrix.shape) ** 2 / 1e8 if full_matrices else 0)
    return stoppably(seconds + matrix.size / 3e7, np.linalg.svd, matrix, full_matrices)


def eigh(matrix: Floats) -> tuple[Floats, Floats]:
    """The ascending eigenvalues of a symmetric matrix, and its eigenvectors as columns."""
    return stoppably(0.15 * _volume(matrix), np.linalg.eigh, matrix)


def pivoted_qr(matrix: Floats) -> tuple[Floats, Array]:
    """R, and the order of the columns, of a QR factorisation with column pivoting."""
    from scipy.linalg import qr

    seconds = 0.2 * _volume(matrix) + matrix.size / 5e7
    found: Any = stoppably(seconds, qr, matrix, mode="r", pivoting=True)
    return found[0], found[1]


def triangle(matrix: Floats) -> Floats:
    """R of a QR factorisation: no more rows than columns, with the same singular values."""
    height, width = matrix.shape
    # Stacks that fit in the cache are several times faster than one tall factorisation.
    step = max(4096, 8 * width)
    if height > 2 * step:
        parts = [triangle(matrix[top : top + step]) for top in range(0, height, step)]
        return triangle(np.concatenate(parts))
    return np.asarray(stoppably(0.07 * _volume(matrix), np.linalg.qr, matrix, "r"))
