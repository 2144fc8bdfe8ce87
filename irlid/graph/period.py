"""The period of a directed graph: the gcd of its cycle lengths."""

import math
from typing import Any

from irlid._kernels.colouring import colour_states
from irlid._kernels.components import cycle_gcd
from irlid.arrays import Array
from irlid.graph.adjacency import as_graph
from irlid.graph.components import localised, short_search
from irlid.model.dynamics import Graph

MOST_COLOURINGS = 4  # a fixed number keeps the time linear


def period(adjacency: Any) -> int:
    """The greatest common divisor of the lengths of all cycles; 0 if there is no cycle.

    `adjacency` is a square matrix, dense or SciPy sparse, in which every entry other than zero is
    an edge, or a NetworkX graph. In a dense matrix infinity is no edge either, and a data frame's
    columns are matched to its rows by label. The graph need not be connected. A self-loop is a
    cycle of length 1, and an undirected edge one of length 2. The time is linear in the input.

    >>> import irlid
    >>> irlid.period([[0, 1, 0], [0, 0, 1], [1, 0, 0]])
    3
    >>> irlid.period([[0, 1, 0], [1, 0, 1], [1, 0, 0]])
    1
    """
    graph = as_graph(adjacency)
    # The cycles of a short search give a multiple of the period, and mostly the period itself.
    guess, _, is_final = short_search(graph)
    if is_final:
        return guess
    found, _ = period_by_colours(graph, guess)
    return cycle_gcd(*localised(graph)[0], len(graph.target))[0] if found is None else found


def period_by_colours(graph: Graph, guess: int, root: int = -1) -> tuple[int | None, Array | None]:
    """The period, from a multiple of it (0 will do), and the colours that prove it, or two Nones.

    Colours that fit show that the guess divides every cycle's length. A clash on an edge that
    leads back to the search's root shows another multiple, and so lowers the guess (claim G5 of
    docs/internals/proofs-graph.md). A period of 1 needs no proof, and has no colours. With a
    `root`, this is the period of its component, and the colours are those of all that it reaches.
    """
    for _ in range(MOST_COLOURINGS):
        if guess == 1:
            break
        colours, clash = colour_states(*graph, guess, root)
        if clash is None:
            return None if colours is None else guess, colours
        origin, head, slack = clash
        reached, _ = colour_states(*graph, 1, head, origin)
        if reached is None or not reached[origin]:
            break
        guess = math.gcd(guess, slack)
    return 1 if guess == 1 else None, None
