"""The thresholds that choose between methods. They change how long an answer takes, not what it is.

Tests lower them, or leave routes out, to send small models down the paths made for large ones.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple


class Tuning(NamedTuple):
    """The defaults were measured with bench/."""

    # The names of the routes that the loop in nullity/loop.py leaves out.
    skipped_routes: frozenset[str] = frozenset()
    # A finite horizon is first unrolled to so many terms for each edge, but to at least the second
    # number. Up to the third it is unrolled further rather than swept, as that proves more.
    terms_per_edge: float = 3
    fewest_terms: int = 4096
    whole_terms: int = 60_000
    # So many features, or solutions of the unrolled system, are swept at once.
    swept_changes: int = 32
    # Equal rows are sought from 1,000 times so many edges; in exact input, if rows are this long.
    equal_rows_from_length: int = 16
    # The Cholesky route takes models with at most so many states, and dense ones.
    cholesky_states: int = 150
    # With fewer pairs, exact elimination is quicker than a look at the graph or its lumps.
    fold_from_pairs: int = 256
    # The modular products that an elimination may take before floats are tried in its place.
    patience: float = 2e9
    # With fewer pairs, it does not pay to cut a model down to the part that is seen.
    cut_from_pairs: int = 2000
    # With fewer pairs, singular values are as quick as `forcing` and `just_reached`.
    forcing_from_pairs: int = 2000
    # Past so many edges, the costly part of counting a no waits until the count is asked for.
    counted_edges: int = 200_000
    # A system of floats is presolved from so many columns, and a part iterated on from so many.
    presolve_from_columns: int = 120
    iterate_from_columns: int = 600

    # A reason looks for groups beyond the fold in a deterministic domain of at most so many pairs,
    # and asks a yes again without its deadline if there are at most so many edges.
    lumped_pairs: int = 2_000_000
    second_audit_edges: int = 50_000

    # The widest instructions to use if the processor has them: 0 portable, 1 AVX2, 2 AVX-512.
    simd_level: int = 2
    # Below this, a survey that decides nothing costs too much.
    survey_from_pairs: int = 256
    # A smaller graph stays in the cache however it is numbered.
    renumber_from_states: int = 1 << 16

    # A sparse system with a wider separator would take minutes and gigabytes to factorise.
    widest_factorised: int = 8000
    # Normal equations get so many steps of iteration before their matrix is formed.
    steps_before_normal_matrix: int = 100
    # Nested dissection is tried if a factorisation takes so many multiplications for each entry.
    dissect_from: float = 700
    # Modular systems with at most so many cells are eliminated as dense matrices.
    dense_elimination_cells: int = 4096
    # The bytes that the fill of one elimination or factorisation may take.
    fill_bytes: int = 4 << 30
    # The share of propagation's price that Markowitz elimination may spend first.
    markowitz_share: float = 1 / 3
    # A library call that cannot poll runs in a child process if it is expected to take this long.
    # On a busy machine it takes two or three times as long, and a stop must come within a second.
    child_from_seconds: float = 0.4

    # From so many dimensions, the checker iterates before it takes singular values.
    checker_iterates_from: int = 200

    # Up to so many edges, audits are cheap enough for `repair` to search with.
    searched_edges: int = 4000
    # Past so many, new actions and known rewards get the slowest routes only if all else fails.
    # Past the second number, so do other horizons.
    thorough_edges: int = 50_000
    thorough_horizon_edges: int = 500_000

    # `recover` starts with so many equations, doubles them freely up to the second number, and
    # gives up at the third number of entries.
    first_equations: int = 1000
    cheap_equations: int = 20_000
    most_recovery_entries: int = 50_000_000

    # A sweep of the advantage map gets one more thread for so much work, in about nanoseconds.
    sweep_work_per_thread: int = 500_000
    # `information` and `fit` form matrices over at most so many parameters, and else iterate.
    most_dense_parameters: int = 3000
    # Routes are summed by sweeps if a factorisation takes more products, for 32 destinations.
    swept_routes_price: float = 300
    # From so many links, a fit of a few destinations starts from a part of the links or of them.
    sampled_route_links: int = 50_000
    # A fit whose rewards run away is given up after so many steps, over its parameters squared.
    runaway_work: float = 1.2e7
    # If its equations have more entries, `discounts` first searches so many that are near a state.
    narrow_from_entries: int = 3000
    nearby_equations: int = 300
    # Before a deadline it first tries the last decisions from random states with so many edges.
    sampled_edges: int = 3000

    # `exact_rank` hands dense matrices of at most so many entries to FLINT. It makes a sparse one
    # dense if it has at most so many cells, or needs more primes than this.
    flint_entries: int = 1600
    dense_rank_cells: int = 1 << 16
    most_sparse_primes: int = 32


_current: ContextVar[Tuning] = ContextVar("tuning", default=Tuning())  # noqa: B039
current = _current.get


@contextmanager
def tuned(**changes: Any) -> Iterator[None]:
    """Change some fields of the current tuning, for the calls inside the block."""
    token = _current.set(current()._replace(**changes))
    try:
        yield
    finally:
        _current.reset(token)
