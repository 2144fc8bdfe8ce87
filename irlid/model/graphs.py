"""A domain's two graphs, as SciPy matrices."""

import numpy as np
from scipy.sparse import csr_array

from irlid.errors import InputError
from irlid.model.dynamics import Dynamics

MAX_PAIR_GRAPH_EDGES = 10**9


def state_graph(dynamics: Dynamics) -> "csr_array[np.bool_]":
    start, target = dynamics.graph
    shape = (dynamics.n_states, dynamics.n_states)
    graph = csr_array((np.ones(len(target), np.bool_), target, start), shape=shape, copy=True)
    graph.sum_duplicates()
    return graph


def pair_graph(dynamics: Dynamics) -> "csr_array[np.bool_]":
    # Each edge to a state becomes a run of edges, to all of that state's pairs.
    sizes = np.diff(dynamics.pair_start)[dynamics.target]
    ends = np.concatenate([[0], np.cumsum(sizes)])
    if ends[-1] > MAX_PAIR_GRAPH_EDGES:
        raise InputError(
            f"the pair graph has {ends[-1]:,} edges, more than the limit of "
            f"{MAX_PAIR_GRAPH_EDGES:,}; graph() has the same period"
        )
    pairs = np.repeat(dynamics.pair_start[dynamics.target] - ends[:-1], sizes)
    pairs += np.arange(len(pairs))
    shape = (dynamics.n_pairs, dynamics.n_pairs)
    return csr_array((np.ones(len(pairs), np.bool_), pairs, ends[dynamics.edge_start]), shape=shape)
